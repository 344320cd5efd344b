//! A statement for a terminal.

use hedera_agent_kit::statement::{Kind, Origin, Row, Statement};

use super::Period;
use crate::ui::style::{FAINT, GOOD, PLAIN, STRONG, WARN, paint};
use crate::ui::{self, Cell, Table};

pub(crate) fn table(statement: &Statement, period: &Period) -> String {
    let title = format!(
        "Statement of {} on {}",
        statement.account, statement.network
    );
    let span = format!(
        "{} to {}, {} time",
        period.show(statement.from),
        period.show_end(statement.to),
        period.zone_name(statement.to)
    );
    let mut parts = vec![format!(
        "{}\n{}\n",
        paint(STRONG, &title),
        paint(FAINT, &span)
    )];
    parts.push(match statement.rows.is_empty() {
        true => "Nothing moved.\n".to_owned(),
        false => movements(&statement.rows, period).to_string(),
    });

    let mut totals = Table::new(&["ASSET", "OPENING", "IN", "OUT", "FEES", "CLOSING"]);
    for it in &statement.assets {
        let figures = [&it.opening, &it.received, &it.paid, &it.fees, &it.closing];
        let asset = Cell::plain(named(&it.asset_name, &it.asset));
        totals.row(
            [asset]
                .into_iter()
                .chain(figures.map(|it| Cell::plain(it).right())),
        );
    }
    parts.push(totals.to_string());

    let mut verdict = Vec::new();
    if statement.is_balanced {
        let words =
            "Each opening balance and its rows add up to the mirror node's closing balance.";
        verdict.push(format!("{} {words}", paint(GOOD, "✓")));
    }
    let unexplained = statement
        .rows
        .iter()
        .filter(|it| is_unexplained(it))
        .count();
    if unexplained > 0 {
        let rows = ui::count(unexplained, "row");
        let words = format!("Money left the account outside the kit, in {rows}.");
        verdict.push(format!("{} {words}", paint(WARN, "!")));
    }
    parts.push(verdict.join("\n"));
    parts.join("\n")
}

/// A sentence for each asset that does not add up.
pub(crate) fn differences(statement: &Statement) -> Vec<String> {
    let differences = statement.assets.iter().filter_map(|it| {
        let difference = it.difference.as_ref()?;
        let (size, side) = (difference.strip_prefix('-')).map_or((&**difference, "more"), |it| (it, "less"));
        Some(format!(
            "{} does not add up: the mirror node's closing balance, {}, is {size} {side} than the opening balance and the rows.",
            named(&it.asset_name, &it.asset),
            it.closing
        ))
    });
    differences.collect()
}

fn movements(rows: &[Row], period: &Period) -> Table {
    let mut table = Table::new(&[
        "TIME",
        "TYPE",
        "COUNTERPARTY",
        "AMOUNT",
        "ASSET",
        "FEE",
        "USD",
        "BY",
        "TRANSACTION",
        "MEMO",
    ]);
    for row in rows {
        let party = row.counterparty.map(|id| named(&row.name, &id.to_string()));
        let serial = row.serial.map(|it| format!(" #{it}")).unwrap_or_default();
        let what = match row.kind {
            Kind::Failed => format!("failed: {}", row.result),
            Kind::Fee => format!("fee: {}", row.transaction_type),
            kind => kind.to_string(),
        };
        table.row([
            Cell::styled(FAINT, period.show(row.time)),
            Cell::plain(what),
            Cell::plain(party.unwrap_or_default()),
            Cell::plain(&row.amount).right(),
            Cell::plain(named(&row.asset_name, &row.asset) + &serial),
            Cell::plain(row.fee.as_deref().unwrap_or_default()).right(),
            Cell::plain(row.usd.as_deref().unwrap_or_default()).right(),
            Cell::styled(if is_unexplained(row) { WARN } else { PLAIN }, author(row)),
            Cell::styled(FAINT, row.transaction_id),
            Cell::plain(&row.memo),
        ]);
    }
    table
}

fn author(row: &Row) -> String {
    let mut words = match (row.origin, &row.agent) {
        (Origin::Kit, Some(agent)) => format!("agent {agent}"),
        (Origin::Wallet, Some(agent)) => format!("a wallet, for agent {agent}"),
        (Origin::Outside, _) => "outside the kit".to_owned(),
        (origin, _) => origin.to_string(),
    };
    if !row.approvers.is_empty() {
        words.extend([", approved by ", &row.approvers.join(" and ")]);
    }
    words
}

fn is_unexplained(row: &Row) -> bool {
    let has_left = row.amount.starts_with('-') || row.fee.is_some();
    has_left && matches!(row.origin, Origin::Outside | Origin::Unverified)
}

fn named(name: &Option<String>, id: &str) -> String {
    name.as_ref()
        .map_or_else(|| id.to_owned(), |name| format!("{name} ({id})"))
}
