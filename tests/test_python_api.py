"""The Python package's functions, on the values that callers really have."""

import asyncio
import collections
import copy
import datetime
import json
import pickle
import re
import types

import anthropic
import openai
import pytest
from conftest import ROOT
from provider import MODEL_FACT
from proxy_client import history, request
from python_host import MEMORY, run_python

import threadfold as tf

CHAT_TOOL = {"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}
TOOLS = {
    "chat": CHAT_TOOL,
    "responses": {"type": "function", **CHAT_TOOL["function"]},
    "anthropic": {"name": "look_up", "input_schema": {"type": "object"}},
}


@pytest.mark.parametrize("strategy", ["structured", "summary", "rolling", "hierarchical", "selective"])
@pytest.mark.parametrize("shape", ["list", "chat", "responses", "anthropic"])
def test_python_and_the_command_agree(threadfold, tmp_path, strategy, shape):
    given = history(40) if shape == "list" else request(history(40), shape, tools=[TOOLS[shape]])
    flags = ["--budget", "1k", "--strategy", strategy, "--no-store", "--report", "fold.json"]
    expected = json.loads(threadfold("compact", "-", *flags, input=json.dumps(given)))
    result = tf.compact(given, budget="1k", strategy=strategy)
    assert (result.messages if shape == "list" else result.request) == expected
    assert result.report == json.loads((tmp_path / "fold.json").read_text())
    assert tf.count(given) == json.loads(threadfold("count", "-", "--json", input=json.dumps(given)))
    assert tf.count(result.request)["total"] == result.tokens_after <= 1000 < result.tokens_before


def test_kept_messages_are_the_callers_own_and_the_input_is_untouched():
    messages = [{"role": "system", "content": "Be brief."}, *history(40)]
    before = copy.deepcopy(messages)
    result = tf.compact(messages, budget=1000, recall_tokens=0)
    edited = [
        sent
        for sent, turn in zip(result.messages, result.turns, strict=True)
        if turn is None or sent is not messages[turn]
    ]
    assert len(edited) == 1 and MEMORY in edited[0]["content"]
    assert result.messages[0] is messages[0] and result.messages[-1] is messages[-1]
    assert messages == before


@pytest.mark.parametrize("settings", [{"budget": "100k"}, {"budget": 1000, "shadow": True}])
def test_an_unchanged_history_comes_back_in_a_new_list(settings):
    messages = history(40)
    result = tf.Compactor(**settings).prepare(messages)
    assert result.messages is not messages
    assert list(map(id, result.messages)) == list(map(id, messages))


def test_a_live_conversation_extends_its_prefix_and_notices_an_edit_in_place():
    compactor, messages = tf.Compactor(budget=2000), history(42)
    first = compactor.prepare(messages[:-2])
    second = compactor.prepare(messages)
    assert first.report["dropped_turns"] and second.report is None
    assert second.messages[:-2] == first.messages
    messages[0]["content"] = "Never ship on Sundays."
    assert "Never ship on Sundays" in compactor.prepare(messages).report["compressed_summary"]


def test_a_state_or_a_store_carries_a_fold_to_another_compactor(threadfold, tmp_path):
    store = tmp_path / "folds.db"
    first = tf.Compactor(budget=2000, store=store).prepare(history(40), tenant="ann", label="parcels")
    by_state = tf.Compactor(budget=2000).prepare(history(41), tenant="ann", state=json.loads(json.dumps(first.state)))
    by_store = tf.Compactor(budget=2000, store=store).prepare(history(41), tenant="ann")
    assert by_state.report is by_store.report is None
    assert by_state.messages[:-2] == by_store.messages[:-2] == first.messages
    assert "parcels" in threadfold("log", "--store", store, "--tenant", "ann", "--json")
    assert tf.Compactor(budget=2000, store=store).prepare(history(41), tenant="bob").report


@pytest.mark.parametrize("api", TOOLS)
@pytest.mark.parametrize("placement", ["user", "system"])
def test_the_sdks_own_objects_go_round_a_whole_conversation(provider, api, placement):
    chat = openai.OpenAI(base_url=f"{provider.url}/v1", api_key="none")
    claude = anthropic.Anthropic(base_url=provider.url, api_key="none")
    model = "claude-haiku-4-5" if api == "anthropic" else "gpt-4o"
    compactor, messages, folds = tf.Compactor(budget=1500, placement=placement, model=model, format=api), [], 0
    for question in history(25)[::2]:
        messages.append(question)
        for _ in range(2):
            result = compactor.prepare(messages, system="Track parcels.", tools=[TOOLS[api]])
            folds += result.report is not None
            assert result.turns[-1] == len(messages) - 1
            if api == "chat":
                reply = chat.chat.completions.create(**result.request).choices[0].message
                calls = reply.tool_calls or []
                messages += [reply, *({"role": "tool", "tool_call_id": c.id, "content": "found"} for c in calls)]
            elif api == "responses":
                output = chat.responses.create(**result.request).output
                calls = [item for item in output if item.type == "function_call"]
                messages += output + [
                    {"type": "function_call_output", "call_id": c.call_id, "output": "found"} for c in calls
                ]
            else:
                content = claude.messages.create(**result.request, max_tokens=100).content
                calls = [
                    {"type": "tool_result", "tool_use_id": b.id, "content": "found"}
                    for b in content
                    if b.type == "tool_use"
                ]
                messages += [{"role": "assistant", "content": content}] + [{"role": "user", "content": calls}] * len(
                    calls
                )
    assert folds and MEMORY.encode() in provider.requests[-1].raw
    assert b"Track parcels." in provider.requests[-1].raw
    assert (MEMORY in str(result.system)) == (placement == "system")
    result = compactor.prepare(messages, system="Track parcels.", tools=[TOOLS[api]])
    assert result.report or result.messages[-1] is messages[-1]


def test_a_whole_request_keeps_its_other_fields():
    given = request(history(40), "anthropic", system="Track parcels.", temperature=anthropic.omit, metadata={})
    sent = tf.compact(given, budget=1000, placement="system").request
    assert MEMORY in sent["system"] and given["system"] == "Track parcels."
    assert sent["temperature"] is anthropic.omit and sent["metadata"] is given["metadata"]


@pytest.mark.parametrize("given", [{"input": "Hi"}, {"previous_response_id": "resp_1"}, {"messages": []}])
def test_a_request_with_nothing_to_fold_is_unchanged(given):
    assert tf.compact(given, budget=100).request == given


def test_a_long_input_string_is_excerpted():
    sent = tf.compact({"input": "The parcel moves on. " * 2000}, budget=300).request
    assert isinstance(sent["input"], str) and tf.count(sent)["total"] <= 300


def test_every_kind_of_value_survives_in_an_edited_message():
    texts = ["a" * pad + chr(code) + 'é"' for code in [*range(0x81), 0x2028, 0x1F600] for pad in range(10)]
    extra = [texts, "half \ud83d", 2**70, -1, 1e-7, 1.0, True, None, (1, 2), {1: 2, None: 3}]
    extra.append(collections.OrderedDict(b=1, a=types.MappingProxyType({"c": 2})))
    message = {"role": "user", "content": "Hi \udc00", "extra": extra, "timestamp": 1}
    (sent,) = tf.Compactor(budget=100).prepare(iter([message])).messages
    assert sent == {"role": "user", "content": "Hi \udc00", "extra": json.loads(json.dumps(extra, default=dict))}


def test_a_datetime_dates_the_memory_and_is_not_sent():
    start = datetime.datetime(2026, 3, 1, tzinfo=datetime.timezone.utc)
    messages = [m | {"timestamp": start + datetime.timedelta(hours=n)} for n, m in enumerate(history(40))]
    result = tf.Compactor(budget=2000).prepare(messages)
    assert "2026-03-0" in result.report["compressed_summary"]
    assert not any("timestamp" in message for message in result.messages)


def cycle():
    content = []
    content.append(content)
    return content


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ("hello", "messages must be a list, not str"),
        (None, "messages must be a list, not NoneType"),
        ({"role": "user", "content": "Hi"}, 'expected a list of messages under "messages"'),
        ([{"role": "user", "content": "Hi"}, {"role": "robot"}], 'message 1 has the role "robot"'),
        ([{"role": "user", "content": b"Hi"}], "messages[0]['content'] is of type bytes"),
        ([{"role": "user", "content": iter([])}], "is of type list_iterator"),
        ([{"role": "user", "content": "Hi", "score": float("nan")}], "messages[0]['score'] is nan"),
        ([{"role": "user", "content": "Hi", (1, 2): 3}], "messages[0] has a key of type tuple"),
        ([{"role": "user", "content": cycle()}], "contains itself"),
    ],
)
def test_bad_input_names_its_place(messages, words):
    with pytest.raises(tf.InputError, match=re.escape(words)):
        tf.compact(messages, budget=100)


def test_shared_values_cannot_grow_without_limit():
    content = ["x" * 100_000]
    for _ in range(60):
        content = [content, content]
    with pytest.raises(tf.TooLargeError, match="64 MB"):
        tf.count([{"role": "user", "content": content}])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"budjet": 100}, 'did you mean "budget"?'),
        ({"memory_token": 100}, 'did you mean "memory_tokens"?'),
        ({"sytem": "Hi"}, 'did you mean "system"?'),
        ({"budget": "lots"}, 'budget: "lots" is not a size'),
        ({"budget": 100, "strategy": "best"}, "strategy: unknown variant `best`"),
        ({"budget": object()}, "budget is of type object"),
        ({"budget": 100, "scorer": 1}, "scorer must be a function"),
        ({"budget": 100, "require_audit": True}, "needs a store"),
        ({"max_tokens": 100}, 'did you mean "budget"?'),
        ({"summary_prompt": "Be brief."}, 'use "instructions"'),
        ({"budget": "80%"}, "needs a model"),
        ({"budget": 100, "pin": [-1]}, "expected a turn's index, counted from 0"),
        ({"budget": 100, "pin": [99]}, "cannot pin turn 99"),
        ({"budget": 100, "store": ":memory:"}, "leave store out"),
        ({}, "budget"),
    ],
)
def test_a_bad_setting_is_named(settings, words):
    with pytest.raises(tf.SettingsError, match=re.escape(words)):
        tf.compact(history(1), **settings)


def test_one_shot_warns_of_a_setting_with_less_effect_than_asked():
    warnings = tf.compact(history(40), budget=1000, pin_keyword="zzz", keep="70msg").warnings
    assert "matches no turn" in warnings[0] and "keep is 70msg" in warnings[1]


def test_a_call_refuses_what_it_would_ignore():
    compactor = tf.Compactor(budget=100)
    with pytest.raises(tf.SettingsError, match='not "store"'):
        compactor.prepare(history(1), store="other.db")
    with pytest.raises(tf.InputError, match="whole request"):
        compactor.prepare(request(history(1)), system="Hi")
    with pytest.raises(tf.InputError, match="state"):
        compactor.prepare(history(1), state={"fold": 1})


def test_one_value_stands_for_a_list_of_one():
    messages = history(40)
    assert any(sent is messages[6] for sent in tf.compact(messages, budget=1000, pin=[2, 6]).messages)
    assert 6 in tf.compact(messages, budget=1000, pin_keyword="P-3 left", keep=None).turns


def test_errors_carry_their_facts_across_processes(tmp_path):
    with pytest.raises(tf.CannotFitError) as caught:
        tf.compact(history(1), system="Be brief. " * 100, budget=100)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.budget == 100 < error.parts["the system prompt"] and str(error).startswith("the budget of 100")
    with pytest.raises(tf.AwaitingReviewError) as held:
        tf.compact(history(40), budget=1000, store=tmp_path / "folds.db", review_first=1)
    assert held.value.compression_id in str(held.value)
    with pytest.raises(tf.StoreError):
        tf.compact(history(40), budget=1000, store=tmp_path, require_audit=True)


def test_a_warning_is_logged(tmp_path, caplog):
    result = tf.compact(history(40), budget=1000, store=tmp_path)
    assert "the store is down" in result.warnings[0] and caplog.messages == result.warnings


def test_what_the_provider_says_changes_the_next_request():
    compactor = tf.Compactor(budget="10k")
    first = compactor.prepare(history(40))
    compactor.observe(first, 2 * first.tokens_after)
    second = compactor.prepare(history(40))
    assert second.tokens_after == 2 * first.tokens_after and second.report is None
    compactor.observe_overflow(second)
    assert compactor.prepare(history(40)).report


def test_a_named_summarizer_works_sync_and_async(summarizer):
    settings = {"budget": 1000, "summarizer": "openai:mock", "summarizer_url": f"{summarizer.url}/v1"}
    result = tf.compact(history(40), **settings)
    assert MODEL_FACT in result.report["compressed_summary"]
    assert asyncio.run(tf.acompact(history(40), **settings)).messages == result.messages


def test_the_module_runs_the_command(threadfold, tmp_path):
    arguments = ["compact", ROOT / "examples/support.json", "--budget", "300", "--no-store"]
    assert run_python(tmp_path, "-m", "threadfold", *arguments).stdout == threadfold(*arguments)
    refused = run_python(tmp_path, "-m", "threadfold", "compact", "--budjet")
    assert refused.returncode == 2 and "Usage: threadfold compact" in refused.stderr


def test_the_stub_matches_the_native_module(tmp_path):
    done = run_python(tmp_path, "-m", "mypy.stubtest", "threadfold._native")
    assert done.returncode == 0, done.stdout


def test_a_keep_of_a_few_tokens_warns_that_messages_may_be_meant():
    result = tf.compact([{"role": "user", "content": "Hello"}], budget=100, keep=4)
    assert '"4msg"' in result.warnings[0]
