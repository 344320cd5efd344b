"""The built-in audit hooks. They write every outcome, refusals included. A topic is public."""

from ..shared.hook import (
    AbstractHook,
    PostCoreActionParams,
    PostParamsNormalizationParams,
    PostSecondaryActionParams,
    PreToolExecutionParams,
)
from .hcs_audit_trail_hook import HcsAuditTrailHook
from .hol_audit_trail_hook import HolAuditTrailHook

__all__ = [
    "AbstractHook",
    "HcsAuditTrailHook",
    "HolAuditTrailHook",
    "PostCoreActionParams",
    "PostParamsNormalizationParams",
    "PostSecondaryActionParams",
    "PreToolExecutionParams",
]
