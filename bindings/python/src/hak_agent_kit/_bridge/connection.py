"""A native toolkit as its Python API holds it: in Python's names, and made again after a fork."""

from __future__ import annotations

import asyncio
import contextvars
import json
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from hiero_sdk_python import Client

from .. import _native
from ..errors import HakError
from ..shared.configuration import Options
from ..shared.tool import ToolInfo
from .catalogue import BuiltInTool
from .engine import Caller, Engine, engine
from .host import Host
from .names import PYTHON_METHODS, core_params, python_schema, python_text, stem, with_python_key
from .results import refusal
from .rules import with_finishers
from .settings import PUBLIC_NETWORKS, settings_of
from .values import exact, message_of, to_json

SANDBOX = "_hak_sandbox"
"""The attribute of a `Sandbox`'s client that holds its engine and native sandbox."""


class Connection:
    """One toolkit."""

    def __init__(self, client: Client, context: Any, tools: list[Any], options: Options) -> None:
        self._client, self._context, self._tools = client, context, list(tools)
        self._given = list(context.hooks or [])
        self._hooks = with_finishers(self._given)
        self._settings = settings_of(client, context, self._tools, self._hooks, options)
        self._built_in = {stem(it.method): it.entry["method"] for it in tools if isinstance(it, BuiltInTool)}
        self._own = {tool.method for tool in tools if not isinstance(tool, BuiltInTool)}
        self._open = self._connect(engine())

    def _connect(self, own: Engine) -> tuple[Engine, _native.Toolkit]:
        # A forked process reaches its parent's sandbox as any other would, by its ports.
        maker, sandbox = getattr(self._client, SANDBOX, (None, None))
        settings = self._settings | ({"network": "sandbox"} if maker is own else {})
        number = next(own.numbers)
        host = own.hosts[number] = Host(own, self._client, self._context, self._tools, self._hooks)
        toolkit = _native.Toolkit(own.native, number, to_json(settings), sandbox if maker is own else None)
        host.attach(toolkit)
        return own, toolkit

    @property
    def toolkit(self) -> _native.Toolkit:
        """The native toolkit of this process."""
        own = engine()
        if self._open[0] is not own:
            if self._remembers_in_memory():
                raise HakError(
                    "INVALID_CONFIG",
                    "this toolkit keeps its budgets and payments in the memory of the process that made it, which a "
                    'forked one cannot share; give it store={"sqlite": PATH}',
                )
            self._open = self._connect(own)
        return self._open[1]

    def _remembers_in_memory(self) -> bool:
        settings = self._settings
        if settings["guard"] or isinstance(settings["store"], dict):
            return False
        signs = settings["operator"] and settings["mode"] == "autonomous"
        has_default = settings["configFile"] or settings["network"] in PUBLIC_NETWORKS
        return bool(settings["store"] == "memory" or (signs and not has_default))

    def built_in_method(self, method: str) -> str | None:
        """The core's name for a tool, if it is a built-in one."""
        return None if method in self._own else self._built_in.get(stem(method))

    def start(
        self,
        loop: asyncio.AbstractEventLoop | None,
        method: str,
        params: Any,
        *,
        idempotency_key: str | None = None,
        call_id: str | None = None,
        dry_run: bool = False,
        account_id: str | None = None,
    ) -> tuple[Future[Any], Callable[[], None]]:
        """Starts a call for a caller on `loop`. It gives the result, and a function that hangs up."""
        toolkit, hooks, built_in = self.toolkit, self._context.hooks or [], self.built_in_method(method)
        if len(hooks) != len(self._given) or any(a is not b for a, b in zip(hooks, self._given, strict=True)):
            # The rules are read once, so one that was added later would never be asked.
            raise HakError("INVALID_CONFIG", "context.hooks has changed since the toolkit was made; make a new toolkit")
        account = account_id or self._context.account_id or self._client.operator_account_id
        caller = Caller(loop, contextvars.copy_context())
        try:
            text = params if isinstance(params, str) else to_json(exact({} if params is None else params))
            text = core_params(built_in, text, account and str(account)) if built_in else text
            text.encode()
        except (ValueError, RecursionError) as error:
            caller.outcome.set_result(refusal("INVALID_PARAMS", f"the parameters cannot be read: {message_of(error)}"))
            return caller.outcome, lambda: None
        call = (built_in or method, text, idempotency_key, call_id or None, dry_run, account_id and str(account_id))
        running = toolkit.start(engine().expect(caller), call)

        def hang_up() -> None:
            if caller.outcome.cancel():
                running.cancel()

        return caller.outcome, hang_up

    def manage(self, request: str, read: Callable[[Any], Any] = lambda value: value) -> Future[Any]:
        """Does something on the owner's behalf."""
        toolkit, caller = self.toolkit, Caller(read=read)
        toolkit.manage(engine().expect(caller), request)
        return caller.outcome

    def instructions(self) -> str:
        """For a system prompt."""
        return python_text(self.toolkit.instructions())

    def list_tools(self) -> list[ToolInfo]:
        """The tools that it offers."""
        tools = [self._in_python(tool, "method") for tool in json.loads(self.toolkit.tools())]
        return [
            ToolInfo(it["method"], it["name"], it["description"], it["toolType"], it["destructive"], it["schema"])
            for it in tools
        ]

    def definitions(self, dialect: str) -> list[dict[str, Any]]:
        """The tools in a model provider's form."""
        definitions: list[dict[str, Any]] = json.loads(self.toolkit.definitions(dialect))
        for definition in definitions:
            self._in_python(definition.get("function", definition), "name")
        return definitions

    def _in_python(self, tool: dict[str, Any], name: str) -> dict[str, Any]:
        method = tool[name]
        if self.built_in_method(method):
            tool[name], tool["description"] = PYTHON_METHODS.get(method, method), python_text(tool["description"])
        for key in tool.keys() & {"schema", "parameters", "input_schema"}:
            tool[key] = python_schema(method, tool[key]) if self.built_in_method(method) else with_python_key(tool[key])
        return tool
