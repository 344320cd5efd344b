"""The toolkit for the OpenAI Agents SDK."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

from agents import FunctionTool, Tool

from .._frameworks.call_id import call_id_of, looks_random
from .._frameworks.results import as_text
from .._frameworks.toolkit import Toolkit

if TYPE_CHECKING:
    from agents.tool_context import ToolContext

    from ..shared.tool import ToolInfo


def _call_id(method: str, scope: str | None, context: ToolContext[Any]) -> str | None:
    """A `RunState` keeps these. The SDK gives a tool no id of the run or turn, so a short id cannot be made safe."""
    item = context.tool_call.id if context.tool_call else None
    item = item if looks_random(item, method) else None
    if not (item or looks_random(context.tool_call_id, method)):
        return None
    return call_id_of("openai-agents", scope, item, context.tool_call_id)


class HederaOpenAIAgentsToolkit(Toolkit):
    """A configuration's tools, for an `agents.Agent`."""

    def get_tools(self, *, scope: str | None = None) -> list[Tool]:
        """The tools, for `Agent(tools=...)`.

        `scope` names one conversation. Give it if a response cache may give the same call id in another.
        """
        return [self._adapt(tool, scope) for tool in self._api.list_tools()]

    def _adapt(self, tool: ToolInfo, scope: str | None) -> FunctionTool:
        async def invoke(context: ToolContext[Any], arguments: str) -> str:
            call_id = None if tool.tool_type == "query" else _call_id(tool.method, scope, context)
            return as_text(await self._api.run(tool.method, arguments or "{}", call_id=call_id))

        return FunctionTool(
            name=tool.method,
            description=tool.description,
            params_json_schema=copy.deepcopy(tool.schema),
            on_invoke_tool=invoke,
            # The SDK's strict form would make every optional parameter required, with no way to leave it out.
            strict_json_schema=False,
        )
