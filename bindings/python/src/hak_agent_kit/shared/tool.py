"""Something that an agent can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from hiero_sdk_python import Client
    from pydantic import BaseModel

    from .configuration import Context
    from .models import ToolResponse

ParserOutput = dict[str, Any]
ToolType = Literal["query", "transaction"]


class Tool(ABC):
    """Whatever its class, a tool runs inside the lifecycle."""

    method: str
    name: str
    description: str
    parameters: type[BaseModel]
    outputParser: Callable[[str], ParserOutput] | None = None
    tool_type: ToolType = "transaction"
    """A `query` can send no transaction."""

    @abstractmethod
    async def execute(self, client: Client, context: Context, params: Any) -> ToolResponse:
        """Does the work. Transactions go to `handle_transaction`."""


@dataclass(frozen=True)
class ToolInfo:
    """A tool as a model or a person is told of it."""

    method: str
    name: str
    description: str
    tool_type: ToolType
    destructive: bool
    schema: dict[str, Any]
    """JSON Schema, in the dialect that every model provider accepts."""
