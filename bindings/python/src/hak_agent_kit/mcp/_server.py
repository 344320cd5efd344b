"""The MCP SDK's server, with the kit's tools beside any that the program adds."""

from __future__ import annotations

import hmac
import os
from typing import TYPE_CHECKING, Any

from mcp.types import INVALID_PARAMS, INVALID_REQUEST, CallToolResult, Tool

from .._frameworks.results import as_dict, as_text, has_failed
from ._sdk import IS_VERSION_2, Server, meta_of, protocol_error, request_of

if TYPE_CHECKING:
    from .. import HederaAgentAPI
    from ..shared.tool import ToolInfo

# A request's id cannot name a call: a client that resumes a session counts from 0 again.
_CALL_ID = "hak/callId"

_NO_TOKEN = (
    "This server can sign, so a call over HTTP needs a token. Its owner must set HAK_HTTP_TOKEN, "
    "or give the server `auth` and a `token_verifier`."
)


def _call_id(meta: dict[str, Any]) -> str | None:
    given = meta.get(_CALL_ID)
    if given is None:
        return None
    if not isinstance(given, str) or not given:
        raise protocol_error(INVALID_PARAMS, f"{_CALL_ID} must be a string that is not empty.")
    return f"mcp:{given}"


def _carries(authorization: str, token: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode("latin-1"), os.fsencode(token))


def _listed(tool: ToolInfo) -> Tool:
    # The protocol's names are the only ones that both versions of the SDK take.
    return Tool.model_validate(
        {
            "name": tool.method,
            "title": tool.name,
            "description": tool.description,
            "inputSchema": tool.schema,
            "annotations": {"readOnlyHint": tool.tool_type == "query", "destructiveHint": tool.destructive},
        }
    )


class KitServer(Server):
    """Serves the kit's tools past the SDK's validation, which would coerce their arguments."""

    def __init__(self, api: HederaAgentAPI, **options: Any) -> None:
        self._api = api
        self.offered = [_listed(tool) for tool in api.list_tools()]
        # A tool that a policy always refuses is not listed, but a call of it gets that refusal.
        self._methods = {tool.method for tool in api.tools} | {tool.name for tool in self.offered}
        self._http_token = os.environ.get("HAK_HTTP_TOKEN", "").strip()
        super().__init__(**{"name": "hak", "instructions": api.instructions(), **options})

    def add_tool(self, fn: Any, name: str | None = None, *args: Any, **options: Any) -> Any:
        if (wanted := name or getattr(fn, "__name__", None)) in self._methods:
            raise ValueError(f"{wanted} is the name of one of the kit's tools")
        return super().add_tool(fn, name, *args, **options)

    async def list_tools(self) -> list[Tool]:
        return [*self.offered, *await super().list_tools()]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        request = request_of(self, context)
        self._require_token(getattr(request, "request", None))
        if name not in self._methods:
            if all(tool.name != name for tool in await super().list_tools()):
                raise protocol_error(INVALID_PARAMS, f"There is no tool named {name!r}.")
            return await super().call_tool(name, arguments, *([context] if IS_VERSION_2 else []))
        response = await self._api.run(name, arguments, call_id=_call_id(meta_of(request)))
        return CallToolResult.model_validate(
            {
                "content": [{"type": "text", "text": as_text(response)}],
                "structuredContent": as_dict(response),
                "isError": has_failed(response),
            }
        )

    def _require_token(self, http: Any) -> None:
        """Only the HTTP transports describe a request. Middleware that has checked one gives it a `user`."""
        if http is None or getattr(http.scope.get("user"), "is_authenticated", False):
            return
        if not self._http_token:
            if self._api.needs_token():
                raise protocol_error(INVALID_REQUEST, _NO_TOKEN)
        elif not _carries(http.headers.get("authorization", ""), self._http_token):
            raise protocol_error(INVALID_REQUEST, "Send the token in the header Authorization: Bearer.")
