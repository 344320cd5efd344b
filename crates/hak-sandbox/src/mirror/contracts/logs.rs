use serde_json::{Value, json};

use super::results::Position;
use super::{address_of, contract_num, word};
use crate::ledger::contract::{ANY_CONTRACT, LOGS, RESULTS_BY_HASH, Word};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::time::{Nanos, SECOND};
use crate::ledger::transaction::{TRANSACTIONS, Transaction};
use crate::mirror::request::Request;
use crate::mirror::{Answer, Refusal, render};
use crate::pb;
use crate::store::{Order, State};

pub(super) const FILTERS: &str =
    "index limit order timestamp topic0 topic1 topic2 topic3 transaction.hash";
const MAX_TOPIC_SEARCH: Nanos = 7 * 86_400 * SECOND;
const TOPICS: [&str; 4] = ["topic0", "topic1", "topic2", "topic3"];

pub(super) fn all(request: &mut Request) -> Answer {
    list(request, ANY_CONTRACT)
}

pub(super) fn of_contract(request: &mut Request) -> Answer {
    list(request, contract_num(request)?)
}

fn list(request: &Request, contract: Num) -> Answer {
    let state = &*request.state;
    let page = request.page(["timestamp", "index"], Order::Descending)?;
    let topics = wanted_topics(request)?;
    let keys = match request.parameter("transaction.hash", word)? {
        Some(hash) => {
            let time = state.get(RESULTS_BY_HASH, hash).unwrap_or_default();
            (contract, time)..=(contract, time)
        }
        None => page.range_under(contract),
    };
    let is_wanted = |log: &pb::ContractLoginfo| {
        let has_topic = |(place, any_of): (usize, &Vec<Word>)| {
            any_of.is_empty()
                || log
                    .topic
                    .get(place)
                    .is_some_and(|topic| any_of.iter().any(|wanted| wanted[..] == topic[..]))
        };
        (contract == ANY_CONTRACT || log.contract_id.num() == Some(contract))
            && topics.iter().enumerate().all(has_topic)
    };

    let transactions = state
        .scan(LOGS, keys, page.order)
        .filter_map(|((_, time), ())| state.get(TRANSACTIONS, time))
        .filter(|found| request.has_kept(found));
    let rows = transactions.flat_map(|transaction| {
        let logs = transaction
            .contract_result()
            .map_or(&[][..], |result| &result.log_info);
        let mut rows: Vec<_> = (0..)
            .zip(logs)
            .filter(|(_, log)| is_wanted(log))
            .map(|(index, log)| {
                (
                    [transaction.consensus_time(), index],
                    show_in_list(state, &transaction, index, log),
                )
            })
            .collect();
        if page.order == Order::Descending {
            rows.reverse();
        }
        rows
    });
    Ok(page.list("logs", rows, |_, shown| Some(shown)))
}

/// For each place among a log's topics, the values that it may hold; any if there are none.
fn wanted_topics(request: &Request) -> Answer<Vec<Vec<Word>>> {
    let any_of = |name| {
        request
            .values(name)
            .map(|text| word(text.trim_start_matches("eq:")).ok_or_else(|| Refusal::invalid(name)))
            .collect()
    };
    let topics: Vec<Vec<Word>> = TOPICS.into_iter().map(any_of).collect::<Answer<_>>()?;
    let (from, to) = request.filter("timestamp")?.range().into_inner();
    let is_bounded = to.saturating_sub(from) <= MAX_TOPIC_SEARCH
        || request.values("transaction.hash").next().is_some();
    if !is_bounded && topics.iter().any(|any_of| !any_of.is_empty()) {
        return Err(Refusal::bad_request(
            "Cannot search topics without a timestamp range of at most 7 days",
        ));
    }
    Ok(topics)
}

pub(super) fn show(state: &State, index: i64, log: &pb::ContractLoginfo) -> Value {
    json!({
        "address": log.contract_id.num().map(|num| address_of(state, num)),
        "bloom": render::hex(&log.bloom),
        "contract_id": render::id(&log.contract_id),
        "data": render::hex(&log.data),
        "index": index,
        "topics": log.topic.iter().map(render::hex).collect::<Value>(),
    })
}

fn show_in_list(
    state: &State,
    transaction: &Transaction,
    index: i64,
    log: &pb::ContractLoginfo,
) -> Value {
    let position = Position::of(state, transaction.consensus_time());
    let mut shown = show(state, index, log);
    shown["block_hash"] = position.block_hash.into();
    shown["block_number"] = position.block.into();
    shown["root_contract_id"] = render::entity(transaction.entity);
    shown["timestamp"] = render::time(transaction.consensus_time()).into();
    shown["transaction_hash"] = render::hex(transaction.evm_hash()).into();
    shown["transaction_index"] = position.index.into();
    shown
}
