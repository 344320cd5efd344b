"""The kit's tools as an MCP server."""

from .._frameworks.extras import needs_extra

with needs_extra("mcp"):
    from .toolkit import HederaMCPToolkit

__all__ = ["HederaMCPToolkit"]
