"""What OpenAI Chat, OpenAI Responses and Anthropic Messages refuse, by their documentation."""

import hashlib
import json
import re

THINKING = ("thinking", "redacted_thinking")


class Refused(Exception):
    pass


def require(condition, why):
    if not condition:
        raise Refused(why)


def check_chat(body):
    """Also the rules of the strict chat templates: one leading system message, and alternating turns."""
    messages = body["messages"]
    waiting, last = set(), None
    for index, message in enumerate(messages):
        role, calls = message["role"], message.get("tool_calls")
        require(set(message) <= {"role", "content", "name", "tool_calls", "tool_call_id", "refusal"}, "unknown field")
        require(calls != [] and (calls or message.get("content")), "empty message")
        if role == "tool":
            require(message["tool_call_id"] in waiting, "result without a call")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, "call without a result")
        waiting = {call["id"] for call in calls or []}
        if role in ("system", "developer"):
            require(index == 0, "system message must be at the beginning")
        elif not calls:
            require(role == ("assistant" if last == "user" else "user"), "roles must alternate")
            last = role
    require(not waiting, "call without a result")
    require(last, "no user message")


def check_responses(body):
    items = body["input"] if isinstance(body["input"], list) else []
    waiting = set()
    for before, item, after in zip([{}, *items], items, [*items[1:], {}], strict=False):
        kind, serial = item.get("type"), item.get("id", "").partition("_")[2]
        if kind == "reasoning":
            require(item["encrypted_content"] == f"sealed-{serial}", "invalid_encrypted_content")
            require(after.get("id", "").endswith(f"_{serial}"), "reasoning without its required following item")
        elif serial:
            require(before.get("id", "").endswith(f"_{serial}"), "item without its required reasoning item")
        if kind == "function_call":
            waiting.add(item["call_id"])
        elif kind == "function_call_output":
            require(item["call_id"] in waiting or "previous_response_id" in body, "result without a call")
            waiting.discard(item["call_id"])
    require(not waiting, "call without a result")


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def unmarked(content):
    return [{name: value for name, value in block.items() if name != "cache_control"} for block in blocks(content)]


def signatures(body):
    """The signature that thinking has at each message, and last in the reply. It covers all that came before."""
    digest = hashlib.sha256(json.dumps([unmarked(body.get("system", [])), unmarked(body.get("tools", []))]).encode())
    for message in body["messages"]:
        yield digest.hexdigest()
        digest.update(json.dumps([message["role"], unmarked(message["content"])], sort_keys=True).encode())
    yield digest.hexdigest()


def check_markers(body):
    contents = [body.get("tools", []), body.get("system", []), *(message["content"] for message in body["messages"])]
    marked = [block for content in [*contents, [body]] for block in blocks(content) if "cache_control" in block]
    require(len(marked) <= 4, "more than 4 cache markers")
    require(all(block.get("type") not in THINKING for block in marked), "cache marker on thinking")
    lives = [block["cache_control"].get("ttl", "5m") for block in marked]
    require(lives == sorted(lives), "a 1h cache marker after a 5m one")


def check_anthropic(body):
    messages = body["messages"]
    require(messages and messages[0]["role"] == "user", "the first message must be the user's")
    require(messages[-1]["role"] == "user", "prefill is not supported")
    check_markers(body)
    waiting, used = set(), set()
    for message, signature in zip(messages, signatures(body), strict=False):
        require(set(message) == {"role", "content"}, "extra inputs are not permitted")
        content = blocks(message["content"])
        require(content and all(block["text"].strip() for block in content if block["type"] == "text"), "empty message")
        results = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        require(set(results) <= waiting, "result without a call")
        require(set(results) == waiting, "call without a result")
        require(all(block["type"] == "tool_result" for block in content[: len(results)]), "text before a result")
        waiting = {block["id"] for block in content if block["type"] == "tool_use"}
        require(not waiting & used and all(re.fullmatch(r"[\w-]+", id) for id in waiting), "bad tool_use id")
        used |= waiting
        for block in content:
            require(block["type"] != "thinking" or block["signature"] == signature, "bound to a different conversation")


CHECKS = {"chat": check_chat, "responses": check_responses, "anthropic": check_anthropic}
