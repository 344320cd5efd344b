//! The ERC-20 and ERC-721 interfaces.

use alloy_primitives::U256;
use alloy_sol_types::{SolCall, sol};
use hak_core::{Amount, Context, CoreAction, Error, Output, Receipt, Result};

use super::abi::Signature;
use super::outcome::Execution;
use super::{Contract, revert};

/// For one transfer, mint or approval. Gas that is not used is not charged.
const GAS: u32 = 200_000;
pub(crate) const DECLINED: &str = "The transaction ran, but the token declined it by returning false, so nothing changed. Check the balance.";

sol! {
    interface Erc20 {
        function symbol() returns (string);
        function balanceOf(address owner) returns (uint256);
        function allowance(address owner, address spender) returns (uint256);
        function transfer(address to, uint256 units) returns (bool);
        function approve(address spender, uint256 units) returns (bool);
    }

    interface Erc721 {
        event Transfer(address indexed from, address indexed to, uint256 indexed id);

        function balanceOf(address owner) returns (uint256);
        function ownerOf(uint256 id) returns (address);
        function getApproved(uint256 id) returns (address);
        function tokenURI(uint256 id) returns (string);
        function transferFrom(address from, address to, uint256 id);
        function safeMint(address to);
        function approve(address spender, uint256 id);
        function setApprovalForAll(address operator, bool approved);
    }
}

impl Contract {
    /// Proposes a transaction that calls one of the standard functions.
    pub(crate) fn send(self, call: impl SolCall) -> Result<CoreAction> {
        self.call(call.abi_encode(), GAS, 0)
    }

    /// What one of the standard functions returns.
    pub(crate) async fn ask<C: SolCall + Sync>(self, cx: &Context, call: C) -> Result<C::Return> {
        let data = self.read(cx, None, &call.abi_encode()).await?;
        let problem = || {
            format!(
                "{} does not answer {} as the ERC standard requires; check the id",
                self.id,
                C::SIGNATURE
            )
        };
        C::abi_decode_returns(&data).map_err(|_| Error::invalid_param("contractId", problem()))
    }

    /// [`ask`](Self::ask), for a function that a contract need not have.
    pub(crate) async fn ask_if_offered<C: SolCall + Sync>(
        self,
        cx: &Context,
        call: C,
    ) -> Result<Option<C::Return>> {
        match self.read(cx, None, &call.abi_encode()).await {
            Err(error) if error.code() == revert::CODE => Ok(None),
            data => Ok(C::abi_decode_returns(&data?).ok()),
        }
    }

    /// An ERC-20 token's decimals, without which no amount can be read.
    pub(crate) async fn decimals(self, cx: &Context) -> Result<u32> {
        let decimals = cx
            .mirror()
            .erc20_decimals(self.evm_address().into())
            .await?;
        let problem = || {
            format!(
                "{} does not say how many decimals it has, so it may not be an ERC-20 token",
                self.id
            )
        };
        decimals.ok_or_else(|| Error::invalid_param("contractId", problem()))
    }

    /// `amount` in the token's base units.
    pub(crate) async fn base_units(self, cx: &Context, amount: Amount) -> Result<U256> {
        let units = amount.to_evm_units(self.decimals(cx).await?);
        Ok(U256::from_be_bytes(
            units.map_err(|error| error.for_param("amount"))?,
        ))
    }

    /// The two standards share selectors, so an NFT's id sent to an ERC-20 token would be an amount.
    pub(crate) async fn refuse_if_fungible(self, cx: &Context) -> Result<Self> {
        // Anything but a plain answer leaves the question to the contract itself.
        if let Ok(Some(1..)) = cx.mirror().erc20_decimals(self.evm_address().into()).await {
            return Err(Error::invalid_param(
                "contractId",
                format!(
                    "{} is an ERC-20 token; use the ERC-20 tools for it",
                    self.id
                ),
            ));
        }
        Ok(self)
    }
}

/// An NFT's id, from the parameter `tokenId`.
pub(crate) fn nft_id(id: Amount) -> Result<U256> {
    let whole = id
        .to_evm_units(0)
        .map_err(|_| Error::invalid_param("tokenId", format!("{id} is not a whole number")))?;
    Ok(U256::from_be_bytes(whole))
}

/// Base units in display units, exactly, however large.
pub(crate) fn display(units: U256, decimals: u32) -> String {
    let places = decimals as usize;
    let digits = format!("{:0>width$}", units.to_string(), width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    format!("{whole}.{fraction}")
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
}

/// Whether it is one of the functions by which an ERC-20 token may return false, and that did.
pub(crate) fn is_declined(function: &Signature, execution: &Execution) -> bool {
    let may_decline = [
        Erc20::transferCall::SIGNATURE,
        Erc20::approveCall::SIGNATURE,
        Erc721::transferFromCall::SIGNATURE,
    ];
    may_decline.contains(&&*function.canonical()) && execution.returned() == [0; 32]
}

/// Says `done`, unless the token declined by returning false, which ERC-20 allows.
pub(crate) async fn unless_declined(done: String, receipt: &Receipt, cx: &Context) -> Output {
    let Some(execution) = Execution::of(cx, receipt.transaction_id).await else {
        let message = "The transaction ran. The mirror node does not yet show whether the token accepted it or returned false. Do not send it again; check the balance instead.";
        return Output::new(message).with("unconfirmed", true);
    };
    if execution.returned() == [0; 32] {
        return Output::new(DECLINED).with("declined", true);
    }
    Output::new(done)
}
