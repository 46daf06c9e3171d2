"""Keeps long LLM conversations inside a token budget without losing what matters.

result = threadfold.compact(messages, budget=4000)  # one shot

compactor = threadfold.Compactor(budget=4000)  # a live conversation:
compactor.prepare(messages).messages  # before every model call, with the full history
"""

from ._compactor import Compactor, acompact, compact, count, recall_tools
from ._errors import (
    AwaitingReviewError,
    CannotFitError,
    InputError,
    SettingsError,
    StoreError,
    SummarizerError,
    ThreadfoldError,
    TooLargeError,
)
from ._hooks import SummaryRequest
from ._native import VERSION
from ._result import Result

__version__ = VERSION
__all__ = [
    "AwaitingReviewError",
    "CannotFitError",
    "Compactor",
    "InputError",
    "Result",
    "SettingsError",
    "StoreError",
    "SummarizerError",
    "SummaryRequest",
    "ThreadfoldError",
    "TooLargeError",
    "acompact",
    "compact",
    "count",
    "recall_tools",
]
