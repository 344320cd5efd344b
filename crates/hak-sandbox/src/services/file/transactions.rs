use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::file::File;
use crate::ledger::ids::{EntityId, Num, id};
use crate::ledger::keys;
use crate::ledger::{LAST_SYSTEM_ENTITY, Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

const MAX_FILE_BYTES: usize = 1 << 20;

impl Operation for pb::FileCreateTransactionBody {
    fn check(&self) -> Outcome {
        ensure(
            self.expiration_time.is_some(),
            Status::InvalidExpirationTime,
        )
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        require_all(signers, owners(&self.keys)?);
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let expiry = self.expiration_time.unwrap_or_default().seconds;
        rules::expiry(expiry, tx.now).or(Err(Status::AutorenewDurationNotInRange))?;
        rules::memo(&self.memo)?;
        let file = File {
            num: tx.create_entity(),
            contents: self.contents.clone(),
            keys: owners(&self.keys)?,
            memo: self.memo.clone(),
            expiry,
            deleted: false,
        };
        tx.state.save_file(&file);
        tx.draft.receipt.file_id = id(file.num);
        Ok(())
    }
}

impl Operation for pb::FileAppendTransactionBody {
    fn check(&self) -> Outcome {
        check_target(&self.file_id, Status::AuthorizationFailed)
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.file_id.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        require_all(signers, signers.state.file(&self.file_id)?.keys);
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let mut file = mutable_file(tx.state, &self.file_id)?;
        file.contents.extend_from_slice(&self.contents);
        ensure(
            file.contents.len() <= MAX_FILE_BYTES,
            Status::MaxFileSizeExceeded,
        )?;
        tx.state.save_file(&file);
        Ok(())
    }
}

impl Operation for pb::FileUpdateTransactionBody {
    fn check(&self) -> Outcome {
        check_target(&self.file_id, Status::AuthorizationFailed)
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.file_id.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        let file = signers.state.file(&self.file_id)?;
        if changes_more_than_expiry(self) {
            require_all(signers, file.keys);
            require_all(signers, owners(&self.keys)?);
        }
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let mut file = if changes_more_than_expiry(self) {
            mutable_file(tx.state, &self.file_id)?
        } else {
            tx.state.live_file(&self.file_id)?
        };
        if let Some(memo) = &self.memo {
            rules::memo(memo)?;
            file.memo.clone_from(memo);
        }
        if let Some(expiry) = self.expiration_time {
            let start = tx
                .body
                .transaction_id
                .as_ref()
                .and_then(|id| id.transaction_valid_start)
                .unwrap_or_default();
            rules::auto_renew_period(expiry.seconds.saturating_sub(start.seconds))?;
            // Unlike other entities, a file ignores an earlier expiry instead of refusing it.
            file.expiry = file.expiry.max(expiry.seconds);
        }
        if self.keys.is_some() {
            file.keys = owners(&self.keys)?;
        }
        if !self.contents.is_empty() {
            file.contents.clone_from(&self.contents);
        }
        tx.state.save_file(&file);
        Ok(())
    }
}

impl Operation for pb::FileDeleteTransactionBody {
    fn check(&self) -> Outcome {
        check_target(&self.file_id, Status::EntityNotAllowedToDelete)
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.file_id.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        signers.key(&Some(keys::any_of(signers.state.file(&self.file_id)?.keys)));
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let file = mutable_file(tx.state, &self.file_id)?;
        tx.state.save_file(&File {
            contents: Vec::new(),
            deleted: true,
            ..file
        });
        Ok(())
    }
}

fn check_target(file: &Option<pb::FileId>, system_file: Status) -> Outcome {
    ensure(file.is_some(), Status::InvalidFileId)?;
    ensure(
        !file
            .num()
            .is_some_and(|num| (1..=LAST_SYSTEM_ENTITY).contains(&num)),
        system_file,
    )
}

fn owners(list: &Option<pb::KeyList>) -> Outcome<Vec<pb::Key>> {
    let owners = list.clone().unwrap_or_default().keys;
    ensure(owners.iter().all(keys::is_valid), Status::BadEncoding)?;
    Ok(owners)
}

fn require_all(signers: &mut Signers, owners: Vec<pb::Key>) {
    signers.key(&Some(keys::all_of(owners)));
}

fn mutable_file(state: &State, id: &Option<pb::FileId>) -> Outcome<File> {
    let file = state.live_file(id)?;
    ensure(!file.keys.is_empty(), Status::Unauthorized)?;
    Ok(file)
}

fn changes_more_than_expiry(update: &pb::FileUpdateTransactionBody) -> bool {
    update.memo.is_some() || update.keys.is_some() || !update.contents.is_empty()
}
