"""What toolkits, plugins, hooks and policies are made of."""

from .api import HederaAgentAPI
from .configuration import AgentMode, Configuration, Context, HederaMCPServer
from .contracts import ContractDescription, FunctionDescription
from .hook import (
    AbstractHook,
    FinishedParams,
    PostCoreActionParams,
    PostParamsNormalizationParams,
    PostSecondaryActionParams,
    PreToolExecutionParams,
)
from .plugin import Plugin
from .policy import AbstractPolicy
from .tool import Tool
from .tool_discovery import ToolDiscovery
from .tool_v2 import BaseToolV2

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
    "HederaAgentAPI",
    "HederaMCPServer",
    "Plugin",
    "PostCoreActionParams",
    "PostParamsNormalizationParams",
    "PostSecondaryActionParams",
    "PreToolExecutionParams",
    "Tool",
    "ToolDiscovery",
]
