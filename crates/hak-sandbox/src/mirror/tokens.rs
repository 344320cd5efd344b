use serde_json::{Value, json};

use super::request::{self, Request};
use super::snapshots::Moment;
use super::{Answer, Refusal, Route, render};
use crate::ledger::account::ACCOUNTS;
use crate::ledger::time::SECOND;
use crate::ledger::token::{HOLDERS, HOLDINGS, TOKENS, Token};
use crate::pb::{self, TokenFreezeStatus, TokenKycStatus, TokenPauseStatus, custom_fee::Fee};
use crate::store::Order;

pub(super) const ROUTES: &[Route] = &[
    Route::get(
        "tokens",
        "account.id limit name order publickey token.id type",
        list,
    ),
    Route::get("tokens/{}", "timestamp", one),
    Route::get(
        "tokens/{}/balances",
        "account.balance account.id account.publickey limit order timestamp",
        balances,
    ),
    Route::get("accounts/{}/tokens", "limit order token.id", of_account),
];

const NOT_APPLICABLE: &str = "NOT_APPLICABLE";

fn list(request: &mut Request) -> Answer {
    let page = request.page(["token.id"], Order::Ascending)?;
    let holder = request.parameter("account.id", |text| {
        request.account_num(text.trim_start_matches("eq:"))
    })?;
    let name = request.parameter("name", |text| {
        (3..=100).contains(&text.len()).then(|| text.to_lowercase())
    })?;
    let has_key = request.key_filter("publickey")?;
    let kinds = [
        ("all", None),
        ("fungible_common", Some(false)),
        ("non_fungible_unique", Some(true)),
    ];
    let is_nft = request.choice("type", &kinds)?.flatten();

    let state = &*request.state;
    let rows: Box<dyn Iterator<Item = _>> = match holder {
        Some(holder) => Box::new(
            state
                .scan(HOLDINGS, page.range_under(holder), page.order)
                .filter_map(|((_, token), _)| Some((token, state.get(TOKENS, token)?))),
        ),
        None => Box::new(state.scan(TOKENS, page.range(), page.order)),
    };
    Ok(page.list(
        "tokens",
        rows.map(|(num, token)| ([num], token)),
        |_, token| {
            let matches = has_key(&token.admin_key)
                && is_nft.is_none_or(|is_nft| is_nft == token.is_nft)
                && name
                    .as_ref()
                    .is_none_or(|name| token.name.to_lowercase().contains(name));
            matches.then(|| {
                json!({
                    "admin_key": render::key(&token.admin_key),
                    "decimals": token.decimals,
                    "metadata": render::base64(&token.metadata),
                    "name": token.name,
                    "symbol": token.symbol,
                    "token_id": render::entity(token.num),
                    "type": token.kind().as_str_name(),
                })
            })
        },
    ))
}

fn one(request: &mut Request) -> Answer {
    request.present_only()?;
    let num = request.argument(0, "tokenid", request::entity)?;
    let token = request
        .state
        .get(TOKENS, num)
        .ok_or_else(Refusal::not_found)?;
    Ok(json!({
        "admin_key": render::key(&token.admin_key),
        "auto_renew_account": render::entity(token.auto_renew_account),
        "auto_renew_period": token.auto_renew_period,
        "created_timestamp": render::time(token.created),
        "custom_fees": custom_fees(&token),
        "decimals": token.decimals.to_string(),
        "deleted": token.deleted,
        "expiry_timestamp": token.expiry.saturating_mul(SECOND),
        "fee_schedule_key": render::key(&token.fee_schedule_key),
        "freeze_default": token.freeze_default,
        "freeze_key": render::key(&token.freeze_key),
        "initial_supply": token.initial_supply.to_string(),
        "kyc_key": render::key(&token.kyc_key),
        "max_supply": token.max_supply.unwrap_or(0).to_string(),
        "memo": token.memo,
        "metadata": render::base64(&token.metadata),
        "metadata_key": render::key(&token.metadata_key),
        "modified_timestamp": render::time(token.modified),
        "name": token.name,
        "pause_key": render::key(&token.pause_key),
        "pause_status": match token.pause_status() {
            TokenPauseStatus::PauseNotApplicable => NOT_APPLICABLE,
            TokenPauseStatus::Paused => "PAUSED",
            TokenPauseStatus::Unpaused => "UNPAUSED",
        },
        "supply_key": render::key(&token.supply_key),
        "supply_type": token.supply_type().as_str_name(),
        "symbol": token.symbol,
        "token_id": render::entity(token.num),
        "total_supply": token.total_supply.to_string(),
        "treasury_account_id": render::entity(token.treasury),
        "type": token.kind().as_str_name(),
        "wipe_key": render::key(&token.wipe_key),
    }))
}

fn custom_fees(token: &Token) -> Value {
    let fixed = |fee: &pb::FixedFee| json!({ "amount": fee.amount, "denominating_token_id": render::id(&fee.denominating_token_id) });
    let fraction = |fraction: Option<pb::Fraction>| {
        let pb::Fraction {
            numerator,
            denominator,
        } = fraction.unwrap_or_default();
        json!({ "numerator": numerator, "denominator": denominator })
    };
    let (mut fixed_fees, mut other_fees) = (Vec::new(), Vec::new());
    for fee in &token.custom_fees {
        let (list, mut shown) = match &fee.fee {
            Some(Fee::FixedFee(fee)) => (&mut fixed_fees, fixed(fee)),
            Some(Fee::FractionalFee(fee)) => (
                &mut other_fees,
                json!({
                    "amount": fraction(fee.fractional_amount),
                    "denominating_token_id": render::entity(token.num),
                    "maximum": (fee.maximum_amount > 0).then_some(fee.maximum_amount),
                    "minimum": fee.minimum_amount,
                    "net_of_transfers": fee.net_of_transfers,
                }),
            ),
            Some(Fee::RoyaltyFee(fee)) => {
                let mut shown = json!({ "amount": fraction(fee.exchange_value_fraction) });
                if let Some(fallback) = &fee.fallback_fee {
                    shown["fallback_fee"] = fixed(fallback);
                }
                (&mut other_fees, shown)
            }
            None => continue,
        };
        shown["all_collectors_are_exempt"] = fee.all_collectors_are_exempt.into();
        shown["collector_account_id"] = render::id(&fee.fee_collector_account_id);
        list.push(shown);
    }
    let other = if token.is_nft {
        "royalty_fees"
    } else {
        "fractional_fees"
    };
    json!({ "created_timestamp": render::time(token.custom_fees_since), "fixed_fees": fixed_fees, other: other_fees })
}

/// An unknown token has no holders, rather than being not found.
fn balances(request: &mut Request) -> Answer {
    let moment = request.moment()?;
    let token = request.argument(0, "tokenid", request::entity)?;
    let page = request.page(["account.id"], Order::Descending)?;
    let (balance, has_key) = (
        request.filter("account.balance")?,
        request.key_filter("account.publickey")?,
    );
    let state = &*request.state;
    let decimals = state.get(TOKENS, token).map(|token| token.decimals);
    let rows = state
        .scan(HOLDERS, page.range_under(token), page.order)
        .map(|((_, account), ())| ([account], ()));
    let mut reply = page.list("balances", rows, |[account], ()| {
        let holder = state.get(ACCOUNTS, account)?;
        let held = match moment {
            Moment::Present => state.get(HOLDINGS, (account, token))?.balance,
            _ => *(request.balances(&holder, moment, usize::MAX)?.tokens).get(&token)?,
        };
        (balance.accepts(held) && has_key(&holder.key)).then(
            || json!({ "account": render::entity(account), "balance": held, "decimals": decimals }),
        )
    });
    let time = match moment {
        Moment::Present => Some(request.now),
        Moment::Snapshot(time) => Some(time),
        Moment::Unknown => None,
    };
    reply["timestamp"] = decimals.and(time).map(render::time).into();
    Ok(reply)
}

fn of_account(request: &mut Request) -> Answer {
    let account = request.account()?.num;
    let page = request.page(["token.id"], Order::Ascending)?;
    let rows = request
        .state
        .scan(HOLDINGS, page.range_under(account), page.order);
    Ok(page.list(
        "tokens",
        rows.map(|((_, token), holding)| ([token], holding)),
        |[token], holding| {
            let token = request.state.get(TOKENS, token)?;
            Some(json!({
                "automatic_association": holding.automatic,
                "balance": holding.balance,
                "created_timestamp": render::time(holding.created),
                "decimals": token.decimals,
                "freeze_status": match token.freeze_status(holding.frozen) {
                    TokenFreezeStatus::FreezeNotApplicable => NOT_APPLICABLE,
                    TokenFreezeStatus::Frozen => "FROZEN",
                    TokenFreezeStatus::Unfrozen => "UNFROZEN",
                },
                "kyc_status": match token.kyc_status(holding.kyc_granted) {
                    TokenKycStatus::KycNotApplicable => NOT_APPLICABLE,
                    TokenKycStatus::Granted => "GRANTED",
                    TokenKycStatus::Revoked => "REVOKED",
                },
                "token_id": render::entity(token.num),
            }))
        },
    ))
}
