//! Hooks and policies behind pointers, so that one can serve several toolkits.

use std::pin::Pin;
use std::sync::Arc;

use super::{
    Finished, Hook, Policy, PostCoreAction, PostParamsNormalization, PostSecondaryAction,
    PreToolExecution, Quota, RuleInfo, Verdict,
};
use crate::{Context, Needs, Result};

/// Spelled as `async_trait` would, but handing on the future instead of boxing it again.
macro_rules! forward {
    ($pointer:ident: $trait:ident { $($plain:ident -> $value:ty;)* } { $($method:ident($argument:ident $(<$view:lifetime>)?) -> $output:ty;)* }) => {
        impl<T: $trait + ?Sized> $trait for $pointer<T> {
            $(fn $plain(&self) -> $value {
                (**self).$plain()
            })*

            $(fn $method<'life0, 'life1, $($view,)? 'async_trait>(&'life0 self, argument: &'life1 $argument$(<$view>)?) -> Pin<Box<dyn Future<Output = Result<$output>> + Send + 'async_trait>>
            where
                Self: 'async_trait,
                'life0: 'async_trait,
                'life1: 'async_trait,
                $($view: 'async_trait,)?
            {
                (**self).$method(argument)
            })*
        }
    };
}

macro_rules! behind {
    ($($pointer:ident)*) => {$(
        forward!($pointer: Policy { info -> RuleInfo; needs -> Needs; } {
            should_block_pre_tool_execution(PreToolExecution<'life2>) -> Verdict;
            should_block_post_params_normalization(PostParamsNormalization<'life2>) -> Verdict;
            should_block_post_core_action(PostCoreAction<'life2>) -> Verdict;
            should_block_post_secondary_action(PostSecondaryAction<'life2>) -> Verdict;
            quotas(PostCoreAction<'life2>) -> Vec<Quota>;
            standing_quotas(Context) -> Vec<Quota>;
        });
        forward!($pointer: Hook { info -> RuleInfo; } {
            pre_tool_execution_hook(PreToolExecution<'life2>) -> ();
            post_params_normalization_hook(PostParamsNormalization<'life2>) -> ();
            post_core_action_hook(PostCoreAction<'life2>) -> ();
            post_tool_execution_hook(PostSecondaryAction<'life2>) -> ();
            on_finish(Finished<'life2>) -> ();
            on_sweep(Context) -> ();
        });
    )*};
}

behind!(Arc Box);
