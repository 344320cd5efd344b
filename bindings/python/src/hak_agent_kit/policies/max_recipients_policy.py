"""Limiting the recipients of one call."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._bridge.names import stem
from ..errors import HakError
from ._built_in import BuiltInPolicy, PolicyOptions, Raises

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..shared.configuration import Context
    from ..shared.hook import PostParamsNormalizationParams


class MaxRecipientsPolicy(BuiltInPolicy):
    """Limits the distinct recipients of one call. A strategy counts them where transactions do not show them."""

    def __init__(
        self,
        max_recipients: int,
        additional_tools: Sequence[str] | None = None,
        custom_strategies: Mapping[str, Callable[[Any], int]] | None = None,
        raise_: Raises | None = None,
        **options: Unpack[PolicyOptions],
    ) -> None:
        super().__init__("max_recipients", options, max=max_recipients, raise_=raise_)
        self._max = max_recipients
        self._strategies = {stem(tool): count for tool, count in (custom_strategies or {}).items()}
        if bare := next((tool for tool in additional_tools or () if stem(tool) not in self._strategies), None):
            raise HakError(
                "INVALID_CONFIG", f"MaxRecipientsPolicy has no strategy that counts the recipients of {bare}"
            )
        self.has_code = bool(custom_strategies)

    async def should_block_post_params_normalization(
        self, context: Context, params: PostParamsNormalizationParams[Any, Any], method: str
    ) -> bool:
        """Applies the tool's strategy."""
        strategy = self._strategies.get(stem(method))
        count = strategy(params.normalized_params) if strategy else 0
        if count > self._max:
            raise ValueError(f'Policy "{self.name}" allows {self._max} recipients in one call, and this has {count}.')
        return False
