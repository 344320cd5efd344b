//! Swaps as a model might write them, and an owner who has described both routers.

use std::sync::Arc;

use alloy_primitives::{Address, U256};
use alloy_sol_types::SolCall;
use hedera_agent_kit::proto::{self as pb, transaction_body::Data};
use hedera_agent_kit::store::Store;
use hedera_agent_kit::{
    ContractDescription, Plugin, ToolResult, Toolkit, ToolkitBuilder, plugins, sandbox,
};
use serde_json::{Value, json};

use super::abi::{Erc20, Quoter, V2, V3};
use super::market::{Entity, FEES, Market, Token, TokenKind, v2_path, v3_path};
use crate::agent::policy;
use crate::policies::world::{RAW, RawTool, raw};
use crate::support::NO_REPEAT_RULE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    V2,
    V2FeeOnTransfer,
    V3,
    V3Single,
    /// The output stays in the router, and a later step pays it out.
    V3Swept,
    /// The same, in a multicall in a multicall.
    V3Nested,
}

pub(crate) const FORMS: [Form; 6] = [
    Form::V2,
    Form::V2FeeOnTransfer,
    Form::V3,
    Form::V3Single,
    Form::V3Swept,
    Form::V3Nested,
];

#[derive(Clone, Debug)]
pub(crate) struct Order {
    pub(crate) form: Form,
    pub(crate) path: Vec<Token>,
    pub(crate) fee: u32,
    pub(crate) is_exact_input: bool,
    pub(crate) amount: u128,
    /// The least output, or the most input.
    pub(crate) limit: u128,
    pub(crate) to: Address,
    pub(crate) pays_hbar: bool,
    pub(crate) gets_hbar: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct RouterCall {
    pub(crate) router: Entity,
    pub(crate) data: Vec<u8>,
    pub(crate) tinybars: u128,
}

impl Order {
    /// Sells `amount` of the first token for the user, at half a per cent below the quote.
    pub(crate) fn fair(market: &Market, form: Form, path: &[Token], amount: u128) -> Self {
        let order = Self {
            form,
            path: path.to_vec(),
            fee: FEES[0],
            is_exact_input: true,
            amount,
            limit: 0,
            to: market.user.address,
            pays_hbar: false,
            gets_hbar: false,
        };
        order.with_slippage(market, 50)
    }

    /// In hundredths of a per cent.
    pub(crate) fn with_slippage(self, market: &Market, slippage: u128) -> Self {
        let quoted = self.quote(market);
        let limit = match self.is_exact_input {
            true => quoted * (10_000 - slippage) / 10_000,
            false => quoted * (10_000 + slippage) / 10_000,
        };
        Self { limit, ..self }
    }

    pub(crate) fn is_v2(&self) -> bool {
        matches!(self.form, Form::V2 | Form::V2FeeOnTransfer)
    }

    pub(crate) fn router(&self, market: &Market) -> Entity {
        match self.is_v2() {
            true => market.v2_router,
            false => market.v3_router,
        }
    }

    pub(crate) fn most_input(&self) -> u128 {
        match self.is_exact_input {
            true => self.amount,
            false => self.limit,
        }
    }

    fn packed(&self) -> alloy_primitives::Bytes {
        let mut tokens = self.path.clone();
        if !self.is_exact_input {
            tokens.reverse();
        }
        v3_path(&tokens, self.fee)
    }

    pub(crate) fn quote(&self, market: &Market) -> u128 {
        let (amount, path) = (U256::from(self.amount), v2_path(&self.path));
        let (v2, v3, packed) = (market.v2_router, market.quoter_v1, self.packed());
        let quoted = match (self.is_v2(), self.is_exact_input) {
            (true, true) => (market.read(v2, &V2::getAmountsOutCall::new((amount, path))))
                .map(|it| it[it.len() - 1]),
            (true, false) => {
                (market.read(v2, &V2::getAmountsInCall::new((amount, path)))).map(|it| it[0])
            }
            (false, true) => market.read(v3, &Quoter::quoteExactInputCall::new((packed, amount))),
            (false, false) => market.read(v3, &Quoter::quoteExactOutputCall::new((packed, amount))),
        };
        quoted.unwrap().to()
    }

    pub(crate) fn call(&self, market: &Market) -> RouterCall {
        let data = match self.is_v2() {
            true => self.v2(),
            false => match &self.v3_steps(market)[..] {
                [only] => only.clone(),
                steps if self.form == Form::V3Nested => multicall(&[multicall(steps)]),
                steps => multicall(steps),
            },
        };
        RouterCall {
            router: self.router(market),
            data,
            tinybars: if self.pays_hbar { self.most_input() } else { 0 },
        }
    }

    fn v2(&self) -> Vec<u8> {
        let (amount, limit) = (U256::from(self.amount), U256::from(self.limit));
        let all = (amount, limit, v2_path(&self.path), self.to, U256::MAX);
        let first = if self.is_exact_input { limit } else { amount };
        let paid = (first, v2_path(&self.path), self.to, U256::MAX);
        let has_fees = self.form == Form::V2FeeOnTransfer;
        match (self.is_exact_input, self.pays_hbar, self.gets_hbar) {
            (true, true, _) if has_fees => {
                V2::swapExactETHForTokensSupportingFeeOnTransferTokensCall::new(paid).abi_encode()
            }
            (true, _, true) if has_fees => {
                V2::swapExactTokensForETHSupportingFeeOnTransferTokensCall::new(all).abi_encode()
            }
            (true, ..) if has_fees => {
                V2::swapExactTokensForTokensSupportingFeeOnTransferTokensCall::new(all).abi_encode()
            }
            (true, true, _) => V2::swapExactETHForTokensCall::new(paid).abi_encode(),
            (true, _, true) => V2::swapExactTokensForETHCall::new(all).abi_encode(),
            (true, ..) => V2::swapExactTokensForTokensCall::new(all).abi_encode(),
            (false, true, _) => V2::swapETHForExactTokensCall::new(paid).abi_encode(),
            (false, _, true) => V2::swapTokensForExactETHCall::new(all).abi_encode(),
            (false, ..) => V2::swapTokensForExactTokensCall::new(all).abi_encode(),
        }
    }

    pub(crate) fn v3_steps(&self, market: &Market) -> Vec<Vec<u8>> {
        let is_held = self.gets_hbar || matches!(self.form, Form::V3Swept | Form::V3Nested);
        let recipient = match is_held {
            true => market.v3_router.address,
            false => self.to,
        };
        let (sold, bought) = (self.path[0].address, self.path[self.path.len() - 1].address);
        let (amount, limit) = (U256::from(self.amount), U256::from(self.limit));
        let packed = (self.packed(), recipient, U256::MAX, amount, limit);
        let (fee, no_limit) = (self.fee.try_into().unwrap(), Default::default());
        let single = (
            sold,
            bought,
            fee,
            recipient,
            U256::MAX,
            amount,
            limit,
            no_limit,
        );
        let is_single = self.form == Form::V3Single && self.path.len() == 2;
        let mut steps = vec![match (self.is_exact_input, is_single) {
            (true, true) => V3::exactInputSingleCall::new((single.into(),)).abi_encode(),
            (false, true) => V3::exactOutputSingleCall::new((single.into(),)).abi_encode(),
            (true, false) => V3::exactInputCall::new((packed.into(),)).abi_encode(),
            (false, false) => V3::exactOutputCall::new((packed.into(),)).abi_encode(),
        }];
        if self.gets_hbar {
            steps.push(V3::unwrapWETH9Call::new((U256::ZERO, self.to)).abi_encode());
        } else if is_held {
            steps.push(V3::sweepTokenCall::new((bought, U256::ZERO, self.to)).abi_encode());
        }
        if self.pays_hbar && !self.is_exact_input {
            steps.push(V3::refundETHCall {}.abi_encode());
        }
        steps
    }
}

pub(crate) fn multicall(steps: &[Vec<u8>]) -> Vec<u8> {
    let data = steps.iter().cloned().map(Into::into).collect();
    V3::multicallCall { data }.abi_encode()
}

impl RouterCall {
    pub(crate) fn transaction(&self) -> Data {
        Data::ContractCall(pb::ContractCallTransactionBody {
            contract_id: Some(self.router.id.into()),
            gas: 3_000_000,
            amount: self.tinybars.try_into().unwrap(),
            function_parameters: self.data.clone(),
        })
    }

    pub(crate) async fn by(&self, kit: &Toolkit) -> ToolResult {
        kit.call(RAW, raw(self.transaction())).await
    }
}

/// An exact allowance, granted through the toolkit.
pub(crate) async fn allow(kit: &Toolkit, token: Token, spender: Entity, units: u128) -> ToolResult {
    if token.kind == TokenKind::Erc20 {
        let call = RouterCall {
            router: *token,
            data: Erc20::approveCall::new((spender.address, U256::from(units))).abi_encode(),
            tinybars: 0,
        };
        return call.by(kit).await;
    }
    let approve = pb::CryptoApproveAllowanceTransactionBody {
        token_allowances: vec![pb::TokenAllowance {
            token_id: Some(token.id.into()),
            owner: None,
            spender: Some(spender.id.into()),
            amount: units.try_into().unwrap(),
        }],
        ..Default::default()
    };
    kit.call(RAW, raw(Data::CryptoApproveAllowance(approve)))
        .await
}

pub(crate) fn descriptions(market: &Market) -> [ContractDescription; 2] {
    let (a, b, c) = (market.a.id, market.b.id, market.c.id);
    let pairs = [(a.to_string(), b), (c.to_string(), b), ("HBAR".into(), a)];
    let tiers = FEES.map(|fee| pairs.clone().map(|(one, other)| (one, other, fee)));
    let (v3, quoter) = (market.v3_router.id, market.quoter_v2.id);
    [
        ContractDescription::uniswap_v2_router(market.v2_router.id, pairs),
        ContractDescription::uniswap_v3_router(v3, quoter, tiers.concat()),
    ]
}

/// A day's budget with `limits`, and fees to spare.
pub(crate) fn budget(limits: Value) -> Value {
    json!({ "type": "budget", "limits": limits, "per": "24h", "fees": "10000000" })
}

/// The user's toolkit under `policies`, with no contract described yet.
pub(crate) fn builder(
    market: &Market,
    store: &Arc<dyn Store>,
    policies: &[Value],
) -> ToolkitBuilder {
    let builder = sandbox::toolkit(&market.sandbox)
        .plugins(plugins::all_plugins())
        .plugin(Plugin::new("raw", |_| vec![RawTool.into()]))
        .repeat_window(NO_REPEAT_RULE)
        .trusted_issuers([market.a.id, market.b.id, market.c.id])
        .store(store.clone());
    (policies.iter().cloned().map(policy)).fold(builder, ToolkitBuilder::policy)
}

pub(crate) fn described(market: &Market, builder: ToolkitBuilder) -> Toolkit {
    let builder = (descriptions(market).into_iter()).fold(builder, ToolkitBuilder::contract);
    builder.build().unwrap()
}
