//! Exit codes, which scripts rely on.

use std::process::ExitCode;

use hedera_agent_kit::{Error, Status, ToolResult, codes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Failure = 1,
    /// Bad usage, configuration or parameters.
    Usage = 2,
    Blocked = 3,
    Pending = 4,
    /// The outcome is unknown or partial.
    Unsettled = 5,
    /// The same payment was made a short while ago, and is not made again.
    AlreadyPaid = 6,
}

impl Exit {
    pub(crate) fn of_result(result: &ToolResult) -> Self {
        match result.status() {
            Status::Success => Self::Success,
            Status::Error => Self::of_code(result.error_code().unwrap_or_default()),
            Status::PendingApproval => Self::Pending,
            _ => Self::Unsettled,
        }
    }

    pub(crate) fn of_error(error: &Error) -> Self {
        Self::of_code(error.code())
    }

    pub(crate) fn of_check(passed: bool) -> Self {
        if passed { Self::Success } else { Self::Failure }
    }

    fn of_code(code: &str) -> Self {
        match code {
            codes::INVALID_PARAMS
            | codes::INVALID_CONFIG
            | codes::UNKNOWN_TOOL
            | codes::IDEMPOTENCY_CONFLICT => Self::Usage,
            codes::POLICY_BLOCKED
            | codes::PAUSED
            | codes::CONTRACT_PAUSED
            | codes::APPROVAL_DENIED
            | codes::TOO_MANY_APPROVALS
            | codes::EARLIER_CALL_OPEN => Self::Blocked,
            codes::ALREADY_PAID => Self::AlreadyPaid,
            _ => Self::Failure,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
