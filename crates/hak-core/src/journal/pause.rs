//! The emergency stop: a note in the store, which every process reads before it signs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::search::Journal;
use crate::{Error, Result, codes};

/// The note's name. It is empty or absent while signing is allowed.
pub(crate) const NOTE: &str = "pause";
const FORMAT: u32 = 1;

/// Why all signing is stopped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pause {
    /// When it began.
    pub since: Timestamp,
    /// Who stopped it, in their own word: pausing needs no proof.
    pub by: String,
    /// The reason that they gave, if any.
    pub reason: String,
}

#[derive(Serialize)]
struct Note<'a> {
    format: u32,
    #[serde(flatten)]
    pause: &'a Pause,
}

impl Pause {
    /// A note that cannot be read pauses all the same.
    pub(crate) fn from_note(note: &str) -> Option<Self> {
        (!note.is_empty()).then(|| serde_json::from_str(note).unwrap_or_default())
    }

    pub(crate) fn to_note(&self) -> Result<String> {
        let (format, pause) = (FORMAT, self);
        Ok(serde_json::to_string(&Note { format, pause })?)
    }

    /// It leaves out who paused and why: anyone may write those, and a model would read them.
    pub(crate) fn refusal(&self) -> Error {
        let message = "All signing is paused, so nothing more was signed. Tell the user. Only the owner can resume signing, with `hak resume`.";
        Error::new(codes::PAUSED, message).with_detail("since", self.since.to_string())
    }
}

impl Journal {
    pub(crate) async fn pause(&self) -> Result<Option<Pause>> {
        let note = self.store.note(NOTE).await?;
        Ok(note.as_deref().and_then(Pause::from_note))
    }

    pub(crate) async fn refuse_if_paused(&self) -> Result<()> {
        self.pause().await?.map_or(Ok(()), |it| Err(it.refusal()))
    }
}
