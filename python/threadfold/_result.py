"""What a compaction returns."""

from functools import cached_property
from typing import Any

from ._native import Compacted
from ._request import Request


def loads(text: str) -> Any:
    import json

    return json.loads(text)


class Result:
    """The request to send, and what was done to it."""

    messages: Any
    """The messages to send. One that is kept as it was is the caller's own object; the others are new dicts."""
    turns: list[int | None]
    """For each message, its index in the history; None for one that threadfold added."""
    system: Any
    """The system prompt that was given beside the messages, with the memory if `placement` is "system"."""
    tokens_before: int
    tokens_after: int
    warnings: list[str]
    awaiting_review: str | None
    """The fold that is held for review. While there is one, the request may be over its budget."""

    def __init__(self, request: Request, compacted: Compacted, model: str | None) -> None:
        self._compacted, self._model = compacted, model
        self._body, self._key, self._is_whole = request.body, request.key, request.is_whole
        history, sent = request.turns, compacted.messages
        if isinstance(history, str):
            self.messages, self.turns = loads(sent[0][1]) if sent and sent[0][1] else history, [0]
        elif sent is None:
            self.messages, self.turns = history, list(range(len(history)))
        else:
            self.messages = [loads(json) if json else history[turn or 0] for turn, json in sent]
            self.turns = [turn for turn, _ in sent]
        system = compacted.system
        self.system = loads(system) if system else self._body.get("system", self._body.get("instructions"))
        self.tokens_before, self.tokens_after = compacted.tokens_before, compacted.tokens_after
        self.warnings, self.awaiting_review = compacted.warnings, compacted.awaiting_review

    @property
    def format(self) -> str:
        """One of "chat", "responses" and "anthropic"."""
        return str(loads(self._compacted.format_json()))

    @property
    def request(self) -> dict[str, Any]:
        """The whole request, as keyword arguments for its provider's SDK."""
        format = self.format
        system_key = "instructions" if format == "responses" else "system"
        if self._is_whole:
            request = self._body | ({self._key: self.messages} if self.turns else {})
            if self._compacted.system:
                request[next((key for key in ("system", "instructions") if request.get(key)), system_key)] = self.system
            return request
        messages, system = self.messages, self.system
        if format == "chat" and system is not None:
            messages, system = [{"role": "system", "content": system}, *messages], None
        messages_key = "input" if format == "responses" else "messages"
        request = {"model": self._model, system_key: system, "tools": self._body.get("tools"), messages_key: messages}
        return {key: value for key, value in request.items() if value is not None}

    @cached_property
    def report(self) -> Any:
        """The fold event, as a dict. `compact` always has one; `prepare` has None but on the turns that fold."""
        return loads(self._compacted.report_json())

    @cached_property
    def state(self) -> dict[str, Any] | None:
        """A small JSON value to save and pass back as `state=`, in place of a store. None before the first fold."""
        state: dict[str, Any] | None = loads(self._compacted.state_json())
        return state

    def __repr__(self) -> str:
        return f"<Result: {len(self.turns)} messages, {self.tokens_before} -> {self.tokens_after} tokens>"
