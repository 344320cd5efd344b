//! The transaction tools: against recorded cases, and on the sandbox in both modes.

/// Makes two tests of each function: the kit signs in one, and a wallet in the other.
macro_rules! in_both_modes {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use hedera_agent_kit::AgentMode;

            use crate::tools::user::User;

            #[tokio::test]
            async fn autonomous() {
                super::$test(User::first(AgentMode::Autonomous)).await;
            }

            #[tokio::test]
            async fn return_bytes() {
                super::$test(User::first(AgentMode::ReturnBytes)).await;
            }
        }
    )*};
}

mod account;
mod account_admin;
mod bulk;
mod consensus;
mod contract;
mod lists;
mod nft;
mod recorded;
mod results;
mod token;
mod token_admin;
mod token_creation;
mod user;
pub(crate) mod wallet;
