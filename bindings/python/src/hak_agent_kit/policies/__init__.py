"""The built-in policies. They judge the transaction that will be signed, whichever tool built it."""

from .limits import (
    AdminActsPolicy,
    AllowContractsPolicy,
    AllowRecipientsPolicy,
    AllowTopicsPolicy,
    BlockRecipientsPolicy,
    BudgetPolicy,
    BusinessHoursPolicy,
    MaxAmountPolicy,
    MaxFeePolicy,
    MaxMintPolicy,
    NewPayeesPolicy,
    RateLimitPolicy,
)
from .max_recipients_policy import MaxRecipientsPolicy
from .reject_tool_policy import RejectToolPolicy

__all__ = [
    "AdminActsPolicy",
    "AllowContractsPolicy",
    "AllowRecipientsPolicy",
    "AllowTopicsPolicy",
    "BlockRecipientsPolicy",
    "BudgetPolicy",
    "BusinessHoursPolicy",
    "MaxAmountPolicy",
    "MaxFeePolicy",
    "MaxMintPolicy",
    "MaxRecipientsPolicy",
    "NewPayeesPolicy",
    "RateLimitPolicy",
    "RejectToolPolicy",
]
