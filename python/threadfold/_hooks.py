"""The functions that a caller can give a compactor."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, NamedTuple


class SummaryRequest(NamedTuple):
    """One question for the model that writes summaries."""

    system: str
    prompt: str
    schema: dict[str, Any]
    """The JSON Schema of the reply. `system` describes it too."""
    max_tokens: int

    @property
    def messages(self) -> list[Any]:
        """`system` and `prompt` as chat messages."""
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.prompt}]


Summarize = Callable[[SummaryRequest], str | None | Awaitable[str | None]]
"""Returns the model's reply."""

Scorer = Callable[[str, str], float]
"""Takes a message's role and text, and returns its importance from 0 to 1."""

Detector = Callable[[str], Iterable[tuple[int, int]]]
"""Takes a text, and returns the start and end of each span to mask."""
