//! Setting up a ledger, and reading it back.

use super::*;

impl Network {
    /// Creates an account, and gives it the key that goes with its number.
    pub(crate) fn new_account(&self, body: pb::CryptoCreateTransactionBody) -> i64 {
        let num = account_num(
            &self
                .ok(Data::CryptoCreateAccount(body), &[])
                .receipt
                .unwrap()
                .account_id,
        );
        let update = pb::CryptoUpdateTransactionBody {
            account_id_to_update: account(num),
            key: key(num),
            ..Default::default()
        };
        self.ok(Data::CryptoUpdateAccount(update), &[num]);
        num
    }

    /// Signed by the roles and by every fee's collector.
    #[track_caller]
    pub(crate) fn new_token(&self, body: pb::TokenCreateTransactionBody) -> i64 {
        let collectors = body
            .custom_fees
            .iter()
            .map(|fee| account_num(&fee.fee_collector_account_id));
        let signers: Vec<_> = collectors.chain([ROLES]).collect();
        self.ok(Data::TokenCreation(body), &signers)
            .receipt
            .unwrap()
            .token_id
            .unwrap()
            .token_num
    }

    /// A collection whose treasury holds serials 1 to 3.
    pub(crate) fn new_collection(&self, custom_fees: Vec<pb::CustomFee>) -> i64 {
        let num = self.new_token(pb::TokenCreateTransactionBody {
            custom_fees,
            ..collection()
        });
        self.ok(mint(num, 0, 3), &[ROLES]);
        num
    }

    /// What the node says that an account holds, or `None` if it is not associated.
    pub(crate) fn holds(&self, holder: i64, num: i64) -> Option<i64> {
        #[expect(deprecated, reason = "nodes still list token balances")]
        let balances = self.balances(holder).token_balances;
        Some(
            balances
                .iter()
                .find(|held| held.token_id == token(num))?
                .balance
                .cast_signed(),
        )
    }

    pub(crate) fn token_info(&self, num: i64) -> pb::TokenInfo {
        let query = pb::TokenGetInfoQuery {
            header: self.free_header(),
            token: token(num),
        };
        let pb::response::Response::TokenGetInfo(reply) =
            self.query(pb::query::Query::TokenGetInfo(query))
        else {
            panic!("not a token")
        };
        reply.token_info.unwrap()
    }

    /// Every item of a mirror node's list, following its links.
    pub(crate) fn all(&self, route: &str, field: &str) -> Vec<serde_json::Value> {
        let (mut items, mut next) = (Vec::new(), Some(route.to_owned()));
        while let Some(route) = next {
            let page = self.get(&route);
            items.extend_from_slice(page[field].as_array().unwrap());
            next = page["links"]["next"]
                .as_str()
                .map(|link| link.strip_prefix("/api/v1/").unwrap().to_owned());
        }
        items
    }
}
