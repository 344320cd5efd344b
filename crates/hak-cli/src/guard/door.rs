//! Telling who is there, and making wrong guesses slow.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::text::{name_of, quote};
use hedera_agent_kit::{Error, Result, codes};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::Guard;
use super::protocol::{Challenge, Order, SealedOrder, order_purpose};
use crate::console::Person;
use crate::seal::cipher::{Credential, Key};
use crate::seal::prompt::Secret;
use crate::seal::state::OWNER;

const MAX_CHALLENGES: usize = 4096;
const MAX_WAITING: usize = 16;
/// How long the door stays shut after each of a row of wrong guesses, the last for all further ones.
const DELAYS: [u64; 5] = [1, 1, 2, 4, 8];

pub(super) struct Door {
    owner: Credential,
    challenges: Mutex<VecDeque<String>>,
    /// The wrong guesses in a row. One guess is tried at a time, whoever it is for.
    wrong: tokio::sync::Mutex<usize>,
    waiting: Arc<Semaphore>,
}

impl Door {
    pub(super) fn new(owner: Credential) -> Self {
        Self {
            owner,
            challenges: Mutex::default(),
            wrong: Default::default(),
            waiting: Arc::new(Semaphore::new(MAX_WAITING)),
        }
    }
}

impl Guard {
    /// Whose passphrase may be given under the name `by`.
    fn candidates(&self, by: &str) -> Vec<(String, Credential)> {
        let (name, roster) = (name_of(by), self.roster());
        let own = roster
            .state
            .approvers
            .get(&name)
            .map(|it| (name, it.clone()));
        own.into_iter()
            .chain([(OWNER.to_owned(), self.door.owner.clone())])
            .collect()
    }

    pub(super) fn challenge(&self, by: &str) -> Challenge {
        let nonce = format!("{:032x}", rand::random::<u128>());
        let mut open = self.door.challenges.lock();
        open.truncate(MAX_CHALLENGES - 1);
        open.push_front(nonce.clone());
        Challenge {
            nonce,
            salts: self.candidates(by).iter().map(|(_, it)| it.salt).collect(),
        }
    }

    /// Who sealed an order, with their key for the reply.
    pub(super) async fn open_order(
        self: &Arc<Self>,
        sealed: SealedOrder,
    ) -> Result<(Person, Key, Order)> {
        let SealedOrder { nonce, by, copies } = sealed;
        {
            let mut open = self.door.challenges.lock();
            let place = open.iter().position(|it| *it == nonce);
            (place.and_then(|place| open.remove(place))).ok_or_else(|| {
                Error::msg("the guard's one-time challenge has expired. Nothing was done; run the command again")
            })?;
        }
        let (purpose, candidates, claimed) =
            (order_purpose(&nonce, &by), self.candidates(&by), by.clone());
        let open = move || {
            candidates
                .into_iter()
                .zip(copies)
                .find_map(|((name, credential), copy)| {
                    let order = credential.key.decrypt(&purpose, &copy)?;
                    Some((
                        person(name, &credential, &claimed, "at the command line"),
                        credential.key,
                        order,
                    ))
                })
        };
        self.try_guess(by, open).await
    }

    /// For the console, whose page cannot stretch a passphrase itself. A name there is one's own.
    pub(super) async fn check_passphrase(
        self: &Arc<Self>,
        by: &str,
        passphrase: Secret,
    ) -> Result<Person> {
        let (name, credential) = self.candidates(by).remove(0);
        let claimed = name_of(by);
        let check = move || {
            // An unknown name takes as long as a known one.
            let is_right = credential.is_opened_by(&passphrase).ok()? && name == claimed;
            is_right.then(|| person(name, &credential, &claimed, "in the console"))
        };
        self.try_guess(by.to_owned(), check).await
    }

    /// Whether someone who has signed in is still who they were.
    pub(super) fn knows(&self, person: &Person) -> bool {
        let (name, credential) = self.candidates(&person.name).remove(0);
        name == person.name && credential.salt == person.salt
    }

    /// It runs in a task of its own, so that hanging up neither shortens the wait nor escapes the audit trail.
    async fn try_guess<T: Send + 'static>(
        self: &Arc<Self>,
        by: String,
        guess: impl FnOnce() -> Option<T> + Send + 'static,
    ) -> Result<T> {
        let busy = || {
            Error::new(
                codes::WRONG_PASSPHRASE,
                "too many passphrases are being tried at the guard; wait a minute",
            )
        };
        let place = self
            .door
            .waiting
            .clone()
            .try_acquire_owned()
            .map_err(|_| busy())?;
        let (guard, (tell, told)) = (self.clone(), tokio::sync::oneshot::channel());
        tokio::spawn(async move {
            let (_place, mut wrong) = (place, guard.door.wrong.lock().await);
            let proven = tokio::task::spawn_blocking(guess).await.ok().flatten();
            if proven.is_none() {
                let message = format!("A wrong passphrase was given for {}.", quote(&by));
                if let Err(error) = guard
                    .records()
                    .audit_act("wrong_passphrase", "nobody known", &message)
                    .await
                {
                    tracing::warn!(%error, "a wrong passphrase is not in the audit trail");
                }
                tokio::time::sleep(Duration::from_secs(DELAYS[(*wrong).min(DELAYS.len() - 1)]))
                    .await;
            }
            *wrong = if proven.is_some() {
                0
            } else {
                wrong.saturating_add(1)
            };
            tell.send(proven).ok();
        });
        told.await.ok().flatten().ok_or_else(|| {
            let message = "that is the wrong passphrase. If an approver has forgotten theirs, the owner sets a new one with `hak approvers add`. If the owner has forgotten theirs, they need `hak key restore` and the key's recovery copy";
            Error::new(codes::WRONG_PASSPHRASE, message)
        })
    }
}

fn person(name: String, credential: &Credential, claimed: &str, place: &str) -> Person {
    let proof = match name == name_of(claimed) {
        true => format!("their own passphrase, {place}"),
        false => format!(
            "the owner's passphrase, {place}, given for {}",
            quote(claimed)
        ),
    };
    Person {
        name,
        proof: Some(proof),
        salt: credential.salt,
    }
}
