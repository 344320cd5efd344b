//! Tips, and the memos of those who get them.

use hedera_agent_kit::Plugin;

mod tools;

pub use tools::account::get_memo::GET_MEMO_TOOL;
pub use tools::account::send_tip::SEND_TIP_TOOL;
use tools::account::{get_memo::GetMemoTool, send_tip::SendTipTool};

/// The plugin, to give to a toolkit.
pub fn __snake__() -> Plugin {
    Plugin::new("__kebab__", |_context| {
        vec![SendTipTool.into(), GetMemoTool.into()]
    })
    .with_version(env!("CARGO_PKG_VERSION"))
    .with_description("Sends tips and reads memos")
}
