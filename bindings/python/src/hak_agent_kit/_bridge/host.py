"""The Python side of a toolkit. It answers the native library's requests."""

from __future__ import annotations

import asyncio
import base64
import json
import queue
import threading
import weakref
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from hiero_sdk_python import AccountId, Client, PrivateKey

from .. import _native
from ..errors import HakError
from ..shared.hook import FinishedParams
from . import rules
from .call import Call, raw_params
from .catalogue import BuiltInTool
from .engine import Caller, Engine
from .names import python_text
from .results import response_of
from .run import Run
from .surroundings import Overlay, operator_of, public_key, query_client
from .values import settled, snake_keys

_SIGNING_THREADS = 8


@dataclass
class _Slot:
    caller: Caller
    call: Call | None = None


class Host:
    """It lives until the native toolkit has finished its last payment."""

    def __init__(self, engine: Engine, client: Client, context: Any, tools: list[Any], hooks: list[Any]) -> None:
        self._engine, self._client, self._context, self._hooks = engine, client, context, hooks
        self._tools = {it.entry["method"] if isinstance(it, BuiltInTool) else it.method: it for it in tools}
        self._slots: dict[int, _Slot] = {}
        self._operator = operator_of(client)
        self._has_guard = False
        self._signatures: queue.SimpleQueue[tuple[int, str] | None] = queue.SimpleQueue()
        self._toolkit: weakref.ref[_native.Toolkit] | None = None
        if self._operator and type(client.operator_private_key) is not PrivateKey:
            signer = getattr(client, "operator_signer", None) or client.operator_private_key.sign
            # Threads of its own, since a signer may block, and the event loop may be waiting for it.
            for _ in range(_SIGNING_THREADS):
                threading.Thread(target=self._sign, args=[signer], daemon=True).start()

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
        caller = self._engine.callers.get(request.get("caller", -1)) or Caller()
        slot = self._slots.setdefault(request["call"], _Slot(caller))
        self._engine.work(number, slot.caller, partial(self._answer, slot, request))

    def tell(self, request: dict[str, Any]) -> None:
        slot = self._slots.pop(request["call"], None)
        if slot and slot.call and slot.call.run:
            slot.call.run.abandon()

    def close(self) -> None:
        for _ in range(_SIGNING_THREADS):
            self._signatures.put(None)

    def _sign(self, signer: Any) -> None:
        def signature(body: str) -> str:
            return base64.b64encode(signer(base64.b64decode(body))).decode()

        for number, body in iter(self._signatures.get, None):
            self._engine.reply(number, partial(signature, body))

    async def _answer(self, slot: _Slot, request: dict[str, Any]) -> Any:
        if request["op"] == "finish":
            return await self._finish(request)
        # A call that took another's key for its own, and then found it free, begins again.
        if request["op"] == "normalise" and slot.call and slot.call.run and slot.call.run.has_built:
            slot.call.run.abandon()
            slot.call = None
        call = slot.call = slot.call or self._call(request)
        if request["op"] != "hear":
            return await call.run.step(request["op"], request.get("receipt")) if call.run else None
        view = await call.view(request)
        if "rule" not in request:
            return await call.own_hook(request["stage"], view)
        check = call.unchanged(view)
        objection = await rules.hear(self._hooks[request["rule"]], request["stage"], view)
        check()
        return objection

    async def _finish(self, request: dict[str, Any]) -> None:
        rule, tool = self._hooks[request["rule"]], self._tools.get(request["method"])
        if not hasattr(rule, "on_finish"):
            return
        params = FinishedParams(
            context=self._context,
            method=tool.method if tool else request["method"],
            raw_params=raw_params(tool, request["params"]),
            effects=snake_keys(request["effects"]),
            result=response_of(request["result"], request["method"] if isinstance(tool, BuiltInTool) else None),
            outcome=request["outcome"],
        )
        await settled(rule.on_finish(self._context, params, params.method))

    def _call(self, request: dict[str, Any]) -> Call:
        tool, context, account = self._tools[request["method"]], self._context, request.get("account")
        own = context.account_id or (self._operator and self._operator[0])
        if account and account != str(own):
            context = Overlay(context, account_id=account, account_public_key=None)
        run = None
        if not isinstance(tool, BuiltInTool):
            renewer = AccountId.from_string(account) if account else None
            # The official kit's tools call the hooks themselves. Here the runner does, so they are left with none.
            run = Run(tool, request["params"], Overlay(context, hooks=[]), self._query_client, renewer)
        return Call(tool, context, self._client, run, self._decimals_of)

    @cached_property
    def _query_client(self) -> Client:
        return query_client(self._client, self._operator, self._sign_query_payment)

    def _native_toolkit(self) -> _native.Toolkit:
        toolkit = self._toolkit and self._toolkit()
        if not toolkit:
            raise RuntimeError("the toolkit is gone")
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
