"""Asks a Python function, sync or async, for a summary from one of the engine's threads."""

from __future__ import annotations

import atexit
import concurrent.futures
import contextvars
import dataclasses
import functools
import json
import math
import os
import threading
import time
from collections.abc import Awaitable
from typing import TYPE_CHECKING, TypeVar

from . import _threads
from ._hooks import Summarize, SummaryRequest

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")
POLL_SECONDS = 0.05

_starting = threading.Lock()
_exiting = threading.Event()
# Registered after the native module's handler, so it runs first and ends the waits that that one waits for.
atexit.register(_exiting.set)


class Abandoned(BaseException):
    """Nobody waits for the fold any more. It is not an `Exception`, so it does not count as the model's failure."""


@dataclasses.dataclass
class Summarizer:
    function: Summarize
    timeout: float | None
    latest_loop: AbstractEventLoop | None = None
    """Where a job that works ahead, and so has no caller, runs its coroutines."""
    caller: _threads.Caller | None = None

    def for_this_thread(self) -> Summarizer:
        return dataclasses.replace(self, caller=_threads.current.get(None))

    def ask(self, system: str, prompt: str, schema: str, max_tokens: int) -> str:
        request = SummaryRequest(system, prompt, json.loads(schema), max_tokens)
        deadline = time.monotonic() + (self.timeout or math.inf)
        self._check(deadline)
        reply = self._wait(_threads.start(lambda: self.function(request)), deadline)
        if isinstance(reply, Awaitable):
            reply = self._await(reply, deadline)
        if not isinstance(reply, str | None):
            raise TypeError(f"the summarizer returned {type(reply).__name__}, not the text of the reply")
        return reply or ""

    def _await(self, reply: Awaitable[T], deadline: float) -> T:
        import asyncio

        async def awaited() -> T:
            return await reply

        loop = self.caller.loop if self.caller else self.latest_loop
        if not (loop and loop.is_running()):
            with _starting:
                loop = _own_loop(os.getpid())
        future = contextvars.Context().run(asyncio.run_coroutine_threadsafe, awaited(), loop)
        return self._wait(future, deadline, loop)

    def _wait(self, future: concurrent.futures.Future[T], deadline: float, loop: AbstractEventLoop | None = None) -> T:
        try:
            while not future.done():
                self._check(deadline)
                if loop and loop.is_closed():
                    raise Abandoned
                concurrent.futures.wait([future], POLL_SECONDS)
            # A loop that ends cancels its tasks.
            if future.cancelled() and (self.caller is None or self.caller.has_left):
                raise Abandoned
            return future.result()
        finally:
            future.cancel()

    def _check(self, deadline: float) -> None:
        if (self.caller and self.caller.has_left) or _exiting.is_set():
            raise Abandoned
        if time.monotonic() > deadline:
            raise TimeoutError(f"no reply in {self.timeout} seconds")


@functools.cache
def _own_loop(process: int) -> AbstractEventLoop:
    """For callers with no loop. It lasts as long as the process, since async clients cannot move between loops."""
    import asyncio

    loop = asyncio.new_event_loop()
    _threads.start(loop.run_forever)
    return loop
