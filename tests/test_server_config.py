"""`threadfold.toml`, and settings that are refused at the start."""

import pytest
from proxy_client import admin, ask, history, send


def test_a_flag_beats_the_environment_which_beats_the_file(serve, provider, tmp_path):
    def budget(server):
        return str(admin(server, "session").json()["settings"]["budget"])

    (tmp_path / "threadfold.toml").write_text(
        f'upstream = "{provider.url}"\nbudget = 1001\nshadow = true\npin = [0, 2]'
    )
    (tmp_path / "other.toml").write_text("budget = 1004")
    server, env = serve(), {"THREADFOLD_BUDGET": "1002", "THREADFOLD_SHADOW": "false"}
    assert budget(server) == "1001" and ask(server, history(40)).outcome == "shadow"
    server = serve(env=env)
    assert budget(server) == "1002" and ask(server, history(40, "Crate")).outcome == "folded"
    assert budget(serve("--budget", 1003, env=env)) == "1003"
    assert budget(serve("--config", "other.toml")) == "1004"


def test_other_commands_use_the_files_store(proxy, threadfold, tmp_path):
    (tmp_path / "threadfold.toml").write_text('store = "team.db"\nmemory_tokens = 300')
    assert ask(proxy(), history(40)).fold in threadfold("log", "--json")
    assert (tmp_path / "team.db").exists() and threadfold("review", "list", "--json").strip() == "[]"


def test_a_store_flag_beats_no_store_in_the_file(serve, tmp_path):
    (tmp_path / "threadfold.toml").write_text("no-store = true")
    assert send(serve(), "/threadfold/health").json()["store"] is None
    assert send(serve("--store", "mine.db"), "/threadfold/health").json()["store"] == "up"


def test_help_does_not_show_the_files_values(threadfold, tmp_path):
    (tmp_path / "threadfold.toml").write_text(
        'token = ["ada=hush-hush-hush-hush"]\nstore = "postgres://app:hush@db/app"'
    )
    assert "hush" not in threadfold("serve", "--help") + threadfold("log", "--help")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("budgte = 4000", 'did you mean "budget"'),
        ('budget = "lots"', "budget"),
        ("budget = [1000, 2000]", "budget"),
        ("budget = 1000\ntrigger = 2000", "over the budget"),
        ('\nstore = "postgres://app:hush', "line 2"),
        ('token = "ada=hush"', "NAME=SECRET"),
        ('upstream = "http://app:hush@localhost"', "no credentials"),
    ],
)
def test_a_bad_setting_stops_the_start_and_no_secret_is_repeated(serve, tmp_path, text, message):
    (tmp_path / "threadfold.toml").write_text(text)
    with pytest.raises(AssertionError):
        serve()
    error = (tmp_path / "server-0.log").read_text()
    assert message in error and "hush" not in error and "panicked" not in error
