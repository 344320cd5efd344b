"""Refusing tools outright."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ._built_in import BuiltInPolicy, RuleOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


class RejectToolPolicy(BuiltInPolicy):
    """Never runs these tools, and leaves them out of tool lists."""

    def __init__(self, relevant_tools: Sequence[str], **options: Unpack[RuleOptions]) -> None:
        super().__init__("reject_tools", options, tools=relevant_tools)
