"""Running a Python tool for one call. Its code pauses at each `handle_transaction` until the Gate has a receipt."""

from __future__ import annotations

import asyncio
import base64
import contextlib
from typing import Any

from ..errors import HakError
from ..shared.models import ExecutedTransactionToolResponse, ReturnBytesToolResponse, ToolResponse
from ..shared.strategies.tx_mode_strategy import GATE, PostProcess
from .engine import call_soon
from .official_kit import route_to_gate
from .results import done, receipt_of
from .stages import stage
from .transactions import bytes_of, is_transaction
from .values import Fields, message_of, settled, snake_keys, with_attributes

Pause = dict[str, Any]
_UNSET: Any = object()


def has_stages(tool: object) -> bool:
    """False for a tool that has only `execute`."""
    return hasattr(tool, "core_action") and hasattr(tool, "normalize_params")


class _Params(Fields):
    """As a dict, the parameters as they came. By attribute, those of the validated model."""

    def __init__(self, model: Any, given: dict[str, Any]) -> None:
        super().__init__(given)
        self.__dict__.update(vars(model))


def _read(tool: Any, params: Any) -> tuple[Any, HakError | None]:
    """The parameters with the schema's defaults. They are not its output, since a tool validates them itself."""
    try:
        model = tool.parameters.model_validate(params)
    except ValueError as error:
        issues = error.errors() if hasattr(error, "errors") else [{"loc": (), "msg": message_of(error)}]
        words = "; ".join(f"{'.'.join(map(str, it['loc'])) or 'parameters'}: {it['msg']}" for it in issues)
        return with_attributes(params), HakError("INVALID_PARAMS", words)
    for name in type(model).model_fields.keys() - model.model_fields_set:
        # A default is not validated, so written out it could be refused, or become another value.
        with contextlib.suppress(ValueError, TypeError):
            fuller = {name: getattr(model, name)} | params
            if vars(tool.parameters.model_validate(fuller)) == vars(model):
                params = fuller
    return _Params(model, with_attributes(params)), None


class Run:
    """One call of a tool. It stays on the event loop on which it began."""

    def __init__(self, tool: Any, params: Any, context: Any, client: Any, renewer: Any) -> None:
        self.params, self._refusal = _read(tool, params)
        self.built: Any = None
        """What stage 5 is to see, unless the journal's plan stands in for it."""
        self.has_built = False
        """False while an earlier call is being finished from the journal."""
        self.tool, self.context, self.client, self._renewer = tool, context, client, renewer
        self._has_stages = has_stages(tool)
        self._normalised = self._core = _UNSET
        self._judged: str | None = None
        self._is_over = False
        self._turn = asyncio.Lock()
        self._receipt: asyncio.Future[Any] | None = None
        self._paused: asyncio.Future[Pause] | None = None
        self._code: asyncio.Task[Pause] | None = None

    async def normalised(self) -> Any:
        """Stage 2, which runs once."""
        if self._normalised is _UNSET:
            self._normalised = await self._stage("normalize_params", self.params) if self._has_stages else self.params
        return self._normalised

    async def _stage(self, name: str, given: Any) -> Any:
        return await stage(getattr(self.tool, name), given, context=self.context, client=self.client)

    async def step(self, op: str, receipt: Any) -> Pause | None:
        """Goes on until the tool has a transaction or a result."""
        if self._refusal:
            raise self._refusal
        if self._code and self._code.get_loop() is not asyncio.get_running_loop():
            raise RuntimeError("the event loop stopped while the tool was running")
        try:
            if op == "normalise":
                await self.normalised()
                return None
            if op == "handled":
                waiting, self._receipt = self._receipt, None
                if waiting and not waiting.done():
                    waiting.set_result(receipt)
                return await self._until_paused()
            self.has_built = self.has_built or op == "build"
            if self._receipt:
                return {"transaction": {"bytes": "", "isJudged": True}}
            return await (self._build() if op == "build" else self._start())
        except HakError:
            raise
        except Exception as error:
            raise RuntimeError(await self._worded(error)) from error

    async def _worded(self, error: Exception) -> str:
        try:
            return str((await settled(self.tool.handle_error(error, self.context))).human_message)
        except Exception:
            return message_of(error)

    def abandon(self) -> None:
        """Lets code that still waits for the Gate unwind. Any thread may call it."""
        self._is_over = True
        if self._code and not self._code.done():
            call_soon(self._code.get_loop(), self._code.cancel)

    async def _core_action(self) -> Any:
        if self._core is _UNSET:
            self._core = await self._stage("core_action", await self.normalised())
        return self._core

    async def _build(self) -> Pause:
        """Stage 4. A tool that does not return its transaction runs on until it hands one over."""
        self.built = await self._core_action() if self._has_stages else None
        if not is_transaction(self.built):
            return await self._start()
        if not await settled(self.tool.should_secondary_action(self.built, self.context)):
            return done(ToolResponse(human_message="The transaction was built and not sent."))
        self._judged = self._encoded(self.built)
        return {"transaction": {"bytes": self._judged, "isJudged": True}}

    async def _start(self) -> Pause:
        self._code = asyncio.create_task(self._rest())
        # After an abandoned call nobody asks how the code ended.
        self._code.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await self._until_paused()

    async def _rest(self) -> Pause:
        GATE.set(self._hand_over)
        route_to_gate()
        tool, context = self.tool, self.context
        if not self._has_stages:
            result = await settled(tool.execute(self.client, context, self.params))
        else:
            result = await self._core_action()
            if self._judged is not None or await settled(tool.should_secondary_action(result, context)):
                result = await stage(tool.secondary_action, result, client=self.client, context=context)
        # The code has ended once the Gate has dealt with all that it handed over.
        async with self._turn:
            self._is_over = True
            return done(result)

    async def _until_paused(self) -> Pause:
        if self._code is None:
            raise RuntimeError("the tool is not running")
        self._paused = asyncio.get_running_loop().create_future()
        await asyncio.wait([self._paused, self._code], return_when=asyncio.FIRST_COMPLETED)
        return self._code.result() if self._code.done() else self._paused.result()

    def _encoded(self, transaction: Any) -> str:
        return base64.b64encode(bytes_of(transaction, self._renewer)).decode()

    async def _hand_over(self, transaction: Any, post_process: PostProcess | None) -> ToolResponse:
        if not is_transaction(transaction):
            raise TypeError("handle_transaction needs a transaction of the Hiero SDK")
        if self._code is None or self._code.get_loop() is not asyncio.get_running_loop():
            raise RuntimeError("handle_transaction must be awaited on the event loop that runs the tool")
        # Shielded, so that the receipt of a transaction that a tool gave up on never answers its next one.
        turn = asyncio.ensure_future(self._take_turn(transaction))
        self._code.add_done_callback(lambda _: turn.cancel())
        receipt = await asyncio.shield(turn)
        if receipt is None:
            return ReturnBytesToolResponse(human_message="", bytes_data=b"")
        raw, message = receipt_of(snake_keys(receipt)), ""
        # It has been paid for, so a fault in the wording must not look like a failure.
        with contextlib.suppress(Exception):
            message = await settled(post_process(raw)) if post_process else ""
        return ExecutedTransactionToolResponse(human_message=message, raw=raw)

    async def _take_turn(self, transaction: Any) -> Any:
        """Transactions that a tool hands over side by side go to the Gate one after the other."""
        async with self._turn:
            if self._is_over or self._paused is None:
                raise RuntimeError("the tool call has ended, so handle_transaction can send nothing more")
            encoded = self._encoded(transaction)
            # When an earlier call is being finished, the journal's first plan stands in for the tool's.
            is_judged = not self.has_built or encoded == self._judged
            if self.has_built:
                self.built = transaction
            self._receipt = asyncio.get_running_loop().create_future()
            self._paused.set_result({"transaction": {"bytes": encoded, "isJudged": is_judged}})
            return await self._receipt
