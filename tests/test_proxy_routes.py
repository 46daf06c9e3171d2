"""What is compacted, and what goes upstream as it came."""

import gzip
import json
import struct
import zlib

from provider import Provider
from provider_rules import blocks
from proxy_client import BUDGET, CHAT, MEMORY, PATHS, ask, history, metrics, request, send, zstd_spaces

MAX_BYTES = 64 << 20


def accept(handler):
    handler.reply(200, {})


def zstd(data):
    """A frame of one uncompressed block, since the standard library has no encoder."""
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data)) + struct.pack("<I", len(data) << 3 | 1)[:3] + data


def test_under_the_trigger_the_bytes_are_the_clients(proxy, provider):
    body = b'{ "model":"gpt-4o", "x":1.10,\n "messages":[{"content":"caf\\u00e9","role":"user"}]}'
    response = send(proxy(), CHAT, body)
    assert (response.outcome, response.fold, provider.requests[0].raw) == ("unchanged", None, body)
    assert response.before == response.after > 0


def test_azure_paths_are_compacted_with_their_query_and_key(proxy, provider):
    server = proxy()
    for path, api in [
        ("/openai/deployments/prod/chat/completions?api-version=2024-10-21", "chat"),
        ("/openai/responses?api-version=2025-04-01-preview", "responses"),
        ("/openai/v1/chat/completions", "chat"),
    ]:
        response = send(server, path, request(history(40), api, model="prod"), {"api-key": "azure-key"})
        received = provider.requests[-1]
        assert response.status == 200 and response.after <= BUDGET < response.before
        assert (received.path, received.headers["api-key"]) == (path, "azure-key") and MEMORY in received.raw


def test_token_counts_see_the_compacted_request_and_are_not_traffic(proxy, provider):
    server = proxy()
    for api, ending in [("anthropic", "/count_tokens"), ("responses", "/input_tokens")]:
        traffic = metrics(server)["tokens_before_total"]
        assert send(server, PATHS[api] + ending, request(history(40, api), api)).json()["input_tokens"] < BUDGET
        assert metrics(server)["tokens_before_total"] == traffic
        ask(server, history(40, api), api)
        assert provider.requests[-1].raw == provider.requests[-2].raw


def test_other_requests_and_bypassed_ones_pass_through(proxy, provider):
    server, provider.default = proxy(), accept
    long = json.dumps(request(history(40))).encode()
    for method, path, body in [("GET", "/v1/models?a=%20", b""), ("POST", "/v1/files", long), ("DELETE", CHAT, b"")]:
        assert send(server, path, body or None, method=method).outcome == "passed"
        received = provider.requests[-1]
        assert (received.method, received.path, received.raw) == (method, path, body)
    assert send(server, CHAT, long, {"x-threadfold-bypass": "1"}).outcome == "bypass"
    assert provider.requests[-1].raw == long and "x-threadfold-bypass" not in provider.requests[-1].headers
    assert send(server, CHAT, long, {"x-threadfold-bypass": "false"}).outcome == "folded"


def test_a_history_that_the_provider_holds_is_left_alone(proxy, provider):
    ask(proxy(), history(40), "responses", previous_response_id="resp_1")
    assert provider.requests[0].messages == history(40)


def test_an_unreadable_body_goes_upstream_unchanged(proxy, provider):
    server, provider.default = proxy(), accept
    bodies = [b"", b'{"messages": [', b"\xff\xfe", b'{"messages": "private words"}', b"[" * 5000]
    for body, encoding in [*((body, "identity") for body in bodies), (b"abc", "br"), (b"abc", "gzip")]:
        response = send(server, CHAT, body, {"content-encoding": encoding})
        received = provider.requests[-1]
        assert (response.status, received.raw, received.headers["content-encoding"]) == (200, body, encoding)
    assert response.outcome == "unreadable" and "private words" not in server.log.read_text()


def test_compressed_bodies_are_compacted_or_sent_as_they_came(proxy, provider):
    server, provider.default = proxy(), accept
    for encoding, encode in [("gzip", gzip.compress), ("deflate", zlib.compress), ("zstd", zstd)]:
        short, long = (encode(json.dumps(request(history(n))).encode()) for n in (1, 40))
        assert send(server, CHAT, short, {"content-encoding": encoding}).outcome == "unchanged"
        assert (provider.requests[-1].raw, provider.requests[-1].headers["content-encoding"]) == (short, encoding)
        send(server, CHAT, long, {"content-encoding": encoding})
        assert MEMORY in provider.requests[-1].raw and "content-encoding" not in provider.requests[-1].headers


def test_the_size_limit_holds_after_decompression_too(proxy, provider):
    server = proxy()
    assert send(server, CHAT, b"", {"content-length": str(MAX_BYTES + 1)}).status == 413
    assert send(server, CHAT, gzip.compress(b" " * (1 << 20)) * 65, {"content-encoding": "gzip"}).status == 413
    assert send(server, CHAT, zstd_spaces(MAX_BYTES), {"content-encoding": "zstd"}).status == 413
    assert provider.requests == []


def test_a_websocket_attempt_gets_426(proxy, provider):
    assert send(proxy(), "/v1/responses", headers={"connection": "Upgrade", "upgrade": "websocket"}).status == 426
    assert provider.requests == []


def test_with_no_budget_the_model_decides_and_an_unknown_one_is_no_error(proxy):
    server = proxy(budget=None)
    assert ask(server, history(150), model="house-model").outcome == "unchanged"
    assert ask(server, history(150), model="gpt-4o").outcome == "unchanged"
    assert ask(server, history(150), model="gpt-4").outcome == "folded"


def test_a_trigger_far_under_the_budget_is_kept_to(proxy):
    server = proxy("--trigger", "2k", budget=None)
    for model in ["house-model", "gpt-4o"]:
        response = ask(server, history(100, model), model=model)
        assert response.outcome == "folded" and response.after <= 1000


def test_a_client_cannot_choose_the_upstream_or_leave_its_prefix(serve, provider):
    server = serve("--upstream", f"{provider.url}/team/v1")
    with Provider() as other:
        assert send(server, other.url + CHAT, request(history(1))).status == 200
        assert (other.requests, provider.requests[0].path) == ([], "/team" + CHAT)
    assert [send(server, path).status for path in ["/../admin", "/v1/%2E%2e/%2e%2e/admin"]] == [400, 400]


def test_a_cache_marker_on_a_folded_turn_moves_to_the_memory(proxy, provider):
    def mark(turn, ttl):
        marker = {"type": "ephemeral", "ttl": ttl}
        messages[turn]["content"] = [blocks(messages[turn]["content"])[0] | {"cache_control": marker}]

    def lives():
        content = [block for message in provider.requests[-1].messages for block in blocks(message["content"])]
        return [block.get("cache_control", {}).get("ttl") for block in content]

    server, messages = proxy(), history(40)
    for turn, ttl in [(2, "1h"), (9, "5m"), (-3, "5m"), (-1, "5m")]:
        mark(turn, ttl)
    ask(server, messages, "anthropic")
    assert provider.requests[0].messages[0]["content"][0]["text"].startswith(MEMORY.decode())
    assert lives()[0] == "1h" and list(filter(None, lives())) == ["1h", "5m", "5m"]
    ask(server, history(41), "anthropic")
    assert not any(lives())


def test_shadow_records_the_fold_and_changes_nothing(proxy, provider, threadfold):
    server = proxy("--shadow")
    provider.scripts.append(lambda handler: handler.reply(413, {}))
    response = ask(server, history(40))
    assert (response.status, response.outcome) == (413, "shadow") and response.after <= BUDGET < response.before
    assert [received.messages for received in provider.requests] == [history(40)]
    assert '"shadow"' in threadfold("log", "--json") and response.fold in threadfold("log", "--json")
    assert ask(server, [{"role": "system", "content": "rule " * 5000}, *history(1)]).status == 200
