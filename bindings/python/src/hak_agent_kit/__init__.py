"""Guarded tools with which an AI agent uses the Hedera network. Independent of Hashgraph's kit."""

from .errors import HakError
from .hooks import HcsAuditTrailHook
from .policies import MaxRecipientsPolicy, RejectToolPolicy
from .sandbox import Sandbox
from .shared import (
    AbstractHook,
    AbstractPolicy,
    AgentMode,
    BaseToolV2,
    Configuration,
    Context,
    ContractDescription,
    FinishedParams,
    FunctionDescription,
    HederaAgentAPI,
    HederaMCPServer,
    Plugin,
    PostCoreActionParams,
    PostParamsNormalizationParams,
    PostSecondaryActionParams,
    PreToolExecutionParams,
    Tool,
    ToolDiscovery,
)
from .shared.models import ToolResponse
from .shared.strategies import handle_transaction

__all__ = [
    "AbstractHook",
    "AbstractPolicy",
    "AgentMode",
    "BaseToolV2",
    "Configuration",
    "Context",
    "ContractDescription",
    "FinishedParams",
    "FunctionDescription",
    "HakError",
    "HcsAuditTrailHook",
    "HederaAgentAPI",
    "HederaMCPServer",
    "MaxRecipientsPolicy",
    "Plugin",
    "PostCoreActionParams",
    "PostParamsNormalizationParams",
    "PostSecondaryActionParams",
    "PreToolExecutionParams",
    "RejectToolPolicy",
    "Sandbox",
    "Tool",
    "ToolDiscovery",
    "ToolResponse",
    "handle_transaction",
]
