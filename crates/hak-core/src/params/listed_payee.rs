//! A payee of a list, whose faults the tool tells of with those of every other row.

use serde::Deserialize;

use crate::text::schema_as;
use crate::{Address, Context, Result};

/// An account as an [`Address`] parameter takes it, or the text that could not be read as one.
#[derive(Debug, Deserialize)]
pub struct ListedPayee(String);

schema_as!(ListedPayee, "string", "hak-payee");

impl ListedPayee {
    /// The account, or what is wrong with the text.
    pub fn read(&self, cx: &Context) -> Result<Address> {
        super::read::address(&self.0, cx.network(), cx.names())
    }
}
