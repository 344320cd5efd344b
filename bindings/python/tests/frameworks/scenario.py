"""What the tests of every framework share."""

import asyncio
import socket
import threading
import time
import uuid
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Any

from hak_agent_kit import AbstractHook, Configuration, Context, Sandbox
from hak_agent_kit.plugins import core_account_plugin
from hak_agent_kit.policies import MaxAmountPolicy

TRANSFER = "transfer_hbar_tool"
PAYEE = "0.0.1003"
PAST_THE_REPEAT_WINDOW = 2 * 3600


def pay(amount: object, payee: str = PAYEE) -> dict[str, Any]:
    return {"transfers": [{"account_id": payee, "amount": amount}]}


# Two calls that the policy refuses, two that are malformed, and then a good one.
MISTAKES = [pay(500), pay(600), {"transfers": "everyone"}, {"config": 1, "self": 2, "context": 3}, pay(5)]
THEIR_CODES = ["POLICY_BLOCKED", "POLICY_BLOCKED", "INVALID_PARAMS", "INVALID_PARAMS", "SUCCESS"]


def random_id() -> str:
    return f"call_7{uuid.uuid4().hex}a"


def outcome(result: dict[str, Any]) -> str:
    """A result's error code, or else its status."""
    raw = {**result, **(result.get("raw") or {})}
    return str(raw.get("error_code") or raw["status"])


def configuration(*hooks: Any, **options: Any) -> Configuration:
    context = Context(hooks=[MaxAmountPolicy(limits={"HBAR": "100"}), *hooks])
    return Configuration(plugins=[core_account_plugin], context=context, store="memory", **options)


class Ledger:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.client = sandbox.client()
        self._opening = sandbox.balance(PAYEE)

    def paid(self) -> float:
        """The HBAR that the payee has gained."""
        return (self.sandbox.balance(PAYEE) - self._opening) / 10**8


class Stall(AbstractHook):
    """Holds a call back once it has paid, so that its caller can time out at just that point."""

    name = "stall"
    description = "Holds back the first answer"
    relevant_tools = [TRANSFER]  # noqa: RUF012

    def __init__(self) -> None:
        self._reached, self._released = threading.Event(), threading.Event()

    async def post_secondary_action_hook(self, *_: Any) -> None:
        self._reached.set()
        while not self._released.is_set():
            await asyncio.sleep(0.005)

    async def time_out(self, run: Awaitable[Any]) -> None:
        task = asyncio.ensure_future(run)
        try:
            while not self._reached.is_set():
                assert not task.done(), task.result()
                await asyncio.sleep(0.005)
            try:
                await asyncio.wait_for(task, 0)
            except asyncio.TimeoutError:
                return
            raise AssertionError("the run did not time out")
        finally:
            self._released.set()


@contextmanager
def served(app: Any) -> Iterator[str]:
    """Serves an MCP application on loopback, and gives its URL."""
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            while not server.started:
                assert thread.is_alive()
                time.sleep(0.005)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()
