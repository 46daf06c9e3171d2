"""The provider's usage corrects the estimate, and an overflow is folded harder and retried once."""

import threading

import pytest
from provider import PATIENCE
from provider_replies import sse
from proxy_client import BUDGET, PATHS, ask, begin, history, metrics, request

OPENAI = {"error": {"code": "context_length_exceeded", "message": "This model's maximum context length is 1500 tokens"}}
ANTHROPIC = {"type": "error", "error": {"message": "prompt is too long: 2300 tokens > 1500 maximum"}}
EVENTS = [sse({"type": "response.created"}), sse({"type": "error", "code": "context_length_exceeded"})]
OVERFLOWS = {
    "openai": ("chat", lambda handler: handler.reply(400, OPENAI)),
    "anthropic": ("anthropic", lambda handler: handler.reply(400, ANTHROPIC)),
    "413": ("anthropic", lambda handler: handler.reply(413, b"too large")),
    "streamed": ("responses", lambda handler: handler.stream([b"".join(EVENTS)])),
}


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_usage_corrects_the_estimate_and_cached_tokens_count_once(proxy, provider, stream):
    server, fields = proxy(), {"stream": stream, "stream_options": {"include_usage": True}}
    for api in PATHS:
        estimate = ask(server, history(10, api), api, {"x-threadfold-tenant": "probe"}).after
        provider.count = lambda _, tokens=estimate * 3 // 2: tokens
        ask(server, history(10, api), api, **fields)
        again = ask(server, history(10, api), api, **fields)
        assert again.outcome == "unchanged" and again.after == pytest.approx(estimate * 1.5, abs=2)
        longer = history(10 * BUDGET * 5 // 6 // estimate, api)
        assert ask(server, longer, api, {"x-threadfold-tenant": "uncorrected"}).outcome == "unchanged"
        assert ask(server, longer, api).outcome == "folded"


def test_a_large_result_after_a_small_usage_is_measured_before_it_is_sent(proxy, provider):
    server = proxy()
    ask(server, history(20))
    call = {"id": "c", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "c", "content": "".join(f"line {n}\n" for n in range(5000))}
    response = ask(server, [*history(20), {"role": "assistant", "tool_calls": [call]}, result])
    assert response.status == 200 and response.after <= BUDGET and len(provider.requests[-1].raw) < 6 * BUDGET


def test_a_tools_input_cannot_pass_for_usage_or_an_overflow(proxy, provider):
    server = proxy()
    for call in [{"usage": {"input_tokens": 90000}}, {"code": "context_length_exceeded"}]:
        provider.scripts.append(lambda handler, call=call: handler.answer(call=call))
        ask(server, history(15), "anthropic")
        assert ask(server, history(15), "anthropic").outcome == "unchanged"


def test_usage_that_adds_up_a_hosted_tools_calls_is_ignored(proxy, provider):
    server, searched = proxy(), {"output": [{"type": "web_search_call"}], "usage": {"input_tokens": 9000}}
    provider.scripts.append(lambda handler: handler.reply(200, searched))
    assert ask(server, history(15), "responses").after == ask(server, history(15), "responses").after


@pytest.mark.parametrize("kind", OVERFLOWS)
def test_an_overflow_is_folded_harder_and_retried_exactly_once(proxy, provider, kind):
    server, (api, overflow) = proxy(budget="50k"), OVERFLOWS[kind]
    provider.scripts.append(overflow)
    response = ask(server, history(30), api, stream=True)
    refused, retried = provider.requests
    assert (response.status, response.outcome) == (200, "folded") and b"context_length" not in response.raw
    assert len(retried.raw) < len(refused.raw) * 0.6
    assert metrics(server)["tokens_before_total"] == response.before
    ask(server, history(31), api)
    assert provider.requests[2].messages[: len(retried.messages)] == retried.messages

    provider.default = overflow
    response = ask(server, history(30, "Crate"), api, stream=True)
    assert len(provider.requests) == 5 and response.raw == ask(provider, [], api).raw


def test_a_request_that_was_just_folded_can_be_folded_harder(proxy, provider):
    server = proxy()
    provider.scripts.append(OVERFLOWS["413"][1])
    response = ask(server, history(60))
    assert response.status == 200 and len(provider.requests[1].raw) < len(provider.requests[0].raw)
    server.kill()
    assert ask(proxy(), history(61)).fold == response.fold


def test_an_overflow_that_no_fold_can_cure_is_relayed_with_no_retry(proxy, provider):
    server = proxy()
    provider.scripts.append(OVERFLOWS["openai"][1])
    assert ask(server, history(0)).json() == OPENAI and len(provider.requests) == 1
    assert ask(server, history(1)).outcome == "unchanged"


def test_a_limit_that_was_learnt_holds_for_its_own_model_alone(proxy, provider):
    server = proxy(budget="50k")
    provider.scripts.append(OVERFLOWS["openai"][1])
    ask(server, history(30), model="gpt-4")
    larger = ask(server, history(90), model="gpt-4o")
    assert larger.outcome == "compacted" and larger.after > 3000
    assert ask(server, history(91), model="gpt-4").after < 1500


def test_an_overflow_of_a_tiny_request_does_not_starve_the_conversation(proxy, provider):
    server, system = proxy(), [{"role": "system", "content": "Be brief. " * 300}]
    provider.scripts.append(OVERFLOWS["413"][1])
    assert ask(server, system + history(2)).status == 413
    assert ask(server, system + history(4)).outcome == "unchanged"


def test_an_overflow_late_in_a_stream_is_relayed_and_the_next_attempt_is_smaller(proxy, provider):
    server, arrived = proxy(), threading.Event()

    def events():
        yield EVENTS[0]
        arrived.wait(PATIENCE)
        yield EVENTS[1]

    provider.scripts.append(lambda handler: handler.stream(events()))
    response = begin(server, PATHS["responses"], request(history(20), "responses", stream=True)).getresponse()
    arrived.set()
    assert response.read() == b"".join(EVENTS)
    assert ask(server, history(20), "responses").outcome == "folded"
