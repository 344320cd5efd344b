use prost::Message;

use super::ids::{EntityId, Num};
use super::{Outcome, Status, ensure};
use crate::pb;
use crate::store::{Space, State, Table};

pub(crate) const FILES: Table<Num, File> = Table::new(Space::Files);

#[derive(Clone, PartialEq, Message)]
pub(crate) struct File {
    #[prost(int64, tag = "1")]
    pub num: Num,
    #[prost(bytes, tag = "2")]
    pub contents: Vec<u8>,
    /// All must sign a change, and any one a deletion. With none the file is immutable.
    #[prost(message, repeated, tag = "3")]
    pub keys: Vec<pb::Key>,
    #[prost(string, tag = "4")]
    pub memo: String,
    /// In seconds.
    #[prost(int64, tag = "5")]
    pub expiry: i64,
    #[prost(bool, tag = "6")]
    pub deleted: bool,
}

impl State {
    /// A user's file that exists, even a deleted one.
    pub(crate) fn file(&self, id: &Option<pb::FileId>) -> Outcome<File> {
        id.num()
            .and_then(|num| self.get(FILES, num))
            .ok_or(Status::InvalidFileId)
    }

    pub(crate) fn live_file(&self, id: &Option<pb::FileId>) -> Outcome<File> {
        let file = self.file(id)?;
        ensure(!file.deleted, Status::FileDeleted)?;
        Ok(file)
    }

    pub(crate) fn save_file(&mut self, file: &File) {
        self.put(FILES, file.num, file);
    }
}
