"""What the framework adapters share."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ._compactor import Call, Compactor

T = TypeVar("T")
Block = dict[str, Any]
Name = str | Callable[[Any], str | None] | None
"""A tenant or a label, or a function that gives it from the run's context."""

UNREAD: Block = {"type": "text", "text": ""}
"""Holds the place of a part that the turn states in another way, as it does a tool call."""


class Scope:
    """A compactor, and whose conversation each run is."""

    def __init__(self, tenant: Name = None, label: Name = None, **settings: Any) -> None:
        self.compactor = Compactor(**settings)
        self.tenant, self.label = tenant, label

    def of(self, context: object) -> Call:
        tenant, label = (name(context) if callable(name) else name for name in (self.tenant, self.label))
        return {"tenant": tenant, "label": label}

    def of_view(self, context: object, body: dict[str, Any]) -> Call:
        """For messages that an adapter wrote in Chat's shape. Claude counts tools and orders roles in its own way."""
        return self.of(context) | {"format": "anthropic" if "claude" in str(body["model"]) else "chat"}


def tool_call(id: str | None, name: str, arguments: object) -> Block:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def to_content(parts: str | Sequence[T], to_block: Callable[[T], Block]) -> str | list[Block]:
    """A framework's content as the engine reads it. Each block is numbered, so that an edit finds its way back."""
    return parts if isinstance(parts, str) else [to_block(part) | {"part": at} for at, part in enumerate(parts)]


def from_content(
    content: str | list[Block],
    parts: str | Sequence[T],
    to_block: Callable[[T], Block],
    to_part: Callable[[Block, T | None], T],
) -> str | list[T]:
    """The reverse of `to_content`. `to_part` gets each block that is new or shortened, and the part that it was."""
    if isinstance(content, str):
        return content

    def restored(numbered: Block) -> T:
        block = {key: value for key, value in numbered.items() if key != "part"}
        part = None if isinstance(parts, str) or "part" not in numbered else parts[numbered["part"]]
        return part if part is not None and to_block(part) == block else to_part(block, part)

    return [restored(block) for block in content]
