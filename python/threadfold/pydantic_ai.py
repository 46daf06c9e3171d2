"""A history processor for pydantic-ai: `Agent(..., capabilities=[ThreadfoldHistory(budget="50k")])`."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic_ai import FunctionToolset, RunContext, Tool, direct
from pydantic_ai import messages as ai
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models import Model, ModelRequestContext

from . import Result, SummaryRequest, recall_tools
from ._adapter import UNREAD, Block, Scope, from_content, to_content, tool_call


class ThreadfoldHistory(AbstractCapability[Any]):
    """Compacts what each model call is sent. Unlike with `ProcessHistory`, the run keeps the full history.

    It takes the settings of `Compactor`, and the summarizer may be a `Model`. With `recall`, the agent can search and
    read its folded turns.
    """

    def __init__(self, summarizer: Any = None, *, recall: bool = False, **settings: Any) -> None:
        super().__init__()
        if isinstance(summarizer, Model):
            summarizer = functools.partial(_summarize, summarizer)
        self._scope = Scope(summarizer=summarizer, **settings)
        self._toolset = FunctionToolset([self._recall_tool(**tool) for tool in recall_tools()]) if recall else None

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return self._toolset

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parameters, settings = request_context.model_request_parameters, request_context.model_settings or {}
        turns = list(_turns(request_context.messages))
        instructions = ai.InstructionPart.join(parameters.instruction_parts or []) or ""
        tools = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema}
            for tool in (*parameters.function_tools, *parameters.output_tools)
        ]
        body = {
            "model": request_context.model.model_name,
            "max_tokens": settings.get("max_tokens"),
            "thinking": settings.get("anthropic_thinking"),
            "instructions": instructions,
            "tools": [{"type": "function", "function": tool} for tool in tools],
            "response_format": parameters.output_object and parameters.output_object.json_schema,
            "messages": [turn.view for turn in turns],
        }
        result = await self._scope.compactor.aprepare(body, **self._scope.of_view(ctx, body))
        if memory := result.system.removeprefix(instructions):
            # A part of its own would be a second system message, which some servers refuse.
            *parts, last = parameters.instruction_parts or [ai.InstructionPart("")]
            parameters = replace(parameters, instruction_parts=[*parts, replace(last, content=last.content + memory)])
        return replace(request_context, messages=list(_messages(turns, result)), model_request_parameters=parameters)

    def _recall_tool(self, name: str, description: str, parameters: dict[str, Any]) -> Tool[Any]:
        def recall(ctx: RunContext[Any], /, **arguments: Any) -> str:
            history = [turn.view for turn in _turns(ctx.messages)]
            return self._scope.compactor.recall(history, name, arguments, **self._scope.of(ctx))

        return Tool.from_schema(recall, name, description, parameters, takes_ctx=True)


class _Turn(NamedTuple):
    """A response, or one part of a request."""

    message: ai.ModelMessage
    part: Any
    content: str | Sequence[Any]
    view: dict[str, Any]


def _turns(messages: Sequence[ai.ModelMessage]) -> Iterator[_Turn]:
    def turn(message: ai.ModelMessage, part: object, role: str, content: Any, **fields: object) -> _Turn:
        return _Turn(message, part, content, {"role": role, "content": to_content(content, _block), **fields})

    for message in messages:
        if isinstance(message, ai.ModelResponse):
            calls = [
                tool_call(call.tool_call_id, call.tool_name, call.args_as_json_str()) for call in message.tool_calls
            ]
            yield turn(message, None, "assistant", message.parts, tool_calls=calls)
            continue
        # Nothing may come between a call and its results.
        for part in sorted(message.parts, key=lambda part: not isinstance(part, ai.ToolReturnPart)):
            if isinstance(part, ai.ToolReturnPart):
                content = part.content_items(mode="str") if part.files else part.model_response_str()
                yield turn(message, part, "tool", content, tool_call_id=part.tool_call_id)
            elif isinstance(part, ai.UserPromptPart):
                yield turn(message, part, "user", part.content)
            else:
                # The framework's own parts are not the user's word, and it may depend on them, so they are never folded.
                yield turn(message, part, "system", str(getattr(part, "content", None) or ""))


def _block(part: Any) -> Block:
    match part:
        case str(text) | ai.TextPart(content=text) | ai.TextContent(content=text):
            return {"type": "text", "text": text}
        case ai.ThinkingPart(provider_name="anthropic" | "bedrock", signature=str()):
            return {"type": "thinking", "thinking": part.content}
        case ai.CompactionPart():
            return {"type": "compaction", "content": part.content or ""}
        case ai.BinaryContent(is_image=True) | ai.ImageUrl():
            return {"type": "image", "source": {"data": getattr(part, "base64", "")}}
        case ai.BinaryContent(is_audio=True) | ai.AudioUrl():
            return {"type": "input_audio", "input_audio": {"data": getattr(part, "base64", "")}}
        case ai.BinaryContent() | ai.FileUrl() | ai.UploadedFile():
            return {"type": "file", "file": {"file_data": getattr(part, "base64", "")}}
        case ai.ThinkingPart() | ai.NativeToolReturnPart():
            return {"type": "other", "content": str(part.content)}
    return UNREAD


def _messages(turns: list[_Turn], result: Result) -> Iterator[ai.ModelMessage]:
    def restored(sent: dict[str, Any], index: int | None) -> tuple[ai.ModelMessage, Sequence[Any]]:
        """The message that a sent turn belongs to, and the parts that it gives it."""
        if index is None and sent["role"] == "assistant":
            return ai.ModelResponse([]), [ai.TextPart(sent["content"])]
        if index is None:
            return ai.ModelRequest([]), [ai.UserPromptPart(sent["content"])]
        message, part, content, view = turns[index]
        if sent is view:
            return message, [part] if part else message.parts
        edited = functools.partial(from_content, sent["content"], content, _block)
        if part:
            return message, [replace(part, content=edited(lambda block, _: block["text"]))]
        return message, edited(lambda block, _: ai.TextPart(block["text"]))

    pieces = list(map(restored, result.messages, result.turns))
    for _, group in itertools.groupby(pieces, key=lambda piece: id(piece[0])):
        (message, *_), parts = zip(*group, strict=True)
        yield replace(message, parts=list(itertools.chain(*parts)))


async def _summarize(model: Model, request: SummaryRequest) -> str | None:
    prompt = ai.ModelRequest([ai.SystemPromptPart(request.system), ai.UserPromptPart(request.prompt)])
    return (await direct.model_request(model, [prompt])).text
