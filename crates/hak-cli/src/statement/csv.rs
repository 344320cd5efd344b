//! A statement for a spreadsheet. An asset's `net` cells, with its opening balance, sum to its closing balance.

use hedera_agent_kit::Result;
use hedera_agent_kit::statement::{Row, Statement, Summary};

use super::Period;
use crate::spreadsheet::{self, Cell};

/// One line of the file. A balance has only some of the cells.
macro_rules! line {
    ($($field:ident $column:literal,)*) => {
        #[derive(Default)]
        struct Line { $($field: Cell,)* }

        const COLUMNS: &[&str] = &[$($column),*];

        impl Line {
            fn cells(self) -> [Cell; COLUMNS.len()] { [$(self.$field),*] }
        }
    };
}

line! {
    time "time",
    kind "type",
    counterparty "counterparty",
    name "name",
    asset "asset",
    asset_name "assetName",
    amount "amount",
    fee "fee",
    net "net",
    balance "balance",
    usd "usd",
    fee_usd "feeUsd",
    memo "memo",
    origin "origin",
    agent "agent",
    approvers "approvers",
    transaction_id "transactionId",
    serial "serial",
    tool "tool",
    transaction_type "transactionType",
    result "result",
    time_zone "timeZone",
}

pub(crate) fn csv(statement: &Statement, period: &Period) -> Result<Vec<u8>> {
    let of_asset = |summary: &Summary, kind: &str, time: String| Line {
        time: Cell::value(time),
        kind: Cell::value(kind),
        asset: Cell::value(&summary.asset),
        asset_name: text(&summary.asset_name),
        time_zone: Cell::value(period.zone_name(statement.from)),
        ..Line::default()
    };
    let opening = statement.assets.iter().map(|it| Line {
        amount: Cell::value(&it.opening),
        net: Cell::value(&it.opening),
        balance: Cell::value(&it.opening),
        ..of_asset(it, "opening balance", period.show(statement.from))
    });
    let closing = statement.assets.iter().map(|it| {
        let difference = it.difference.as_ref();
        let memo = difference.map(|it| {
            format!("Does not add up: the mirror node's balance differs from the rows by {it}")
        });
        Line {
            balance: Cell::value(&it.closing),
            memo: text(&memo),
            time_zone: Cell::value(period.zone_name(statement.to)),
            ..of_asset(it, "closing balance", period.show_end(statement.to))
        }
    });
    let rows = statement.rows.iter().map(|row| movement(row, period));
    let lines = opening.chain(rows).chain(closing);
    let mut file = spreadsheet::heading(COLUMNS);
    file.append(&mut spreadsheet::rows(lines.map(Line::cells))?);
    Ok(file)
}

fn movement(row: &Row, period: &Period) -> Line {
    Line {
        time: Cell::value(period.show(row.time)),
        kind: Cell::value(row.kind),
        counterparty: value(&row.counterparty),
        name: text(&row.name),
        asset: Cell::value(&row.asset),
        asset_name: text(&row.asset_name),
        amount: Cell::value(&row.amount),
        fee: value(&row.fee),
        net: Cell::value(&row.net),
        balance: Cell::value(&row.balance),
        usd: value(&row.usd),
        fee_usd: value(&row.fee_usd),
        memo: Cell::text(&row.memo),
        origin: Cell::value(row.origin),
        agent: text(&row.agent),
        approvers: Cell::text(row.approvers.join(", ")),
        transaction_id: Cell::value(row.transaction_id),
        serial: value(&row.serial),
        tool: text(&row.tool),
        transaction_type: Cell::text(&row.transaction_type),
        result: Cell::text(&row.result),
        time_zone: Cell::value(period.zone_name(row.time)),
    }
}

fn value(value: &Option<impl std::fmt::Display>) -> Cell {
    value.as_ref().map(Cell::value).unwrap_or_default()
}

fn text(text: &Option<String>) -> Cell {
    text.as_ref().map(Cell::text).unwrap_or_default()
}
