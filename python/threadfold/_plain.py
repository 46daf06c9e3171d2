"""The JSON form of the values that the native encoder does not know."""

import datetime
import enum
import os
from collections.abc import Mapping, Sequence
from typing import Any


def plain(value: Any) -> object:
    """Returns `value` itself if it has no JSON form."""
    if hasattr(value, "model_dump"):
        if isinstance(value, type):
            return value.model_json_schema()  # type: ignore[attr-defined]
        # The SDKs' objects have None for every field that the API left out.
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray | memoryview):
        return list(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    # How the SDKs spell an argument that is left out.
    if type(value).__name__ in ("NotGiven", "Omit"):
        return None
    return value
