"""Runs the examples, and the code in the README and the docs, against mock providers."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
from conftest import BINARY, ROOT
from provider import PATIENCE
from python_host import MEMORY, python_environment, run_python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^ {4}(?:threadfold|cargo run --release --) ((?:.*\\\n)*.*)", re.MULTILINE)
HOSTED = re.compile(r"https://api\.(?:openai|anthropic)\.com")
DEFAULT_PROXY = "http://127.0.0.1:8787"
# A placeholder, a place outside the test's folder, a download or a command that waits for its client.
NOT_RUNNABLE = re.compile(r"\.\.\.|\[|\b[A-Z]{2,}(\s|$)|://|\s[/~]|topics|^mcp")
SAMPLES = ROOT / "crates/threadfold-import/tests/samples"
FILES = {
    "chat.json": ROOT / "examples/support.json",
    "request.json": ROOT / "examples/support.json",
    "chat.txt": SAMPLES / "labelled.txt",
    "session.jsonl": SAMPLES / "claude-code.jsonl",
}
# What a page's code may take for granted.
PRELUDE = """
import json, pathlib, anthropic, openai, threadfold
messages = json.loads(pathlib.Path("chat.json").read_text())
"""


def commands(page):
    found = COMMAND.findall(page.read_text())
    return [command for command in found if not NOT_RUNNABLE.search(HOSTED.sub("", command))]


@pytest.fixture
def env(tmp_path, provider):
    """The folder has the files that the docs speak of, and every client is pointed at the mock."""
    for folder in ("examples", "evals"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name, source in FILES.items():
        shutil.copy(source, tmp_path / name)
    exported = json.loads((SAMPLES / "chatgpt.json").read_text())
    (tmp_path / "conversations.json").write_text(json.dumps(exported[:1] * 3))
    provider.default = lambda handler: handler.answer(call=False)
    return python_environment(tmp_path) | {
        "OPENAI_BASE_URL": f"{provider.url}/v1",
        "ANTHROPIC_BASE_URL": provider.url,
        "OPENAI_API_KEY": "none",
        "ANTHROPIC_API_KEY": "none",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
    }


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_a_python_example_folds(tmp_path, env, provider, proxy, example):
    done = run_python(tmp_path, example, proxy(budget=500).url, env=env, input="Where are my boots going?\n")
    assert done.returncode == 0, done.stderr
    assert MEMORY in (provider.requests[-1].raw.decode() if provider.requests else done.stdout)


def test_the_rust_example_folds():
    assert MEMORY in subprocess.check_output([BINARY.parent / "examples/live"], text=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if PYTHON_BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_a_pages_python_runs(tmp_path, env, provider, proxy, page):
    code = "".join(PYTHON_BLOCK.findall(page.read_text()))
    code = HOSTED.sub(provider.url, code).replace(DEFAULT_PROXY, proxy().url)
    done = run_python(tmp_path, "-c", PRELUDE + code, env=env)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_a_pages_commands_run(tmp_path, env, provider, serve, page):
    for command in commands(page):
        command = HOSTED.sub(provider.url, command)
        if command.startswith("serve"):
            assert serve(*shlex.split(command, comments=True)[1:], env=env).url
            continue
        shell = ["bash", "-o", "pipefail", "-c", f"{shlex.quote(str(BINARY))} {command}"]
        done = subprocess.run(
            shell, cwd=tmp_path, env=env, input="", capture_output=True, text=True, timeout=PATIENCE, check=False
        )
        assert done.returncode == 0, f"threadfold {command}\n{done.stderr}"
