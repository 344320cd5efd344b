"""One call, as hooks and policies would see it in the official kit."""

from __future__ import annotations

import base64
import copy
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from hiero_sdk_python.hapi.services.transaction_pb2 import TransactionBody

from ..errors import HakError
from ..shared import hook
from .catalogue import BuiltInTool
from .decoded import decoded
from .names import python_params
from .official_form import official_form
from .results import response_of
from .rules import STAGES
from .run import Run
from .values import settled, snake_keys, with_attributes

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

    def unchanged(self, view: Any) -> Callable[[], None]:
        """A check for after a hook. A built-in tool never reads its parameters back, so a change would be lost."""
        if self.run:
            return lambda: None
        before = _shown(view)

        def check() -> None:
            if _shown(view) != before:
                raise HakError("TOOL_FAILED", f"a hook cannot change the parameters of {view.method}, a built-in tool")

        return check

    async def own_hook(self, stage: int, view: Any) -> None:
        """The tool's own hook method, which follows the toolkit's rules."""
        method = getattr(self.tool, "post_tool_execution_hook" if stage == 7 else f"{STAGES[stage]}_hook", None)
        if self.run and method:
            await settled(method(replace(view, context=self.run.context, client=self.run.client)))


def _shown(view: Any) -> tuple[Any, str]:
    return copy.deepcopy(view.raw_params), repr(getattr(view, "normalized_params", None))
