"""One of the kit's tools, for LangChain."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config, patch_config
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolRuntime
from pydantic import BaseModel, Field

from .. import HederaAgentAPI
from .._frameworks.call_id import call_id_of, looks_random
from .._frameworks.results import as_text, has_failed, whole
from ._calls import Call, finish
from ._interrupts import run_interrupting

_RUNTIME = "hak_runtime"
_MESSAGE_ID = "__hak_message_id"


def _asking_message(state: object, tool_call_id: str | None) -> str | None:
    """The id of the model's message that has this call. Outside a graph there is no state."""
    messages = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)
    for message in reversed(messages if isinstance(messages, list) else []):
        # A message that has been answered is an earlier turn's, in which the provider gave the same id.
        if isinstance(message, ToolMessage) and message.tool_call_id == tool_call_id:
            return None
        if any(call.get("id") == tool_call_id for call in getattr(message, "tool_calls", None) or []):
            return getattr(message, "id", None)
    return None


def _without_runtime(tool_input: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Takes out what `ToolNode` has put among the model's arguments, before a callback or a trace sees it."""
    state = None
    if isinstance(tool_input, dict) and isinstance(tool_input.get(_RUNTIME), ToolRuntime):
        tool_input = dict(tool_input)
        state = tool_input.pop(_RUNTIME).state
    message_id = _asking_message(state, options.get("tool_call_id"))
    config = patch_config(ensure_config(options.get("config")), configurable={_MESSAGE_ID: message_id})
    return tool_input, {**options, "config": config}


class HederaAgentKitTool(BaseTool):
    """Gives the model's arguments to the kit as they are, and every outcome back as JSON text."""

    hedera_api: HederaAgentAPI = Field(exclude=True, repr=False)
    method: str
    responseParsingFunction: Callable[[str], Any] | None = None
    tool_type: str = "transaction"
    interrupts: bool = False

    def __init__(
        self,
        hedera_api: HederaAgentAPI,
        method: str,
        schema: type[BaseModel] | dict[str, Any],
        description: str,
        name: str,
        response_parsing_function: Callable[[str], Any] | None = None,
        **fields: Any,
    ) -> None:
        super().__init__(
            hedera_api=hedera_api,
            method=method,
            args_schema=schema,
            description=description,
            name=name,
            responseParsingFunction=response_parsing_function or hedera_api.parser_of(method),
            **fields,
        )

    async def coroutine(self, /, hak_runtime: ToolRuntime[Any, Any] | None = None, **params: Any) -> Any:
        """Calls the tool with keywords. `ToolNode` reads this signature, and so hands the tool the graph's state."""
        return await self.arun({**params, _RUNTIME: hak_runtime} if hak_runtime else params)

    def run(self, tool_input: str | dict[str, Any], *args: Any, **options: Any) -> Any:
        tool_input, options = _without_runtime(tool_input, options)
        return super().run(tool_input, *args, **options)

    async def arun(self, tool_input: str | dict[str, Any], *args: Any, **options: Any) -> Any:
        tool_input, options = _without_runtime(tool_input, options)
        return await super().arun(tool_input, *args, **options)

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Leaves the checking to the kit, which keeps an amount exact, words a mistake for the model, and audits it."""
        return (tool_input, tool_call_id), {}

    def _run(self, params: Any, tool_call_id: str | None, config: RunnableConfig) -> str | ToolMessage:
        return finish(self._answer(params, tool_call_id, config.get("configurable", {}), blocks=True))

    async def _arun(self, params: Any, tool_call_id: str | None, config: RunnableConfig) -> str | ToolMessage:
        return await self._answer(params, tool_call_id, config.get("configurable", {}), blocks=False)

    async def _answer(
        self, params: Any, tool_call_id: str | None, configurable: Mapping[str, Any], *, blocks: bool
    ) -> str | ToolMessage:
        call = Call(self.hedera_api, self.method, params, self._call_id(tool_call_id, configurable), blocks)
        if self.interrupts:
            # A name only pairs an answer with its call, so unlike a call id it need not be unique for ever.
            name = (
                call.call_id or call_id_of(self.method, tool_call_id, params) or call_id_of(self.method, tool_call_id)
            )
            response = await run_interrupting(call, str(name), configurable)
        else:
            response = await call.run()
        if tool_call_id is None:
            return whole(response)
        status = "error" if has_failed(response) else "success"
        # No model is sent an artifact, so the program has the whole result there.
        return ToolMessage(
            as_text(response), artifact=whole(response), name=self.name, tool_call_id=tool_call_id, status=status
        )

    def _call_id(self, tool_call_id: str | None, configurable: Mapping[str, Any]) -> str | None:
        """These stay the same over a resume and a replay, as the checkpoint's namespace and step do not."""
        message_id = configurable.get(_MESSAGE_ID)
        is_unique = looks_random(tool_call_id, self.method) or looks_random(message_id, self.method)
        if self.tool_type == "query" or not is_unique:
            return None
        return call_id_of("langchain", str(configurable.get("thread_id")), message_id, tool_call_id)
