"""An input filter for the OpenAI Agents SDK: `RunConfig(call_model_input_filter=ThreadfoldFilter(budget="50k"))`."""

import asyncio
import contextvars
import functools
from typing import Any

import agents
from agents.models import get_default_model
from agents.run import CallModelData, ModelInputData
from agents.tool_context import ToolContext

from . import SummaryRequest, recall_tools
from ._adapter import Scope

# The SDK shows a tool what its run began with, but not what the run has added. A turn's tools run after its filter.
_history: contextvars.ContextVar[list[Any]] = contextvars.ContextVar("history")


class ThreadfoldFilter:
    """Compacts what each model call is sent. The run's items and its session keep the full history.

    It takes the settings of `Compactor`, and the summarizer may be one of the SDK's `Model` objects. An agent that
    has `recall_tools` among its tools can search and read its folded turns.
    """

    def __init__(self, summarizer: Any = None, **settings: Any) -> None:
        if isinstance(summarizer, agents.Model):
            summarizer = functools.partial(_summarize, summarizer)
        self._scope = Scope(summarizer=summarizer, **settings)
        self.recall_tools: list[agents.Tool] = [self._recall_tool(**tool) for tool in recall_tools()]

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        agent, given = data.agent, data.model_data
        _history.set(given.input)
        model = getattr(agent.model, "model", agent.model) or get_default_model()
        body = {
            "model": model.rpartition("/")[2] if isinstance(model, str) else None,
            "max_output_tokens": agent.model_settings.max_tokens,
            "instructions": given.instructions,
            "tools": await _tools(agent, data.context),
            "response_format": _output_schema(agent.output_type),
            "input": given.input,
        }
        result = await self._scope.compactor.aprepare(body, **self._scope.of(data.context))
        return ModelInputData(input=result.messages, instructions=result.system)

    def _recall_tool(self, name: str, description: str, parameters: dict[str, Any]) -> agents.FunctionTool:
        async def recall(context: ToolContext[Any], arguments: str) -> str:
            # In a run without this filter, the variable would be left from another conversation.
            is_filtered = context.run_config and context.run_config.call_model_input_filter is self
            history = _history.get(context.turn_input) if is_filtered else context.turn_input
            call = self._scope.of(context.context)
            return await asyncio.to_thread(lambda: self._scope.compactor.recall(history, name, arguments, **call))

        return agents.FunctionTool(name, description, parameters, recall, strict_json_schema=False)


async def _tools(agent: agents.Agent[Any], context: object) -> list[dict[str, Any]]:
    tools = [*agent.tools, *await agent.get_mcp_tools(agents.RunContextWrapper(context))]
    handoffs = [agents.handoff(to) if isinstance(to, agents.Agent) else to for to in agent.handoffs]
    schemas = [(tool.name, getattr(tool, "description", ""), getattr(tool, "params_json_schema", {})) for tool in tools]
    schemas += [(to.tool_name, to.tool_description, to.input_json_schema) for to in handoffs]
    return [
        {"type": "function", "name": name, "description": description, "parameters": parameters}
        for name, description, parameters in schemas
    ]


def _output_schema(output: Any) -> dict[str, Any] | None:
    if not isinstance(output, agents.AgentOutputSchemaBase):
        output = agents.AgentOutputSchema(output or str)
    return None if output.is_plain_text() else dict(output.json_schema())


async def _summarize(model: agents.Model, request: SummaryRequest) -> str:
    writer: agents.Agent[None] = agents.Agent("summarizer", instructions=request.system, model=model)
    # The caller's own choice about tracing is out of sight here.
    result = await agents.Runner.run(writer, request.prompt, run_config=agents.RunConfig(tracing_disabled=True))
    return str(result.final_output)
