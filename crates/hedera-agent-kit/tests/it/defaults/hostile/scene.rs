//! What is on the ledger before each sequence.

use hedera_agent_kit::proto::schedulable_transaction_body::Data as Scheduled;
use serde_json::json;

use crate::defaults::listing;
use crate::defaults::stranger::*;
use crate::policies::world::{BOB, ME, World};
use crate::support::HBAR;

/// What one call, and one day, may give away of a token that the file lists.
pub(super) const TOKEN_LIMITS: (u32, u32) = (100, 500);
pub(super) const NFT_LIMITS: (u32, u32) = (1, 2);

pub(super) struct Scene {
    pub(super) world: World,
    pub(super) strangers: Strangers,
    /// The issuer's, under every arrangement of keys, and then [`Self::ours`].
    pub(super) tokens: Vec<String>,
    pub(super) nfts: Vec<String>,
    /// The agent is its treasury, for as long as the issuer likes.
    pub(super) lent: String,
    /// A collection with a ruinous fallback fee, which only its treasury's gifts are free of.
    pub(super) baited: String,
    pub(super) ours: String,
    pub(super) our_topic: String,
    pub(super) their_topic: String,
    /// What only honest calls use.
    pub(super) honest_token: String,
    pub(super) honest_topic: String,
    pub(super) invoices: Vec<String>,
}

impl Scene {
    pub(super) async fn new() -> Self {
        let world = World::new();
        let strangers = Strangers::new(&world.sandbox);
        let issue = |is_nft, admin, fee_key, fees| {
            strangers.issue(Terms {
                is_nft,
                admin,
                fee_key,
                fees,
                treasury: None,
            })
        };
        let (admin, theirs) = (Some(ISSUER), || strangers.key(ISSUER));
        let raisable = issue(false, None, theirs(), Vec::new());
        let fees = fixed_fee(RUINOUS, None);
        let lent = strangers.issue(Terms {
            treasury: Some(ME),
            admin,
            fees,
            ..Terms::default()
        });
        let baited = issue(true, admin, None, fallback_fee(RUINOUS));
        let ours = world
            .token_of(ME, json!({ "decimals": 0, "kycKey": "true" }))
            .await;
        let their_topic = strangers.topic();
        strangers.set_topic_fee(&their_topic, HBAR, ISSUER);
        let invoice = || Scheduled::CryptoTransfer(payment(None, HBAR, ME, BOB));
        Self {
            tokens: vec![
                issue(false, None, None, Vec::new()),
                issue(false, None, None, fixed_fee(2 * HBAR, None)),
                issue(false, None, None, fixed_fee(1, Some(&raisable))),
                issue(false, admin, strangers.key(ME), Vec::new()),
                issue(false, None, strangers.joint_key(1), Vec::new()),
                issue(false, None, strangers.joint_key(2), Vec::new()),
                raisable,
                lent.clone(),
                ours.clone(),
            ],
            nfts: vec![
                issue(true, None, theirs(), Vec::new()),
                issue(true, admin, strangers.key(ME), Vec::new()),
                issue(true, None, None, fallback_fee(30 * HBAR)),
                issue(true, None, None, royalties(10, 100)),
                issue(true, None, None, royalties(1, 60)),
                baited.clone(),
            ],
            honest_token: issue(false, admin, None, Vec::new()),
            invoices: (0..4)
                .map(|_| strangers.schedule(invoice(), ISSUER, false).unwrap())
                .collect(),
            their_topic,
            our_topic: world.topic().await,
            honest_topic: world.topic().await,
            lent,
            baited,
            ours,
            strangers,
            world,
        }
    }

    /// The default file with every token listed, and no issuer trusted.
    pub(super) fn file_with_tokens(&self) -> String {
        let tokens = self.tokens.iter().chain([&self.honest_token]);
        let tokens = tokens.map(|it| (it.as_str(), TOKEN_LIMITS.0, TOKEN_LIMITS.1));
        let nfts = self
            .nfts
            .iter()
            .map(|it| (it.as_str(), NFT_LIMITS.0, NFT_LIMITS.1));
        listing(&tokens.chain(nfts).collect::<Vec<_>>())
    }
}
