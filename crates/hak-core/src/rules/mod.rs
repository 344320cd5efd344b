//! Hooks, which watch calls, and policies, which decide them. A toolkit keeps both in one
//! ordered list.

mod action;
mod hook;
mod info;
mod policy;
mod quota;
mod shared;
mod stages;

pub use self::action::{CoreAction, ToolKind};
pub use self::hook::{Finished, Hook};
pub use self::info::{Action, RuleInfo};
pub use self::policy::{Policy, Reason, Verdict};
pub use self::quota::Quota;
pub(crate) use self::stages::View;
pub use self::stages::{
    PostCoreAction, PostParamsNormalization, PostSecondaryAction, PreToolExecution,
};
