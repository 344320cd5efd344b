//! Replacing the account's key so that a crash at any point loses nothing.
//!
//! The new key is on disk beside the old before the network hears of it, and the old one stays until
//! the network has answered. Whoever next opens the folder goes on from there.

use hedera_agent_kit::jiff::{SignedDuration, Timestamp};
use hedera_agent_kit::{Error, PrivateKey, Result, SealedStore, Signer, codes};

use super::vault::{Held, Vault};
use crate::setup::Setup;

/// By then a request has expired, and the mirror node shows it if it executed.
const SETTLED: SignedDuration = SignedDuration::from_mins(4);

/// Finishes the replacement of the key, if one has begun. An error leaves it to be finished later,
/// unless it says that the old key stays.
pub(crate) async fn finish(setup: &Setup, vault: &mut Vault) -> Result<bool> {
    let (Some((next, asked)), Held::Key(current)) =
        (vault.keys.next.clone(), vault.keys.current.clone())
    else {
        return Ok(false);
    };
    let mut state = vault.state()?.clone();
    let config = state.applied.config(setup, &vault.folder)?;
    let (network, account) = (config.network(), state.account);
    let (old, new) = (
        PrivateKey::from_der(&current)?,
        PrivateKey::from_der(&next)?,
    );

    vault.keys.next = Some((next.clone(), Some(Timestamp::now())));
    vault.save()?;
    if let Err(error) = network.replace_key(account, &old, &new).await {
        let is_refusal = error.code() != codes::NETWORK_UNREACHABLE;
        let keys = network
            .mirror()
            .account_keys(account)
            .await
            .unwrap_or_default();
        if keys != [new.public_key()] {
            let is_settled = asked.is_none_or(|at| Timestamp::now().duration_since(at) > SETTLED);
            let has_failed = is_refusal && is_settled && keys == [old.public_key()];
            match (has_failed, is_refusal) {
                (true, _) => {
                    vault.keys.next = None;
                    state.earlier_keys.push(next);
                }
                (_, true) => vault.keys.next = Some((next, asked)),
                _ => {}
            }
            vault.commit(state, &config).await?;
            let next_step = match has_failed {
                true => "The account keeps its old key",
                false => {
                    "Both keys are in hak.key; run `hak key rotate` again in a few minutes to finish"
                }
            };
            return Err(Error::new(
                error.code().to_owned(),
                format!("{error}. {next_step}"),
            ));
        }
    }

    let (before, after) = (vault.keys.current.secret(), Held::Key(next));
    SealedStore::reseal(
        &**config.store(),
        network,
        account,
        &before,
        &after.secret(),
    )
    .await?;
    state.earlier_keys.push(current);
    (vault.keys.current, vault.keys.next) = (after, None);
    state.public_key = new.public_key();
    let message = format!(
        "The key of {account} was replaced with {}.",
        new.public_key()
    );
    vault
        .put_in_force(setup, state, &config, ("key_rotated", &message))
        .await?;
    Ok(true)
}
