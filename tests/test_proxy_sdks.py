"""The official SDKs hold long tool-using conversations through the proxy."""

import os
import uuid

import anthropic
import openai
import pytest
from provider_rules import unmarked
from proxy_client import MEMORY

TURNS, BUDGET = 200, 4000
SYSTEM = "You track parcels."
SCHEMA = {"type": "object", "properties": {"parcel": {"type": "string"}}}


def question(turn):
    # Some ask about folded turns, so that recall is part of the prefix.
    if turn % 14 == 12:
        return f"What was the seal of parcel P-{turn // 4 * 2 + 1}?"
    return f"Now find parcel P-{turn + 1}, please."


def result(turn):
    return f"Parcel P-{turn + 1} has seal S{turn * 7919}. " + "It was scanned at the gate and sent on. " * 8


class Agent:
    """Messages go in `extra_body`, since the SDKs' own walk over a long history would take most of the test's time."""

    def __init__(self):
        self.messages, self.clients = [], {}

    def client(self, url):
        if url not in self.clients:
            self.clients[url] = self.connect(url)
        return self.clients[url]

    def connect(self, url):
        return openai.OpenAI(base_url=f"{url}/v1", api_key="test", max_retries=0)


class Chat(Agent):
    def turn(self, url, turn, stream):
        if not self.messages or self.messages[-1]["role"] != "tool":
            self.messages.append({"role": "user", "content": question(turn)})
        raw = self.client(url).chat.completions.with_raw_response.create(
            model="gpt-4o",
            messages=[],
            tools=[{"type": "function", "function": {"name": "look_up", "parameters": SCHEMA}}],
            stream=stream,
            extra_body={"messages": [{"role": "system", "content": SYSTEM}, *self.messages]},
        )
        reply, *_ = [chunk.choices[0].delta for chunk in raw.parse()] if stream else [raw.parse().choices[0].message]
        self.messages.append(reply.to_dict())
        for call in reply.tool_calls or []:
            self.messages.append({"role": "tool", "tool_call_id": call.id, "content": result(turn)})
        return raw.headers


class Responses(Agent):
    def turn(self, url, turn, stream):
        if not self.messages or self.messages[-1].get("type") != "function_call_output":
            self.messages.append({"role": "user", "content": question(turn)})
        raw = self.client(url).responses.with_raw_response.create(
            model="gpt-5",
            instructions=SYSTEM,
            tools=[{"type": "function", "name": "look_up", "parameters": SCHEMA}],
            store=False,
            stream=stream,
            extra_body={"input": self.messages},
        )
        output = (list(raw.parse())[-1].response if stream else raw.parse()).output
        self.messages += [item.to_dict() for item in output]
        if output[-1].type == "function_call":
            self.messages.append(
                {"type": "function_call_output", "call_id": output[-1].call_id, "output": result(turn)}
            )
        return raw.headers


class Anthropic(Agent):
    def connect(self, url):
        return anthropic.Anthropic(base_url=url, api_key="test", max_retries=0)

    def turn(self, url, turn, stream):
        if not self.messages or self.messages[-1]["role"] != "user":
            self.messages.append({"role": "user", "content": question(turn)})
        # As agents do, the marker moves to the newest message each turn.
        newest = [block | {"cache_control": {"type": "ephemeral"}} for block in unmarked(self.messages[-1]["content"])]
        arguments = {
            "model": "claude-haiku-5-5",
            "max_tokens": 500,
            "system": SYSTEM,
            "tools": [{"name": "look_up", "input_schema": SCHEMA}],
            "messages": [],
            "extra_body": {"messages": [*self.messages[:-1], {"role": "user", "content": newest}]},
        }
        if stream:
            with self.client(url).messages.stream(**arguments) as events:
                reply, headers = events.get_final_message(), events.response.headers
        else:
            raw = self.client(url).messages.with_raw_response.create(**arguments)
            reply, headers = raw.parse(), raw.headers
        self.messages.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
        if reply.stop_reason == "tool_use":
            block = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": result(turn)}
            self.messages.append({"role": "user", "content": [block]})
        return headers


def converse(agent, provider, url_for, is_streamed):
    """Each request is accepted, fits, and extends the last one unless it is a new fold."""
    last, last_fold, folds = [], None, 0
    for turn in range(TURNS):
        headers = agent.turn(url_for(turn), turn, is_streamed(turn))
        sent, fold = provider.requests[-1].messages, headers.get("x-threadfold-fold")
        if isinstance(agent, Anthropic):
            sent = [(message["role"], unmarked(message["content"])) for message in sent]
        assert int(headers["x-threadfold-tokens-after"]) <= BUDGET
        assert (fold != last_fold) == (headers["x-threadfold-status"] == "folded"), turn
        assert fold != last_fold or sent[: len(last)] == last, turn
        last, last_fold, folds = sent, fold, folds + (fold != last_fold)
    assert len(provider.requests) == TURNS and 3 <= folds <= TURNS // 8
    assert MEMORY in provider.requests[-1].raw
    assert any(b"<recalled_turns>" in received.raw for received in provider.requests)


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("agent", [Chat, Responses, Anthropic])
def test_no_turn_is_refused_and_the_prefix_is_stable(proxy, provider, agent, stream):
    server = proxy(budget=BUDGET)
    converse(agent(), provider, lambda _: server.url, lambda _: stream)


@pytest.mark.parametrize("agent", [Chat, Responses, Anthropic])
def test_a_kill_and_restart_halfway_changes_nothing(proxy, provider, summarizer, agent):
    servers = [proxy(*summarizer.flags, budget=BUDGET)]

    def url_for(turn):
        if turn == TURNS // 2:
            servers[0].kill()
            servers.append(proxy(*summarizer.flags, budget=BUDGET))
        return servers[-1].url

    converse(agent(), provider, url_for, lambda turn: turn % 3 == 0)


@pytest.mark.parametrize("agent", [Chat, Responses, Anthropic])
def test_two_replicas_on_one_postgresql_send_one_prefix(proxy, provider, agent):
    store = os.environ.get("TEST_POSTGRES") or pytest.fail("TEST_POSTGRES is unset; run under scripts/with-postgres")
    # Tenants share nothing, so each run has the database as if to itself.
    flags = ["--store", store, "--tenant", uuid.uuid4().hex]
    replicas = [proxy(*flags, budget=BUDGET), proxy(*flags, budget=BUDGET)]
    converse(agent(), provider, lambda turn: replicas[turn % 5 % 2].url, lambda turn: turn % 3 == 0)


def test_the_sdks_read_threadfolds_own_errors(proxy, provider):
    server = proxy(budget=50)
    with pytest.raises(openai.BadRequestError) as refusal:
        rules = [{"role": "system", "content": "rule " * 500}, {"role": "user", "content": "hi"}]
        Chat().client(server.url).chat.completions.create(model="gpt-4o", messages=rules)
    assert refusal.value.code == "context_length_exceeded"
    with pytest.raises(anthropic.BadRequestError, match="threadfold"):
        messages = Anthropic().client(server.url).messages
        messages.create(model="claude-haiku-5-5", max_tokens=9, system="rule " * 500, messages=rules[1:])
    assert provider.requests == []
