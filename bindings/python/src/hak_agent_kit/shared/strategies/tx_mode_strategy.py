"""Handing a transaction to the Gate."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from ..models import RawTransactionResponse, ToolResponse

if TYPE_CHECKING:
    from hiero_sdk_python import Client

    from ..configuration import Context

__all__ = ["RawTransactionResponse", "handle_transaction"]

PostProcess = Callable[[RawTransactionResponse], Any]
GATE: ContextVar[Callable[[Any, PostProcess | None], Awaitable[ToolResponse]]] = ContextVar("gate")


async def handle_transaction(
    tx: Any, client: Client, context: Context, post_process: PostProcess | None = None
) -> ToolResponse:
    """Hands an unsigned transaction to the Gate, which judges, journals, signs and sends it.

    In return-bytes mode the bytes are added to the tool's result afterwards, and `post_process` is not called.
    """
    hand_over = GATE.get(None)
    if hand_over is None:
        raise RuntimeError("handle_transaction works only while a toolkit is running the tool")
    return await hand_over(tx, post_process)
