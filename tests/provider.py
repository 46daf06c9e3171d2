"""A strict provider on loopback, which records what it gets."""

import dataclasses
import email.message
import functools
import http.server
import json
import threading

from provider_replies import REPLIES
from provider_rules import CHECKS, Refused, require

# Reached only when a test is failing.
PATIENCE = 30
ENDINGS = {"/chat/completions": "chat", "/responses": "responses", "/messages": "anthropic"}
MODEL_FACT = "The parcels were reviewed one by one."
LISTS = "unresolved_items key_decisions user_preferences_and_corrections facts resolved_items outdated_turns"
SUMMARY = json.dumps({"summary": MODEL_FACT, "topic": "parcels"} | {name: [] for name in LISTS.split()})


@dataclasses.dataclass
class Received:
    method: str
    path: str
    headers: email.message.Message
    raw: bytes

    @functools.cached_property
    def body(self):
        return json.loads(self.raw)

    @property
    def messages(self):
        return self.body.get("messages") or self.body["input"]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # Buffered, so that what is sent together arrives together.
    wbufsize = 1 << 16

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.received = Received(
            self.command, self.path, self.headers, self.rfile.read(int(self.headers.get("content-length", 0)))
        )
        with self.server.changed:
            self.server.requests.append(self.received)
            self.serial = len(self.server.requests)
            script = self.server.scripts.pop(0) if self.server.scripts else self.server.default
            self.server.changed.notify_all()
        script(self)

    do_GET = do_DELETE = do_POST

    def reply(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.start(status, {"content-type": "application/json", "content-length": len(body)} | (headers or {}))
        self.wfile.write(body)

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def stream(self, parts):
        self.start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for part in parts:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
            self.wfile.flush()
        self.wfile.write(b"0\r\n\r\n")

    def answer(self, text=None, call=None, tool="look_up"):
        """As the real API would. Unless told what to say, it calls a tool for every other request that has tools."""
        path = self.path.partition("?")[0]
        answered = path.removesuffix("/count_tokens").removesuffix("/input_tokens")
        api = next(api for ending, api in ENDINGS.items() if answered.endswith(ending))
        body, tokens = self.received.body, self.server.count(self.received)
        try:
            require(api != "anthropic" or self.headers["anthropic-version"], "anthropic-version is required")
            CHECKS[api](body)
        except Refused as why:
            self.server.refusals.append(str(why))
            return self.reply(400, {"type": "error", "error": {"type": "invalid_request_error", "message": str(why)}})
        if answered != path:
            return self.reply(200, {"input_tokens": tokens})
        if call is None and body.get("tools") and self.serial % 2:
            call = {"parcel": f"P-{self.serial}"}
        text = text or f"Parcel P-{self.serial - 1} is at depot {self.serial % 17}, café side."
        whole, events = REPLIES[api](body, self.serial, text, call and (tool, call), tokens)
        return self.stream(events) if body.get("stream") else self.reply(200, whole)


class Provider(http.server.ThreadingHTTPServer):
    """Each of `scripts` handles one request; after those, `default` does."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.refusals, self.scripts = [], [], []
        self.changed = threading.Condition()
        self.default = Handler.answer
        self.count = lambda received: len(received.raw) // 5
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, address):
        """Tests cut connections on purpose. Any other error shows as a 502."""

    def wait_for(self, count):
        with self.changed:
            assert self.changed.wait_for(lambda: len(self.requests) >= count, PATIENCE)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Summarizer(Provider):
    """A model that writes one fixed memory, and only while `released` is set."""

    def __init__(self):
        super().__init__()
        self.released = threading.Event()
        self.released.set()
        self.default = self.summarize
        self.flags = ["--summarizer", "openai:mock", "--summarizer-url", f"{self.url}/v1"]

    def summarize(self, handler):
        self.released.wait()
        handler.answer(SUMMARY)

    def __exit__(self, *_):
        self.released.set()
        super().__exit__()
