//! Previews, limits, contacts, and the outcome of an earlier call.

mod contacts;
mod limits;
mod preview;
mod status;

use hak_core::Plugin;

/// `guard-plugin`: previews, limits, contacts, and the outcome of an earlier call.
pub fn guard_plugin() -> Plugin {
    super::built_in(
        "guard-plugin",
        "Previews, limits, contacts, and the outcome of an earlier call",
        |_| {
            vec![
                preview::PreviewCall.into(),
                limits::GetLimits.into(),
                status::GetCallStatus.into(),
                contacts::ListContacts.into(),
            ]
        },
    )
}
