"""A limit on what one call gives away. It judges the transaction, so it holds for every tool."""

from typing import Any

import hak_agent_kit as hak

TINYBARS_PER_HBAR = 100_000_000


class __Pascal__(hak.AbstractPolicy):
    """Lets one call give away some HBAR, and nothing else."""

    name = "__kebab__"
    relevant_tools = ("*",)
    complete_effects = True

    def __init__(self, max_hbar: int) -> None:
        self.max_hbar = max_hbar

    @property
    def description(self) -> str:
        return f"At most {self.max_hbar} HBAR a call."

    async def should_block_post_core_action(
        self, context: hak.Context, params: hak.PostCoreActionParams[Any, Any], method: str
    ) -> bool:
        outflows = {asset: int(outflow["base_units"]) for asset, outflow in params.effects["outflows"].items()}
        tinybars = outflows.pop("HBAR", 0)
        if outflows or params.effects["unbounded"] or tinybars > self.max_hbar * TINYBARS_PER_HBAR:
            raise ValueError(f"[{self.name}] Give away at most {self.max_hbar} HBAR, and nothing else.")
        return False
