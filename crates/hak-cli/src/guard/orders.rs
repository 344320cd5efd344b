//! What the guard does for a person who has proved who they are.

use std::sync::Arc;

use hedera_agent_kit::config::Config;
use hedera_agent_kit::text::name_of;
use hedera_agent_kit::{
    ContractPause, Decision, EntityId, Error, Result, Toolkit, async_trait, codes,
};
use serde_json::{Value, json};

use super::Guard;
use super::protocol::{Decided, Order, Resumed, Status};
use super::roster::Roster;
use crate::console::{Keeper, Person};
use crate::seal::applied::Applied;
use crate::seal::prompt::Secret;
use crate::seal::state::{OWNER, State};

impl Guard {
    pub(super) async fn carry_out(
        self: &Arc<Self>,
        person: &Person,
        order: Order,
    ) -> Result<Value> {
        if !matches!(order, Order::Decide(..)) {
            require_owner(person)?;
        }
        Ok(match order {
            Order::Show => json!(self.roster().state.applied),
            Order::Apply { from, to } => json!(self.apply(&from, to).await?),
            Order::AddApprover(name, credential) => {
                self.change_approver(&name, "approver_added", |state| {
                    state.add_approver(&name, credential)
                })
                .await?
            }
            Order::RemoveApprover(name) => {
                self.change_approver(&name, "approver_removed", |state| {
                    state.remove_approver(&name)
                })
                .await?
            }
            Order::Resume {
                as_shown,
                without_mirror,
            } => json!(self.lift_pause(as_shown, without_mirror).await?),
            Order::ResumeContract(contract) => json!(self.lift_contract_pause(contract).await?),
            Order::Decide(id, decision) => json!(self.decide(person, &id, decision).await?),
            Order::Abandon(id) => json!(self.records().abandon(&id, OWNER).await?),
        })
    }

    async fn decide(&self, person: &Person, id: &str, decision: Decision) -> Result<Decided> {
        let (roster, proof) = (self.roster(), person.proof.as_deref());
        let result = match decision {
            Decision::Approve => {
                let kit = roster.kit_of(&roster.main().approval(id).await?.agent)?;
                kit.approve_proven(id, &person.name, proof).await?
            }
            _ => roster
                .main()
                .decide_proven(id, decision, &person.name, proof)
                .await
                .map(|_| None)?,
        };
        Ok(Decided {
            approval: roster.main().approval(id).await?,
            result: result.map(Into::into),
        })
    }

    async fn apply(self: &Arc<Self>, from: &Applied, to: Applied) -> Result<Vec<String>> {
        let changes = from.changes(&to);
        let apply = |state: &mut State| {
            if state.applied != *from {
                return Err(Error::msg(
                    "another configuration was applied in the meantime, so yours was not; run `hak apply` again",
                ));
            }
            let config = state.apply(&self.setup, &self.folder, to)?;
            let console = (config.console() != self.first.console()).then_some("[console]");
            match config.lasting_change(&self.first).or(console) {
                Some(setting) => Err(Error::config(format!(
                    "the {setting} setting has changed, which a running guard cannot pick up. Nothing was changed. Stop the guard, run `hak apply`, and start it again"
                ))),
                None => Ok(()),
            }
        };
        self.change(apply).await?;
        let roster = self.roster();
        let message = format!(
            "A configuration was put in force, with {} lines changed.",
            changes.iter().filter(|it| !it.starts_with(' ')).count()
        );
        roster.main().audit_act("applied", OWNER, &message).await?;
        Ok(roster.state.absent_approvers(roster.kits()))
    }

    /// What someone approved under another passphrase, or before they were removed, no longer counts.
    async fn change_approver(
        self: &Arc<Self>,
        name: &str,
        outcome: &str,
        change: impl FnOnce(&mut State) -> Result<()>,
    ) -> Result<Value> {
        self.change(change).await?;
        let (kit, name) = (self.records(), name_of(name));
        kit.reopen_approvals(&self.store, Some(&name)).await;
        kit.audit_act(outcome, OWNER, &format!("Approver {name}."))
            .await?;
        Ok(Value::Null)
    }

    /// Puts a changed state in force: all of it, or after an error none.
    async fn change(self: &Arc<Self>, change: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
        let mut vault = self.vault.lock().await;
        let mut state = vault.state()?.clone();
        change(&mut state)?;
        let roster = Roster::new(
            &self.setup,
            &self.folder,
            &state,
            &self.base,
            &self.listening,
            &self.metrics,
        )?;
        let (before, since) = (
            self.roster().counts_since().await?,
            roster.counts_since().await?,
        );
        vault.commit(state, &self.first).await?;
        // A longer window reaches payments that the ledger has not been searched for.
        if since.duration_until(before).as_mins() > 0 {
            self.store.set_witnessed(false);
            self.watch_ledger(roster.main().clone(), since);
        }
        let replaced = std::mem::replace(&mut *self.roster.write(), Arc::new(roster));
        self.sessions.end_programs();
        self.replaced.lock().extend(replaced.kits().cloned());
        Ok(())
    }

    async fn lift_pause(&self, as_shown: bool, without_mirror: bool) -> Result<Resumed> {
        if without_mirror && !self.store.is_witnessed() {
            self.waive_mirror().await?;
        }
        let waits_for_mirror = self.store.await_witness().await.is_err();
        let missing = self.store.acknowledge(as_shown).await?;
        let lifted = self.records().lift_pause(OWNER).await?;
        self.keep_pause().await;
        Ok(Resumed {
            lifted,
            missing,
            waits_for_mirror,
            paused_contracts: self.records().paused_contracts().await.unwrap_or_default(),
        })
    }

    async fn lift_contract_pause(&self, contract: EntityId) -> Result<Vec<ContractPause>> {
        let lifted = self.records().lift_contract_pause(contract, OWNER).await?;
        self.keep_pause().await;
        Ok(lifted)
    }

    /// Lets signing begin before the journal has been checked against the ledger.
    pub(crate) async fn waive_mirror(&self) -> Result<()> {
        let message = "Signing was allowed before the mirror node was current.";
        self.records()
            .audit_act("overridden", OWNER, message)
            .await?;
        self.store.set_witnessed(true);
        Ok(())
    }

    pub(crate) async fn status(&self) -> Result<Status> {
        let (roster, url) = (self.roster(), self.listening.url.clone());
        let labelled = |kit: &Toolkit| -> Vec<_> {
            let (policies, names) = (kit.policies().into_iter(), roster.config().names());
            policies.map(|it| it.labelled(names)).collect()
        };
        let (state, policies) = (&roster.state, labelled(roster.main()));
        let own = |(kit, config): &(Toolkit, Config)| {
            // Descriptions are held to by a policy that comes before the file's.
            let built_in = usize::from(!config.contracts().is_empty());
            Some((
                config.agent()?.to_owned(),
                labelled(kit)
                    .into_iter()
                    .skip(built_in)
                    .take(config.policies().len())
                    .skip(roster.config().policies().len())
                    .collect(),
            ))
        };
        Ok(Status {
            console: roster.config().console().url.unwrap_or(format!("{url}/")),
            url,
            network: state.network.clone(),
            account: state.account.to_string(),
            applied_at: state.applied_at,
            differs: state.applied.differs_from_file(&self.folder),
            agents: roster.agents().filter_map(own).collect(),
            policies,
            approvers: state.approvers.keys().cloned().collect(),
            paused: roster.main().paused().await?,
            paused_contracts: roster.main().paused_contracts().await?,
            waits_for_mirror: !self.store.is_witnessed(),
            warnings: [
                state.absent_approvers(roster.kits()),
                self.copies_of_key.clone(),
            ]
            .concat(),
        })
    }
}

fn require_owner(person: &Person) -> Result<()> {
    match person.name == OWNER {
        true => Ok(()),
        false => Err(Error::new(
            codes::NOT_AN_APPROVER,
            "only the owner can do that",
        )),
    }
}

/// The guard, as its console uses it.
pub(super) struct ForConsole(pub(super) Arc<Guard>);

#[async_trait]
impl Keeper for ForConsole {
    fn agents(&self) -> Vec<(Toolkit, Config)> {
        self.0.roster().agents().cloned().collect()
    }

    fn notice(&self) -> Option<String> {
        let waits = "The guard signs nothing until the mirror node is up to date.";
        (!self.0.store.is_witnessed()).then(|| waits.to_owned())
    }

    async fn sign_in(&self, name: &str, passphrase: Secret) -> Result<Person> {
        self.0.check_passphrase(name, passphrase).await
    }

    fn knows(&self, person: &Person) -> bool {
        self.0.knows(person)
    }

    async fn resume(&self, person: &Person, contract: Option<EntityId>) -> Result<()> {
        require_owner(person)?;
        match contract {
            Some(contract) => self.0.lift_contract_pause(contract).await.map(drop),
            None => self.0.lift_pause(false, false).await.map(drop),
        }
    }
}
