"""Finds out from the checkpoint which question a plain `True` or `False` answers."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

_NO_TASK = "00000000-0000-0000-0000-000000000000"
_NO_QUESTION = f"hak:none:{0:064}"


def _verdict_in(value: object) -> bool | None:
    """The yes or no of a resume value, whether or not it names its question."""
    verdict = value.get("approved") if isinstance(value, Mapping) else value
    return verdict if isinstance(verdict, bool) else None


def _names_question(value: object) -> bool:
    return isinstance(value, Mapping) and str(value.get("id")).startswith("hak:")


def is_unnamed(value: object) -> bool:
    """Whether there is a resume value, and it names none of the kit's questions."""
    return value is not None and not _names_question(value)


async def saved_writes(configurable: Mapping[str, Any], *, blocks: bool) -> list[Any]:
    """What the tasks of this step have left in the checkpoint, such as their interrupts."""
    checkpoints = configurable["checkpoint_map"]
    checkpoint = checkpoints.get(configurable["checkpoint_ns"].rpartition("|")[0])
    # A `@task` has a namespace of its own, but writes to its caller's checkpoint.
    namespace = min((name for name, it in checkpoints.items() if it == checkpoint), key=len, default="")
    place = {"checkpoint_ns": namespace, "checkpoint_id": checkpoint}
    saver, config = configurable["__pregel_checkpointer"], {"configurable": {**configurable, **place}}
    saved = saver.get_tuple(config) if blocks else await saver.aget_tuple(config)
    return list(saved.pending_writes or []) if saved else []


def _written(writes: list[Any], channel: str) -> list[tuple[str, Any]]:
    return [
        (task, item)
        for task, name, value in writes
        if name == channel and task != _NO_TASK
        for item in (value if isinstance(value, (list, tuple)) else [value])
    ]


def name_plain_answer(configurable: Mapping[str, Any], writes: list[Any]) -> None:
    """Gives a plain answer the id of the question at which this task stopped, if it can be meant for no other.

    Any other value is made an answer to no question, so that the node's own interrupts are not handed it.
    """
    scratchpad, task = configurable["__pregel_scratchpad"], configurable["__pregel_task_id"]
    interrupts, earlier = _written(writes, "__interrupt__"), _written(writes, "__resume__")
    own = [it for by, it in interrupts if by == task]
    if len(own) != 1 or not isinstance(own[0].value, Mapping) or own[0].value.get("type") != "hak_approval":
        return
    place = sum(by == task for by, _ in earlier)
    is_sure = True
    if own[0].id in (configurable.get("__pregel_resume_map") or {}):
        # A value with no key is then left over from an earlier resume.
        if is_unnamed(scratchpad.get_null_resume(False)):
            scratchpad.get_null_resume(True)
    else:
        if len(scratchpad.resume) != place or not is_unnamed(scratchpad.get_null_resume(False)):
            return
        scratchpad.resume.append(scratchpad.get_null_resume(True))
        # LangGraph keeps a value with no key until the outermost step ends, and hands it out again if the graph
        # is run with no input. So it is known to be new only if it is that step's first.
        is_first = all(_verdict_in(it) is None for _, it in earlier)
        is_only = all(it.id == own[0].id for _, it in interrupts)
        is_sure = is_first and is_only and len(set(configurable["checkpoint_map"].values())) == 1
    if place >= len(scratchpad.resume) or _names_question(value := scratchpad.resume[place]):
        return
    verdict = None if isinstance(value, Mapping) and "id" in value else _verdict_in(value)
    counts = is_sure and verdict is not None
    scratchpad.resume[place] = {"id": own[0].value["id"] if counts else _NO_QUESTION, "approved": verdict}
    if not counts:
        logging.getLogger("hak_agent_kit").warning(
            "An answer did not count, because it is not a yes or no, or it could be meant for another question. "
            "Resume with Command(resume={interrupt.id: True}), or False."
        )
