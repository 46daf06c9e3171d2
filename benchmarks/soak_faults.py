"""The soak's upstream, summarizer and path to the store, each of which fails, stalls and resets."""

import collections
import contextlib
import dataclasses
import json
import random
import select
import socket
import struct
import threading
import time
from collections.abc import Callable
from typing import Any

from harness import provider, provider_replies, provider_rules

SUMMARIZER_TIMEOUT = 0.5
# How often each happens. The upstream's fault is chosen by the client, which so knows what it must see.
UPSTREAM_FAULTS = {"none": 90, "429": 2, "500": 2, "stall": 1, "reset": 1, "not http": 1, "cut": 1, "overflow": 1}
SUMMARIZER_FAULTS = {"none": 10, "429": 1, "500": 1, "stall": 1, "reset": 1, "not http": 1, "prose": 1}
OVERFLOW = {"error": {"code": "context_length_exceeded", "message": "prompt is too long"}}


class Tally:
    """What happened how often, and what went wrong."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.counts: collections.Counter[str] = collections.Counter()
        self.failures: list[str] = []

    def add(self, name: str) -> None:
        with self.lock:
            self.counts[name] += 1

    def require(self, condition: object, why: str) -> None:
        if not condition:
            self.failures.append(why)


def choose(rng: random.Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def reset(connection: socket.socket) -> None:
    """Closes with a TCP reset, even while a file object still refers to the socket."""
    with contextlib.suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.close(connection.detach())


def mock(kind: Any, handle: Callable[[Any], None]) -> Any:
    """One of the tests' strict servers, made to keep no request and to take many connections."""
    server = kind()
    server.requests, server.default = collections.deque(maxlen=0), handle
    server.socket.listen(512)
    return server


def fail(handler: Any, fault: str) -> bool:
    """Acts out a fault that any server may have. False if `fault` is not one of those."""
    if fault in ("429", "500"):
        handler.reply(int(fault), {"error": {"message": fault}}, {"retry-after-ms": 10})
    elif fault == "not http":
        handler.wfile.write(b"\x15\x03\x03\x00\x02\x02\x28\r\n\r\n")
        handler.close_connection = True
    elif fault == "reset":
        reset(handler.connection)
    else:
        return False
    return True


@dataclasses.dataclass
class Exchange:
    """One request of a client, and what the upstream saw and answered."""

    serial: int
    api: str
    fault: str
    forwarded: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    reply: dict[str, Any] = dataclasses.field(default_factory=dict)
    sent: bytes = b""


class Upstream:
    """Judges every request that reaches it, the ones that it then fails included."""

    def __init__(self, tally: Tally, count: Callable[[dict[str, Any]], int], budget: int) -> None:
        self.tally, self.count, self.budget, self.most_tokens = tally, count, budget, 0
        self.exchanges: dict[int, Exchange] = {}
        self.url: str = mock(provider.Provider, self.handle).url

    def handle(self, handler: Any) -> None:
        exchange, body = self.exchanges[int(handler.headers["x-soak-serial"])], handler.received.body
        serial, tokens = exchange.serial, self.count(body)
        exchange.forwarded.append(body)
        self.tally.add("requests forwarded")
        self.most_tokens = max(self.most_tokens, tokens)
        self.tally.require(tokens <= self.budget, f"request {serial} was forwarded with {tokens} tokens")
        try:
            provider_rules.CHECKS[exchange.api](body)
        except (provider_rules.Refused, LookupError, TypeError) as why:
            self.tally.failures.append(f"request {serial} is not valid for {exchange.api}: {why!r}")
        if exchange.fault == "overflow" and len(exchange.forwarded) == 1:
            handler.reply(400, OVERFLOW)
        elif not fail(handler, exchange.fault):
            self.answer(handler, exchange, tokens)

    def answer(self, handler: Any, exchange: Exchange, tokens: int) -> None:
        body, serial, rng = handler.received.body, exchange.serial, random.Random(exchange.serial)
        call = ("look_up", {"parcel": f"P-{serial}"}) if "tools" in body and rng.random() < 0.5 else None
        text = f"Parcel P-{serial} is at depot {serial % 17}, café side. " + "It is on time. " * rng.randrange(20)
        exchange.reply, events = provider_replies.REPLIES[exchange.api](body, serial, text, call, tokens)
        if body["stream"]:
            exchange.sent = b"".join(events)
            wire = b"".join(b"%x\r\n%s\r\n" % (len(event), event) for event in [*events, b""])
            handler.start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        else:
            exchange.sent = wire = json.dumps(exchange.reply).encode()
            handler.start(200, {"content-type": "application/json", "content-length": len(wire)})
        middle = rng.randrange(len(exchange.sent))
        handler.wfile.write(wire[:middle])
        handler.wfile.flush()
        if exchange.fault == "cut":
            return reset(handler.connection)
        if exchange.fault == "stall":
            time.sleep(rng.random())
        handler.wfile.write(wire[middle:])


def summarizer(tally: Tally, rng: random.Random) -> list[str]:
    """Starts it, and returns the flags that name it."""

    def handle(handler: Any) -> None:
        fault = choose(rng, SUMMARIZER_FAULTS)
        tally.add(f"summarizer fault: {fault}")
        if fault == "stall":
            time.sleep(2 * SUMMARIZER_TIMEOUT)
        if fault == "prose":
            handler.answer("I cannot summarize this.")
        elif not fail(handler, fault):
            server.summarize(handler)
        while server.refusals:
            tally.failures.append(f"a request to the summarizer is not valid: {server.refusals.pop()}")

    server = mock(provider.Summarizer, handle)
    return [*server.flags, "--summarizer-timeout", str(SUMMARIZER_TIMEOUT)]


class StoreRelay:
    """Passes connections on to PostgreSQL, as far as its `fault` lets it."""

    # A silenced connection stays open and never carries another byte, as behind a hung pooler.
    FAULTS = ("reset", "stall", "silence")

    def __init__(self, port: int) -> None:
        self.fault, self.target = "none", ("127.0.0.1", port)
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port: int = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            threading.Thread(target=self.relay, args=[self.listener.accept()[0]], daemon=True).start()

    def relay(self, client: socket.socket) -> None:
        with client, contextlib.suppress(OSError):
            with socket.create_connection(self.target) as server:
                for side in (client, server):
                    side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while True:
                    source = select.select([client, server], [], [])[0][0]
                    if not (data := source.recv(1 << 16)):
                        return
                    while (fault := self.fault) == "stall":
                        time.sleep(0.05)
                    if fault == "reset":
                        return reset(client)
                    if fault == "silence":
                        break
                    (server if source is client else client).sendall(data)
            while client.recv(1 << 16):
                pass

    def misbehave(self, tally: Tally, rng: random.Random, done: threading.Event) -> None:
        """Each fault in turn, with time between for the proxies to take the store up again."""
        while not done.is_set():
            for fault in self.FAULTS:
                if done.wait(rng.uniform(6, 14)):
                    return
                self.fault = fault
                tally.add(f"store fault: {fault}")
                done.wait(rng.uniform(0.1, 2))
                self.fault = "none"
