"""Conversations, and a client that shows a response exactly as it came."""

import http.client
import json
import struct

from provider import PATIENCE

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "anthropic": "/v1/messages"}
CHAT = PATHS["chat"]
MEMORY = b"<conversation_summary>"
BUDGET = 2000


def history(exchanges, subject="Parcel"):
    """About 75 tokens an exchange, ending on the user's turn. A longer one extends a shorter."""
    messages = []
    for n in range(exchanges + 1):
        question = f"{subject} P-{n} left depot {n % 7} with a load of {n * 13} kg. Tell me how its trip is going."
        answer = f"It is on road R-{n * 3}. " + "The trip is going well and there is nothing more to add. " * 2
        messages += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    return messages[:-1]


def request(messages, api="chat", **fields):
    if api == "anthropic":
        return {"model": "claude-haiku-4-5", "max_tokens": 100, "messages": messages} | fields
    return {"model": "gpt-4o", "input" if api == "responses" else "messages": messages} | fields


def zstd_spaces(size, window=1 << 20):
    """A frame of run-length blocks."""
    block = (1 << 17) << 3 | 2
    runs = [struct.pack("<I", header)[:3] + b" " for header in [block] * (size >> 17) + [block | 1]]
    return b"\x28\xb5\x2f\xfd\x00" + bytes([(window.bit_length() - 11) << 3]) + b"".join(runs)


def begin(server, path, body=None, headers=None, method=None):
    """Sends a request and returns its connection."""
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=PATIENCE)
    data = json.dumps(body).encode() if isinstance(body, dict | list) else body
    headers = {"content-type": "application/json", "anthropic-version": "2023-06-01"} | (headers or {})
    connection.request(method or ("GET" if body is None else "POST"), path, data, headers)
    return connection


class Response:
    def __init__(self, connection):
        response = connection.getresponse()
        self.status, self.headers, self.raw = response.status, response.headers, response.read()
        connection.close()
        self.outcome, self.fold = self.headers["x-threadfold-status"], self.headers["x-threadfold-fold"]
        self.before, self.after = (int(self.headers.get(f"x-threadfold-tokens-{n}", 0)) for n in ("before", "after"))

    def json(self):
        return json.loads(self.raw)


def send(server, path, body=None, headers=None, method=None):
    return Response(begin(server, path, body, headers, method))


def ask(server, messages, api="chat", headers=None, **fields):
    return send(server, PATHS[api], request(messages, api, **fields), headers)


def admin(server, path, body=None):
    return send(server, f"/threadfold/api/{path}", body, {"authorization": f"Bearer {server.token}"})


def metrics(server):
    lines = send(server, "/threadfold/metrics").raw.decode().splitlines()
    samples = (line.removeprefix("threadfold_").rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name: float(value) for name, value in samples}
