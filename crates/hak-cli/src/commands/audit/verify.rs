//! `hak audit verify`.

use hedera_agent_kit::Result;
use hedera_agent_kit::config::Config;
use hedera_agent_kit::hooks::verify_anchors;
use hedera_agent_kit::store::{AuditHead, AuditQuery, ChainState, Store, verify_chain};
use serde_json::json;

use crate::exit::Exit;
use crate::setup::Setup;
use crate::ui::style::{BAD, FAINT, GOOD, paint};
use crate::ui::{self, Progress};

/// Check the audit trail's hash chain; if it is broken, name the first bad entry and exit 1
///
/// If hak.toml sets anchor_topic, hak also compares the chain with every hash (anchor) published on that topic.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Also check that the trail still has this entry, which an earlier run printed as "Head"
    #[arg(long, value_name = "SEQUENCE:HASH", value_parser = read_head)]
    head: Option<AuditHead>,

    /// Do not read the anchors from the mirror node
    #[arg(long)]
    offline: bool,
}

impl Args {
    pub(super) async fn run(
        self,
        setup: &Setup,
        store: &dyn Store,
        config: &Config,
    ) -> Result<Exit> {
        let (state, anchored) = Progress::new("Recomputing the chain")
            .during(self.check(store, config))
            .await?;
        let (json, text) = match &state {
            ChainState::Intact(AuditHead { sequence, hash }) => {
                let mut notes = Vec::new();
                notes.extend(anchored.map(|through| match through {
                    0 => "The topic has no anchor yet.".to_owned(),
                    _ => format!(
                        "The chain agrees with its anchors, which cover it through entry {through}."
                    ),
                }));
                notes.extend((*sequence > 0).then(|| format!("Head {sequence}:{hash}")));
                let notes: String = notes
                    .iter()
                    .map(|note| format!("\n  {}", paint(FAINT, note)))
                    .collect();
                (
                    json!({ "intact": true, "entries": sequence, "hash": hash, "anchoredThrough": anchored }),
                    format!(
                        "{} The chain is intact: {}.{notes}",
                        paint(GOOD, "✓"),
                        ui::count(*sequence as usize, "entry")
                    ),
                )
            }
            ChainState::Broken { sequence, problem } => (
                json!({ "intact": false, "sequence": sequence, "problem": format!("entry {sequence} {problem}") }),
                format!(
                    "{} The chain is broken: entry {sequence} {problem}.",
                    paint(BAD, "✗")
                ),
            ),
        };
        ui::answer(setup.json, &json, || text)?;
        Ok(Exit::of_check(matches!(state, ChainState::Intact(_))))
    }

    /// The chain's state, and the last entry that an anchor covers.
    async fn check(self, store: &dyn Store, config: &Config) -> Result<(ChainState, Option<u64>)> {
        let (mut state, anchored) = match config.anchor_topic().filter(|_| !self.offline) {
            Some(topic) => {
                let report = verify_anchors(
                    store,
                    config.network(),
                    topic,
                    config.signing_account().as_slice(),
                )
                .await?;
                (report.state, Some(report.anchored_through))
            }
            None => (verify_chain(store, AuditHead::default()).await?, None),
        };
        if let (ChainState::Intact(_), Some(AuditHead { sequence, hash })) = (&state, self.head) {
            let query = AuditQuery {
                after: sequence.checked_sub(1),
                ascending: true,
                limit: 1,
                ..AuditQuery::default()
            };
            match store.audit(query).await?.first() {
                None => {
                    state = ChainState::Broken {
                        sequence,
                        problem: "is missing",
                    }
                }
                Some(entry) if entry.hash != hash => {
                    state = ChainState::Broken {
                        sequence,
                        problem: "or an earlier one was rewritten",
                    }
                }
                Some(_) => {}
            }
        }
        Ok((state, anchored))
    }
}

fn read_head(text: &str) -> Result<AuditHead, &'static str> {
    let head = text.trim().split_once(':').and_then(|(sequence, hash)| {
        Some(AuditHead {
            sequence: sequence.parse().ok()?,
            hash: hash.to_lowercase(),
        })
    });
    head.filter(|head| head.sequence > 0 && head.hash.len() == 64)
        .ok_or("write the sequence number, a colon and the 64 hex digits of the hash")
}
