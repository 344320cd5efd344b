//! `swap_tool`

use std::sync::Arc;

use hak_core::{Cleared, Exact, Gate, Plan, Router, codes};
use serde_json::Value;

use super::calls::{self, RouterCall};
use super::holder::Holder;
use super::order;
use super::quote::Quote;
use super::traded::{Token, Traded};
use crate::plugins::draft::allowance::Parties;
use crate::plugins::draft::prelude::*;
use crate::plugins::solidity::erc::Erc20;
use crate::plugins::solidity::outcome::{self, Execution};
use crate::plugins::solidity::{Contract, evm_address};

/// What routers revert with when a swap would pass its limit.
const PRICE_MOVED: [&str; 4] = [
    "INSUFFICIENT_OUTPUT_AMOUNT",
    "EXCESSIVE_INPUT_AMOUNT",
    "Too little received",
    "Too much requested",
];
/// And when they cannot take their input, as when an exact output has come to cost more than the allowance.
const NOT_TAKEN: [&str; 2] = ["STF", "TRANSFER_FROM_FAILED"];

pub(super) struct SwapTool;

/// Swaps that set an allowance go one at a time, or each would replace that of the one before.
#[derive(Default)]
struct Turns(Arc<tokio::sync::Mutex<()>>);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    #[serde(flatten)]
    order: order::Params,
    /// Default: you. @manual This account receives what is bought. Any other account must be among the router's `recipients`.
    recipient_id: Option<Address>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Swap {
    #[serde(flatten)]
    quote: Quote,
    seller_id: EntityId,
    recipient_id: EntityId,
    needs_association: bool,
    needs_allowance: bool,
}

#[async_trait]
impl Tool for SwapTool {
    type Params = Params;
    type Normalised = Swap;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Swaps HBAR or a token for another at the best price on the owner's routers. It gets the quote, limits the price, and makes any association and allowance itself.";
        ToolSpec::transaction(tool_names::SWAP_TOOL, "Swap", about)
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Swap> {
        let mut order = params.order.read(cx).await?;
        // A router takes from whoever calls it.
        let seller = Holder::look_up(cx.payer()?, cx).await?;
        let balance = seller.balance(&order.sell, cx).await?;
        if let Exact::Input(units) = order.exact {
            check_balance(&seller, &order.sell, balance, units)?;
        }

        let recipient_id = match params.recipient_id {
            Some(recipient) => cx.existing_account(recipient).await?,
            None => seller.id,
        };
        let mut needs_association = false;
        if recipient_id != seller.id {
            let recipient = Holder::look_up(recipient_id, cx).await?;
            recipient.check_receives(&order.buy, cx).await?;
            let spellings = [
                recipient_id.into(),
                Address::from_evm(evm_address(cx, recipient_id.into()).await?.into()),
            ];
            let lists = |router: &&Router| {
                let listed = cx.contracts().recipients_of(router.id);
                spellings.iter().any(|it| listed.contains(it))
            };
            // If none does, the policy says so.
            if order.routers.iter().any(lists) {
                order.routers.retain(lists);
            }
        } else if let Some(token) = order.buy.native() {
            // An automatic association inside a contract call costs a fifth more, in gas.
            needs_association = seller.lacks_association(token, cx).await?;
        }

        let quote = Quote::new(order, cx).await?;
        if let Some(objection) = quote.objection() {
            let message = format!("Nothing was signed. {} {objection}", quote.offer());
            return Err(Error::new(codes::PRICE_TOO_HIGH, message));
        }
        let [most, _] = quote.bounds();
        check_balance(&seller, &quote.sell, balance, most)?;
        let router = Contract::deployed(cx, quote.router_id.into()).await?;
        Ok(Swap {
            needs_allowance: match &quote.sell.0 {
                Some(token) => seller.allowance(token, router, cx).await? < most,
                None => false,
            },
            needs_association,
            quote,
            seller_id: seller.id,
            recipient_id,
        })
    }

    async fn core_action(&self, swap: &Swap, cx: &Context) -> Result<CoreAction> {
        let (quote, mut steps) = (&swap.quote, Vec::new());
        let router = Contract::deployed(cx, quote.router_id.into()).await?;
        if let Some(token) = quote.buy.native().filter(|_| swap.needs_association) {
            let associate = pb::TokenAssociateTransactionBody {
                account: Some(swap.seller_id.into()),
                tokens: vec![token.id().into()],
            };
            steps.push(propose(Data::TokenAssociate(associate), None)?);
        }
        if let Some(token) = quote.sell.0.as_ref().filter(|_| swap.needs_allowance) {
            steps.push(swap.allow(token, router)?);
        }
        let to = evm_address(cx, swap.recipient_id.into()).await?;
        let may_associate = swap.recipient_id != swap.seller_id && quote.buy.native().is_some();
        let call = RouterCall::new(quote, router, to, may_associate, cx).await?;
        let tinybars = if quote.sell.is_hbar() {
            swap.most_sold()?
        } else {
            0
        };
        steps.push(router.call(call.data, call.gas, tinybars)?);

        let mut whole = Plan::default();
        for step in steps {
            if let CoreAction::Plan(plan) = step {
                whole = whole.then(plan)?;
            }
        }
        Ok(CoreAction::Plan(whole))
    }

    async fn secondary_action(
        &self,
        swap: &Swap,
        cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        let turns = cx.state().with(|it: &mut Turns| it.0.clone());
        let _turn = match swap.needs_allowance && !cx.mode().returns_bytes() {
            true => Some(turns.lock().await),
            false => None,
        };
        outcome::submit(self, swap, cleared, gate, cx).await
    }

    async fn post_process(&self, swap: &Swap, receipt: &Receipt, cx: &Context) -> Output {
        let quote = &swap.quote;
        let execution = Execution::of(cx, receipt.transaction_id).await;
        let route = match swap.recipient_id {
            own if own == swap.seller_id => quote.route_in_words(),
            other => format!("{}, and paid that to {other}", quote.route_in_words()),
        };
        let output = match execution.and_then(|it| calls::outcome(quote, &it.returned())) {
            Some([sold, bought]) => {
                let (sold, bought) = (quote.sell.amount(sold), quote.buy.amount(bought));
                let quoted = if quote.is_exact_input { quote.buy_amount } else { quote.sell_amount };
                let (gave, got) = (quote.sell.show(sold), quote.buy.show(bought));
                Output::new(format!("Sold {gave} for {got} {route}. The quote was {quoted}."))
                    .with("soldAmount", sold.to_string())
                    .with("boughtAmount", bought.to_string())
            }
            None => Output::new(format!(
                "Swapped {} for {} {route}. The swap succeeded within its limit of {}, and the mirror node does not yet show the exact amount. Do not repeat the swap.",
                quote.sell.name(),
                quote.buy.name(),
                quote.bounds_in_words()
            ))
            .with("unconfirmed", true),
        };
        output
            .with("sellAsset", quote.sell.name())
            .with("buyAsset", quote.buy.name())
            .with("recipientId", swap.recipient_id)
            .with("quote", Value::Object(quote.report().raw().clone()))
    }

    fn handle_error(&self, error: &Error) -> Option<String> {
        let reason = error.details().get("revertReason")?.as_str()?;
        let is_among = |known: &[&str]| known.iter().any(|it| reason.ends_with(it));
        let meaning = if is_among(&PRICE_MOVED) {
            "The price moved past the swap's limit, so nothing was sold."
        } else if is_among(&NOT_TAKEN) {
            "The router could not collect the cost of the swap, so nothing was sold. The price moved past the limit, or the balance or allowance has fallen."
        } else {
            "The swap failed, so nothing was sold."
        };
        Some(format!(
            "{meaning} Repeat the call to try again with a new quote.\n{}",
            error.message()
        ))
    }
}

impl Swap {
    fn allow(&self, token: &Token, router: Contract) -> Result<CoreAction> {
        if token.is_native {
            let parties = Parties {
                owner_account_id: self.seller_id,
                spender_account_id: router.id,
            };
            return parties.allow_tokens([(token.id(), self.most_sold()?)], None);
        }
        let [most, _] = self.quote.bounds();
        token.contract.send(Erc20::approveCall {
            spender: router.evm_address(),
            units: alloy_primitives::U256::from(most),
        })
    }

    /// Of HBAR or a Hedera token.
    fn most_sold(&self) -> Result<i64> {
        let ([most, _], sell) = (self.quote.bounds(), &self.quote.sell);
        sell.amount(most).to_units(sell.decimals())
    }
}

fn check_balance(seller: &Holder, asset: &Traded, balance: u128, needed: u128) -> Result<()> {
    if needed <= balance {
        return Ok(());
    }
    let code = match asset.is_hbar() {
        true => "INSUFFICIENT_PAYER_BALANCE",
        false => "INSUFFICIENT_TOKEN_BALANCE",
    };
    let message = format!(
        "account {} holds {}, and the swap may take {}, so nothing was signed",
        seller.id,
        asset.show(asset.amount(balance)),
        asset.amount(needed)
    );
    Err(Error::new(code, message))
}
