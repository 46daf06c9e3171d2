"""Times the proxy against CliffCompaction in front of a loopback upstream, and watches its memory. Linux only.

python benchmarks/proxy.py target/release/threadfold
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import pathlib
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from harness import megabytes
from histories import BUDGET, REPLY, SIZES, Message, add_cases_argument, exchanges, next_turn, take

CONVERSATIONS, TURNS = 7, 15
CLIENTS, LOAD_SECONDS = 16, 5
CROWD, CROWD_TURNS = 1000, 8
Source = Iterator[tuple[list[Message], int]]


@dataclass
class Target:
    client: aiohttp.ClientSession
    port: int
    pid: int = 0

    async def send(self, body: bytes) -> float:
        """Returns the milliseconds that it took."""
        start = time.perf_counter()
        url, headers = f"http://127.0.0.1:{self.port}/v1/chat/completions", {"Content-Type": "application/json"}
        async with self.client.post(url, data=body, headers=headers, raise_for_status=True) as response:
            assert b"chat.completion" in await response.read()
        return (time.perf_counter() - start) * 1000


def body_of(history: list[Message]) -> bytes:
    return json.dumps({"model": "gpt-4o", "messages": history}).encode()


def turns_of(history: list[Message], count: int) -> Iterator[bytes]:
    for number in range(count):
        history = history + next_turn(number)
        yield body_of(history)


async def answer(request: web.Request) -> web.Response:
    while await request.content.readany():
        pass
    choice = {"index": 0, "message": REPLY, "finish_reason": "stop"}
    return web.json_response({"id": "chatcmpl-0", "object": "chat.completion", "model": "gpt-4o", "choices": [choice]})


@contextlib.asynccontextmanager
async def started(upstream: Target, program: str, options: str) -> AsyncIterator[Target]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        words = options.format(port=port, upstream=f"http://127.0.0.1:{upstream.port}", budget=BUDGET).split()
        quiet, env = subprocess.DEVNULL, {"HOME": folder}
        process = await asyncio.create_subprocess_exec(program, *words, cwd=folder, env=env, stdout=quiet, stderr=quiet)
        try:
            target = Target(upstream.client, port, process.pid)
            while True:
                assert process.returncode is None, f"{program} did not start"
                with contextlib.suppress(aiohttp.ClientConnectorError):
                    await target.send(body_of([{"role": "user", "content": "Hello"}]))
                    break
                await asyncio.sleep(0.05)
            yield target
        finally:
            process.kill()
            await process.wait()


def show(title: str, ours: float, peer: float, ratio: float) -> None:
    print(f"{title:32} {ours:9.2f}   peer {peer:9.2f}   {ratio:6.2f}x", flush=True)


async def latency(targets: list[Target], source: Source, size: str) -> None:
    """Each request goes straight upstream and then through each proxy, so that all meet the same noise."""
    first: list[list[float]] = []
    warm: list[list[float]] = []
    for number in range(CONVERSATIONS):
        bodies = list(turns_of(take(source, SIZES[size], f"#{size}{number}"), TURNS))
        times = [[await target.send(body) for body in bodies] for target in targets]
        first.append([of_target[0] for of_target in times])
        warm.append([statistics.median(of_target[1:]) for of_target in times])
    for title, rows in (("warm turn", warm), ("first sight", first)):
        direct, ours, peer = (statistics.median(column) for column in zip(*rows, strict=True))
        show(f"added ms, {title}, {size}", ours - direct, peer - direct, (peer - direct) / (ours - direct))


async def requests_a_second(target: Target, conversations: list[list[bytes]]) -> float:
    async def talk(bodies: list[bytes]) -> int:
        sent = 0
        for body in itertools.takewhile(lambda _: time.perf_counter() < end, itertools.cycle(bodies)):
            # No request is like an earlier one.
            await target.send(b'%s %d"}]}' % (body.removesuffix(b'"}]}'), sent := sent + 1))
        return sent

    for bodies in conversations:
        await target.send(bodies[0])
    end = time.perf_counter() + LOAD_SECONDS
    sent = sum(await asyncio.gather(*(talk(bodies[1:]) for bodies in conversations)))
    return sent / (LOAD_SECONDS + time.perf_counter() - end)


async def crowd(target: Target, source: Source) -> None:
    pool = [take(source, SIZES["100k"], "#NAME") for _ in range(20)]
    clients = asyncio.Semaphore(CLIENTS)

    async def send(body: bytes, number: int) -> None:
        async with clients:
            await target.send(body.replace(b"#NAME", b"#%d" % number))

    for turn, bodies in enumerate(zip(*(turns_of(history, CROWD_TURNS) for history in pool), strict=True)):
        await asyncio.gather(*(send(bodies[number % len(bodies)], number) for number in range(CROWD)))
        now, peak = megabytes(target.pid, "VmRSS"), megabytes(target.pid, "VmHWM")
        print(f"{CROWD} conversations of 100k, turn {turn + 1}: {now} MB, peak {peak} MB", flush=True)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda path: str(pathlib.Path(path).resolve()))
    parser.add_argument("--only", choices=["speed", "memory"])
    add_cases_argument(parser)
    arguments = parser.parse_args()
    source = exchanges(arguments.cases)
    ours = arguments.binary, "serve --listen 127.0.0.1:{port} --upstream {upstream} --budget {budget}"
    cliff = "serve --host 127.0.0.1 --port {port} --threshold {budget} --openai-upstream {upstream}"
    peer = str(pathlib.Path(sys.executable).with_name("cliff")), cliff + " --anthropic-upstream {upstream}"

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    async with aiohttp.ClientSession() as client:
        upstream = Target(client, runner.addresses[0][1])
        if arguments.only != "memory":
            async with started(upstream, *ours) as first, started(upstream, *peer) as second:
                for size in SIZES:
                    await latency([upstream, first, second], source, size)
                chats = [list(turns_of(take(source, SIZES["10k"], f"#{chat}"), TURNS)) for chat in range(CLIENTS)]
                rates = [await requests_a_second(target, chats) for target in (first, second)]
                show(f"requests/s, {CLIENTS} conversations", rates[0], rates[1], rates[0] / rates[1])
        if arguments.only != "speed":
            async with started(upstream, *ours) as target:
                await crowd(target, source)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main())
