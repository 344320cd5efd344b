"""Approvals as LangGraph interrupts.

LangGraph runs a node again when it resumes, and hands out the answers so far in the order in which `interrupt()` is
called. Calls in one node race, and one that has been paid asks no more, so that order says nothing. Each answer
therefore names its question, and the question's id names the approval and the call. A plain answer is given that id
when it arrives.
"""

from __future__ import annotations

import inspect
import itertools
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt

from .. import HakError
from ..shared.models import ToolResponse
from ._plain_answers import is_unnamed, name_plain_answer, saved_writes

if TYPE_CHECKING:
    from ._calls import Call

_QUESTION_ID = re.compile(r"hak:([\w-]+):([0-9a-f]{64})", re.ASCII)
_CLOSED = ("APPROVAL_CLOSED", "NOT_FOUND", "NOT_AN_APPROVER")
_TAKES_SCHEMA = "response_schema" in inspect.signature(interrupt).parameters

# A node's calls run in threads and share one record of its answers.
_RECORD_LOCK = threading.Lock()


@dataclass(frozen=True)
class _Answer:
    """What the user said. Only `True` is a yes, and only `False` a no."""

    approval_id: str
    call_name: str
    approved: object


def _answer_in(value: object) -> _Answer | None:
    if not isinstance(value, Mapping) or not isinstance(value.get("id"), str):
        return None
    match = _QUESTION_ID.fullmatch(value["id"])
    return _Answer(match[1], match[2], value.get("approved")) if match else None


def _given(scratchpad: Any) -> list[object]:
    """All that the node has been resumed with, whether or not `interrupt()` has handed it out."""
    latest = scratchpad.get_null_resume(False)
    is_apart = latest is not None and all(value is not latest for value in scratchpad.resume)
    return [*scratchpad.resume, latest] if is_apart else [*scratchpad.resume]


def _count_from(scratchpad: Any, position: int) -> None:
    object.__setattr__(scratchpad, "interrupt_counter", itertools.count(position).__next__)


def _use_up_answers(scratchpad: Any) -> None:
    """Keeps the node's own next interrupt from being handed an answer to one of the kit's questions."""
    given = _given(scratchpad)
    if not any(map(_answer_in, given)):
        return
    # The counter cannot be read without moving it.
    position = scratchpad.interrupt_counter()
    _count_from(scratchpad, position)
    for _ in itertools.takewhile(_answer_in, given[position:]):
        try:
            interrupt(None)
        except GraphInterrupt:
            # Another task of this step has taken the latest value.
            _count_from(scratchpad, len(scratchpad.resume))


def _ask(approval: dict[str, Any], call_name: str) -> None:
    """Passes over the values that did not answer this question, and then raises LangGraph's interrupt."""
    lines = [
        f"Approve this call of {approval['tool']}, paid by {approval['payer']}?",
        *([f"Request: {approval['request']}"] if approval.get("request") else []),
        *approval["summary"],
        f"Why you are asked: {' '.join(approval['asks'])}",
    ]
    question_id = f"hak:{approval['id']}:{call_name}"
    question = {"type": "hak_approval", "id": question_id, "message": "\n".join(lines), "approval": approval}
    schema = {
        "type": "object",
        "properties": {"id": {"type": "string", "const": question_id}, "approved": {"type": "boolean"}},
        "required": ["approved"],
    }
    while True:
        interrupt(question, response_schema=schema) if _TAKES_SCHEMA else interrupt(question)


def _awaited_by(response: ToolResponse) -> str | None:
    return response.extra.get("approval_id") if response.status == "PENDING_APPROVAL" else None


async def _record(call: Call, approval_id: str, approve: bool) -> str | None:
    """Records a decision if the approval can still take it, and gives the approval's state."""
    try:
        return str((await call.wait(call.api.answer(approval_id, approve)))["state"])
    except HakError as error:
        if error.code not in _CLOSED:
            raise
        return None


async def _refuse(call: Call, approval_id: str) -> ToolResponse:
    """A call whose approval has lapsed runs afresh, and might then pass unasked. So a no does not repeat it."""
    state = await _record(call, approval_id, False)
    if state == "used" and call.call_id:
        return await call.run()
    if state in ("used", "approved"):
        code = "APPROVAL_CLOSED"
        text = (
            "The user said no, but the owner had already approved this call. Do not make it again; "
            f"ask for the status of approval {approval_id}."
        )
    else:
        code = "APPROVAL_DENIED"
        text = "The user said no to this call. Do not try to do the same another way."
    extra = {"status": "ERROR", "error_code": code, "approval_id": approval_id}
    return ToolResponse(human_message=text, error=text, extra=extra)


async def _run_answered(call: Call, answers: list[_Answer]) -> ToolResponse:
    """A yes counts only for the approval that the call itself then names."""
    for answer in answers:
        if answer.approved is False:
            return await _refuse(call, answer.approval_id)
    response = await call.run()
    for answer in answers:
        if answer.approved is True and answer.approval_id == _awaited_by(response):
            await _record(call, answer.approval_id, True)
            response = await call.run()
    return response


async def run_interrupting(call: Call, call_name: str, configurable: Mapping[str, Any]) -> ToolResponse:
    """Makes a call, and interrupts the graph if it waits for the user. If nothing could resume it, it stays pending."""
    scratchpad = configurable.get("__pregel_scratchpad")
    if scratchpad is None or configurable.get("__pregel_checkpointer") is None:
        return await call.run()
    with _RECORD_LOCK:
        has_unnamed = any(map(is_unnamed, _given(scratchpad)))
    writes = await saved_writes(configurable, blocks=call.blocks) if has_unnamed else []
    with _RECORD_LOCK:
        name_plain_answer(configurable, writes)
        answers = [answer for answer in map(_answer_in, _given(scratchpad)) if answer and answer.call_name == call_name]

    response = await _run_answered(call, answers)
    awaited = _awaited_by(response)
    approval = None
    if awaited and all(answer.approval_id != awaited for answer in answers):
        # If the store cannot be read, the model is still told that the call waits.
        with suppress(HakError):
            approval = await call.wait(call.api.question(awaited))
    with _RECORD_LOCK:
        if approval:
            _ask(approval, call_name)
        _use_up_answers(scratchpad)
    return response
