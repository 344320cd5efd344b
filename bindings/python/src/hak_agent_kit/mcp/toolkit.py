"""The toolkit for MCP."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._frameworks.toolkit import Toolkit
from ._server import KitServer

if TYPE_CHECKING:
    from hiero_sdk_python import Client
    from mcp.types import Tool

    from .. import Configuration


class HederaMCPToolkit(Toolkit):
    """An MCP server for a configuration's tools. Over HTTP, one that can sign needs a token.

    `server` is the SDK's `MCPServer`, or its `FastMCP` in version 1, and is built with `server_options`.
    """

    def __init__(self, client: Client, configuration: Configuration, **server_options: Any) -> None:
        super().__init__(client, configuration)
        self.server = KitServer(self._api, **server_options)

    def get_tools(self) -> list[Tool]:
        """The kit's tools, as the server lists them."""
        return list(self.server.offered)

    def run(self, transport: Any = "stdio", **options: Any) -> None:
        """Serves until it is stopped. `transport` and `options` are those of the SDK's `run`."""
        self.server.run(transport, **options)
