"""The toolkit for Pydantic AI."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, cast

from pydantic_ai import RunContext, Tool
from pydantic_ai.messages import ModelResponse

from .._frameworks.call_id import call_id_of, looks_random
from .._frameworks.results import as_dict
from .._frameworks.toolkit import Toolkit
from .arguments import Unchecked, as_sent

if TYPE_CHECKING:
    from ..shared.tool import ToolInfo


def _call_id(method: str, context: RunContext[Any]) -> str | None:
    """A run that continues a history has a new id, so only what the history holds can name a call."""
    given = context.tool_call_id
    responses = [message for message in context.messages if isinstance(message, ModelResponse)]
    asking = [response for response in responses if any(call.tool_call_id == given for call in response.tool_calls)]
    if not asking:
        return None
    if looks_random(given, method):
        # A history that has been through a web page keeps neither its times nor its runs' ids.
        return call_id_of("pydantic-ai", context.conversation_id, given, len(asking))
    latest = asking[-1]
    if not looks_random(latest.run_id, method):
        return None
    turn = sum(response.run_id == latest.run_id for response in asking)
    return call_id_of("pydantic-ai", latest.run_id, latest.timestamp.timestamp(), given, turn)


class HederaPydanticAIToolkit(Toolkit):
    """A configuration's tools, for a `pydantic_ai.Agent`."""

    def get_tools(self) -> list[Tool[Any]]:
        """The tools, for `Agent(tools=...)`."""
        return [self._adapt(tool) for tool in self._api.list_tools()]

    def _adapt(self, tool: ToolInfo) -> Tool[Any]:
        # A refusal is returned, since `ModelRetry` would tell the model to try again, and would end the run.
        async def call(context: RunContext[Any], /, **arguments: Any) -> dict[str, Any]:
            call_id = None if tool.tool_type == "query" else _call_id(tool.method, context)
            return as_dict(await self._api.run(tool.method, as_sent(arguments), call_id=call_id))

        schema = copy.deepcopy(tool.schema)
        adapted: Tool[Any] = Tool.from_schema(call, tool.method, tool.description, schema, takes_ctx=True)
        adapted.function_schema.validator = cast("Any", Unchecked())
        return adapted
