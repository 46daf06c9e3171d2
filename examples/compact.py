"""Compacts a saved chat once. It needs no key."""

import json
from pathlib import Path

import threadfold

messages = json.loads(Path(__file__).with_name("support.json").read_text())
result = threadfold.compact(messages, budget=300)

print(f"{result.tokens_before} -> {result.tokens_after} tokens")
print(result.report["compressed_summary"])
