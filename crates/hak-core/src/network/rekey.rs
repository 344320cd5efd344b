//! Replacing an account's key: the owner's own act, which no policy judges and no journal keeps.

use std::time::Duration;

use prost::Message;
use tokio::time::{Instant, sleep};

use super::Network;
use super::receipts::{Polled, poll};
use crate::clock::shift;
use crate::wire::envelope::{self, BACKDATE, Stamp};
use crate::wire::{Body, Data, kinds, pb, status_name};
use crate::{EntityId, Error, PrivateKey, Result, Signer, TransactionId, codes};

/// One HBAR, which is far more than the price.
const MAX_FEE: u64 = 100_000_000;
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

impl Network {
    /// Gives `account` the key `new` in place of `old`. Both sign, so it also succeeds if the account
    /// has `new` already, and can be run until it does. A refusal has the code of Hedera's status;
    /// after any other error the outcome is not known.
    #[doc(hidden)]
    pub async fn replace_key(
        &self,
        account: EntityId,
        old: &PrivateKey,
        new: &PrivateKey,
    ) -> Result<TransactionId> {
        let update = Data::CryptoUpdateAccount(pb::CryptoUpdateTransactionBody {
            account_id_to_update: Some(account.into()),
            key: Some(new.public_key().into()),
            ..Default::default()
        });
        let method = kinds::grpc_method(&update).unwrap_or_default();
        let body = Body {
            data: Some(update),
            transaction_fee: MAX_FEE,
            transaction_valid_duration: Some(pb::Duration { seconds: 120 }),
            ..Body::default()
        };
        let nodes = self.nodes();
        nodes.update(self.mirror(), None).await?;
        let id = TransactionId {
            payer: account,
            valid_start: shift(self.clock().now(), -BACKDATE),
        };
        let (stamp, deadline) = (
            Stamp {
                id,
                first_chunk: None,
            },
            Instant::now() + PATIENCE,
        );
        let (mut node, mut may_have_arrived) = (nodes.for_transaction(), false);
        while Instant::now() < deadline {
            let bytes = stamp.apply(&body, node);
            let signatures = vec![
                (old.public_key(), old.sign(&bytes).await?),
                (new.public_key(), new.sign(&bytes).await?),
            ];
            let reply = nodes
                .call(node, method, envelope::signed(bytes, signatures))
                .await
                .ok();
            let reply = reply.and_then(|it| pb::TransactionResponse::decode(&*it).ok());
            match reply.and_then(|it| status_name(it.node_transaction_precheck_code)) {
                None
                | Some(
                    "OK" | "DUPLICATE_TRANSACTION" | "BUSY" | "UNKNOWN" | "PLATFORM_NOT_ACTIVE",
                ) => may_have_arrived = true,
                Some(status) if !may_have_arrived => return Err(refused(status)),
                Some(_) => {}
            }
            while Instant::now() < deadline {
                match poll(nodes, node, id).await {
                    Polled::Final(receipt) if receipt.is_success() => return Ok(id),
                    Polled::Final(receipt) => return Err(refused(&receipt.status)),
                    Polled::ToCome => sleep(RETRY_INTERVAL / 2).await,
                    Polled::NotFound | Polled::NoReply => break,
                }
            }
            sleep(RETRY_INTERVAL).await;
            node = nodes.after(node);
        }
        Err(Error::new(
            codes::NETWORK_UNREACHABLE,
            "no node has said whether the key was replaced",
        ))
    }
}

fn refused(status: &str) -> Error {
    Error::new(
        status.to_owned(),
        format!("the network refused the new key with {status}"),
    )
}
