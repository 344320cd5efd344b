"""The base of every framework's toolkit."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from .. import Configuration, HakError, HederaAgentAPI, Tool
from ..shared.tool import ToolInfo

if TYPE_CHECKING:
    from hiero_sdk_python import Client


class Toolkit:
    """Builds the `HederaAgentAPI` that a framework's tools call."""

    _can_ask: ClassVar[bool] = False

    def __init__(self, client: Client, configuration: Configuration) -> None:
        if configuration.approvals == "framework" and not self._can_ask:
            raise HakError(
                "INVALID_CONFIG",
                f'{type(self).__name__} does not support approvals="framework"; only HederaLangchainToolkit does. '
                "Leave it out, and decide with get_hedera_agentkit_api().approve and deny, or with `hak approvals`.",
            )
        self._api = HederaAgentAPI.from_configuration(client, configuration)

    def get_hedera_agentkit_api(self) -> HederaAgentAPI:
        """For budgets, approvals, dry runs and shutting down."""
        return self._api


def offered(api: HederaAgentAPI, tool: Tool | ToolInfo) -> ToolInfo:
    """A tool as a model is shown it."""
    if isinstance(tool, ToolInfo):
        return tool
    for info in api.list_tools():
        if info.method == tool.method:
            return info
    raise ValueError(f"{tool.method} is not offered: the API does not have it, or a policy always refuses it")
