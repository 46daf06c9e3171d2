"""`/v1/compact`, and who may ask the server what."""

from proxy_client import CHAT, MEMORY, ask, history, request, send

GUARDED = ["", "app.js", "api/overview", "api/folds", "api/folds/0123"]


def test_compact_returns_the_result_with_no_upstream(serve):
    server = serve()
    result = send(server, "/v1/compact", {"messages": history(40), "budget": 800, "memory_tokens": "300"}).json()
    assert result["request"] is None and result["messages"][-1]["content"].startswith("Parcel P-40")
    assert result["report"]["tokens_after"] <= 800 < result["report"]["tokens_before"]
    body = request(history(40), "anthropic", system="Be brief.")
    response = send(server, "/v1/compact", {"request": body, "budget": "1k"})
    assert response.json()["request"] == body | {"messages": response.json()["messages"]} and MEMORY in response.raw
    assert "/v1/compact" in send(server, "/threadfold/openapi.json").json()["paths"]
    assert ask(server, history(1)).status == 404


def test_compact_refuses_server_side_settings_and_bad_input(serve, summarizer):
    server = serve("--budget", 800)
    for name, value in {
        "summarizer": "openai:mock",
        "summarizer_url": summarizer.url,
        "store": "other.db",
        "embedding-model": "folder",
        "redact-scope": "summarizer",
        "review-first": 0,
    }.items():
        response = send(server, "/v1/compact", {"messages": history(40), name: value})
        assert response.status == 400 and "cannot set" in response.json()["error"]["message"]
    assert summarizer.requests == []
    for body in [b"{", [], {}, {"messages": 1}, {"messages": [], "request": {}}, {"messages": [], "budget": "lots"}]:
        assert send(server, "/v1/compact", body).status == 400, body
    for changes in [{"budget": 2**63}, {"keep": 2**63}, {"trigger": "0msg"}, {"pin": [2**63]}, {"budget": 1}]:
        assert send(server, "/v1/compact", {"messages": history(40)} | changes).status in (200, 400), changes


def test_the_page_and_the_store_need_a_token(proxy, provider):
    server = proxy()
    for headers in [{}, {"authorization": "Bearer wrong"}, {"cookie": "threadfold="}]:
        assert {send(server, f"/threadfold/{path}", headers=headers).status for path in GUARDED} == {401}
        for path in ["api/try", "api/folds/0123/review"]:
            assert send(server, f"/threadfold/{path}", {"approve": True}, headers).status == 401
    assert send(server, f"/threadfold/api/folds?token={server.token}").status == 401
    opened = send(server, server.link.removeprefix(server.url))
    cookie = opened.headers["set-cookie"]
    assert (opened.status, opened.headers["location"]) == (303, "/threadfold/") and "HttpOnly" in cookie
    assert send(server, "/threadfold/api/folds", headers={"cookie": cookie.split(";")[0]}).status == 200
    assert send(server, "/threadfold/nothing").status == 404 and provider.requests == []


def test_a_foreign_host_or_origin_is_refused_even_with_a_token(proxy, provider):
    server = proxy("--allow-host", "fold.example")
    token = {"authorization": f"Bearer {server.token}"}
    for foreign in [
        {"host": "other.example"},
        {"host": "127.0.0.1.other.example"},
        {"origin": "https://other.example"},
        {"origin": "http://localhost.other.example"},
        {"origin": "null"},
    ]:
        for path, body in [("/threadfold/api/folds", None), (CHAT, request(history(1))), ("/v1/compact", {})]:
            assert send(server, path, body, token | foreign).status == 403, (foreign, path)
    assert provider.requests == []
    for own in [{"host": "localhost:1"}, {"host": "fold.example", "origin": "https://fold.example"}]:
        assert send(server, "/threadfold/api/folds", headers=token | own).status == 200
    # A local app's page may use the proxy, but not read the store.
    local = {"origin": "http://localhost:3000"}
    assert ask(server, history(1), headers=local).status == 200
    assert send(server, "/threadfold/api/folds", headers=token | local).status == 403
