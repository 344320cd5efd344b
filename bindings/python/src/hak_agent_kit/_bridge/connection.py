"""A native toolkit as its Python API holds it: in Python's names, and made again after a fork."""

from __future__ import annotations

import asyncio
import contextvars
import json
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from hiero_sdk_python import Client, PrivateKey

from .. import _native
from ..errors import HakError
from ..shared.configuration import Options
from ..shared.tool import ToolInfo
from .catalogue import BuiltInTool
from .engine import Caller, Engine, engine
from .host import Host, Program
from .names import PYTHON_METHODS, core_params, python_schema, python_text, stem, with_python_key
from .results import refusal
from .rules import has_code, tools_of, with_finishers
from .settings import PUBLIC_NETWORKS, settings_of
from .values import exact, message_of, to_json

SANDBOX = "_hak_sandbox"
"""The attribute of a `Sandbox`'s client that holds its engine and native sandbox."""


class Connection:
    """One toolkit."""

    def __init__(self, client: Client, context: Any, tools: Sequence[Any], options: Options) -> None:
        named = {it.entry["method"] if isinstance(it, BuiltInTool) else it.method: it for it in tools}
        self.program = Program(client, context, named, with_finishers(list(context.hooks or [])))
        self.is_shut_down = False
        self._settings = settings_of(client, context, tools, self.program.hooks, options)
        self._built_in = {stem(name): name for name, tool in named.items() if isinstance(tool, BuiltInTool)}
        self._own = {name for name, tool in named.items() if not isinstance(tool, BuiltInTool)}
        self._has_code = bool(self._own) or any(map(has_code, self.program.hooks))
        self._open = self._connect(engine())
        self._as_made, self._file_as_made = self._read_once(), self._file()

    def _read_once(self) -> dict[str, object]:
        """What the core was told. Were a later change to it passed over, a guard could be off unnoticed."""
        client, context = self.program.client, self.program.context
        signer = client.operator_private_key or getattr(client, "operator_signer", None)
        return {
            "context.hooks": [(id(it), tools_of(it), getattr(it, "action", None)) for it in context.hooks or []],
            "context.mode": context.mode,
            "context.account_id": (context.account_id, context.account_public_key),
            "the client's operator": (str(client.operator_account_id), id(signer)),
        }

    def _file(self) -> bytes | None:
        path = self._settings["configFile"]
        return Path(path).read_bytes() if path and Path(path).is_file() else None

    def _connect(self, own: Engine) -> tuple[Engine, _native.Toolkit, Host]:
        # A forked process reaches its parent's sandbox as any other would, by its ports.
        maker, sandbox = getattr(self.program.client, SANDBOX, (None, None))
        settings = self._settings | ({"network": "sandbox"} if maker is own else {})
        number = next(own.numbers)
        host = own.hosts[number] = Host(own, self.program)
        # The key is in no variable, since error reporters collect those.
        toolkit = _native.Toolkit(
            own.native, number, to_json(settings | self._key()), sandbox if maker is own else None
        )
        host.attach(toolkit)
        return own, toolkit, host

    def _key(self) -> dict[str, str]:
        key = self.program.client.operator_private_key
        return {"operatorKey": key.to_string_der()} if type(key) is PrivateKey else {}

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
            if self.is_shut_down or self._file() != self._file_as_made:
                why = "was shut down" if self.is_shut_down else "has had its config_file changed"
                raise HakError("INVALID_CONFIG", f"the toolkit of the parent process {why}; make a new one")
            self._require_no_change()
            self._open = self._connect(own)
        return self._open[1]

    def _require_no_change(self) -> None:
        for name, value in self._read_once().items():
            if value != self._as_made[name]:
                raise HakError("INVALID_CONFIG", f"{name} has changed since the toolkit was made; make a new toolkit")

    def has_tool(self, method: str) -> bool:
        """Whether it was given a tool of that name, in any spelling."""
        return stem(method) in map(stem, self.program.tools)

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
        toolkit, built_in = self.toolkit, self.built_in_method(method)
        self._require_no_change()
        account = account_id or self.program.context.account_id or self.program.client.operator_account_id
        caller = Caller(loop or (self._open[2].own_loop() if self._has_code else None), contextvars.copy_context())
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
