//! Topic details and messages.

mod chunks;
mod topic_info;
mod topic_messages;

use hak_core::Plugin;

/// `core-consensus-query-plugin`: topic details and messages.
pub fn core_consensus_query_plugin() -> Plugin {
    super::built_in(
        "core-consensus-query-plugin",
        "Topic details and messages",
        |_| {
            vec![
                topic_messages::GetTopicMessages.into(),
                topic_info::GetTopicInfo.into(),
            ]
        },
    )
}
