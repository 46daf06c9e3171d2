"""Soaks the proxy on loopback while its summarizer, upstream and store fail, stall and reset.

    scripts/with-postgres .venv/bin/python benchmarks/soak.py target/release/threadfold [REQUESTS]

It fails unless every forwarded request is valid and fits, and every client gets an answer or a clear error.
"""

import argparse
import concurrent.futures
import contextlib
import http.client
import json
import os
import pathlib
import random
import sys
import tempfile
import threading
import time
import urllib.parse
from collections.abc import Iterator
from typing import Any

import soak_chats
import soak_faults
from harness import conftest, megabytes, proxy_client
from soak_faults import SUMMARIZER_FAULTS, UPSTREAM_FAULTS, Exchange, StoreRelay, Tally, Upstream

BUDGET = 2000
CLIENTS = 18
# Replicas on one store. A conversation stays with one of them.
PROXIES = {"background": [], "waiting": ["--wait", "true"], "audited": ["--require-audit"]}


def is_own_error(response: Any, status: int, code: str) -> bool:
    return bool((response.status, response.outcome) == (status, "error") and response.json()["error"]["code"] == code)


def is_right(response: Any, exchange: Exchange, proxy: str) -> bool:
    """Whether this is what a client must see, given what the upstream did."""
    if not exchange.forwarded:
        return proxy == "audited" and is_own_error(response, 503, "store_unavailable")
    if exchange.fault in ("reset", "not http", "cut"):
        return is_own_error(response, 502, "upstream_unreachable")
    if response.outcome not in ("unchanged", "folded", "compacted"):
        return False
    if exchange.fault in ("429", "500"):
        return bool((response.status, response.headers["retry-after-ms"]) == (int(exchange.fault), "10"))
    if exchange.fault == "overflow" and len(exchange.forwarded) == 1:
        return bool((response.status, response.json()) == (400, soak_faults.OVERFLOW))
    return bool((response.status, response.raw) == (200, exchange.sent))


class Client:
    """Plays one conversation after another through a proxy. After an error it asks again, as an SDK would."""

    def __init__(self, proxy: str, server: Any, upstream: Upstream, rng: random.Random) -> None:
        self.proxy, self.server, self.upstream, self.tally, self.rng = proxy, server, upstream, upstream.tally, rng
        self.longest_wait = 0.0

    def play(self, serials: Iterator[int]) -> None:
        chat = soak_chats.Chat(self.rng)
        for serial in serials:
            exchange = Exchange(serial, chat.api, soak_faults.choose(self.rng, UPSTREAM_FAULTS))
            self.upstream.exchanges[serial], started = exchange, time.monotonic()
            is_answered = self.ask(chat, exchange)
            self.longest_wait = max(self.longest_wait, time.monotonic() - started)
            del self.upstream.exchanges[serial]
            self.judge_forwarded(exchange, chat.said)
            if is_answered:
                chat.add(exchange.reply)
            if self.tally.failures:
                return
            if len(chat.messages) > 300 or self.rng.random() < 0.01:
                chat = soak_chats.Chat(self.rng)

    def ask(self, chat: soak_chats.Chat, exchange: Exchange) -> bool:
        """True if the model's reply arrived."""
        label = f"request {exchange.serial} ({self.proxy}, {chat.api}, upstream fault: {exchange.fault})"
        headers = {"x-soak-serial": str(exchange.serial), "x-threadfold-tenant": chat.tenant}
        self.tally.add("requests")
        self.tally.add(f"upstream fault: {exchange.fault}")
        try:
            response = proxy_client.send(self.server, proxy_client.PATHS[chat.api], chat.request(), headers)
        except (OSError, http.client.HTTPException) as error:
            # A response that has begun can only be cut off in turn, so that it does not pass for whole.
            is_cut = exchange.fault == "cut" and exchange.forwarded and not isinstance(error, TimeoutError)
            self.tally.require(is_cut, f"{label} got no answer: {error!r}")
            self.tally.add("client got: a response that was cut off")
            return False
        self.tally.add(f"client got: {response.status} {response.outcome}")
        if response.headers["x-threadfold-warning"]:
            self.tally.add("responses with a warning")
        why = f"{label} got {response.status} {response.outcome}: {response.raw[:300]!r}"
        self.tally.require(is_right(response, exchange, self.proxy), why)
        return bool(response.status == 200)

    def judge_forwarded(self, exchange: Exchange, said: str) -> None:
        most = 2 if exchange.fault == "overflow" else 1
        self.tally.require(len(exchange.forwarded) <= most, f"request {exchange.serial} was forwarded too often")
        for body in exchange.forwarded:
            is_kept = json.dumps(said)[1:-1] in json.dumps(body)
            self.tally.require(is_kept, f"request {exchange.serial} lost the live request {said!r}: {body}")


def recovers(server: Any) -> bool:
    """Whether a new fold is soon archived again, now that the store is well."""
    for attempt in range(30):
        body = {"messages": proxy_client.history(60, f"Crate {server.url} {attempt}")}
        response = proxy_client.send(server, "/v1/compact", body)
        if response.status == 200 and response.json()["report"]["time"]:
            return True
        time.sleep(1)
    return False


def soak(servers: dict[str, Any], upstream: Upstream, relay: StoreRelay, requests: int, rng: random.Random) -> None:
    tally, done, serials, started = upstream.tally, threading.Event(), iter(range(requests)), time.monotonic()
    names = list(servers) * (CLIENTS // len(servers))
    clients = [Client(name, servers[name], upstream, random.Random(rng.random())) for name in names]
    with concurrent.futures.ThreadPoolExecutor(len(clients) + 1) as pool:
        pool.submit(relay.misbehave, tally, rng, done)
        plays = [pool.submit(client.play, serials) for client in clients]
        while concurrent.futures.wait(plays, timeout=60).not_done:
            resident = [megabytes(server.process.pid, "VmRSS") for server in servers.values()]
            print(f"{tally.counts['requests']} requests, resident MB {resident}", flush=True)
        done.set()
    for play in plays:
        play.result()
    print(f"{time.monotonic() - started:.0f} s; the longest wait was {max(c.longest_wait for c in clients):.1f} s")
    print(f"the largest forwarded request had {upstream.most_tokens} tokens of {BUDGET}")
    for name, server in servers.items():
        tally.require("panicked" not in server.log.read_text(), f"the {name} proxy panicked")
        tally.require(recovers(server), f"the {name} proxy did not take the store up again")
        metrics, peak = proxy_client.metrics(server), megabytes(server.process.pid, "VmHWM")
        print(f"{name}: {metrics['folds_total']:.0f} folds, {metrics['fallbacks_total']:.0f} fallbacks, peak {peak} MB")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=pathlib.Path)
    parser.add_argument("requests", type=int, nargs="?", default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    postgres = urllib.parse.urlsplit(os.environ.get("TEST_POSTGRES", ""))
    if not postgres.port:
        parser.error("run this under scripts/with-postgres")

    soak_chats.encoding()
    tally, rng, relay = Tally(), random.Random(args.seed), StoreRelay(postgres.port)
    upstream = Upstream(tally, soak_chats.tokens, BUDGET)
    store = f"postgres://{postgres.username}@127.0.0.1:{relay.port}{postgres.path}"
    flags = ["--upstream", upstream.url, "--budget", BUDGET, "--store", store, "--log-level", "error"]
    flags += soak_faults.summarizer(tally, random.Random(rng.random()))
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        servers = {}
        for name, own in PROXIES.items():
            servers[name] = conftest.Server(pathlib.Path(folder), flags + own, {}, [args.binary.resolve()])
            running.callback(servers[name].kill)
        soak(servers, upstream, relay, args.requests, rng)

    for name, count in sorted(tally.counts.items()):
        print(f"{count:8} {name}")
    faults = {"upstream": UPSTREAM_FAULTS, "summarizer": SUMMARIZER_FAULTS, "store": StoreRelay.FAULTS}
    missed = [
        f"{part} {fault}" for part in faults for fault in faults[part] if not tally.counts[f"{part} fault: {fault}"]
    ]
    tally.require(tally.failures or not missed, f"the run was too short to meet these faults: {', '.join(missed)}")
    print("\n".join(f"FAILED: {failure}" for failure in tally.failures[:20]) or "passed")
    return 1 if tally.failures else 0


if __name__ == "__main__":
    sys.exit(main())
