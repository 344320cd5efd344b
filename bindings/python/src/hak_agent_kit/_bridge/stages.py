"""Calling a tool's stages, and a tool that another one runs inside its own call.

An inner tool's transactions go to the outer call's Gate, so every rule of the outer tool judges them.
"""

from __future__ import annotations

import inspect
from functools import partialmethod
from typing import Any

from ..errors import HakError
from ..shared import hook
from . import rules
from .values import settled, with_attributes

OWN_HOOKS = {number: f"{name}_hook" for number, name in rules.STAGES.items()} | {7: "post_tool_execution_hook"}


async def stage(method: Any, first: Any, **rest: Any) -> Any:
    """The official kit passes `client` and `context` by name, and its tools take them in either order."""
    by_name = rest.keys() <= inspect.signature(method).parameters.keys()
    return await settled(method(first, **rest) if by_name else method(first, *rest.values()))


class InnerRules:
    """A tool's `context.hooks`: the rules that the runner does not ask, for any other tool that it runs."""

    def __init__(self, hooks: list[Any], outer: str) -> None:
        self._rules = [rule for rule in hooks if not rules.applies(rule, outer)]

    async def hear(self, number: int, _context: Any, view: Any, method: str) -> None:
        """Raises if one objects. Nobody can be asked in the middle of a call."""
        for rule in self._rules:
            if rules.applies(rule, method) and getattr(rule, "action", None) != "log":
                # The core knows only the outer tool's name, so its limit on this one could not hold.
                is_native = isinstance(rule, rules.BuiltInRule) and rules.is_policy(rule)
                objection = "" if is_native else await rules.hear(rule, number, view)
                if objection is not None:
                    words = f'Policy "{rules.name_of(rule)}" does not let another tool run {method}.'
                    raise PermissionError(objection or words)

    pre_tool_execution_hook = partialmethod(hear, 1)
    post_params_normalization_hook = partialmethod(hear, 3)
    post_core_action_hook = partialmethod(hear, 5)
    post_secondary_action_hook = partialmethod(hear, 7)


async def run_inside(tool: Any, client: Any, context: Any, params: Any) -> Any:
    """Runs one of our tools as the official kit's `execute` would."""
    inner = [it for it in context.hooks if isinstance(it, InnerRules)]
    if not inner or not hasattr(tool, "core_action"):
        words = "only a Python tool can run inside another tool, with the outer tool's context; use handle_transaction"
        raise HakError("TOOL_FAILED", f"{tool.method}: {words}")
    view = {"context": context, "client": client, "method": tool.method, "raw_params": with_attributes(params)}

    async def hear(number: int, shown: Any) -> None:
        await inner[0].hear(number, context, shown, tool.method)
        await settled(getattr(tool, OWN_HOOKS[number])(shown))

    await hear(1, hook.PreToolExecutionParams(**view))
    view["normalized_params"] = await stage(tool.normalize_params, view["raw_params"], context=context, client=client)
    await hear(3, hook.PostParamsNormalizationParams(**view))
    result = await stage(tool.core_action, view["normalized_params"], context=context, client=client)
    view["core_action_result"] = result
    # Only the outer call has Effects. A policy that reads them must fail, and not find none.
    view["effects"] = view["bodies"] = None
    await hear(5, hook.PostCoreActionParams(**view))
    if await settled(tool.should_secondary_action(result, context)):
        result = await stage(tool.secondary_action, result, client=client, context=context)
    await hear(7, hook.PostSecondaryActionParams(**view, tool_result=result))
    return result
