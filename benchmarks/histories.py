"""Long histories for the benchmarks, chained from the conversations of case files."""

import argparse
import itertools
import json
import lzma
import pathlib
from collections.abc import Iterator
from typing import Any

from harness import ROOT

import threadfold

Message = dict[str, Any]
SIZES = {"10k": 10_000, "100k": 100_000, "1M": 1_000_000}
BUDGET = 8000
REPLY: Message = {"role": "assistant", "content": "Noted. I will go on from there."}


def add_cases_argument(parser: argparse.ArgumentParser) -> None:
    own = sorted((ROOT / "evals" / "cases").glob("*.jsonl"))
    parser.add_argument("--cases", nargs="+", type=pathlib.Path, default=own, help="case files, plain or .xz")


def exchanges(files: list[pathlib.Path]) -> Iterator[tuple[list[Message], int]]:
    """Each user message with what follows it, and their tokens. After the last comes the first again."""
    found: list[list[Message]] = []
    for file in files:
        data = lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()
        for message in (message for line in data.splitlines() for message in json.loads(line)["messages"]):
            message.pop("timestamp", None)
            if message["role"] == "user":
                found.append([])
            if found and message["role"] != "system":
                found[-1].append(message)
    return itertools.cycle((exchange, threadfold.count(exchange)["total"]) for exchange in found)


def take(source: Iterator[tuple[list[Message], int]], tokens: int, name: str) -> list[Message]:
    """The next `tokens` of the source. Its texts start with `name`, so that no cache has seen its messages."""
    history: list[Message] = []
    while tokens > 0:
        exchange, size = next(source)
        tokens -= size
        history += [m | {"content": f"{name} {m['content']}"} if m.get("content") else m for m in exchange]
    return history


def next_turn(number: int) -> list[Message]:
    """A question, since that makes recall search the folded turns."""
    return [REPLY, {"role": "user", "content": f"What did we settle on earlier, and what is left for part {number}?"}]
