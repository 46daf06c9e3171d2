"""The review gate, health and metrics, through the proxy."""

from proxy_client import BUDGET, MEMORY, admin, ask, history, metrics, send

SECRET = "ada-has-a-long-secret"


def test_a_held_fold_is_used_only_once_a_named_reviewer_approves(proxy, provider):
    server = proxy("--review-first", 1, "--token", f"ada={SECRET}")
    server.token = SECRET
    held = ask(server, history(40))
    assert held.outcome == "awaiting_review" and provider.requests[-1].messages == history(40)
    assert ask(server, history(41)).fold == held.fold and metrics(server)["pending_reviews"] == 1
    assert admin(server, f"folds/{held.fold}/review", {"approve": True}).status == 200
    assert metrics(server)["pending_reviews"] == 0
    used = ask(server, history(42))
    assert used.fold == held.fold and used.after <= BUDGET and MEMORY in provider.requests[-1].raw
    assert "ada" in admin(server, f"folds/{held.fold}").json()["fold"]["review"].values()


def test_after_a_rejection_the_flagged_turn_is_kept(proxy, provider, threadfold):
    server, messages = proxy("--review-word", "allergy"), history(40)
    messages[6] = {"role": "user", "content": "The driver has a nut allergy."}
    threadfold("review", "reject", ask(server, messages).fold)
    assert ask(server, messages).outcome == "folded"
    assert any(message["content"].endswith(messages[6]["content"]) for message in provider.requests[-1].messages)


def test_a_held_conversation_that_the_model_cannot_take_gets_409(proxy, provider):
    server = proxy("--review-first", 1)
    response = ask(server, history(200), model="gpt-4")
    assert (response.status, response.headers["x-should-retry"]) == (409, "false")
    assert provider.requests == [] and metrics(server)["pending_reviews"] == 1


def test_health_and_metrics_need_no_token_and_add_up(proxy):
    server = proxy()
    assert send(server, "/threadfold/health").json().items() >= {"status": "ok", "store": "up"}.items()
    responses = [ask(server, history(count)) for count in (1, 40, 41)]
    counts = metrics(server)
    assert [counts[f'requests_total{{status="{name}"}}'] for name in ("unchanged", "folded", "compacted")] == [1, 1, 1]
    assert counts["tokens_after_total"] == sum(response.after for response in responses)
    assert (counts["folds_total"], counts["compaction_seconds_count"]) == (1, 3)
    assert admin(server, "overview").json()["traffic"][-1]["requests"] > 0


def test_with_the_store_down_turns_are_still_served(proxy, tmp_path):
    (tmp_path / "broken.db").write_text("this is no database" * 100)
    server = proxy("--store", "broken.db")
    assert send(server, "/threadfold/health").json()["store"] == "down"
    first, second = ask(server, history(40)), ask(server, history(41))
    assert first.status == 200 and first.headers["x-threadfold-warning"] and second.fold == first.fold
