"""An agent of each framework, with its real model client pointed at a mock provider, behind one interface."""

import asyncio
import dataclasses

import agents
import anthropic
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessageChunk
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from threadfold.langchain import ThreadfoldMiddleware
from threadfold.openai_agents import ThreadfoldFilter
from threadfold.pydantic_ai import ThreadfoldHistory

CLAUDE = "claude-haiku-4-5"

agents.set_tracing_disabled(True)


@dataclasses.dataclass
class Driver:
    """`say` continues the conversation of that name, and returns the text that was streamed to the user."""

    api: str
    url: str
    instructions: str = "Track parcels."
    tool_description: str = "Finds a parcel."
    tool_result: str = "It was scanned at the gate."

    def tool(self):
        def look_up(parcel: str) -> str:
            return self.tool_result

        look_up.__doc__ = self.tool_description
        return look_up

    def client(self, url):
        return openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)


class LangChain(Driver):
    def model(self, url, api):
        if api == "anthropic":
            return ChatAnthropic(model=CLAUDE, base_url=url, api_key="none", max_retries=0, max_tokens=100)
        return ChatOpenAI(model="gpt-4o", base_url=f"{url}/v1", api_key="none", use_responses_api=api == "responses")

    def start(self, **settings):
        self.agent = create_agent(
            self.model(self.url, self.api),
            [StructuredTool.from_function(self.tool())],
            system_prompt=self.instructions,
            middleware=[ThreadfoldMiddleware(**settings)],
            checkpointer=InMemorySaver(),
        )

    async def say(self, text, name="main", stream=False):
        arguments = {"messages": [{"role": "user", "content": text}]}, {"configurable": {"thread_id": name}}
        if not stream:
            return (await self.agent.ainvoke(*arguments, context=name))["messages"][-1].text
        chunks = self.agent.astream(*arguments, context=name, stream_mode="messages")
        return "".join([chunk.text async for chunk, _ in chunks if isinstance(chunk, AIMessageChunk)])

    async def history(self, name="main"):
        return str(self.agent.get_state({"configurable": {"thread_id": name}}).values["messages"])

    @staticmethod
    def name_of(runtime):
        return runtime.context


class SyncLangChain(LangChain):
    async def say(self, text, name="main", stream=False):
        arguments = {"messages": [{"role": "user", "content": text}]}, {"configurable": {"thread_id": name}}
        chunks = await asyncio.to_thread(list, self.agent.stream(*arguments, context=name, stream_mode="messages"))
        return "".join(chunk.text for chunk, _ in chunks if isinstance(chunk, AIMessageChunk))


class OpenAIAgents(Driver):
    def model(self, url, api):
        kind = agents.OpenAIResponsesModel if api == "responses" else agents.OpenAIChatCompletionsModel
        return kind("gpt-4o", self.client(url))

    def start(self, recall=False, **settings):
        self.filter, self.sessions = ThreadfoldFilter(**settings), {}
        tools = [agents.function_tool(self.tool()), *(self.filter.recall_tools if recall else [])]
        model = self.model(self.url, self.api)
        self.agent = agents.Agent("tracker", instructions=self.instructions, model=model, tools=tools)

    async def say(self, text, name="main", stream=False):
        session = self.sessions.setdefault(name, agents.SQLiteSession(name))
        config = agents.RunConfig(call_model_input_filter=self.filter)
        options = {"session": session, "context": name, "run_config": config, "max_turns": 99}
        if not stream:
            return (await agents.Runner.run(self.agent, text, **options)).final_output
        return str([event async for event in agents.Runner.run_streamed(self.agent, text, **options).stream_events()])

    async def history(self, name="main"):
        return str(await self.sessions[name].get_items())

    @staticmethod
    def name_of(context):
        return context


class PydanticAI(Driver):
    def model(self, url, api):
        if api == "anthropic":
            client = anthropic.AsyncAnthropic(base_url=url, api_key="none", max_retries=0)
            return AnthropicModel(CLAUDE, provider=AnthropicProvider(anthropic_client=client))
        kind = OpenAIResponsesModel if api == "responses" else OpenAIChatModel
        return kind("gpt-4o", provider=OpenAIProvider(openai_client=self.client(url)))

    def start(self, **settings):
        self.histories = {}
        self.agent = pydantic_ai.Agent(
            self.model(self.url, self.api),
            instructions=self.instructions,
            tools=[self.tool()],
            capabilities=[ThreadfoldHistory(**settings)],
        )

    async def say(self, text, name="main", stream=False):
        seen = []

        async def watch(_, events):
            seen.extend([event async for event in events])

        options = {"message_history": self.histories.get(name), "event_stream_handler": watch if stream else None}
        result = await self.agent.run(text, deps=name, **options)
        self.histories[name] = result.all_messages()
        return str(seen) if stream else result.output

    async def history(self, name="main"):
        return str(self.histories[name])

    @staticmethod
    def name_of(ctx):
        return ctx.deps
