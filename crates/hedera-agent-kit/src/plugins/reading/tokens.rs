//! The symbols and decimals that make a list of token amounts readable.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use hak_core::{Context, EntityId};
use serde_json::Value;

use super::words::{plain, quoted, units};
use super::{entity, integer};

/// Public mirror nodes allow about fifty requests a second.
const PARALLEL_LOOKUPS: usize = 6;

/// The records of the tokens in a list. One that cannot be read is left out, and its amounts
/// are then given in base units and said to be.
pub(crate) struct Tokens(BTreeMap<EntityId, Value>);

impl Tokens {
    /// Looks up the `token_id` of each row.
    pub(crate) async fn of(cx: &Context, rows: &[Value]) -> Self {
        let ids: BTreeSet<_> = rows
            .iter()
            .filter_map(|row| entity(&row["token_id"]))
            .collect();
        let found = stream::iter(ids).map(|id| async move {
            let record = cx
                .mirror()
                .look_up::<Value>(&format!("/api/v1/tokens/{id}"))
                .await;
            Some((id, record.ok()??))
        });
        let found: Vec<_> = found.buffer_unordered(PARALLEL_LOOKUPS).collect().await;
        Self(found.into_iter().flatten().collect())
    }

    fn field(&self, row: &Value, name: &str) -> &Value {
        let record = entity(&row["token_id"]).and_then(|id| self.0.get(&id));
        record.map_or(&Value::Null, |record| &record[name])
    }

    pub(crate) fn decimals(&self, row: &Value) -> Option<u32> {
        integer(&row["decimals"]).or_else(|| integer(self.field(row, "decimals")))
    }

    pub(crate) fn symbol(&self, row: &Value) -> &str {
        self.field(row, "symbol").as_str().unwrap_or("UNKNOWN")
    }

    /// `0.0.5005 "USDC"`.
    pub(crate) fn name(&self, row: &Value) -> String {
        format!("{} {}", plain(&row["token_id"]), quoted(self.symbol(row)))
    }

    /// Adds `symbol`, `decimals`, and as `display_<field>` the amount in `field` in display units.
    pub(crate) fn label(&self, row: &mut Value, field: &str) {
        let decimals = self.decimals(row);
        let shown = decimals
            .filter(|_| !row[field].is_null())
            .map(|_| units(&row[field], decimals));
        row["symbol"] = self.symbol(row).into();
        row["decimals"] = decimals.into();
        row[format!("display_{field}")] = shown.into();
    }
}
