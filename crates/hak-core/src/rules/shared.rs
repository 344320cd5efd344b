//! Hooks and policies behind pointers, so that one can serve several toolkits.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{
    Finished, Hook, Needs, Policy, PostCoreAction, PostParamsNormalization, PostSecondaryAction,
    PreToolExecution, Quota, RuleInfo, Verdict,
};
use crate::{Context, Result};

/// Spelled as `async_trait` would, but handing on the future instead of boxing it again.
macro_rules! forward {
    ($pointer:ident: $trait:ident { $($plain:ident -> $value:ty;)* } { $($method:ident($argument:ident $(<$view:lifetime>)?) -> $output:ty;)* }) => {
        impl<T: $trait + ?Sized> $trait for $pointer<T> {
            $(fn $plain(&self) -> $value {
                (**self).$plain()
            })*

            $(fn $method<'a, 'b, $($view,)? 'all>(&'a self, argument: &'b $argument$(<$view>)?) -> BoxFuture<'all, Result<$output>>
            where
                'a: 'all,
                'b: 'all,
                $($view: 'all,)?
                Self: 'all,
            {
                (**self).$method(argument)
            })*
        }
    };
}

macro_rules! behind {
    ($($pointer:ident)*) => {$(
        forward!($pointer: Policy { info -> RuleInfo; needs -> Needs; } {
            should_block_pre_tool_execution(PreToolExecution<'c>) -> Verdict;
            should_block_post_params_normalization(PostParamsNormalization<'c>) -> Verdict;
            should_block_post_core_action(PostCoreAction<'c>) -> Verdict;
            should_block_post_secondary_action(PostSecondaryAction<'c>) -> Verdict;
            quotas(PostCoreAction<'c>) -> Vec<Quota>;
            standing_quotas(Context) -> Vec<Quota>;
        });
        forward!($pointer: Hook { info -> RuleInfo; } {
            pre_tool_execution_hook(PreToolExecution<'c>) -> ();
            post_params_normalization_hook(PostParamsNormalization<'c>) -> ();
            post_core_action_hook(PostCoreAction<'c>) -> ();
            post_tool_execution_hook(PostSecondaryAction<'c>) -> ();
            on_finish(Finished<'c>) -> ();
        });
    )*};
}

behind!(Arc Box);
