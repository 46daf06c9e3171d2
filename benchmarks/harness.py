"""The tests' strict mocks and server launcher, for the scripts in this folder. Linux only."""

import pathlib
import re
import sys

ROOT = pathlib.Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))

import conftest
import provider
import provider_replies
import provider_rules
import proxy_client

__all__ = ["ROOT", "conftest", "megabytes", "provider", "provider_replies", "provider_rules", "proxy_client"]


def megabytes(pid: int, field: str) -> int:
    """A running process's resident memory: `VmRSS` is the present and `VmHWM` the peak."""
    found = re.search(rf"{field}:\s+(\d+) kB", pathlib.Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) >> 10 if found else 0
