"""One call of a model's, written once for `invoke` and `ainvoke`."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

if TYPE_CHECKING:
    from collections.abc import Coroutine
    from concurrent.futures import Future

    from .. import HederaAgentAPI
    from ..shared.models import ToolResponse

T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    """A call that can be made again. If it `blocks`, its coroutines never suspend, and so need no event loop."""

    api: HederaAgentAPI
    method: str
    params: Any
    call_id: str | None
    blocks: bool

    async def run(self) -> ToolResponse:
        if self.blocks:
            return self.api.run_sync(self.method, self.params, call_id=self.call_id)
        return await self.api.run(self.method, self.params, call_id=self.call_id)

    async def wait(self, future: Future[T]) -> T:
        return future.result() if self.blocks else await asyncio.wrap_future(future)


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that awaits only a `Call` which blocks."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return cast("T", stop.value)
    coroutine.close()
    raise RuntimeError("a blocking call tried to suspend")
