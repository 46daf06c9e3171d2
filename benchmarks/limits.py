"""Shows that input past each stated limit is turned away quickly, by processes under a memory cap. Linux only.

.venv/bin/python benchmarks/limits.py target/release/threadfold
"""

import argparse
import concurrent.futures
import contextlib
import functools
import gzip
import lzma
import pathlib
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from harness import conftest, megabytes, provider, proxy_client

MB = 1 << 20
MAX_BYTES, MAX_MESSAGES, MAX_DEPTH, MAX_RECORDS = 64 * MB, 200_000, 128, 2_000_000
# On a process's writable memory, touched or not. A crowd of requests may take the proxy's stated allowances too.
CAP, LARGE_CAP = 512 * MB, 3072 * MB
MOST_SECONDS, LARGE_SECONDS = 5, 60
CROWD = 32
COMPACT = "/v1/compact"

# A name, and a trial that says whether all went as it should.
Case = tuple[str, Callable[[], bool]]


def body(messages: bytes, more: bytes = b"") -> bytes:
    return b'{"model":"gpt-4o",%s"messages":[%s]}' % (more, messages)


def nested(depth: int) -> bytes:
    return b"[" * depth + b"]" * depth


HELLO = b'{"role":"user","content":"hi"}'
# Each with what its refusal must say.
UNREADABLE = {
    "one message too many": (body(b",".join([HELLO] * (MAX_MESSAGES + 1))), "200000 messages"),
    "20 million messages": (body(b"{}," * 20_000_000 + b"{}"), "2000000"),
    "20 million calls": (body(b'{"role":"assistant","tool_calls":[%s{}]}' % (b"{}," * 20_000_000)), "2000000"),
    "12 million fields": (body(HELLO, b'"":0,' * 12_000_000), "2000000"),
    "one level too deep": (body(b'{"role":"user","content":%s}' % nested(MAX_DEPTH)), "128 levels"),
    "a message a million deep": (body(b'{"role":"user","content":%s}' % nested(1_000_000)), "128 levels"),
    "tools a million deep": (body(HELLO, b'"tools":%s,' % nested(1_000_000)), "128 levels"),
}


@functools.cache
def bombs() -> dict[str, bytes]:
    """A gigabyte of spaces in each encoding."""
    deflater = zlib.compressobj()
    deflated = b"".join(deflater.compress(b" " * MB) for _ in range(1024)) + deflater.flush()
    gzipped = gzip.compress(b" " * MB) * 1024
    return {"gzip": gzipped, "deflate": deflated, "zstd": proxy_client.zstd_spaces(1024 * MB, window=MAX_BYTES)}


def xz_with_huge_dictionary() -> bytes:
    """A small file whose header asks for 4 GB."""
    data = bytearray(lzma.compress(body(HELLO)))
    data[16] = 40
    data[20:24] = struct.pack("<I", zlib.crc32(data[12:20]))
    return bytes(data)


def oversized_files() -> dict[str, tuple[bytes, str]]:
    return UNREADABLE | {
        "one byte too many": (body(HELLO.ljust(MAX_BYTES + 1 - len(body(b"")))), "64 MB"),
        "a huge dictionary.xz": (xz_with_huge_dictionary(), "memory"),
        "one labelled turn too many": (
            b"User: hi\nAgent: yes\n" * (MAX_MESSAGES // 2) + b"User: hi",
            "200000 messages",
        ),
        "one JSON line too many": (b"{}\n" * (MAX_RECORDS + 1), "limit"),
    }


def command_cases(command: list[str], folder: pathlib.Path, files: dict[str, tuple[bytes, str]]) -> Iterator[Case]:
    def refuses(file: str, cause: str) -> bool:
        arguments = [*command, "compact", file, "--budget", "4k", "--no-store"]
        env = conftest.environment(folder)
        done = subprocess.run(arguments, cwd=folder, env=env, capture_output=True, timeout=LARGE_SECONDS, check=False)
        return (done.returncode, done.stdout) == (1, b"") and cause in done.stderr.decode()

    for name, (data, cause) in files.items():
        (folder / name).write_bytes(data)
        yield name, functools.partial(refuses, name, cause)


def proxy_cases(server: Any, upstream: Any) -> Iterator[Case]:
    def refuses(path: str, data: Any, headers: dict[str, str], cause: str) -> bool:
        response = proxy_client.send(server, path, data, headers)
        return response.status in (400, 413) and cause in response.json()["error"]["message"] and not upstream.requests

    def passes_on(data: bytes) -> bool:
        response = proxy_client.send(server, proxy_client.CHAT, data)
        return bool(response.outcome == "unreadable" and upstream.requests.pop().raw == data)

    for path in (proxy_client.CHAT, COMPACT):
        stated = {"content-length": str(MAX_BYTES + 1)}
        yield f"{path}: one byte too many", functools.partial(refuses, path, b"", stated, "64 MB")
        # Unfinished, so only a count of what has come can refuse it.
        chunks = b"%x\r\n" % (2 * MAX_BYTES) + b" " * (MAX_BYTES + 1)
        chunked = {"transfer-encoding": "chunked"}
        yield f"{path}: the same, in chunks", functools.partial(refuses, path, chunks, chunked, "64 MB")
        for encoding, bomb in bombs().items():
            headers = {"content-encoding": encoding}
            yield f"{path}: 1 GiB in {encoding}", functools.partial(refuses, path, bomb, headers, "64 MB")
    for name, (data, cause) in UNREADABLE.items():
        yield f"{COMPACT}: {name}", functools.partial(refuses, COMPACT, b'{"request":%s}' % data, {}, cause)
        yield f"{proxy_client.CHAT}: {name}, passed on unread", functools.partial(passes_on, data)
    setting = b'{"messages":[%s],"pin":[%s0]}' % (HELLO, b"0," * 30_000_000)
    yield f"{COMPACT}: a setting of 60 MB", functools.partial(refuses, COMPACT, setting, {}, "limit")
    tenant = {"x-threadfold-tenant": "t" * 257}
    yield "a tenant of 257 bytes", functools.partial(refuses, proxy_client.CHAT, body(HELLO), tenant, "256 bytes")


def awkward_cases(server: Any) -> Iterator[Case]:
    """Inside every limit, and slow if some step is quadratic."""

    def is_answered(status: int, data: bytes) -> bool:
        return bool(proxy_client.send(server, COMPACT, b'{"request":%s}' % data).status == status)

    def many(item: bytes) -> bytes:
        return b",".join(item % number for number in range(150_000))

    schema = b'{"properties":{%s},"required":[%s]}' % (many(b'"p%d":{}'), many(b'"q%d"'))
    thinking = many(b'{"type":"thinking","thinking":"t","signature":"s%d"}')
    bodies = {
        "150,000 required fields": (400, body(HELLO, b'"tools":[{"name":"f","parameters":%s}],' % schema)),
        "150,000 thinking blocks": (200, body(b'%s,{"role":"assistant","content":[%s]},%s' % (HELLO, thinking, HELLO))),
        "a sentence of 500,000 small words": (200, body(b'{"role":"user","content":"%s"}' % (b"a to, " * 250_000))),
    }
    for name, (status, data) in bodies.items():
        yield name, functools.partial(is_answered, status, data)


def summarizer_cases(server: Any, summarizer: Any) -> Iterator[Case]:
    def falls_back() -> bool:
        response = proxy_client.send(server, COMPACT, {"messages": proxy_client.history(60)})
        return "more than 4 MiB" in response.json()["report"]["fallback"]

    summarizer.default = lambda handler: handler.stream(iter(lambda: b" " * MB, None))
    yield "a summarizer's reply with no end", falls_back


def crowd_cases(server: Any) -> Iterator[Case]:
    def all_get(status: int, data: bytes, headers: dict[str, str]) -> bool:
        with concurrent.futures.ThreadPoolExecutor(CROWD) as pool:
            responses = pool.map(lambda _: proxy_client.send(server, COMPACT, data, headers), range(CROWD))
            return all(response.status == status for response in responses)

    for encoding in ("gzip", "zstd"):
        headers = {"content-encoding": encoding}
        yield f"{CROWD} at once: 1 GiB in {encoding}", functools.partial(all_get, 413, bombs()[encoding], headers)
    largest = (b'{"messages":[%s' % HELLO).ljust(MAX_BYTES - 2) + b"]}"
    yield f"{CROWD} at once: 64 MiB each, all served", functools.partial(all_get, 200, largest, {})


def judge(title: str, cases: Iterator[Case], most_seconds: int) -> int:
    """Runs the cases, and returns how many failed."""
    print(f"\n{title}")
    failures = 0
    for name, trial in cases:
        started = time.monotonic()
        try:
            verdict = "ok" if trial() else "FAILED"
        except (OSError, LookupError, TypeError, ValueError, subprocess.TimeoutExpired) as error:
            verdict = f"FAILED ({error!r:.80})"
        seconds = time.monotonic() - started
        verdict = "TOO SLOW" if verdict == "ok" and seconds > most_seconds else verdict
        failures += verdict != "ok"
        print(f"{seconds:7.2f} s  {name}: {verdict}", flush=True)
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=pathlib.Path)
    binary = str(parser.parse_args().binary.resolve())

    def capped(cap: int) -> list[str]:
        return ["prlimit", f"--data={cap}", "--core=0", binary]

    with tempfile.TemporaryDirectory() as name, provider.Provider() as upstream, provider.Summarizer() as summarizer:
        folder = pathlib.Path(name)
        upstream.default = lambda handler: handler.reply(200, {})

        @contextlib.contextmanager
        def serving(cap: int) -> Iterator[Any]:
            flags = ["--upstream", upstream.url, "--budget", proxy_client.BUDGET, *summarizer.flags]
            server = conftest.Server(folder, flags, {}, capped(cap))
            try:
                yield server
                print(f"peak resident memory: {megabytes(server.process.pid, 'VmHWM')} MB")
            finally:
                server.kill()

        cases = command_cases(capped(CAP), folder, oversized_files())
        failures = judge(f"The command, in {CAP // MB} MiB", cases, MOST_SECONDS)
        # A file of saved chats may have 1 GiB, so that much of it is read first.
        cases = command_cases(
            capped(LARGE_CAP), folder, {"100 GiB.zst": (proxy_client.zstd_spaces(100 << 30), "1024 MB")}
        )
        failures += judge(f"The command, in {LARGE_CAP // MB} MiB", cases, LARGE_SECONDS)
        with serving(CAP) as server:
            failures += judge(f"The proxy, in {CAP // MB} MiB", proxy_cases(server, upstream), MOST_SECONDS)
            failures += judge("Awkward requests", awkward_cases(server), MOST_SECONDS)
            failures += judge("Its summarizer", summarizer_cases(server, summarizer), MOST_SECONDS)
        with serving(LARGE_CAP) as server:
            failures += judge(f"A crowd at the proxy, in {LARGE_CAP // MB} MiB", crowd_cases(server), LARGE_SECONDS)
    print(f"\n{failures} failed" if failures else "\npassed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
