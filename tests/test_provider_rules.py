"""The mock is only evidence if it refuses what the real APIs refuse."""

import pytest
from provider import Provider
from proxy_client import ask

USER, REPLY = {"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}
CALL = {"role": "assistant", "tool_calls": [{"id": "c", "type": "function"}]}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "ok"}
REASONING = {"type": "reasoning", "id": "rs_1", "encrypted_content": "sealed-1"}
FUNCTION = {"type": "function_call", "id": "fc_1", "call_id": "c"}
OUTPUT = {"type": "function_call_output", "call_id": "c"}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "t"}]}
TOOL_RESULT, TEXT = {"type": "tool_result", "tool_use_id": "t"}, {"type": "text", "text": "hi"}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def marked(block=TEXT, ttl="5m"):
    return block | {"cache_control": {"type": "ephemeral", "ttl": ttl}}


@pytest.fixture(scope="module")
def mock():
    with Provider() as provider:
        yield provider


@pytest.mark.parametrize(
    ("api", "messages", "why"),
    [
        ("chat", [USER, RESULT], "result without a call"),
        ("chat", [USER, CALL, USER], "call without a result"),
        ("chat", [USER, CALL | {"tool_calls": []}], "empty message"),
        ("chat", [USER, {"role": "system", "content": "x"}], "at the beginning"),
        ("chat", [USER, USER], "alternate"),
        ("chat", [REPLY, USER], "alternate"),
        ("chat", [USER | {"timestamp": "2027-01-01"}], "unknown field"),
        ("responses", [USER, OUTPUT], "result without a call"),
        ("responses", [USER, REASONING, FUNCTION], "call without a result"),
        ("responses", [USER, REASONING, USER], "required following item"),
        ("responses", [USER, FUNCTION, OUTPUT], "required reasoning item"),
        ("responses", [USER, REASONING | {"encrypted_content": "x"}, FUNCTION, OUTPUT], "invalid_encrypted_content"),
        ("anthropic", [REPLY, USER], "first message"),
        ("anthropic", [USER, REPLY], "prefill"),
        ("anthropic", [user(TOOL_RESULT)], "result without a call"),
        ("anthropic", [USER, USE, USER], "call without a result"),
        ("anthropic", [USER, USE, user(TEXT, TOOL_RESULT)], "text before a result"),
        ("anthropic", [USER, USE, user(TOOL_RESULT), USE, user(TOOL_RESULT)], "bad tool_use id"),
        ("anthropic", [user(TEXT | {"text": " "})], "empty message"),
        ("anthropic", [USER | {"name": None}], "extra inputs"),
        ("anthropic", [user(*[marked()] * 5)], "more than 4"),
        ("anthropic", [user(marked(), marked(ttl="1h"))], "1h cache marker after"),
        ("anthropic", [user(marked({"type": "thinking"}))], "marker on thinking"),
    ],
)
def test_the_mock_refuses(mock, api, messages, why):
    response = ask(mock, messages, api)
    assert response.status == 400 and why in response.json()["error"]["message"]


def test_a_signature_is_bound_to_the_prefix_but_not_to_its_markers(mock):
    signed = {"role": "assistant", "content": ask(mock, [USER], "anthropic").json()["content"]}
    assert ask(mock, [user(marked()), signed, USER], "anthropic").status == 200
    assert ask(mock, [USER | {"content": "edited"}, signed, USER], "anthropic").status == 400
    assert ask(mock, [USER, signed, USER], "anthropic", system="new").status == 400
