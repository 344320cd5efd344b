//! Topics and their messages.

mod create_topic;
mod delete_topic;
mod submit_topic_message;
mod update_topic;

use hak_core::Plugin;

/// `core-consensus-plugin`: topics and their messages.
pub fn core_consensus_plugin() -> Plugin {
    super::built_in(
        "core-consensus-plugin",
        "Topics and their messages.",
        |_| {
            vec![
                create_topic::CreateTopic.into(),
                submit_topic_message::SubmitTopicMessage.into(),
                delete_topic::DeleteTopic.into(),
                update_topic::UpdateTopic.into(),
            ]
        },
    )
}
