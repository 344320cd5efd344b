pub mod get_memo;
pub mod send_tip;
