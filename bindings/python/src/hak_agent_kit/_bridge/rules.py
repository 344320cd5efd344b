"""Calling a hook or policy, of this kit or of the official one."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from ..errors import HakError
from ..shared.hook import AbstractHook
from .names import stem
from .official_kit import is_official
from .values import message_of, settled

STAGES = {1: "pre_tool_execution", 3: "post_params_normalization", 5: "post_core_action", 7: "post_secondary_action"}
_METHODS = ("on_finish", *(name for it in STAGES.values() for name in (f"{it}_hook", f"should_block_{it}")))


class BuiltInRule(AbstractHook):
    """A hook or policy that the native library carries out."""

    settings: dict[str, Any]
    has_code = False
    """Whether it has Python code of its own too."""


def is_policy(rule: object) -> bool:
    """Whether it can object."""
    return any(hasattr(rule, f"should_block_{stage}") for stage in STAGES.values())


def overrides(rule: object, method: str) -> bool:
    """Whether a method of it is not this package's own."""
    own = getattr(rule, method, None)
    return own is not None and not str(getattr(own, "__module__", "")).startswith("hak_agent_kit.")


def has_code(rule: object) -> bool:
    """Whether Python must hear the stages for it."""
    return not isinstance(rule, BuiltInRule) or rule.has_code or any(overrides(rule, it) for it in _METHODS)


def declared(rule: object, name: str, default: Any) -> Any:
    """An attribute that a rule may leave out. The official kit's base classes then raise."""
    try:
        return getattr(rule, name, default)
    except NotImplementedError:
        return default


def name_of(rule: object) -> str:
    """What messages call it."""
    return str(declared(rule, "name", type(rule).__name__))


def tools_of(rule: object) -> list[str]:
    """The tools that it applies to. One that names none applies to all, as an official hook does."""
    names = declared(rule, "relevant_tools", ["*"])
    if isinstance(names, str) or not hasattr(names, "__iter__"):
        raise HakError("INVALID_CONFIG", f"the tools of {name_of(rule)} must be a list of names")
    if not names and is_policy(rule):
        raise HakError(
            "INVALID_CONFIG", f'{name_of(rule)} lists no tools, so it would never run; use "*" for all tools'
        )
    return list(names) or ["*"]


def applies(rule: object, method: str) -> bool:
    """Whether it is to hear of that tool."""
    return any(name == "*" or stem(name) == stem(method) for name in tools_of(rule))


def with_finishers(given: list[Any]) -> list[Any]:
    """Only hooks hear of a call's end, so a policy that wants to gets one beside it."""
    rules = []
    for rule in given:
        if isinstance(rule, type) or not (is_policy(rule) or hasattr(rule, "pre_tool_execution_hook")):
            message = f"context.hooks has {rule!r}, which is not an instance of a hook or policy"
            raise HakError("INVALID_CONFIG", message)
        rules.append(rule)
        if is_policy(rule) and overrides(rule, "on_finish"):
            rules.append(SimpleNamespace(name=name_of(rule), relevant_tools=tools_of(rule), on_finish=rule.on_finish))
    return rules


async def hear(rule: Any, stage: int, view: Any) -> str | None:
    """Gives a policy's objection, if it has one. An empty one gets the runner's wording."""
    arguments = (view.context, view, view.method)
    hook = getattr(rule, f"{STAGES[stage]}_hook", None)
    question = getattr(rule, f"should_block_{STAGES[stage]}", None)
    # The official kit's hook asks the question itself, but only for a name that is listed letter for letter.
    if hook and is_official(rule) and view.method in tools_of(rule):
        question = None
    try:
        if hook:
            await settled(hook(*arguments))
        return "" if question and await settled(question(*arguments)) else None
    except (ValueError, PermissionError) as error:
        if not is_policy(rule):
            raise
        return message_of(error)
