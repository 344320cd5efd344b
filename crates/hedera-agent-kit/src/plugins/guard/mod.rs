//! Lets an agent preview a call, read its limits and ask after an outcome.

mod limits;
mod preview;
mod status;

use hak_core::Plugin;

/// Lets an agent preview a call, read its limits and ask after an outcome.
pub fn guard_plugin() -> Plugin {
    super::built_in(
        "guard-plugin",
        "Lets an agent preview a call, read its limits and ask after an outcome.",
        |_| {
            vec![
                preview::PreviewCall.into(),
                limits::GetLimits.into(),
                status::GetCallStatus.into(),
            ]
        },
    )
}
