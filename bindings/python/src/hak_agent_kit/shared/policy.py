"""Policies, which decide calls."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from .hook import AbstractHook

if TYPE_CHECKING:
    from .configuration import Context
    from .hook import (
        PostCoreActionParams,
        PostParamsNormalizationParams,
        PostSecondaryActionParams,
        PreToolExecutionParams,
    )


class AbstractPolicy(AbstractHook):
    """Decides calls. Return True to object, or raise a `ValueError` whose message the agent then gets.

    Any other exception is a fault in the policy, and blocks the call whatever the `action`.
    """

    action: Literal["block", "ask", "log"] = "block"
    """What an objection leads to: a refusal, a human's decision, or only a note in the audit trail."""
    complete_effects: bool = False
    """Whether `effects` should be completed from the mirror node, with aliases, decimals and custom fees."""

    async def should_block_pre_tool_execution(
        self, context: Context, params: PreToolExecutionParams[Any], method: str
    ) -> bool:
        """Stage 1."""
        return False

    async def should_block_post_params_normalization(
        self, context: Context, params: PostParamsNormalizationParams[Any, Any], method: str
    ) -> bool:
        """Stage 3."""
        return False

    async def should_block_post_core_action(
        self, context: Context, params: PostCoreActionParams[Any, Any], method: str
    ) -> bool:
        """Stage 5."""
        return False

    async def should_block_post_secondary_action(
        self, context: Context, params: PostSecondaryActionParams[Any, Any], method: str
    ) -> bool:
        """Stage 7."""
        return False
