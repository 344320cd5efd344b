"""The threads of one process: one hears the native library, and one is an event loop of the kit's own."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import contextvars
import itertools
import json
import logging
import os
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from typing import Any, Protocol

from .. import _native
from ..errors import HakError
from .values import message_of, to_json

_WATCH_SECONDS = 0.1
_IDLE_SECONDS = 3600


@dataclass
class Caller:
    """Where a call came from. Its Python code runs on that loop, and sees those context variables."""

    loop: asyncio.AbstractEventLoop | None = None
    variables: contextvars.Context = field(default_factory=contextvars.Context)
    read: Callable[[Any], Any] = lambda value: value
    outcome: Future[Any] = field(default_factory=Future)


class Listener(Protocol):
    """The Python side of a toolkit. These are called on the engine's thread, and run no code of the user's."""

    def ask(self, number: int, request: dict[str, Any]) -> None: ...
    def tell(self, request: dict[str, Any]) -> None: ...
    def close(self) -> None: ...


@dataclass
class _Job:
    caller: Caller
    work: Callable[[], Coroutine[Any, Any, Any]]
    loop: asyncio.AbstractEventLoop
    task: asyncio.Task[Any] | None = None


def call_soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    """Has `loop` call `callback`, unless it is closed."""
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(callback)


def start_loop() -> asyncio.AbstractEventLoop:
    """An event loop that runs on a thread of its own until it is stopped."""
    loop, running = asyncio.new_event_loop(), threading.Event()

    def run() -> None:
        while not loop.is_closed():
            # A task that raises one of these stops its loop.
            with contextlib.suppress(KeyboardInterrupt, SystemExit):
                loop.run_forever()
                loop.close()

    loop.call_soon(running.set)
    threading.Thread(target=run, name="hak-loop", daemon=True).start()
    running.wait()
    return loop


class Engine:
    """Carries answers to callers, and requests to hosts."""

    def __init__(self) -> None:
        self.native = _native.Engine()
        self.callers: dict[int, Caller] = {}
        self.hosts: dict[int, Listener] = {}
        self.numbers = itertools.count()
        self._jobs: dict[int, _Job] = {}
        self._is_exiting = False
        # Both start now, since no thread can once the interpreter has begun to exit.
        self.loop = start_loop()
        threading.Thread(target=self._listen, name="hak-engine", daemon=True).start()

    def expect(self, caller: Caller) -> int:
        """The number under which the native library is to answer `caller`."""
        number = next(self.numbers)
        self.callers[number] = caller
        return number

    def work(self, number: int, caller: Caller, work: Callable[[], Coroutine[Any, Any, Any]]) -> None:
        """Answers a request with what `work` gives. If the caller's loop has gone, the kit's own stands in."""
        loop = self.loop if caller.loop is None or self._has_gone(caller, caller.loop) else caller.loop
        job = self._jobs[number] = _Job(caller, work, loop)

        def begin() -> None:
            if self._jobs.get(number) is job:
                job.task = loop.create_task(work())
                job.task.add_done_callback(lambda task: self.reply(number, task.result))

        # If the loop has closed this moment, `_watch` will see to it.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(begin, context=caller.variables.copy())

    def reply(self, number: int, outcome: Callable[[], Any]) -> None:
        """Answers a request. Nothing that `outcome` raises gets past this."""
        self._jobs.pop(number, None)
        try:
            reply = to_json({"value": outcome()})
        except asyncio.CancelledError:
            reply = to_json({"error": "the Python code was cancelled"})
        except BaseException as error:
            reply = to_json({"error": message_of(error), "code": error.code if isinstance(error, HakError) else None})
        self.native.reply(number, reply)

    def exit(self) -> None:
        """Waits for the payments that are under way. A second Ctrl-C leaves them to the journal."""
        self._is_exiting = True
        caller = Caller()
        self.native.shut_down(self.expect(caller))
        caller.outcome.result()

    def _has_gone(self, caller: Caller, loop: asyncio.AbstractEventLoop) -> bool:
        return loop.is_closed() or (not loop.is_running() and (caller.outcome.done() or self._is_exiting))

    def _listen(self) -> None:
        watched = time.monotonic()
        while True:
            for event in self.native.events(int(1000 * (_WATCH_SECONDS if self._jobs else _IDLE_SECONDS))):
                try:
                    self._hear(*event)
                except Exception:
                    logging.getLogger("hak_agent_kit").exception("an event of the native library was lost")
            if time.monotonic() - watched >= _WATCH_SECONDS:
                watched = time.monotonic()
                self._watch()

    def _hear(self, kind: str, target: int, number: int, text: str) -> None:
        if kind == "ask":
            self.hosts[target].ask(number, json.loads(text))
        elif kind == "tell":
            self.hosts[target].tell(json.loads(text))
        elif kind == "closed":
            self.hosts.pop(target).close()
        elif kind == "withdraw":
            if job := self._jobs.pop(number, None):
                call_soon(job.loop, lambda: job.task and job.task.cancel())
        else:
            caller = self.callers.pop(target)
            with contextlib.suppress(InvalidStateError):
                if kind == "done":
                    caller.outcome.set_result(caller.read(json.loads(text)))
                else:
                    caller.outcome.set_exception(HakError(*text.split(" ", 1)))

    def _watch(self) -> None:
        """Takes requests from loops that have stopped, so that a payment need not wait for them."""
        for number, job in self._jobs.copy().items():
            if job.loop is not self.loop and self._has_gone(job.caller, job.loop):
                if job.task is None:
                    self.work(number, Caller(None, job.caller.variables), job.work)
                else:
                    self.reply(number, job.task.result if job.task.done() else _stopped)


def _stopped() -> None:
    raise RuntimeError("the event loop stopped while Python code was running")


_engine: Engine | None = None
_starting = threading.Lock()
# A child must keep its parent's: closing the loop would take the parent's sockets off their selector.
_inherited: list[Engine] = []


def engine() -> Engine:
    """The engine of this process, which starts when it is first needed."""
    global _engine
    if _engine is None:
        with _starting:
            _engine = _engine or Engine()
    return _engine


def _after_fork_in_child() -> None:
    global _engine, _starting
    _native.after_fork()
    _inherited.extend([_engine] if _engine else [])
    _engine, _starting = None, threading.Lock()


@atexit.register
def _exit() -> None:
    if _engine:
        _engine.exit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_native.before_fork, after_in_parent=_native.after_fork, after_in_child=_after_fork_in_child
    )
