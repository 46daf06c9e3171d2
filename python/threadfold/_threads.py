"""Runs a call on a thread of its own, so that its caller can be interrupted or cancelled while it waits."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")


def start(work: Callable[[], T]) -> Future[T]:
    """Starts `work` in an empty context, where the callbacks and streams of a running agent cannot see it.

    A pool would not do: with its threads all waiting for summarizers, one that needed the pool could never finish.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 (whoever waits gets it)
            future.set_exception(error)

    threading.Thread(target=contextvars.Context().run, args=[settle], name="threadfold", daemon=True).start()
    return future


class Caller:
    """Whoever waits for a call. The thread that runs the call finds it in `current`."""

    def __init__(self, loop: AbstractEventLoop | None = None) -> None:
        self.loop = loop
        self.has_left = False

    def start(self, work: Callable[[], T]) -> Future[T]:
        def work_for_caller() -> T:
            current.set(self)
            return work()

        return start(work_for_caller)


current: contextvars.ContextVar[Caller] = contextvars.ContextVar("caller")


def run(work: Callable[[], T]) -> T:
    caller = Caller()
    try:
        return caller.start(work).result()
    finally:
        caller.has_left = True


async def arun(work: Callable[[], T]) -> T:
    import asyncio

    caller = Caller(asyncio.get_running_loop())
    try:
        return await asyncio.wrap_future(caller.start(work))
    finally:
        caller.has_left = True
