//! `hak pause` and `hak resume`.

use std::sync::Arc;

use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::store::SqliteStore;
use hedera_agent_kit::{ContractPause, EntityId, Error, Network, Pause, Result, Toolkit, codes};
use serde_json::json;

use super::approvals::Decider;
use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::guard::client::{Caller, promptly};
use crate::guard::protocol::{Order, Resumed};
use crate::seal::folder::Folder;
use crate::seal::prompt::Prompt;
use crate::seal::state::OWNER;
use crate::seal::vault::Vault;
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{GOOD, paint};

/// How many missing payments are listed.
const LISTED: usize = 20;

/// Stop all signing at once, in every process that shares the store, until `hak resume`
///
/// Pausing needs no passphrase. A transaction that has already been sent to a node still executes.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak pause", "Stop now"),
    ("hak pause --reason 'odd payments to 0.0.666'", "Stop, and record the reason in the audit trail"),
]))]
pub(crate) struct PauseArgs {
    /// The reason, for the audit trail
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true
    )]
    reason: String,

    #[command(flatten)]
    by: Decider,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

/// Lift a pause on signing, or on one contract. In a sealed folder this needs the owner's passphrase
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak resume", "After `hak pause`, or after the guard has found payments that are missing from its store"),
    ("hak resume --contract 0.0.3949434", "After a call to this contract took more than the kit predicted"),
]))]
pub(crate) struct ResumeArgs {
    /// Lift the pause of this contract, and no other
    #[arg(long, value_name = "ID", conflicts_with_all = ["as_shown", "without_mirror"])]
    contract: Option<EntityId>,

    /// For an allowance, schedule, airdrop or contract call that is missing from the store, count only the amount that the ledger shows
    #[arg(long)]
    as_shown: bool,

    /// Let the guard sign without waiting for the mirror node
    #[arg(long)]
    without_mirror: bool,

    #[command(flatten)]
    by: Decider,

    #[command(flatten)]
    prompt: Prompt,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

impl PauseArgs {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let (by, reason) = (self.by.name(), &self.reason);
        let pause = match setup.sealed()? {
            Some(folder) => match self.through_guard(setup, &by).await {
                Some(pause) => pause,
                None => self.without_guard(setup, &folder, &by).await?,
            },
            None => {
                let config = setup.config(&self.toolkit)?;
                let pause = setup.records(&config)?.pause(&by, reason).await?;
                let hooks = config.apply_rules(setup.records_builder(&config)).build();
                if let Ok(kit) = hooks {
                    kit.sweep_hooks().await;
                }
                pause
            }
        };
        ui::answer(
            setup.json,
            &json!({ "paused": true, "pause": pause }),
            || {
                format!(
                    "{} Nothing more is signed until you run `hak resume`. {}",
                    paint(GOOD, "✓"),
                    describe(&pause)
                )
            },
        )?;
        Ok(Exit::Success)
    }

    /// `None` if the guard is not there to say that it has paused.
    async fn through_guard(&self, setup: &Setup, by: &str) -> Option<Pause> {
        let kit = setup.client(&ToolkitArgs::default()).ok()??;
        promptly(kit.pause(by, &self.reason)).await.ok()
    }

    /// An agent can edit where the guard and its store are said to be, so a running guard may not hear of this.
    async fn without_guard(&self, setup: &Setup, folder: &Folder, by: &str) -> Result<Pause> {
        let pause = async {
            store_of(setup, folder, &self.toolkit)?
                .pause(by, &self.reason)
                .await
        };
        let pause = pause.await;
        if folder.is_locked() {
            return Err(Error::msg(
                "a guard is running here and has not confirmed the pause, so it may still sign. Stop it now, with Ctrl-C, `systemctl stop` or `kill`",
            ));
        }
        pause.inspect(|_| {
            ui::warn("no guard answered, so the pause is only in the store, where an agent could remove it. Stop any guard that is running. When you next start the guard, check that it shows the pause");
        })
    }
}

/// A toolkit on the store of a sealed folder, without its guard.
fn store_of(setup: &Setup, folder: &Folder, args: &ToolkitArgs) -> Result<Toolkit> {
    let address = GuardAddress::read(&folder.address_file()).ok();
    let Some((store, name)) = address.and_then(|it| Some((it.store?, it.network))) else {
        return setup.records(&setup.config(args)?);
    };
    Toolkit::builder(Network::of_guard(&name)?)
        .store(Arc::new(SqliteStore::open(store)))
        .build()
}

impl ResumeArgs {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        if let Some(contract) = self.contract {
            return self.resume_contract(setup, contract).await;
        }
        let resumed = match setup.sealed()? {
            Some(folder) => self.in_sealed(setup, &folder).await?,
            None => {
                let records = setup.records(&setup.config(&self.toolkit)?)?;
                Resumed {
                    lifted: records.lift_pause(&self.by.name()).await?,
                    paused_contracts: records.paused_contracts().await.unwrap_or_default(),
                    ..Resumed::default()
                }
            }
        };
        let mut answer = json!(resumed);
        answer["paused"] = false.into();
        ui::answer(setup.json, &answer, || report(&resumed))?;
        Ok(Exit::Success)
    }

    async fn resume_contract(&self, setup: &Setup, contract: EntityId) -> Result<Exit> {
        let lifted: Vec<ContractPause> = match setup.sealed()? {
            // Only the guard can read the calls that have yet to be compared.
            Some(folder) => match Caller::if_running(&folder, self.prompt).await? {
                Some(caller) => caller.order(Order::ResumeContract(contract)).await?,
                None => return Err(needs_guard()),
            },
            None => {
                let records = setup.records(&setup.config(&self.toolkit)?)?;
                records
                    .lift_contract_pause(contract, &self.by.name())
                    .await?
            }
        };
        let answer = json!({ "contractId": contract, "paused": false, "lifted": lifted });
        ui::answer(setup.json, &answer, || match lifted.is_empty() {
            true => format!("Contract {contract} was not paused."),
            false => format!(
                "{} Contract {contract} may be called again. What it took still counts against the budgets.",
                paint(GOOD, "✓")
            ),
        })?;
        Ok(Exit::Success)
    }

    async fn in_sealed(&self, setup: &Setup, folder: &Folder) -> Result<Resumed> {
        let Self {
            as_shown,
            without_mirror,
            ..
        } = *self;
        if let Some(caller) = Caller::if_running(folder, self.prompt).await? {
            return caller
                .order(Order::Resume {
                    as_shown,
                    without_mirror,
                })
                .await;
        }
        if as_shown || without_mirror {
            return Err(needs_guard());
        }
        let mut vault = Vault::open(setup, folder, self.prompt).await?;
        let mut state = vault.state()?.clone();
        let config = state.applied.config(setup, folder)?;
        let kept = serde_json::from_str(&std::mem::take(&mut state.pause)).ok();
        let records = setup.records(&config)?;
        let lifted = records.lift_pause(OWNER).await?.or(kept);
        vault.commit(state, &config).await?;
        Ok(Resumed {
            lifted,
            paused_contracts: records.paused_contracts().await.unwrap_or_default(),
            ..Resumed::default()
        })
    }
}

fn needs_guard() -> Error {
    let message = "that flag needs a running guard; start the guard with `hak serve`";
    Error::new(codes::GUARD_UNAVAILABLE, message)
}

pub(super) fn describe_contract(pause: &ContractPause) -> String {
    let (contract, since) = (pause.contract_id, ui::time(pause.since));
    ui::one_line(&format!(
        "Contract {contract} has been paused since {since}. {}",
        pause.reason
    ))
}

fn with_remedy(pause: &ContractPause) -> String {
    let (text, contract) = (describe_contract(pause), pause.contract_id);
    format!(
        "{text} The contract keeps its allowances, and `hak doctor` gives the commands that revoke them. To lift the pause, run `hak resume --contract {contract}`."
    )
}

pub(super) fn warn_of_contracts(pauses: &[ContractPause]) {
    pauses.iter().for_each(|it| ui::warn(&with_remedy(it)));
}

pub(super) fn describe(pause: &Pause) -> String {
    let (since, by) = (ui::time(pause.since), &pause.by);
    let reason = match pause.reason.trim() {
        "" => String::new(),
        reason => format!(" Reason: {reason}"),
    };
    ui::one_line(&format!("The pause was set at {since} by {by}.{reason}"))
}

fn report(
    Resumed {
        lifted,
        missing,
        waits_for_mirror,
        paused_contracts,
    }: &Resumed,
) -> String {
    let mut lines = vec![match lifted {
        Some(pause) => format!(
            "{} The pause is lifted, and signing is allowed again.\n  {}",
            paint(GOOD, "✓"),
            describe(pause)
        ),
        None => "Signing was not paused.".to_owned(),
    }];
    if !missing.is_empty() {
        lines.push("\nThese transactions are on the ledger but missing from the store. They count against the budgets. Their idempotency keys are lost, so for a week a call that could repeat one of them waits for your approval:".to_owned());
        let listed = missing.iter().rev().take(LISTED).rev();
        lines.extend(listed.map(|it| {
            ui::one_line(&format!(
                "  {}  {}  {}",
                ui::time(it.at),
                it.transaction_id,
                it.summary
            ))
        }));
        lines.extend((missing.len() > LISTED).then(|| {
            format!(
                "  and {} earlier; --json lists them all",
                missing.len() - LISTED
            )
        }));
    }
    if missing.iter().any(|it| it.is_open_ended) {
        lines.push("\nAt least one of them is an allowance, schedule, airdrop or contract call, which may give away more than the ledger shows. It therefore uses up every budget whose time window includes it. Once you have checked it, run `hak resume --as-shown` to count only the amount shown.".to_owned());
    }
    if *waits_for_mirror {
        lines.push("The guard still signs nothing until the mirror node is up to date. To sign without waiting, run `hak resume --without-mirror`.".to_owned());
    }
    lines.extend(paused_contracts.iter().map(with_remedy));
    lines.join("\n")
}
