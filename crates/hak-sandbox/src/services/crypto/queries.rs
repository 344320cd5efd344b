#![expect(
    deprecated,
    reason = "nodes still list token balances, and SDKs still read them"
)]

use crate::handling::{Asked, Question};
use crate::ledger::account::alias_key;
use crate::ledger::ids::{Num, id};
use crate::ledger::keys;
use crate::ledger::time::at_second;
use crate::ledger::{LEDGER_ID, Outcome, Status, ensure};
use crate::pb::{self, crypto_get_account_balance_query::BalanceSource};
use crate::pricing::Price;
use crate::store::State;

const MAX_TOKENS_LISTED: usize = 1000;

impl Question for pb::CryptoGetAccountBalanceQuery {
    type Answer = pb::CryptoGetAccountBalanceResponse;

    fn price(&self, _: &State) -> Price {
        Price::FREE
    }

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let account = match self
            .balance_source
            .clone()
            .ok_or(Status::InvalidAccountId)?
        {
            BalanceSource::AccountId(id) => asked
                .state
                .live_account(&Some(id), Status::InvalidAccountId)?,
            BalanceSource::ContractId(id) => asked
                .state
                .find_contract(&Some(id))
                .ok_or(Status::InvalidContractId)?,
        };
        ensure(!account.deleted, Status::ContractDeleted)?;
        let tokens = token_relationships(asked.state, account.num)
            .into_iter()
            .map(|held| pb::TokenBalance {
                token_id: held.token_id,
                balance: held.balance,
                decimals: held.decimals,
            });
        Ok(Self::Answer {
            header: None,
            account_id: id(account.num),
            balance: account.balance.unsigned_abs(),
            token_balances: tokens.collect(),
        })
    }
}

impl Question for pb::CryptoGetInfoQuery {
    type Answer = pb::CryptoGetInfoResponse;

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let account = asked
            .state
            .live_account(&self.account_id, Status::InvalidAccountId)?;
        let nfts = asked
            .state
            .holdings(account.num)
            .filter(|(token, _)| token.is_nft);
        let info = pb::crypto_get_info_response::AccountInfo {
            account_id: id(account.num),
            contract_account_id: hex::encode(account.evm_address()),
            balance: account.balance.unsigned_abs(),
            receiver_sig_required: account.receiver_sig_required,
            expiration_time: Some(at_second(account.expiry)),
            auto_renew_period: Some(pb::Duration {
                seconds: account.auto_renew_period,
            }),
            token_relationships: token_relationships(asked.state, account.num),
            owned_nfts: nfts.map(|(_, holding)| holding.balance).sum(),
            max_automatic_token_associations: account.max_auto_associations,
            ledger_id: LEDGER_ID.to_vec(),
            ethereum_nonce: account.ethereum_nonce,
            staking_info: Some(account.staking_info()),
            alias: if alias_key(&account.alias).is_some() {
                account.alias
            } else {
                Vec::new()
            },
            key: account.key.or_else(|| Some(keys::all_of(Vec::new()))),
            memo: account.memo,
            ..Default::default()
        };
        Ok(Self::Answer {
            header: None,
            account_info: Some(info),
        })
    }
}

pub(crate) fn token_relationships(state: &State, account: Num) -> Vec<pb::TokenRelationship> {
    let holdings = state.holdings(account).take(MAX_TOKENS_LISTED);
    holdings
        .map(|(token, holding)| pb::TokenRelationship {
            token_id: id(token.num),
            balance: holding.balance.unsigned_abs(),
            kyc_status: token.kyc_status(holding.kyc_granted).into(),
            freeze_status: token.freeze_status(holding.frozen).into(),
            decimals: token.decimals,
            automatic_association: holding.automatic,
            symbol: token.symbol,
        })
        .collect()
}
