"""Middleware for LangChain and LangGraph agents: `create_agent(..., middleware=[ThreadfoldMiddleware(budget="50k")])`."""

import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.structured_output import AutoStrategy, ToolStrategy
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, SystemMessage, ToolMessage, convert_to_messages
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from . import Result, recall_tools
from ._adapter import UNREAD, Block, Scope, from_content, to_content, tool_call

_SIZES = {"tokens": "{}", "messages": "{}msg", "fraction": "{:.2%}"}


class ThreadfoldMiddleware(AgentMiddleware[Any, Any]):
    """Compacts what each model call is sent. The agent's state keeps the full history.

    It takes the settings of `Compactor`. As with `SummarizationMiddleware`, the summarizer may be a chat model, and
    a size may be a pair such as `("messages", 20)`. With `recall`, the agent can search and read its folded turns.
    """

    def __init__(self, summarizer: Any = None, *, recall: bool = False, **settings: Any) -> None:
        if isinstance(settings.get("model"), BaseChatModel):
            summarizer = settings.pop("model")
        for name in ("trigger", "keep"):
            if isinstance(size := settings.get(name), tuple) and size[0] in _SIZES:
                settings[name] = _SIZES[size[0]].format(size[1])
        if isinstance(model := summarizer, BaseChatModel):
            summarizer = lambda request: model.invoke(request.messages).text
        self._scope = Scope(summarizer=summarizer, **settings)
        self.tools = [self._recall_tool(**tool) for tool in recall_tools()] if recall else []

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        body = _body(request)
        result = self._scope.compactor.prepare(body, **self._scope.of_view(request.runtime, body))
        return handler(_compacted(request, result))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        body = _body(request)
        result = await self._scope.compactor.aprepare(body, **self._scope.of_view(request.runtime, body))
        return await handler(_compacted(request, result))

    def _recall_tool(self, name: str, description: str, parameters: dict[str, Any]) -> StructuredTool:
        def recall(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str:
            history = _turns(runtime.state["messages"])
            return self._scope.compactor.recall(history, name, arguments, **self._scope.of(runtime))

        return StructuredTool(name=name, description=description, args_schema=parameters, func=recall)


def _body(request: ModelRequest[Any]) -> dict[str, Any]:
    model, output = request.model, request.response_format
    tools = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools]
    if isinstance(output, AutoStrategy):
        output = ToolStrategy(output.schema)
    specs = output.schema_specs if isinstance(output, ToolStrategy) else [output.schema_spec] if output else []
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    return {
        "model": next((name for name in names if isinstance(name, str)), None),
        "max_tokens": getattr(model, "max_tokens", None),
        "thinking": getattr(model, "thinking", None),
        "instructions": request.system_message.content if request.system_message else "",
        "tools": tools,
        "response_format": [spec.json_schema for spec in specs] or None,
        "messages": _turns(request.messages),
    }


def _turns(messages: Sequence[BaseMessage]) -> list[dict[str, Any]]:
    turns = []
    for message in messages:
        turn: dict[str, Any] = {"role": "user", "content": to_content(message.content, _block)}
        if isinstance(message, AIMessage):
            calls = [
                (call["id"], call["name"], json.dumps(call["args"], ensure_ascii=False, default=str))
                for call in message.tool_calls
            ]
            calls += [(call["id"], call["name"] or "", call["args"] or "") for call in message.invalid_tool_calls]
            turn |= {"role": "assistant", "tool_calls": [tool_call(*call) for call in calls]}
        elif isinstance(message, ToolMessage):
            turn |= {"role": "tool", "tool_call_id": message.tool_call_id}
        elif isinstance(message, SystemMessage | ChatMessage):
            turn["role"] = getattr(message, "role", "system")
        turns.append(turn)
    return turns


def _block(part: str | Block) -> Block:
    match part:
        case str(text) | {"type": "text" | "text-plain", "text": text}:
            return {"type": "text", "text": text}
        case {"type": "tool_use" | "tool_call"}:
            return UNREAD
        case {"type": "function_call"}:
            # The Responses API sends it as an item of its own, whose frame costs about this much.
            return {"type": "other", "item": "function_call"}
        case {"type": "reasoning", "extras": {"signature": _}}:
            return {"type": "thinking", "thinking": part.get("reasoning")}
        case {"type": "image", "base64": data}:
            return {"type": "image", "source": {"data": data}}
        case {"type": "audio", "base64": data}:
            return {"type": "input_audio", "input_audio": {"data": data}}
        case {"type": "file" | "video", "base64": data}:
            return {"type": "file", "file": {"file_data": data}}
    return dict(part)


def _part(block: Block, part: str | Block | None) -> str | Block:
    return part | block | {"type": part["type"]} if isinstance(part, dict) else block


def _compacted(request: ModelRequest[Any], result: Result) -> ModelRequest[Any]:
    messages: list[Any] = []
    for sent, turn in zip(result.messages, result.turns, strict=True):
        if turn is None:
            messages += convert_to_messages([sent])
            continue
        message = request.messages[turn]
        content = from_content(sent["content"], message.content, _block, _part)
        messages.append(message if content == message.content else message.model_copy(update={"content": content}))
    system = request.system_message
    if result.system != (system.content if system else ""):
        system = SystemMessage(result.system)
    return request.override(messages=messages, system_message=system)
