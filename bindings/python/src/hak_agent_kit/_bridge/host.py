"""The Python side of a toolkit. It answers the native library's requests."""

from __future__ import annotations

import asyncio
import base64
import json
import queue
import threading
import weakref
from dataclasses import dataclass
from functools import partial
from typing import Any

from hiero_sdk_python import AccountId, Client, PrivateKey

from .. import _native
from ..errors import HakError
from ..shared.hook import FinishedParams
from .call import Call, raw_params
from .catalogue import BuiltInTool
from .engine import Caller, Engine, call_soon, start_loop
from .names import python_text
from .results import response_of
from .run import Run
from .stages import InnerRules
from .surroundings import Overlay, operator_of, public_key, query_client
from .values import settled, snake_keys

_SIGNING_THREADS = 8


@dataclass(eq=False)
class Program:
    """The user's objects. They may refer to the toolkit, so only it and its calls under way keep them alive."""

    client: Client
    context: Any
    tools: dict[str, Any]
    """By the core's names."""
    hooks: list[Any]


@dataclass
class _Slot:
    caller: Caller
    program: Program | None
    call: Call | None = None


class Host:
    """It lives until the native toolkit has finished its last payment."""

    def __init__(self, engine: Engine, program: Program) -> None:
        self._engine, self._program, client = engine, weakref.ref(program), program.client
        self._slots: dict[int, _Slot] = {}
        self._operator = operator_of(client)
        self._has_guard = False
        self._signatures: queue.SimpleQueue[tuple[int, str] | None] = queue.SimpleQueue()
        self._toolkit: weakref.ref[_native.Toolkit] | None = None
        self._query_client: Client | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._starting = threading.Lock()
        if self._operator and type(client.operator_private_key) is not PrivateKey:
            signer = getattr(client, "operator_signer", None) or client.operator_private_key.sign
            # Threads of its own, since a signer may block, and the event loop may be waiting for it.
            for _ in range(_SIGNING_THREADS):
                threading.Thread(target=self._sign, args=[signer], daemon=True).start()

    def own_loop(self) -> asyncio.AbstractEventLoop:
        """For callers that have none. It is always the same, since the user's objects may be bound to it."""
        with self._starting:
            self._loop = self._loop or start_loop()
        if self._loop is asyncio._get_running_loop():
            raise RuntimeError("run_sync would deadlock when called from a tool, hook or policy; await run instead")
        return self._loop

    def attach(self, toolkit: _native.Toolkit) -> None:
        """The reference is weak, since the native toolkit keeps this object alive."""
        self._toolkit = weakref.ref(toolkit)
        if guard := toolkit.guard_operator():
            self._has_guard = True
            self._operator = AccountId.from_string(guard[0]), public_key(guard[1])

    def ask(self, number: int, request: dict[str, Any]) -> None:
        if request["op"] == "sign":
            self._signatures.put((number, request["body"]))
            return
        caller = self._engine.callers.get(request.get("caller", -1)) or Caller(self._loop)
        slot = self._slots.setdefault(request["call"], _Slot(caller, self._program()))
        self._engine.work(number, slot.caller, partial(self._answer, slot, request))

    def tell(self, request: dict[str, Any]) -> None:
        slot = self._slots.pop(request["call"], None)
        if slot and slot.call and slot.call.run:
            slot.call.run.abandon()

    def close(self) -> None:
        if self._loop:
            call_soon(self._loop, self._loop.stop)
        for _ in range(_SIGNING_THREADS):
            self._signatures.put(None)

    def _sign(self, signer: Any) -> None:
        def signature(body: str) -> str:
            return base64.b64encode(signer(base64.b64decode(body))).decode()

        for number, body in iter(self._signatures.get, None):
            self._engine.reply(number, partial(signature, body))

    async def _answer(self, slot: _Slot, request: dict[str, Any]) -> Any:
        if slot.program is None:
            raise RuntimeError("the toolkit has been garbage-collected; keep a reference to it while you use it")
        rule = slot.program.hooks[request["rule"]] if "rule" in request else None
        if request["op"] == "finish":
            return await _finish(slot.program, rule, request)
        # A call that took another's key for its own, and then found it free, begins again.
        if request["op"] == "normalise" and slot.call and slot.call.run and slot.call.run.has_built:
            slot.call.run.abandon()
            slot.call = None
        call = slot.call = slot.call or self._call(slot.program, request)
        if request["op"] == "hear":
            return await call.hear(rule, request)
        return await call.run.step(request["op"], request.get("receipt")) if call.run else None

    def _call(self, program: Program, request: dict[str, Any]) -> Call:
        tool, context, account = program.tools[request["method"]], program.context, request.get("account")
        own = context.account_id or (self._operator and self._operator[0])
        if account and account != str(own):
            context = Overlay(context, account_id=account, account_public_key=None)
        run = None
        if not isinstance(tool, BuiltInTool):
            if self._query_client is None:
                self._query_client = query_client(program.client, self._operator, self._sign_query_payment)
            # The official kit's tools call `context.hooks` themselves. Here the runner asks those of this tool.
            its_context = Overlay(context, hooks=[InnerRules(program.hooks, tool.method)])
            renewer = AccountId.from_string(account) if account else None
            run = Run(tool, request["params"], its_context, self._query_client, renewer)
        return Call(tool, context, program.client, run, self._decimals_of)

    def _native_toolkit(self) -> _native.Toolkit:
        toolkit = self._toolkit and self._toolkit()
        if not toolkit:
            raise RuntimeError("the toolkit has been garbage-collected; keep a reference to it while you use it")
        return toolkit

    def _sign_query_payment(self, body: bytes) -> bytes:
        if self._has_guard:
            raise RuntimeError(
                "a guard signs only what goes through handle_transaction; read from the mirror node, which is free"
            )
        try:
            return self._native_toolkit().sign_query_payment(body)
        except HakError as error:
            raise HakError(error.code, python_text(error.message)) from None

    async def _decimals_of(self, token: str) -> int:
        toolkit, caller = self._native_toolkit(), Caller()
        toolkit.manage(self._engine.expect(caller), json.dumps({"op": "decimals", "token": token}))
        return int(await asyncio.wrap_future(caller.outcome))


async def _finish(program: Program, rule: Any, request: dict[str, Any]) -> None:
    if not hasattr(rule, "on_finish"):
        return
    tool = program.tools.get(request["method"])
    params = FinishedParams(
        context=program.context,
        method=tool.method if tool else request["method"],
        raw_params=raw_params(tool, request["params"]),
        effects=snake_keys(request["effects"]),
        result=response_of(request["result"], request["method"] if isinstance(tool, BuiltInTool) else None),
        outcome=request["outcome"],
    )
    await settled(rule.on_finish(program.context, params, params.method))
