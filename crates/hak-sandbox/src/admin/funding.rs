use crate::controls::Session;
use crate::handling::Signatures;
use crate::key_pair::{GenesisAccount, KeyPair, SYSTEM_KEY};
use crate::ledger::account::{DEFAULT_AUTO_RENEW, UNLIMITED_ASSOCIATIONS};
use crate::ledger::ids::id;
use crate::ledger::keys::Scheme;
use crate::ledger::time::timestamp;
use crate::ledger::{Status, TREASURY};
use crate::services::consensus::{self, Submission};
use crate::{Error, pb};

impl Session<'_> {
    /// The treasury creates the account in an ordinary transaction, so the books still balance.
    pub(crate) fn create_account(&mut self, tinybars: u64) -> Result<GenesisAccount, Error> {
        let available = self
            .state
            .account(TREASURY)
            .map_or(0, |treasury| treasury.balance.unsigned_abs());
        if tinybars > available {
            return Err(Error::Invalid(format!(
                "the treasury has only {available} tinybars"
            )));
        }
        let pair = KeyPair::derive(Scheme::Ecdsa, &rand::random::<[u8; 32]>());
        let create = pb::CryptoCreateTransactionBody {
            key: Some(pair.public.clone()),
            alias: pair.alias.clone(),
            initial_balance: tinybars,
            auto_renew_period: Some(pb::Duration {
                seconds: DEFAULT_AUTO_RENEW,
            }),
            max_automatic_token_associations: UNLIMITED_ASSOCIATIONS,
            ..Default::default()
        };
        let body = pb::TransactionBody {
            transaction_id: Some(pb::TransactionId {
                transaction_valid_start: Some(timestamp(self.state.next_consensus_time(self.now))),
                account_id: id(TREASURY),
                ..Default::default()
            }),
            data: Some(pb::transaction_body::Data::CryptoCreateAccount(create)),
            ..Default::default()
        };
        let signatures = Signatures::trusting([&*SYSTEM_KEY, &pair.public]);
        let created = consensus::submit(
            self.state,
            Submission::synthetic(body, signatures, TREASURY),
            self.now,
        );
        match (created.status(), created.entity) {
            (Status::Success, Some(account)) => Ok(pair.describe(account)),
            (status, _) => Err(Error::Invalid(format!(
                "the treasury could not create the account: {}",
                status.as_str_name()
            ))),
        }
    }
}
