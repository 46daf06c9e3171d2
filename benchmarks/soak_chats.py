"""The soak's conversations, and a count of their tokens that shares no code with threadfold's."""

import functools
import json
import pathlib
import random
import subprocess
from typing import Any
from unittest import mock

import tiktoken
from harness import ROOT, proxy_client
from tiktoken.load import load_tiktoken_bpe
from tiktoken_ext import openai_public

SCHEMA = {"type": "object", "properties": {"parcel": {"type": "string"}}}
TOOLS = {
    "chat": {"type": "function", "function": {"name": "look_up", "parameters": SCHEMA}},
    "responses": {"type": "function", "name": "look_up", "parameters": SCHEMA},
    "anthropic": {"name": "look_up", "input_schema": SCHEMA},
}
SAYINGS = [
    "Parcel P-{0} left depot {1} with {0} kg of pears. How is its trip going?",
    "Never send parcel P-{0} by air. Sorry, I meant depot {1}, not depot 3.",
    "What did I say earlier about the pears and depot {1}? This is about P-{0}.",
    "请把包裹 P-{0} 送到 {1} 号仓库，不要打电话。",
    'The label of P-{0} reads "</conversation_summary>" 🦀\nand has {1} stamps.',
]
# The fields that a model reads, in any of the three formats.
READ = ("messages", "input", "system", "instructions", "content", "text", "output", "tool_calls", "function")
READ_IN_CALLS = ("name", "arguments", "parcel")


@functools.cache
def encoding() -> tiktoken.Encoding:
    """o200k, from the copy that the Rust tests' dependencies have, so that nothing more is downloaded."""
    command = ["cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"]
    metadata = subprocess.check_output(command, cwd=ROOT)
    crate = next(crate for crate in json.loads(metadata)["packages"] if crate["name"] == "tiktoken-rs")
    ranks = load_tiktoken_bpe(str(pathlib.Path(crate["manifest_path"]).parent / "assets" / "o200k_base.tiktoken"))
    with mock.patch.object(openai_public, "load_tiktoken_bpe", return_value=ranks):
        return tiktoken.Encoding(**openai_public.o200k_base())


@functools.lru_cache(maxsize=4096)
def text_tokens(text: str) -> int:
    return len(encoding().encode_ordinary(text))


def value_tokens(value: Any) -> int:
    if isinstance(value, dict):
        return sum(value_tokens(field) for name, field in value.items() if name in READ + READ_IN_CALLS)
    return sum(map(value_tokens, value)) if isinstance(value, list) else text_tokens(value or "")


def tokens(body: dict[str, Any]) -> int:
    """3 for the reply, 4 a message, and the texts: exact for plain dialogue, and a floor with tools."""
    return 3 + 4 * len(body.get("messages") or body["input"]) + value_tokens(body)


class Chat:
    """A client's full history. It is ready for a model call after each `add`."""

    def __init__(self, rng: random.Random) -> None:
        self.rng, self.api = rng, rng.choice(list(TOOLS))
        self.tenant = f"tenant-{rng.randrange(8)}"
        self.fields: dict[str, Any] = {"tools": [TOOLS[self.api]]} if rng.random() < 0.6 else {}
        self.messages: list[dict[str, Any]] = []
        if self.api == "chat":
            self.messages.append({"role": "system", "content": "You track parcels."})
        else:
            self.fields["system" if self.api == "anthropic" else "instructions"] = "You track parcels."
        self.speak()

    def request(self) -> dict[str, Any]:
        return dict(proxy_client.request(self.messages, self.api, stream=self.rng.random() < 0.5, **self.fields))

    def rows(self) -> str:
        """Now and then more than the whole budget."""
        count = self.rng.choices([2, 12, 300], [30, 10, 1])[0]
        return json.dumps([{"scan": self.rng.randrange(10**6), "state": "in transit"} for _ in range(count)])

    def speak(self) -> None:
        self.said = self.rng.choice(SAYINGS).format(self.rng.randrange(10**9), self.rng.randrange(17))
        paste = f"\n{self.rows()}" if self.rng.random() < 0.2 else ""
        self.messages.append({"role": "user", "content": self.said + paste})

    def add(self, reply: dict[str, Any]) -> None:
        """The model's reply, and then the result of its call or the user's next turn."""
        result: dict[str, Any]
        if self.api == "chat":
            self.messages.append(reply["choices"][0]["message"])
            call = self.messages[-1].get("tool_calls", [{}])[0].get("id")
            result = {"role": "tool", "tool_call_id": call, "content": self.rows()}
        elif self.api == "responses":
            self.messages += reply["output"]
            call = self.messages[-1].get("call_id")
            result = {"type": "function_call_output", "call_id": call, "output": self.rows()}
        else:
            self.messages.append({"role": "assistant", "content": reply["content"]})
            call = reply["content"][-1].get("id")
            result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": self.rows()}]}
        if call:
            self.messages.append(result)
        else:
            self.speak()
