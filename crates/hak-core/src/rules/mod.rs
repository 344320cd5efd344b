//! Hooks, which watch calls, and policies, which decide them. A toolkit keeps both in one
//! ordered list.

mod hook;
mod info;
mod policy;
mod quota;
mod shared;
mod stages;

pub use self::hook::{Finished, Hook};
pub use self::info::{Action, RuleInfo};
pub use self::policy::{Needs, Policy, Reason, Verdict};
pub use self::quota::{Measure, Quota};
pub(crate) use self::stages::View;
pub use self::stages::{
    PostCoreAction, PostParamsNormalization, PostSecondaryAction, PreToolExecution,
};
