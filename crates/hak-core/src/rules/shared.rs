//! Hooks and policies behind pointers, so that one can serve several toolkits.

use std::sync::Arc;

use async_trait::async_trait;

use super::{
    Finished, Hook, Needs, Policy, PostCoreAction, PostParamsNormalization, PostSecondaryAction,
    PreToolExecution, Quota, RuleInfo, Verdict,
};
use crate::{Context, Result};

macro_rules! forward {
    ($pointer:ident: $trait:ident { $($plain:ident -> $value:ty;)* } { $($method:ident($argument:ty) -> $output:ty;)* }) => {
        #[async_trait]
        impl<T: $trait + ?Sized> $trait for $pointer<T> {
            $(fn $plain(&self) -> $value {
                (**self).$plain()
            })*

            $(async fn $method(&self, argument: &$argument) -> Result<$output> {
                (**self).$method(argument).await
            })*
        }
    };
}

macro_rules! behind {
    ($($pointer:ident)*) => {$(
        forward!($pointer: Policy { info -> RuleInfo; needs -> Needs; } {
            should_block_pre_tool_execution(PreToolExecution<'_>) -> Verdict;
            should_block_post_params_normalization(PostParamsNormalization<'_>) -> Verdict;
            should_block_post_core_action(PostCoreAction<'_>) -> Verdict;
            should_block_post_secondary_action(PostSecondaryAction<'_>) -> Verdict;
            quotas(PostCoreAction<'_>) -> Vec<Quota>;
            standing_quotas(Context) -> Vec<Quota>;
        });
        forward!($pointer: Hook { info -> RuleInfo; } {
            pre_tool_execution_hook(PreToolExecution<'_>) -> ();
            post_params_normalization_hook(PostParamsNormalization<'_>) -> ();
            post_core_action_hook(PostCoreAction<'_>) -> ();
            post_tool_execution_hook(PostSecondaryAction<'_>) -> ();
            on_finish(Finished<'_>) -> ();
        });
    )*};
}

behind!(Arc Box);
