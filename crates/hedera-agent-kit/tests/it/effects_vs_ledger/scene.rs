//! What the agent has, and who else there is.

use hedera_agent_kit::Toolkit;
use serde_json::json;

use crate::policies::world::*;
use crate::support::HBAR;

/// Has given the agent allowances.
pub(super) const PATRON: &str = "0.0.1007";

pub(super) struct Scene {
    pub(super) world: World,
    /// The agent's account with no policies, to prepare a call.
    pub(super) free: Toolkit,
    /// Another account under the agent's key, with no automatic associations.
    pub(super) twin: String,
    /// Someone else's account with none either, so that airdrops to it wait.
    pub(super) picky: String,
    pub(super) gold: String,
    /// Has a KYC key.
    pub(super) vetted: String,
    /// [`DAVE`]'s, with custom fees.
    pub(super) taxed: String,
    pub(super) nfts: String,
    pub(super) topic: String,
    pub(super) paid_topic: String,
    pub(super) erc20: String,
    pub(super) erc721: String,
}

impl Scene {
    pub(super) async fn new() -> Self {
        let world = World::new();
        let account = json!({ "initialBalance": 500, "maxAutomaticTokenAssociations": 0 });
        let fees = json!({ "fixed": [{ "amount": 2 }], "fractional": [{ "percent": 10, "senderPays": true }, { "percent": 5 }] });
        let scene = Self {
            free: world.builder_as(ME).build().unwrap(),
            twin: text(
                &world
                    .run_as(ME, "create_account_tool", account.clone())
                    .await,
                "accountId",
            ),
            picky: text(
                &world.run_as(BOB, "create_account_tool", account).await,
                "accountId",
            ),
            gold: world.token().await,
            vetted: world.token_of(ME, json!({ "kycKey": "true" })).await,
            taxed: world.token_of(DAVE, json!({ "customFees": fees })).await,
            nfts: world.nfts_of(ME, json!({})).await,
            topic: world.topic().await,
            paid_topic: world.paid_topic(3 * HBAR).await,
            erc20: world.erc20().await,
            erc721: world.erc721().await,
            world,
        };
        let Self {
            world,
            gold,
            taxed,
            nfts,
            ..
        } = &scene;
        for holder in [BOB, PATRON] {
            world.run_as(ME, SEND, send(gold, holder, 10_000)).await;
        }
        world.run_as(DAVE, SEND, send(taxed, ME, 10_000)).await;
        world
            .run_as(
                BOB,
                "associate_token_tool",
                json!({ "tokenIds": [scene.vetted] }),
            )
            .await;
        let recipients =
            [9, 10].map(|serial| json!({ "recipientId": PATRON, "serialNumber": serial }));
        world
            .run_as(
                ME,
                "transfer_non_fungible_token_tool",
                json!({ "tokenId": nfts, "recipients": recipients }),
            )
            .await;
        for (tool, mut params) in [
            ("approve_hbar_allowance_tool", json!({ "amount": 10_000 })),
            (
                "approve_token_allowance_tool",
                json!({ "tokenApprovals": [{ "tokenId": gold, "amount": 10_000 }] }),
            ),
            (
                "approve_nft_allowance_tool",
                json!({ "tokenId": nfts, "allSerials": true }),
            ),
        ] {
            params["spenderAccountId"] = ME.into();
            world.run_as(PATRON, tool, params).await;
        }
        scene
    }

    /// The accounts that the agent's key can draw on.
    pub(super) fn purses(&self) -> [&str; 3] {
        [ME, &self.twin, PATRON]
    }

    /// Each asset that exists from the start, with its decimals.
    pub(super) fn assets(&self) -> [(&str, u32); 7] {
        [
            ("HBAR", 8),
            (&self.gold, 2),
            (&self.vetted, 2),
            (&self.taxed, 2),
            (&self.nfts, 0),
            (&self.erc20, 18),
            (&self.erc721, 0),
        ]
    }

    pub(super) fn decimals(&self, asset: &str) -> Option<u32> {
        self.assets()
            .into_iter()
            .find(|(name, _)| *name == asset)
            .map(|(_, decimals)| decimals)
    }
}
