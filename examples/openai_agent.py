"""Goes on with a support chat in the OpenAI Agents SDK. It needs the `openai-agents` extra and OPENAI_API_KEY."""

import json
from pathlib import Path

from agents import Agent, RunConfig, Runner

from threadfold.openai_agents import ThreadfoldFilter

fold = ThreadfoldFilter(budget=650)
agent = Agent("support", model="gpt-4o-mini", tools=fold.recall_tools)
config = RunConfig(call_model_input_filter=fold, tracing_disabled=True)

saved = json.loads(Path(__file__).with_name("support.json").read_text())
# The SDK spells tool calls in another way, so this takes only what was said.
history = [message for message in saved if set(message) == {"role", "content"}]
result = Runner.run_sync(agent, history, run_config=config)
print(result.final_output)
