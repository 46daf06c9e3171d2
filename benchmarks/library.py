"""Times the Python package and the command against LangChain with tiktoken. Each pair takes turns on the same input.

python benchmarks/library.py target/release/threadfold
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tiktoken
from harness import ROOT
from histories import BUDGET, SIZES, Message, add_cases_argument, exchanges, next_turn, take
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import convert_to_messages, trim_messages

import threadfold

ROUNDS = 11
Work = Callable[[], object]


def compare(title: str, rounds: Iterable[tuple[Work, Work]]) -> None:
    def milliseconds(work: Work) -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1000

    times = [(milliseconds(ours), milliseconds(peer)) for ours, peer in rounds]
    ours, peer = (statistics.median(column) for column in zip(*times, strict=True))
    print(f"{title:28} {ours:9.2f} ms   peer {peer:9.2f} ms   {peer / ours:6.1f}x", flush=True)


def count_tokens(messages: Iterable[Any]) -> int:
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    calls = (json.dumps(call["args"]) for message in messages for call in getattr(message, "tool_calls", ()))
    return sum(4 + len(encode(message.text)) for message in messages) + sum(len(encode(call)) for call in calls)


def one_shot(histories: Iterable[list[Message]]) -> Iterator[tuple[Work, Work]]:
    model = FakeListChatModel(responses=["A summary."])
    middleware: Any = SummarizationMiddleware(
        model, trigger=("tokens", BUDGET), keep=("tokens", BUDGET // 2), token_counter=count_tokens
    )

    def ours(history: list[Message]) -> None:
        assert len(threadfold.compact(history, budget=BUDGET).messages) < len(history)

    def peer(messages: list[Any]) -> None:
        assert middleware.before_model({"messages": messages}, None)

    for history in histories:
        yield functools.partial(ours, history), functools.partial(peer, convert_to_messages(history))


def warm_turns(history: list[Message]) -> Iterator[tuple[Work, Work]]:
    compactor, messages = threadfold.Compactor(budget=BUDGET), convert_to_messages(history)
    compactor.prepare(history)
    for number in range(3 * ROUNDS):
        history.extend(next_turn(number))
        messages.extend(convert_to_messages(next_turn(number)))
        yield (
            lambda: compactor.prepare(history).messages,
            lambda: trim_messages(messages, max_tokens=BUDGET, token_counter=count_tokens, strategy="last"),
        )


def processes(ours: list[str], peer_code: str) -> Iterator[tuple[Work, Work]]:
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as data:
            env = os.environ | {"XDG_DATA_HOME": data}
            run = functools.partial(subprocess.run, env=env, capture_output=True, check=True)
            yield functools.partial(run, ours), functools.partial(run, [sys.executable, "-c", peer_code])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    add_cases_argument(parser)
    arguments = parser.parse_args()
    source = exchanges(arguments.cases)
    for name, tokens in SIZES.items():
        histories = (take(source, tokens, f"#{number}") + next_turn(0) for number in range(ROUNDS))
        compare(f"compact, {name}", one_shot(histories))
    for name, tokens in SIZES.items():
        compare(f"prepare, warm, {name}", warm_turns(take(source, tokens, "#")))
    first_call = "import threadfold; threadfold.compact([{'role': 'user', 'content': 'Hello'}], budget=100)"
    middleware = "from langchain.agents.middleware import SummarizationMiddleware"
    compare("import and a first call", processes([sys.executable, "-c", first_call], middleware))
    example = [arguments.binary, "compact", str(ROOT / "examples" / "support.json"), "--budget", "300"]
    compare("the README's command", processes(example, "import tiktoken; tiktoken.get_encoding('o200k_base')"))


if __name__ == "__main__":
    main()
