"""The toolkit for LangChain."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from .._frameworks.toolkit import Toolkit
from .hedera_mcps import load_multiple_mcp_tools
from .tool import HederaAgentKitTool

if TYPE_CHECKING:
    from hiero_sdk_python import Client
    from langchain_core.tools import BaseTool

    from .. import Configuration


class HederaLangchainToolkit(Toolkit):
    """A configuration's tools, for a LangChain agent or a LangGraph `ToolNode`."""

    _can_ask = True

    def __init__(self, client: Client, configuration: Configuration) -> None:
        super().__init__(client, configuration)
        self._mcp_servers = list(configuration.mcp_servers or [])
        self.tools = [
            HederaAgentKitTool(
                self._api,
                tool.method,
                copy.deepcopy(tool.schema),
                tool.description,
                tool.method,
                self._api.parser_of(tool.method),
                tool_type=tool.tool_type,
                interrupts=configuration.approvals == "framework",
            )
            for tool in self._api.list_tools()
        ]

    def get_tools(self) -> list[HederaAgentKitTool]:
        """The tools, for `create_agent` or `bind_tools`."""
        return self.tools

    async def get_mcp_tools(self) -> list[BaseTool]:
        """The tools of the configuration's `mcp_servers`. They run on those servers, so no policy judges them."""
        return await load_multiple_mcp_tools(self._mcp_servers)
