"""What differs between versions 1 and 2 of the MCP SDK."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from mcp.shared import exceptions
from mcp.types import ErrorData

IS_VERSION_2 = find_spec("mcp.server.mcpserver") is not None

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer as Server
elif IS_VERSION_2:
    Server = import_module("mcp.server.mcpserver").MCPServer
else:
    Server = import_module("mcp.server.fastmcp").FastMCP

__all__ = ["Server", "meta_of", "protocol_error", "request_of"]


def protocol_error(code: int, message: str) -> Exception:
    """Version 2 sends it as a JSON-RPC error, and version 1 as a result that is an error."""
    if IS_VERSION_2:
        return exceptions.MCPError(code, message)
    error: Exception = vars(exceptions)["McpError"](ErrorData(code=code, message=message))
    return error


def request_of(server: Any, context: Any) -> Any:
    """The context of the request that is being served, or `None` if the program itself calls."""
    if not IS_VERSION_2:
        context = server.get_context()
    try:
        return None if context is None else context.request_context
    except ValueError:
        return None


def meta_of(request: Any) -> dict[str, Any]:
    """A request's `_meta`, which is a model in version 1."""
    return dict(getattr(request, "meta", None) or {})
