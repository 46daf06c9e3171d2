from typing import Any, final

from ._hooks import Detector, Scorer
from ._summarizer import Summarizer

__all__ = [
    "VERSION",
    "Compacted",
    "Compactor",
    "Json",
    "close_hooks",
    "count",
    "forget_running_hooks",
    "main",
    "recall_tools",
]

VERSION: str

@final
class Json:
    def __new__(cls, value: object, name: str) -> Json: ...

@final
class Compacted:
    messages: list[tuple[int | None, str | None]] | None
    system: str | None
    awaiting_review: str | None
    warnings: list[str]
    tokens_before: int
    tokens_after: int
    def format_json(self) -> str: ...
    def report_json(self) -> str: ...
    def state_json(self) -> str: ...

@final
class Compactor:
    process: int
    def __new__(
        cls, settings: dict[str, Any], summarizer: Summarizer | None, scorer: Scorer | None, detector: Detector | None
    ) -> Compactor: ...
    def run(self, request: Json, is_live: bool, state: Json | None, changes: dict[str, Any]) -> Compacted: ...
    def recall(self, request: Json, tool: str, arguments: str, changes: dict[str, Any]) -> str: ...
    def observe(self, result: Compacted, input_tokens: int) -> None: ...
    def observe_overflow(self, result: Compacted, window: int | None) -> None: ...
    def warm_up(self) -> None: ...

def count(request: Json, settings: dict[str, Any]) -> str: ...
def recall_tools() -> str: ...
def main(args: list[str]) -> int: ...
def close_hooks() -> None: ...
def forget_running_hooks() -> None: ...
