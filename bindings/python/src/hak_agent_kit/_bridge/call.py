"""One call, as hooks and policies would see it in the official kit."""

from __future__ import annotations

import base64
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from hiero_sdk_python.hapi.services.transaction_pb2 import TransactionBody

from ..errors import HakError
from ..shared import hook
from . import rules
from .catalogue import BuiltInTool
from .decoded import decoded
from .names import python_params
from .official_form import official_form
from .official_kit import is_official, theirs
from .results import response_of
from .run import Run
from .stages import OWN_HOOKS
from .values import plain, settled, snake_keys, with_attributes

_VIEWS: dict[int, Any] = {
    1: hook.PreToolExecutionParams,
    3: hook.PostParamsNormalizationParams,
    5: hook.PostCoreActionParams,
    7: hook.PostSecondaryActionParams,
}


def raw_params(tool: Any, params: Any) -> Any:
    """Parameters that the core has read, as a hook sees them."""
    if isinstance(tool, BuiltInTool):
        return python_params(tool.entry["method"], params, tool.entry["schema"])
    return with_attributes(params)


@dataclass
class Call:
    """`run` is the tool's own code, if it is Python."""

    tool: Any
    context: Any
    client: Any
    run: Run | None
    decimals_of: Callable[[str], Awaitable[int]]

    async def view(self, request: dict[str, Any]) -> Any:
        """What a stage shows. For a built-in tool it is made afresh, so one hook cannot mislead the next."""
        stage, run, tool = request["stage"], self.run, self.tool
        view = {
            "context": self.context,
            "client": self.client,
            "method": tool.method,
            "tool_type": getattr(tool, "tool_type", "transaction"),
            "raw_params": run.params if run else raw_params(tool, request["params"]),
            "dry_run": request["dryRun"],
        }
        built_in = None if run else tool.entry["method"]
        if stage >= 3:
            form = run.normalised() if run else official_form(tool.entry, request["normalised"], self.decimals_of)
            view["normalized_params"] = await form
            if built_in == "transfer_erc20_tool":
                view["normalized_params"].amount = view["raw_params"].amount
        if stage >= 5:
            bodies = [TransactionBody.FromString(base64.b64decode(body)) for body in request["bodies"] or ()]
            core = run.built if run else None
            if core is None and bodies:
                core = decoded(bodies)
            elif core is None and request["output"]:
                request["output"]["raw"]["status"] = "SUCCESS"
                core = response_of(request["output"], built_in)
            view |= {"core_action_result": core, "effects": snake_keys(request["effects"]), "bodies": bodies}
        if stage == 7:
            view["tool_result"] = response_of(request["result"], built_in)
        return _VIEWS[stage](**view)

    async def hear(self, rule: Any, request: dict[str, Any]) -> str | None:
        """Shows a stage to a rule, or with None, to the tool's own hook method. It gives a policy's objection."""
        stage, run, view = request["stage"], self.run, await self.view(request)
        if is_official(rule or self.tool):
            for name in vars(view).keys() & {"core_action_result", "tool_result"}:
                setattr(view, name, theirs(getattr(view, name)))
        before, objection = self._fixed(view), None
        if rule is not None:
            objection = await rules.hear(rule, stage, view)
        elif run and (method := getattr(self.tool, OWN_HOOKS[stage], None)):
            view = replace(view, context=run.context, client=run.client)
            result = await settled(method(view))
            if stage == 7 and result is not None:
                view.tool_result = result
        if changed := [name for name, value in self._fixed(view).items() if value != before[name]]:
            raise HakError("TOOL_FAILED", f"a hook cannot change the {changed[0]} of {view.method}")
        return objection

    def _fixed(self, view: Any) -> dict[str, Any]:
        """What the kit never reads back. A change to it, such as a cap or a redaction, must not pass unheeded."""
        names = (
            ("tool_result",) if self.run else ("raw_params", "normalized_params", "core_action_result", "tool_result")
        )
        values = {name: getattr(view, name) for name in names if hasattr(view, name)}
        return {name: plain(it if isinstance(it, dict) else getattr(it, "__dict__", it)) for name, it in values.items()}
