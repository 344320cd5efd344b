"""A tool in stages."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from .api import run_alone
from .models import ToolResponse
from .strategies import handle_transaction
from .tool import Tool

if TYPE_CHECKING:
    from hiero_sdk_python import Client

    from .configuration import Context
    from .hook import (
        PostCoreActionParams,
        PostParamsNormalizationParams,
        PostSecondaryActionParams,
        PreToolExecutionParams,
    )


class BaseToolV2(Tool):
    """The toolkit owns the order of the stages, and calls the hooks and policies between them."""

    @abstractmethod
    async def normalize_params(self, params: Any, context: Context, client: Client) -> Any:
        """Stage 2: resolves defaults."""

    @abstractmethod
    async def core_action(self, normalized_params: Any, context: Context, client: Client) -> Any:
        """Stage 4: builds the unsigned transaction, or runs the query."""

    async def should_secondary_action(self, core_result: Any, context: Context) -> bool:
        """False if `core_action` has given the result."""
        return self.tool_type != "query" and not isinstance(core_result, ToolResponse)

    async def secondary_action(self, core_result: Any, client: Client, context: Context) -> Any:
        """Stage 6."""
        return await handle_transaction(core_result, client, context)

    async def handle_error(self, error: Exception, context: Context) -> ToolResponse:
        """Words an exception from the tool's own code. Only the `human_message` is used."""
        message = f"{self.name} failed: {error}"
        return ToolResponse(human_message=message, error=message)

    async def pre_tool_execution_hook(self, params: PreToolExecutionParams[Any]) -> Any:
        """Runs after the toolkit's hooks and policies, as do the next three, and cannot replace them."""

    async def post_params_normalization_hook(self, params: PostParamsNormalizationParams[Any, Any]) -> Any:
        """Stage 3."""

    async def post_core_action_hook(self, params: PostCoreActionParams[Any, Any]) -> Any:
        """Stage 5."""

    async def post_tool_execution_hook(self, params: PostSecondaryActionParams[Any, Any]) -> Any:
        """Stage 7."""
        return params.tool_result

    async def execute(self, client: Client, context: Context, params: Any) -> ToolResponse:
        """Runs the tool in a toolkit of its own, under `context.hooks`."""
        return await run_alone(self, client, context, params)
