//! The guard's notes, which are its account's own and carry a MAC, and the pauses, which anyone may write.

use super::SealedStore;
use super::secret::Secret;
use crate::journal::{contract_pause, pause};
use crate::store::{AuditHead, AuditQuery, ChainState, Change, Store, verify_chain};
use crate::{EntityId, Result};

/// The end of the audit chain as the guard last checked it.
pub(super) const AUDIT_HEAD: &str = "audit head";
const FORMAT: &str = "1";

/// The name and value under which a note is stored.
pub(super) fn sealed(
    payer: EntityId,
    secret: &Secret,
    name: &str,
    value: &str,
) -> (String, String) {
    let name = stored_name(payer, name);
    let mac = secret.mac(&[b"note", name.as_bytes(), value.as_bytes()]);
    (name, format!("{FORMAT} {} {value}", hex::encode(mac)))
}

/// A note whose MAC is wrong is no note.
pub(super) async fn read(
    store: &dyn Store,
    payer: EntityId,
    secret: &Secret,
    name: &str,
) -> Result<Option<String>> {
    let name = stored_name(payer, name);
    let open = |stored: String| {
        let (mac, value) = stored.strip_prefix(FORMAT)?.trim_start().split_once(' ')?;
        let parts = [b"note", name.as_bytes(), value.as_bytes()];
        (secret.verifies(&parts, &hex::decode(mac).ok()?)).then(|| value.to_owned())
    };
    Ok(store.note(&name).await?.and_then(open))
}

fn stored_name(payer: EntityId, name: &str) -> String {
    format!("sealed {payer} {name}")
}

impl SealedStore {
    /// Seals the notes of `change`, and gives them as they were. A pause is in force from here on,
    /// even if the store then fails.
    pub(super) fn seal_notes(&self, change: &mut Change) -> Vec<(String, String)> {
        let plain = change.notes.clone();
        for note in &mut change.notes {
            match note.0.as_str() {
                pause::NOTE => self.keep_pause(&note.1),
                contract_pause::NOTE => self.keep_contract_pauses(&note.1),
                name => *note = sealed(self.0.payer, &self.0.secret, name, &note.1),
            }
        }
        plain
    }

    pub(super) fn keep_notes(&self, notes: Vec<(String, String)>) {
        for (name, value) in notes {
            match name.as_str() {
                pause::NOTE => drop(self.0.pause.send_replace(value)),
                contract_pause::NOTE => drop(self.0.contract_pauses.send_replace(value)),
                _ => drop(self.0.state.lock().notes.insert(name, Some(value))),
            }
        }
    }

    pub(super) async fn pause_note(&self) -> Result<Option<String>> {
        if self.0.pause.borrow().is_empty() {
            let stored = self.0.store.note(pause::NOTE).await?;
            self.keep_pause(&stored.unwrap_or_default());
        }
        Ok(Some(self.0.pause.borrow().clone()))
    }

    pub(super) async fn contract_pause_note(&self) -> Result<Option<String>> {
        let before = self.0.contract_pauses.borrow().clone();
        let stored = self.0.store.note(contract_pause::NOTE).await?;
        // What was read while the owner lifted a pause would put it back.
        self.add_contract_pauses(&stored.unwrap_or_default(), Some(&before));
        Ok(Some(self.0.contract_pauses.borrow().clone()))
    }

    /// Adds those of `note` to the pauses in force, unless these are no longer as they were `before`.
    pub(super) fn add_contract_pauses(&self, note: &str, before: Option<&str>) {
        self.0.contract_pauses.send_if_modified(|kept| {
            let is_unchanged = before.is_none_or(|it| it == kept);
            let all = contract_pause::joined(kept, note).filter(|_| is_unchanged);
            all.map(|all| *kept = all).is_some()
        });
    }

    /// Each is read once, so that none can be put back while the guard runs.
    pub(super) async fn sealed_note(&self, name: &str) -> Result<Option<String>> {
        if let Some(known) = self.0.state.lock().notes.get(name) {
            return Ok(known.clone());
        }
        let value = read(&*self.0.store, self.0.payer, &self.0.secret, name).await?;
        let mut state = self.0.state.lock();
        Ok(state.notes.entry(name.to_owned()).or_insert(value).clone())
    }

    /// Writes a note that only the guard can.
    pub(crate) async fn set_note(&self, name: &str, value: String) -> Result<()> {
        let change = Change {
            synced: true,
            notes: vec![(name.to_owned(), value)],
            ..Change::default()
        };
        self.commit(change).await.map(drop)
    }

    /// Anyone can extend the chain, but nobody can change what the guard has seen of it without this showing.
    pub(super) async fn check_audit_trail(&self) -> Result<Option<String>> {
        let (store, noted) = (&*self.0.store, self.sealed_note(AUDIT_HEAD).await?);
        let seen = noted.and_then(|noted| {
            let (sequence, hash) = noted.split_once(' ')?;
            Some(AuditHead {
                sequence: sequence.parse().ok()?,
                hash: hash.to_owned(),
            })
        });
        let mut head = store.audit_head().await?;
        let mut problem = None;
        if let Some(seen) = &seen {
            let query = AuditQuery {
                before: Some(seen.sequence + 1),
                limit: 1,
                ..AuditQuery::default()
            };
            let last = store.audit(query).await?.pop();
            if last.map(|it| it.hash).unwrap_or_default() != seen.hash {
                problem = Some(format!(
                    "entry {} of the audit trail was changed or removed",
                    seen.sequence
                ));
            } else if *seen != head {
                match verify_chain(store, seen.clone()).await? {
                    ChainState::Intact(end) => head = end,
                    ChainState::Broken {
                        sequence,
                        problem: it,
                    } => {
                        problem = Some(format!("entry {sequence} of the audit trail {it}"));
                    }
                }
            }
        }
        if seen.as_ref() != Some(&head) {
            (self.set_note(AUDIT_HEAD, format!("{} {}", head.sequence, head.hash))).await?;
        }
        Ok(problem)
    }
}
