"""Hooks, which watch calls, and what each stage shows them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from hiero_sdk_python import Client

    from .configuration import Context
    from .models import ToolResponse

TParams = TypeVar("TParams")
TNormalizedParams = TypeVar("TNormalizedParams")


@dataclass(kw_only=True)
class PreToolExecutionParams(Generic[TParams]):
    """Stage 1. `raw_params` is a dict whose keys can also be read as attributes."""

    context: Context
    raw_params: TParams
    client: Client
    method: str
    tool_type: str = "transaction"
    dry_run: bool = False
    """Whether the call is a preview, which should be counted by nothing."""


@dataclass(kw_only=True)
class PostParamsNormalizationParams(PreToolExecutionParams[TParams], Generic[TParams, TNormalizedParams]):
    """Stage 3."""

    normalized_params: TNormalizedParams


@dataclass(kw_only=True)
class PostCoreActionParams(PostParamsNormalizationParams[TParams, TNormalizedParams]):
    """Stage 5."""

    core_action_result: Any
    """The transaction that will be signed (the first, if there are several), or a query's answer."""
    effects: dict[str, Any] = field(default_factory=dict)
    """What the call gives away: `items`, `outflows`, `recipients`, `unbounded` and `transactions`."""
    bodies: Sequence[Any] = ()
    """Every transaction that will be signed, as a protobuf `TransactionBody`."""


@dataclass(kw_only=True)
class PostSecondaryActionParams(PostCoreActionParams[TParams, TNormalizedParams]):
    """Stage 7, which follows a success."""

    tool_result: Any


@dataclass(kw_only=True)
class FinishedParams:
    """Any outcome, refusals included."""

    context: Context
    method: str
    raw_params: Any
    effects: dict[str, Any] | None
    result: ToolResponse
    outcome: str
    """The audit trail's word for it, such as `success` or `blocked`."""


class AbstractHook:
    """Watches calls. An exception, a cancellation or a hang before stage 6 stops the call."""

    if TYPE_CHECKING:
        # A subclass may give each of these as a property or as an attribute.

        @property
        def name(self) -> str: ...

        @property
        def description(self) -> str: ...

        @property
        def relevant_tools(self) -> Sequence[str]:
            """Method names, with or without `_tool`, or `*`. The toolkit does the filtering."""

    else:
        description = ""

    async def pre_tool_execution_hook(self, context: Context, params: PreToolExecutionParams[Any], method: str) -> Any:
        """Stage 1."""

    async def post_params_normalization_hook(
        self, context: Context, params: PostParamsNormalizationParams[Any, Any], method: str
    ) -> Any:
        """Stage 3."""

    async def post_core_action_hook(self, context: Context, params: PostCoreActionParams[Any, Any], method: str) -> Any:
        """Stage 5."""

    async def post_secondary_action_hook(
        self, context: Context, params: PostSecondaryActionParams[Any, Any], method: str
    ) -> Any:
        """Stage 7."""

    async def on_finish(self, context: Context, params: FinishedParams, method: str) -> Any:
        """After every outcome but a dry run's. An exception becomes a warning in the result."""
