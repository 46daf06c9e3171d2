"""A model summarizes ahead of need, and no turn waits for it unless it is told to."""

import itertools
import json

from provider import MODEL_FACT
from proxy_client import BUDGET, CHAT, MEMORY, Response, admin, ask, begin, history, request

FACT = MODEL_FACT.encode()
# Exchanges that put a conversation near its first fold.
NEAR = 26


def next_fold(server, start):
    """Goes on with a conversation until it folds."""
    responses = ((count, ask(server, history(count))) for count in range(start, start + 60))
    return next((count, response) for count, response in responses if response.outcome == "folded")


def test_a_held_summarizer_delays_no_turn_and_has_one_job(proxy, provider, summarizer):
    server = proxy(*summarizer.flags)
    summarizer.released.clear()
    responses = [ask(server, history(count)) for count in range(80)]
    summarizer.wait_for(1)
    assert all(response.status == 200 and response.after <= BUDGET for response in responses)
    assert len(summarizer.requests) == 1 and MEMORY in provider.requests[-1].raw
    assert "not ready" in admin(server, f"folds/{responses[-1].fold}").json()["event"]["fallback"]


def test_the_summary_applies_at_the_next_fold_and_not_before(proxy, provider, summarizer):
    server = proxy(*summarizer.flags)
    summarizer.released.clear()
    assert ask(server, history(NEAR)).outcome == "unchanged"
    summarizer.wait_for(1)
    count, first = next_fold(server, NEAR)
    summarizer.released.set()
    # A conversation's second job starts only once its first has finished.
    near = next(n for n in range(count, count + 60) if ask(server, history(n)).after > BUDGET * 0.8)
    for _ in itertools.takewhile(lambda _: len(summarizer.requests) < 2, range(5000)):
        assert ask(server, history(near)).fold == first.fold
    assert not any(FACT in received.raw for received in provider.requests)
    count, _ = next_fold(server, near)
    assert FACT in provider.requests[-1].raw and history(count)[-1]["content"].encode() in provider.requests[-1].raw


def test_a_chat_that_is_cleared_while_the_model_works_stays_clear(proxy, provider, summarizer):
    server = proxy(*summarizer.flags)
    summarizer.released.clear()
    ask(server, history(NEAR))
    summarizer.wait_for(1)
    ask(server, history(0))
    summarizer.released.set()
    ask(server, history(1))
    assert [received.messages for received in provider.requests[1:]] == [history(0), history(1)]
    assert ask(server, history(40, "Crate")).outcome == "folded" and FACT not in provider.requests[-1].raw


def test_with_wait_overlapping_turns_block_and_share_one_summary(proxy, provider, summarizer):
    server = proxy(*summarizer.flags, "--wait", "true")
    summarizer.released.clear()
    connections = [begin(server, CHAT, request(history(40))) for _ in range(3)]
    summarizer.wait_for(1)
    assert ask(server, history(1, "Crate")).status == 200 and len(provider.requests) == 1
    summarizer.released.set()
    assert len({Response(connection).fold for connection in connections}) == 1
    assert len({received.raw for received in provider.requests[1:]}) == 1 and FACT in provider.requests[-1].raw
    assert len(summarizer.requests) == 1 and len(admin(server, "folds").json()) == 1


def test_tenants_do_not_share_a_summary(proxy, summarizer):
    server = proxy(*summarizer.flags, "--wait", "true")
    for tenant in "ab":
        ask(server, history(40), headers={"x-threadfold-tenant": tenant})
    assert len(summarizer.requests) == 2


def test_a_failing_summarizer_costs_no_turn_and_only_the_answer_is_streamed(proxy, provider, summarizer):
    summarizer.default = lambda handler: handler.reply(401, {"error": {"message": "bad key"}})
    response = ask(proxy(*summarizer.flags, "--wait", "true"), history(40), stream=True)
    assert (response.status, response.outcome) == (200, "folded") and response.headers["x-threadfold-warning"]
    assert b"bad key" not in provider.requests[0].raw + response.raw and MEMORY not in response.raw
    assert json.loads(response.raw.split(b"\n")[0].removeprefix(b"data: "))["id"] == "chatcmpl-1"
