"""The toolkit that every framework's is built on."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypedDict

from .._bridge.catalogue import BuiltInTool
from .._bridge.connection import Connection
from .._bridge.results import response_of
from .._bridge.stages import run_inside
from .._bridge.surroundings import underneath
from .._bridge.values import snake_keys
from ..errors import HakError
from .configuration import Configuration, Context, Options
from .strategies.tx_mode_strategy import GATE
from .tool import ParserOutput, Tool, ToolInfo
from .tool_discovery import ToolDiscovery
from .utils.default_tool_output_parsing import transaction_tool_output_parser

if TYPE_CHECKING:
    from hiero_sdk_python import Client
    from typing_extensions import Unpack

    from .models import ToolResponse


class CallOptions(TypedDict, total=False):
    """What a program can say about one call."""

    idempotency_key: str | None
    """Calls with the same key pay only once. A new key makes the same payment again."""
    call_id: str | None
    """Names one call of a model's, for ever: the same id, tool and parameters get the first result."""
    dry_run: bool
    """Gives the Effects and each policy's verdict, with nothing signed or counted."""
    account_id: str | None
    """In return-bytes mode, the account to prepare the transaction for."""


class HederaAgentAPI:
    """One agent's tools, hooks and policies on a client's network. Any thread or event loop may use it."""

    def __init__(
        self,
        client: Client,
        context: Context | None = None,
        tools: Sequence[Tool] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._connection = Connection(client, underneath(context or Context()), list(tools or []), options)

    @property
    def client(self) -> Client:
        """The client that it was made with."""
        return self._connection.program.client

    @property
    def context(self) -> Context:
        """Its context, whose mode, account and hooks must not change."""
        context: Context = self._connection.program.context
        return context

    @property
    def tools(self) -> Sequence[Tool]:
        """Its tools."""
        return tuple(self._connection.program.tools.values())

    @classmethod
    def from_configuration(cls, client: Client, configuration: Configuration | None = None) -> HederaAgentAPI:
        """The toolkit of a configuration's plugins."""
        configuration = configuration or Configuration()
        context = configuration.context or Context()
        tools = ToolDiscovery.create_from_configuration(configuration).get_all_tools(context, configuration)
        return cls(client, context, tools, **getattr(configuration, "options", {}))

    async def run(self, method: str, arg: Any = None, **options: Unpack[CallOptions]) -> ToolResponse:
        """Runs a tool on a dict, a pydantic model or JSON text. A refusal or failure is a result, not an exception.

        If the task is cancelled, a payment that has begun is finished, and the same call again does not pay twice.
        """
        result, hang_up = self._connection.start(asyncio.get_running_loop(), method, arg, **options)
        try:
            return self._response(method, await asyncio.wrap_future(result))
        finally:
            hang_up()

    def run_sync(self, method: str, arg: Any = None, **options: Unpack[CallOptions]) -> ToolResponse:
        """`run`, for code with no event loop. Your tools and hooks then run on the kit's own."""
        result, hang_up = self._connection.start(None, method, arg, **options)
        try:
            return self._response(method, result.result())
        finally:
            hang_up()

    def _response(self, method: str, result: Any) -> ToolResponse:
        response = response_of(result, self._connection.built_in_method(method))
        if response.error_code == "UNKNOWN_TOOL" and not self._connection.has_tool(method):
            raise HakError("UNKNOWN_TOOL", f"Invalid method {method}: {response.human_message}")
        return response

    def list_tools(self) -> list[ToolInfo]:
        """The tools to offer a model, without those that a policy always refuses."""
        return self._connection.list_tools()

    def definitions(self, dialect: str) -> list[dict[str, Any]]:
        """The tools as a model provider's API takes them. The dialects are those of `hak tools --format`."""
        return self._connection.definitions(dialect)

    def instructions(self) -> str:
        """What a model should be told before it uses the tools, for a system prompt."""
        return self._connection.instructions()

    def needs_token(self) -> bool:
        """Whether a server must not let just anyone call it: it can sign, and not on a `Sandbox`."""
        return self._connection.toolkit.needs_token()

    def parser_of(self, method: str) -> Callable[[str], ParserOutput]:
        """How to read a tool's serialised result."""
        own = (getattr(tool, "outputParser", None) for tool in self.tools if tool.method == method)
        return next(own, None) or transaction_tool_output_parser

    async def budgets(self) -> list[dict[str, Any]]:
        """What remains of each budget and rate limit."""
        return list(await asyncio.wrap_future(self._manage(op="budgets")))

    async def approvals(self) -> list[dict[str, Any]]:
        """The calls that wait for a human."""
        return list(await asyncio.wrap_future(self._manage(op="approvals")))

    async def approve(self, approval_id: str, by: str) -> ToolResponse | None:
        """Approves a call, judges it again and carries it out.

        None means that it waits for another approver, or for the agent to repeat the call.
        """
        request = json.dumps({"op": "approve", "id": approval_id, "by": by})
        result = await asyncio.wrap_future(self._connection.manage(request))
        return response_of(result, None) if result else None

    async def deny(self, approval_id: str, by: str) -> dict[str, Any]:
        """Denies a call, and gives its approval."""
        return dict(await asyncio.wrap_future(self._manage(op="deny", id=approval_id, by=by)))

    def question(self, approval_id: str) -> Future[dict[str, Any] | None]:
        """For a framework's toolkit: the approval, if it waits for someone whom the application's user can be."""
        return self._manage(op="question", id=approval_id)

    def answer(self, approval_id: str, approve: bool) -> Future[dict[str, Any]]:
        """For a framework's toolkit: records that user's decision. The same call then pays, or tells of the denial."""
        return self._manage(op="answer", id=approval_id, approve=approve)

    async def pause(self, by: str, reason: str = "") -> None:
        """Stops all signing on this store, until its owner runs `hak resume`."""
        await asyncio.wrap_future(self._manage(op="pause", by=by, reason=reason))

    async def sweep(self) -> None:
        """Finishes interrupted payments and carries out approved calls now. It also happens every 15 seconds."""
        await asyncio.wrap_future(self._manage(op="sweep"))

    async def shutdown(self) -> None:
        """Refuses new calls and waits for the payments that are under way. The end of the program does so too."""
        ending = self._manage(op="shutdown")
        self._connection.is_shut_down = True
        await asyncio.wrap_future(ending)

    def _manage(self, **request: object) -> Future[Any]:
        return self._connection.manage(json.dumps(request), snake_keys)


async def run_alone(tool: Tool, client: Client, context: Context, params: Any) -> ToolResponse:
    """Runs a tool in a toolkit of its own, which lasts until the tool gets another client or context."""
    if GATE.get(None):
        response: ToolResponse = await run_inside(tool, client, context, params)
        return response
    api: HederaAgentAPI | None = vars(tool).get("_alone")
    if api is None or api.client is not client or api.context is not context:
        # One store for the process, so that keys and unknown outcomes outlast a new context.
        options: Any = {"store": "process"}
        api = vars(tool)["_alone"] = HederaAgentAPI(client, context, [tool], **options)
    return await api.run(tool.method, params)


BuiltInTool.runner = staticmethod(run_alone)
