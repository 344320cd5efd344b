//! Reads topics and their messages.

mod chunks;
mod topic_info;
mod topic_messages;

use hak_core::Plugin;

/// Reads topics and their messages.
pub fn core_consensus_query_plugin() -> Plugin {
    super::built_in(
        "core-consensus-query-plugin",
        "Reads topics and their messages.",
        |_| {
            vec![
                topic_messages::GetTopicMessages.into(),
                topic_info::GetTopicInfo.into(),
            ]
        },
    )
}
