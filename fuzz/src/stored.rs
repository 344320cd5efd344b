//! What must hold of any Effects.

use hedera_agent_kit::{Effects, serde_json};

/// The journal keeps Effects as JSON, and an approval is bound to what it reads back.
pub(crate) fn assert_stored_whole(effects: &Effects) {
    let json = serde_json::to_string(effects).expect("JSON");
    let stored: Effects = serde_json::from_str(&json).expect("the Effects again");
    assert_eq!(
        (stored.outflows(), stored.recipients(), stored.in_words()),
        (effects.outflows(), effects.recipients(), effects.in_words())
    );
}
