"""The compactor, and the functions for a single use of one."""

from __future__ import annotations

import atexit
import functools
import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from . import _native
from ._errors import SettingsError
from ._hooks import Detector, Scorer, Summarize
from ._request import Messages, Request
from ._result import Result, loads

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Call(TypedDict, total=False):
    """What may differ from call to call."""

    system: str | Iterable[Any] | None
    tools: Iterable[Any] | None
    state: Mapping[str, Any] | None
    model: str | None
    format: str | None
    tenant: str | None
    label: str | None


CALL_KEYWORDS = Call.__optional_keys__
HOOK_KEYWORDS = ("scorer", "detector")


class Compactor:
    """Prepares the requests of any number of conversations, from any number of threads and tasks.

    The settings are the flags of `threadfold compact --help-all`, with underscores: `budget="4k"`, `pin_tool=["plan"]`.
    """

    def __init__(
        self,
        *,
        summarizer: str | Summarize | None = None,
        scorer: Scorer | None = None,
        detector: Detector | None = None,
        **settings: Any,
    ) -> None:
        for name, hook in zip(HOOK_KEYWORDS, (scorer, detector), strict=True):
            if hook is not None and not callable(hook):
                raise SettingsError(f"{name} must be a function")
        self._summarizer = None
        if callable(summarizer):
            from ._summarizer import Summarizer

            self._summarizer = Summarizer(summarizer, settings.get("summarizer_timeout"))
        else:
            settings["summarizer"] = summarizer
        self._settings = settings
        self._hooks = [
            self._summarizer,
            *(None if hook is None else functools.partial(hook) for hook in (scorer, detector)),
        ]
        self._has_model = summarizer not in (None, "builtin")
        self._made: _native.Compactor | None = self._make()
        if settings.get("store"):
            _connected.add(weakref.ref(self, _connected.discard))

    def _make(self) -> _native.Compactor:
        # The garbage collector cannot see into the engine, so a hook that is a method of this one's owner would leak it.
        hooks: list[Any] = [None if hook is None else weakref.proxy(hook) for hook in self._hooks]
        return _native.Compactor(self._settings, *hooks)

    @property
    def _engine(self) -> _native.Compactor:
        # A fork copies locks and the list of running jobs, but not the threads that held them.
        made = self._made
        if made is None or made.process != os.getpid():
            made = self._made = self._make()
        return made

    def prepare(self, messages: Messages, **call: Unpack[Call]) -> Result:
        """Call this with the full history before every model call. Between folds, each result extends the last."""
        return self._run(self._work(messages, call, is_live=True))

    async def aprepare(self, messages: Messages, **call: Unpack[Call]) -> Result:
        """`prepare`, without blocking the event loop."""
        return await self._arun(self._work(messages, call, is_live=True))

    def compact(self, messages: Messages, **call: Unpack[Call]) -> Result:
        """Compacts a transcript once."""
        return self._run(self._work(messages, call, is_live=False))

    async def acompact(self, messages: Messages, **call: Unpack[Call]) -> Result:
        """`compact`, without blocking the event loop."""
        return await self._arun(self._work(messages, call, is_live=False))

    def recall(self, messages: Messages, tool: str, arguments: str | Mapping[str, Any], **call: Unpack[Call]) -> str:
        """Answers a model's call of one of `recall_tools()` from this history, the one that `prepare` gets."""
        import json

        request, changes = self._read(messages, call)
        written = arguments if isinstance(arguments, str) else json.dumps(dict(arguments))
        return self._engine.recall(request.json, tool, written, changes)

    def observe(self, result: Result, input_tokens: int) -> None:
        """Corrects the conversation's later estimates by the provider's count of a prompt, cached tokens included."""
        self._engine.observe(result._compacted, input_tokens)

    def observe_overflow(self, result: Result, window: int | None = None) -> None:
        """Notes that the provider found a request too long. Preparing the same history again then folds it harder."""
        self._engine.observe_overflow(result._compacted, window)

    def warm_up(self) -> None:
        """Loads the vocabulary and any embedding model, and connects to the store, so that no request waits for those."""
        self._engine.warm_up()

    def _read(self, messages: Messages, call: Call) -> tuple[Request, dict[str, Any]]:
        """The request, and the settings that the call changes."""
        if unknown := call.keys() - CALL_KEYWORDS:
            keywords = ", ".join(sorted(CALL_KEYWORDS))
            raise SettingsError(f'a call takes {keywords}, but not "{min(unknown)}"; settings go to Compactor()')
        has_format = bool(call.get("format") or self._settings.get("format"))
        changes = {name: value for name, value in call.items() if name not in ("system", "tools", "state")}
        return Request(messages, call.get("system"), call.get("tools"), has_format), changes

    def _work(self, messages: Messages, call: Call, is_live: bool) -> Callable[[], Result]:
        """Reads the input now, and returns the rest of the call, which any thread may run."""
        request, changes = self._read(messages, call)
        state = None if call.get("state") is None else _native.Json(call["state"], "state")
        engine, model = self._engine, call.get("model") or self._settings.get("model")

        def work() -> Result:
            result = Result(request, engine.run(request.json, is_live, state, changes), model)
            for warning in result.warnings:
                import logging

                logging.getLogger("threadfold").warning(warning)
            return result

        return work

    def _run(self, work: Callable[[], Result]) -> Result:
        if not self._has_model:
            return work()
        from ._threads import run

        return run(work)

    async def _arun(self, work: Callable[[], Result]) -> Result:
        import asyncio

        from ._threads import arun

        if self._summarizer:
            self._summarizer.latest_loop = asyncio.get_running_loop()
        return await arun(work)


def compact(
    messages: Messages,
    *,
    system: str | Iterable[Any] | None = None,
    tools: Iterable[Any] | None = None,
    **settings: Any,
) -> Result:
    """Compacts a list of messages, or a whole request, once. The settings are those of `Compactor`."""
    return Compactor(**settings).compact(messages, system=system, tools=tools)


async def acompact(
    messages: Messages,
    *,
    system: str | Iterable[Any] | None = None,
    tools: Iterable[Any] | None = None,
    **settings: Any,
) -> Result:
    """`compact`, without blocking the event loop."""
    return await Compactor(**settings).acompact(messages, system=system, tools=tools)


def count(
    messages: Messages,
    *,
    system: str | Iterable[Any] | None = None,
    tools: Iterable[Any] | None = None,
    model: str | None = None,
    format: str | None = None,
) -> dict[str, Any]:
    """Where the tokens are, as `threadfold count --json` gives it. Their sum is under "total"."""
    request = Request(messages, system, tools, format is not None)
    return dict(loads(_native.count(request.json, {"model": model, "format": format})))


def recall_tools() -> list[dict[str, Any]]:
    """The name, description and parameters of the tools with which a model searches and reads its earlier turns."""
    return list(loads(_native.recall_tools()))


def _disconnect() -> None:
    """SQLite's locks go wrong in the child of a process that had the file open. The folds stay in the store."""
    for reference in _connected.copy():
        if compactor := reference():
            compactor._made = None


_connected: set[weakref.ref[Compactor]] = set()
atexit.register(_native.close_hooks)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_disconnect, after_in_child=_native.forget_running_hooks)
