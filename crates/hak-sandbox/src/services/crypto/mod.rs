//! The crypto service: accounts and allowances. Transfers are in `services::transfer`.

mod alias;
mod allowances;
mod create;
mod delete;
mod queries;
pub(crate) mod staking;
mod update;

pub(crate) use alias::{complete_hollow_account, create_for_alias};
pub(crate) use delete::ensure_holds_no_tokens;
pub(crate) use queries::token_relationships;
pub(crate) use update::set_max_auto_associations;
