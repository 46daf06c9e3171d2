"""A reply in each API's shape, whole and as events. It is a tool call if `call` gives a name and an input, or else `text`."""

import json

from provider_rules import signatures


def sse(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def chat(body, serial, text, call, tokens):
    message = {"role": "assistant", "content": text}
    delta = message
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        tool_call = {"id": f"call_{serial}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [tool_call]}
        delta = message | {"tool_calls": [tool_call | {"index": 0}]}
    usage = {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9}
    usage["prompt_tokens_details"] = {"cached_tokens": tokens * 9 // 10}
    head = {"id": f"chatcmpl-{serial}", "created": 1, "model": body.get("model")}
    choice = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    chunks = [{"choices": [{"index": 0, "delta": delta}], "usage": None}, {"choices": [choice | {"delta": {}}]}]
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [sse(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    whole = head | {"object": "chat.completion", "choices": [choice | {"message": message}], "usage": usage}
    return whole, [*events, b"data: [DONE]\n\n"]


def responses(body, serial, text, call, tokens):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": f"msg_{serial}", "status": "completed", "role": "assistant", "content": [part]}
    if call:
        item = {"type": "function_call", "id": f"fc_{serial}", "call_id": f"call_{serial}", "name": call[0]}
        item["arguments"] = json.dumps(call[1])
    output = [{"type": "reasoning", "id": f"rs_{serial}", "summary": [], "encrypted_content": f"sealed-{serial}"}, item]
    usage = {"input_tokens": tokens, "input_tokens_details": {"cached_tokens": tokens * 9 // 10}, "output_tokens": 9}
    started = {"id": f"resp_{serial}", "object": "response", "status": "in_progress", "output": [], "usage": None}
    whole = started | {"status": "completed", "output": output, "usage": usage}
    events = [
        {"type": "response.created", "response": started},
        *({"type": "response.output_item.done", "output_index": at, "item": item} for at, item in enumerate(output)),
        {"type": "response.completed", "response": whole},
    ]
    return whole, [sse(event | {"sequence_number": number}) for number, event in enumerate(events)]


def anthropic(body, serial, text, call, tokens):
    *_, signature = signatures(body)
    thinking = {"type": "thinking", "thinking": "", "signature": signature}
    block, empty, delta = {"type": "text", "text": text}, {"text": ""}, {"type": "text_delta", "text": text}
    if call:
        block, empty = {"type": "tool_use", "id": f"toolu_{serial}", "name": call[0], "input": call[1]}, {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    cached, stop = tokens * 9 // 10, {"stop_reason": "tool_use" if call else "end_turn"}
    usage = {"input_tokens": tokens - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    head = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": body.get("model")}
    events = [
        {"type": "message_start", "message": head | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": thinking | {"signature": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": signature}},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": block | empty},
        {"type": "content_block_delta", "index": 1, "delta": delta},
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 9}},
        {"type": "message_stop"},
    ]
    return head | {"content": [thinking, block]} | stop | {"usage": usage}, [sse(event) for event in events]


REPLIES = {"chat": chat, "responses": responses, "anthropic": anthropic}
