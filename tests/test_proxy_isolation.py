"""Nothing reaches a place, a chat or a branch that it does not belong to."""

import json

from proxy_client import BUDGET, admin, ask, history, request, send


def test_credentials_are_forwarded_and_neither_stored_nor_logged(proxy, provider, summarizer, tmp_path):
    server = proxy(*summarizer.flags, "--wait", "true", "--log-level", "trace", env={"OPENAI_API_KEY": "servers-own"})
    headers = {"authorization": "Bearer hush-1", "x-api-key": "hush-2", "api-key": "hush-3", "cookie": "a=hush-4"}
    headers |= {"anthropic-version": "2026-10-21", "anthropic-beta": "one,two", "openai-project": "hush-5"}
    path = "/v1/messages?beta=true&key=hush-6"
    assert send(server, path, request(history(40), "anthropic"), headers).outcome == "folded"
    received = provider.requests[0]
    assert received.path == path and {name: received.headers[name] for name in headers} == headers
    assert received.headers["host"] in provider.url and "servers-own" not in str(received.headers)
    assert "hush" not in str(summarizer.requests[0].headers)
    server.kill()
    written = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"/v1/messages" in written and b"hush" not in written and b"servers-own" not in written
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert lines[-1]["status"] == "folded" and "Parcel" not in str(lines) and server.token not in str(lines)


def test_keys_in_folded_turns_reach_no_summarizer_memory_store_or_log(proxy, provider, summarizer):
    keys = ["ghp_" + "a1B2c3D4e5F6" * 3, "sk-ant-api03-" + "Zx9Yw8Vu7" * 10, "Tr0ub4dor-h0rse"]
    call = {"id": "c", "type": "function", "function": {"name": "log_in", "arguments": json.dumps({"token": keys[0]})}}
    result = f"The key is {keys[1]} and the database is postgres://app:{keys[2]}@db.example/app"
    first, *rest = history(40)
    exchange = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": result}]
    server = proxy(*summarizer.flags, "--wait", "true")
    fold = ask(server, [first, *exchange, *rest]).fold
    seen = [summarizer.requests[0].raw, provider.requests[0].raw, admin(server, f"folds/{fold}").raw]
    assert b"log_in" in seen[0] and b"log_in" in seen[2]
    assert not any(key.encode() in place for key in keys for place in [*seen, server.log.read_bytes()])


def test_chats_that_open_alike_and_tenants_share_no_fold(proxy, provider):
    server = proxy()
    ours = ask(server, history(40))
    alike = ask(server, history(2) + history(40, "Crate")[5:])
    assert b"Parcel P-30" not in provider.requests[-1].raw
    other = ask(server, history(41), headers={"x-threadfold-tenant": "other", "x-threadfold-label": "ticket-7"})
    assert alike.outcome == other.outcome == "folded" and len({ours.fold, alike.fold, other.fold}) == 3
    assert [fold["compression_id"] for fold in admin(server, "folds?tenant=other&label=ticket-7").json()] == [
        other.fold
    ]


def test_a_fold_serves_only_the_branches_that_have_all_its_turns(proxy, provider):
    server, turn = proxy(), {"role": "user", "content": "Let us try something else."}
    fold = ask(server, history(40)).fold
    ask(server, history(45))
    assert ask(server, [*history(42)[:-1], turn]).fold == fold
    early = [*history(5)[:-1], turn]
    assert ask(server, early).fold is None and provider.requests[-1].messages == early
    edited = history(41)
    edited[4] = turn
    assert ask(server, edited).outcome == "folded"
    assert ask(server, history(46)).fold == fold


def test_a_thousand_messages_fold_once_and_the_next_turn_extends_that(proxy, provider):
    server = proxy()
    first, second = ask(server, history(500)), ask(server, history(501))
    assert (first.outcome, second.outcome) == ("folded", "compacted") and second.after <= BUDGET
    assert provider.requests[1].messages[:-2] == provider.requests[0].messages
