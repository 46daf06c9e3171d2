"""Goes on with a support chat in LangChain. It needs the `langchain` extra, langchain-openai and OPENAI_API_KEY."""

import json
from pathlib import Path

from langchain.agents import create_agent

from threadfold.langchain import ThreadfoldMiddleware

agent = create_agent("openai:gpt-4o-mini", middleware=[ThreadfoldMiddleware(budget=750, recall=True)])

history = json.loads(Path(__file__).with_name("support.json").read_text())
state = agent.invoke({"messages": history})
print(state["messages"][-1].text)
