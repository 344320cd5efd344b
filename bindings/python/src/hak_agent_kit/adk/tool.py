"""One of the kit's tools, for ADK."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

from google.adk.tools.base_tool import BaseTool
from google.genai.types import FunctionDeclaration

from .._frameworks.call_id import call_id_of, looks_random
from .._frameworks.results import as_dict
from .._frameworks.toolkit import offered

if TYPE_CHECKING:
    from google.adk.tools.tool_context import ToolContext

    from .. import HederaAgentAPI, Tool
    from ..shared.tool import ToolInfo


def _asking_event(context: ToolContext) -> str | None:
    """The id of the event in which the model made this call."""
    for event in reversed(context.session.events):
        # An event that has been answered is an earlier turn's, in which the provider gave the same id.
        if any(response.id == context.function_call_id for response in event.get_function_responses()):
            return None
        if any(call.id == context.function_call_id for call in event.get_function_calls()):
            return event.id
    return None


def _call_id(method: str, context: ToolContext | None) -> str | None:
    """A resumed invocation reads the model's event from the session, so these stay the same."""
    if context is None or not context.function_call_id:
        return None
    session, event = context.session, _asking_event(context)
    if not (looks_random(context.function_call_id, method) or looks_random(event, method)):
        return None
    return call_id_of("adk", session.app_name, session.user_id, session.id, event, context.function_call_id)


class HederaAdkTool(BaseTool):
    """Gives the model's arguments to the kit as they are, and every outcome back as an answer."""

    def __init__(self, hedera_api: HederaAgentAPI, tool: Tool | ToolInfo) -> None:
        self._api = hedera_api
        self._tool = offered(hedera_api, tool)
        super().__init__(name=self._tool.method, description=self._tool.description)

    def _get_declaration(self) -> FunctionDeclaration:
        schema = copy.deepcopy(self._tool.schema)
        return FunctionDeclaration(name=self.name, description=self.description, parameters_json_schema=schema)

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> dict[str, Any]:
        method = self._tool.method
        call_id = None if self._tool.tool_type == "query" else _call_id(method, tool_context)
        return as_dict(await self._api.run(method, args, call_id=call_id))
