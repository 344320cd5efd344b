"""A named set of tools."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .configuration import Context
    from .tool import Tool


@dataclass(eq=False)
class Plugin:
    """A named set of tools, which `tools` makes for a toolkit's context."""

    name: str
    tools: Callable[[Context], Sequence[Tool]]
    version: str | None = None
    description: str | None = None
