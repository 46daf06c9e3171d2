"""Holds a support chat in pydantic-ai. It needs the `pydantic-ai` extra, openai and OPENAI_API_KEY."""

import json
from pathlib import Path

from pydantic_ai import Agent

from threadfold.pydantic_ai import ThreadfoldHistory

system, *saved = json.loads(Path(__file__).with_name("support.json").read_text())
agent = Agent("openai-chat:gpt-4o-mini", instructions=system["content"], capabilities=[ThreadfoldHistory(budget=250)])

history = []
for question in [message["content"] for message in saved if message["role"] == "user"]:
    result = agent.run_sync(question, message_history=history)
    history = result.all_messages()
    print(result.output)
