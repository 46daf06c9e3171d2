"""Starts the binary that `cargo test --workspace` built."""

import os
import pathlib
import subprocess

import pytest
from provider import Provider, Summarizer
from proxy_client import BUDGET

ROOT = pathlib.Path(__file__).resolve().parent.parent
BINARY = pathlib.Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug" / "threadfold"


def environment(folder):
    """No settings, keys or data folder of whoever runs the tests."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "XDG_DATA_HOME": str(folder)}


class Server:
    def __init__(self, folder, arguments, env, command=(BINARY,)):
        self.log = folder / f"server-{len(list(folder.glob('server-*')))}.log"
        listen = [] if "--listen" in arguments else ["--listen", "127.0.0.1:0"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "serve", *listen, *map(str, arguments)],
                cwd=folder,
                env=environment(folder) | env,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        first = self.process.stdout.readline()
        assert first.startswith("listening on "), self.log.read_text()
        self.url = first.split()[2].rstrip(",")
        self.link = self.process.stdout.readline().split()[1]
        self.token = self.link.split("token=")[1]

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def serve(tmp_path):
    """`serve(*arguments)` starts a server whose default store is in the test's own folder."""
    servers = []

    def start(*arguments, env=None):
        servers.append(Server(tmp_path, arguments, env or {}))
        return servers[-1]

    yield start
    for server in servers:
        if not server.process.stdout.closed:
            server.kill()


@pytest.fixture
def threadfold(tmp_path):
    """`threadfold(*arguments, input=...)` runs a command on that same store, and returns its output."""

    def run(*arguments, input=None, check=True):
        command = [BINARY, *map(str, arguments)]
        env = environment(tmp_path)
        done = subprocess.run(command, cwd=tmp_path, env=env, input=input, capture_output=True, text=True, check=False)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def provider():
    """A strict upstream. A request that it had to refuse fails the test."""
    with Provider() as provider:
        yield provider
    assert provider.refusals == []


@pytest.fixture
def summarizer():
    with Summarizer() as summarizer:
        yield summarizer


@pytest.fixture
def proxy(serve, provider):
    """`proxy(*arguments)` starts a server in front of `provider`."""

    def start(*arguments, budget=BUDGET, env=None):
        return serve("--upstream", provider.url, *(["--budget", budget] if budget else []), *arguments, env=env)

    return start
