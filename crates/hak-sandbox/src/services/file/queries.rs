use prost::Message;

use crate::handling::{Asked, Question};
use crate::key_pair::SYSTEM_KEY;
use crate::ledger::address_book::{ADDRESS_BOOK_FILES, node_id};
use crate::ledger::file::File;
use crate::ledger::ids::{EntityId, Num, id};
use crate::ledger::time::at_second;
use crate::ledger::{LEDGER_ID, Outcome};
use crate::pb;
use crate::pricing::{RATE_EXPIRY, exchange_rates};
use crate::store::State;

const EXCHANGE_RATES_FILE: Num = 112;

impl Question for pb::FileGetContentsQuery {
    type Answer = pb::FileGetContentsResponse;

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let contents = readable_file(asked.state, &self.file_id)?.contents;
        let file_contents = Some(pb::file_get_contents_response::FileContents {
            file_id: self.file_id,
            contents,
        });
        Ok(Self::Answer {
            header: None,
            file_contents,
        })
    }
}

impl Question for pb::FileGetInfoQuery {
    type Answer = pb::FileGetInfoResponse;

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let file = readable_file(asked.state, &self.file_id)?;
        let info = pb::file_get_info_response::FileInfo {
            file_id: self.file_id,
            size: file.contents.len() as i64,
            expiration_time: Some(at_second(file.expiry)),
            deleted: file.deleted,
            keys: Some(pb::KeyList { keys: file.keys }),
            memo: file.memo,
            ledger_id: LEDGER_ID.to_vec(),
        };
        Ok(Self::Answer {
            header: None,
            file_info: Some(info),
        })
    }
}

fn readable_file(state: &State, file: &Option<pb::FileId>) -> Outcome<File> {
    file.num()
        .and_then(|num| system_file(state, num))
        .map_or_else(|| state.file(file), Ok)
}

/// The system files that clients read. They are made from the settings, and not stored.
fn system_file(state: &State, num: Num) -> Option<File> {
    let settings = state.settings();
    let contents = if num == EXCHANGE_RATES_FILE {
        exchange_rates(settings.cents_per_hbar()).encode_to_vec()
    } else if ADDRESS_BOOK_FILES.contains(&num) {
        // Ports belong to a server, not to the ledger, so only the mirror's address book has them.
        let node = |account| pb::NodeAddress {
            node_id: node_id(account),
            node_account_id: id(account),
            ..Default::default()
        };
        pb::NodeAddressBook {
            node_address: settings.nodes().map(node).collect(),
        }
        .encode_to_vec()
    } else {
        return None;
    };
    Some(File {
        num,
        contents,
        keys: vec![SYSTEM_KEY.clone()],
        expiry: RATE_EXPIRY,
        ..File::default()
    })
}
