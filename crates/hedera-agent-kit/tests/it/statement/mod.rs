//! Statements, held against the ledger's own balances.

mod kinds;
mod public_mirror;

use hedera_agent_kit::statement::{Row, Statement};
use hedera_agent_kit::{Amount, Toolkit};

use crate::policies::world::*;
use crate::support::mirror;

fn units(amount: &str, decimals: u32) -> i64 {
    let size: Amount = amount.trim_start_matches('-').parse().unwrap();
    size.to_units(decimals).unwrap() * if amount.starts_with('-') { -1 } else { 1 }
}

/// The whole statement, once its rows have been summed to each balance that the ledger has now.
async fn checked(world: &World, kit: &Toolkit) -> Statement {
    let statement = kit.statement(None, None).await.unwrap();
    assert!(statement.is_balanced, "{:#?}", statement.assets);
    let held = &mirror(&world.sandbox, &format!("accounts/{}", statement.account))["balance"];
    let tokens = held["tokens"].as_array().unwrap().iter();
    let tokens = tokens.map(|it| (it["token_id"].as_str().unwrap(), &it["balance"]));
    for (asset, balance) in tokens.chain([("HBAR", &held["balance"])]) {
        let decimals = match asset {
            "HBAR" => 8,
            _ => (kit.context().mirror().token_decimals(id(asset)).await).unwrap(),
        };
        let opening = statement.assets.iter().filter(|it| it.asset == asset);
        let rows = statement.rows.iter().filter(|it| it.asset == asset);
        let cells = opening.map(|it| &it.opening).chain(rows.map(|it| &it.net));
        let sum: i64 = cells.map(|it| units(it, decimals)).sum();
        assert_eq!(Some(sum), balance.as_i64(), "{asset}");
    }
    statement
}

/// Such as `transfer -5 HBAR 0.0.1003 +fee kit`.
fn brief(row: &Row) -> String {
    let words = [
        Some(format!("{} {} {}", row.kind, row.amount, row.asset)),
        row.serial.map(|it| format!("#{it}")),
        row.counterparty.map(|it| it.to_string()),
        row.fee.as_ref().map(|_| "+fee".to_owned()),
        Some(row.origin.to_string()),
    ];
    Vec::from_iter(words.into_iter().flatten()).join(" ")
}

/// Gives the rows that are new each time that it is asked.
struct Watch<'a> {
    world: &'a World,
    kit: Toolkit,
    seen: usize,
}

impl<'a> Watch<'a> {
    async fn new(world: &'a World, kit: &Toolkit) -> Self {
        let (seen, kit) = (checked(world, kit).await.rows.len(), kit.clone());
        Self { world, kit, seen }
    }

    async fn news(&mut self) -> Vec<String> {
        let rows = checked(self.world, &self.kit).await.rows;
        let seen = std::mem::replace(&mut self.seen, rows.len());
        rows[seen..].iter().map(brief).collect()
    }
}
