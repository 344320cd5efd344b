"""The tools of the MCP servers that a configuration names."""

from __future__ import annotations

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from .. import HakError
from .._frameworks.extras import needs_extra
from ..shared.configuration import HederaMCPServer

if TYPE_CHECKING:
    from collections.abc import Iterable

    from langchain_core.tools import BaseTool

_KEY = "HGRAPH_API_KEY"
_URLS = {
    HederaMCPServer.HEDERION_MCP_MAINNET: "https://hederion.com/mcp",
    HederaMCPServer.HGRAPH_MCP_MAINNET: "https://mainnet.hedera.api.hgraph.io/v1/{key}/mcp",
}


def _url_of(server: HederaMCPServer) -> str:
    key = os.environ.get(_KEY, "").strip()
    if "{key}" in _URLS[server] and not key:
        raise HakError("INVALID_CONFIG", f"{server.value} needs a key in the variable {_KEY}")
    return _URLS[server].format(key=key)


async def _tools_at(url: str) -> list[BaseTool]:
    """LangChain has its own client for version 2 of the MCP SDK, and a separate package for version 1."""
    with needs_extra("langchain-mcp"):
        if find_spec("langchain_mcp_adapters") and not find_spec("mcp.server.mcpserver"):
            client = import_module("langchain_mcp_adapters.client").MultiServerMCPClient
            load = client({"server": {"transport": "streamable_http", "url": url}}).get_tools
        else:
            load = import_module("langchain.mcp").MCPAdapter(url).list_tools
    return list(await load())


async def load_multiple_mcp_tools(server_names: Iterable[HederaMCPServer]) -> list[BaseTool]:
    """Connects to each server and lists its tools. An unknown name raises `ValueError`."""
    urls = {server: _url_of(server) for server in map(HederaMCPServer, server_names)}
    tools: list[BaseTool] = []
    for server, url in urls.items():
        try:
            tools += await _tools_at(url)
        except ImportError:
            raise
        except Exception as error:
            # The client's own message may have the URL, and with it the key.
            reason = f"{type(error).__name__}: {error}".replace(url, "its URL")
            raise ConnectionError(f"the tools of {server.value} could not be listed ({reason})") from None
    return tools
