"""Calling a hook or policy, of this kit or of the official one."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from ..errors import HakError
from ..shared.hook import AbstractHook
from ..shared.policy import AbstractPolicy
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


def with_finishers(given: list[Any]) -> list[Any]:
    """Only hooks hear of a call's end, so a policy that wants to gets one beside it."""
    rules = []
    for rule in given:
        if isinstance(rule, type) or not (is_policy(rule) or hasattr(rule, "pre_tool_execution_hook")):
            raise HakError(
                "INVALID_CONFIG", f"context.hooks has {rule!r}, which is not an instance of a hook or policy"
            )
        rules.append(rule)
        if is_policy(rule) and overrides(rule, "on_finish"):
            name = getattr(rule, "name", type(rule).__name__)
            rules.append(SimpleNamespace(name=name, relevant_tools=rule.relevant_tools, on_finish=rule.on_finish))
    return rules


async def hear(rule: Any, stage: int, view: Any) -> str | None:
    """Gives a policy's objection, if it has one. An empty one gets the runner's wording."""
    arguments = (view.context, view, view.method)
    hook = getattr(rule, f"{STAGES[stage]}_hook", None)
    question = getattr(rule, f"should_block_{STAGES[stage]}", None)
    # The official kit's hook asks the question itself, but only for a name that is listed letter for letter.
    if hook and not isinstance(rule, AbstractPolicy) and _asks(rule) and view.method in rule.relevant_tools:
        question = None
    try:
        if hook:
            await settled(hook(*arguments))
        return "" if question and await settled(question(*arguments)) else None
    except (ValueError, PermissionError) as error:
        if not is_policy(rule):
            raise
        return message_of(error)


def _asks(rule: object) -> bool:
    return any(kind.__module__ == "hedera_agent_kit.shared.policy" for kind in type(rule).__mro__)
