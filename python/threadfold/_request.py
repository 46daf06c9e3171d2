"""A call's input, whether it came as messages or as a whole request."""

from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import InputError
from ._native import Json

Messages = Iterable[Any] | Mapping[str, Any]


class Request:
    """The caller's objects, and their JSON as of now."""

    def __init__(self, given: Messages, system: object, tools: Iterable[Any] | None, has_format: bool) -> None:
        self.is_whole = isinstance(given, Mapping)
        if isinstance(given, Mapping):
            if system is not None or tools is not None:
                raise InputError("a whole request has its own system prompt and tools, so leave out system= and tools=")
            self.body = dict(given)
        else:
            # Unlike "system", "instructions" does not imply a format.
            parts = {"instructions": system, "tools": None if tools is None else _listed(tools, "tools")}
            self.body = {"messages": given} | {name: part for name, part in parts.items() if part is not None}
        self.key = "messages" if self.body.get("messages") is not None or "input" not in self.body else "input"
        turns = self.body.get(self.key)
        if not (self.is_whole and (turns is None or isinstance(turns, str))):
            turns = self.body[self.key] = _listed(turns, self.key)
        self.turns: list[Any] | str = [] if turns is None else turns
        is_bare = not self.is_whole and len(self.body) == 1 and not has_format
        self.json = Json(turns, "messages") if is_bare else Json(self.body, "request")


def _listed(values: object, name: str) -> list[Any]:
    # A pydantic model iterates over its fields.
    if not isinstance(values, Iterable) or isinstance(values, str | bytes | Mapping) or hasattr(values, "model_dump"):
        raise InputError(f"{name} must be a list, not {type(values).__name__}")
    return list(values)
