"""Times each feature on an input and on one ten times its size, and small requests beside a huge one. Linux only.

python benchmarks/scaling.py target/release/threadfold
"""

import argparse
import concurrent.futures
import json
import os
import pathlib
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable

import shapes
from harness import ROOT, conftest, megabytes

SCALES = (1, 10)
REPEATS = 5
EXAMPLE = ROOT / "examples" / "support.json"
BUDGET = ("--budget", "8000")
# Milliseconds, and megabytes at the peak.
Cost = tuple[float, float]


def write(file: pathlib.Path, name: str, scale: int) -> None:
    file.write_text(shapes.text_of(name, scale))


def show(title: str, small: Cost, large: Cost, start: Cost = (0, 0)) -> None:
    """The growth leaves out the `start` that any input costs. Under 5 ms or 5 MB, what is left is mostly noise."""
    columns = [
        f"{a:6.0f} {b:6.0f} {(b - s) / max(a - s, 5):5.1f}x" for a, b, s in zip(small, large, start, strict=True)
    ]
    print(f"{title:26} ms {columns[0]}   MB {columns[1]}", flush=True)


class Bench:
    def __init__(self, binary: str, folder: pathlib.Path) -> None:
        self.binary, self.folder = binary, folder

    def file(self, name: str, scale: int) -> str:
        file = self.folder / f"{name}-{scale}"
        if not file.exists():
            # In another process, since a child's peak memory starts from its parent's.
            with concurrent.futures.ProcessPoolExecutor(1) as pool:
                pool.submit(write, file, name, scale).result()
        return str(file)

    def run(self, *arguments: str) -> Cost:
        """The best of a few runs of the command, each with a new default store."""
        costs = []
        for _ in range(REPEATS):
            with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as log:
                start, env = time.perf_counter(), os.environ | {"XDG_DATA_HOME": home}
                process = subprocess.Popen([self.binary, *arguments], env=env, stdout=subprocess.DEVNULL, stderr=log)
                _, status, usage = os.wait4(process.pid, 0)
                assert status == 0, (arguments, log.seek(0), log.read())
                costs.append(((time.perf_counter() - start) * 1000, usage.ru_maxrss / 1024))
        return min(costs)

    def scale(self, title: str, name: str, command: str, *options: str) -> None:
        start = self.run(command, str(EXAMPLE)) if command == "count" else self.run("compact", str(EXAMPLE), *options)
        small, large = (self.run(command, self.file(name, scale), *options) for scale in SCALES)
        show(title, small, large, start)

    def archive(self, scale: int) -> list[Cost]:
        """Reads a store that has one long fold and many short ones, by command and as the page does."""
        store = str(self.folder / f"store-{scale}.db")
        server = conftest.Server(self.folder, ["--store", store], {})

        def call(path: str, body: bytes | None = None) -> bytes:
            headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
            with urllib.request.urlopen(urllib.request.Request(server.url + path, body, headers)) as response:
                return bytes(response.read())

        def page(path: str) -> Cost:
            return min(milliseconds(lambda: call(path)) for _ in range(REPEATS)), megabytes(server.process.pid, "VmHWM")

        try:
            for _ in range(500 * scale):
                call("/v1/compact", compact_body(json.dumps(shapes.chat(9, lambda: shapes.prose(3))), 200))
            long = call("/v1/compact", compact_body(pathlib.Path(self.file("prose", scale)).read_text(), 8000))
            fold = json.loads(long)["report"]["compression_id"]
            commands = [("log",), ("show", fold), ("recall", fold, "conber order")]
            costs = [self.run(*command, "--store", store) for command in commands]
            return costs + [page(f"/threadfold/api/{path}") for path in ("overview", "folds", f"folds/{fold}")]
        finally:
            server.kill()

    def stall(self) -> None:
        server = conftest.Server(self.folder, [], {})

        def post(messages: str, budget: int) -> float:
            headers = {"Content-Type": "application/json"}
            request = urllib.request.Request(server.url + "/v1/compact", compact_body(messages, budget), headers)
            return milliseconds(lambda: urllib.request.urlopen(request).read())

        def small() -> float:
            return post(json.dumps(shapes.chat(9, lambda: shapes.prose(3))), 200)

        try:
            with concurrent.futures.ThreadPoolExecutor(1) as pool:
                alone, beside = [small() for _ in range(200)], []
                huge = pool.submit(post, pathlib.Path(self.file("one message", 10)).read_text(), 8000)
                while not huge.done():
                    beside.append(small())
            for title, times in (("alone", alone), (f"beside one of {huge.result():.0f} ms", beside)):
                print(f"small folds {title}: median {statistics.median(times):.1f} ms, worst {max(times):.0f} ms")
        finally:
            server.kill()


def compact_body(messages: str, budget: int) -> bytes:
    return f'{{"budget": {budget}, "messages": {messages}}}'.encode()


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda path: str(pathlib.Path(path).resolve()))
    parser.add_argument("--topics", action="store_true", help="time that strategy too, which downloads a model")
    arguments = parser.parse_args()
    conftest.BINARY = arguments.binary
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.binary, pathlib.Path(folder))
        for name in shapes.REQUESTS:
            bench.scale(f"compact, {name}", name, "compact", *BUDGET)
        for strategy in ["summary", "rolling", "hierarchical", "selective"] + ["topics"] * arguments.topics:
            bench.scale(f"strategy {strategy}", "prose", "compact", *BUDGET, "--strategy", strategy)
        bench.scale("redaction", "prose", "compact", *BUDGET, "--redact", "email,phone,card,iban,national-id")
        for name in shapes.SAVED_CHATS:
            bench.scale(f"count, {name}", name, "count")
        bench.scale("eval", "prose", "eval", *BUDGET)
        titles = ["log", "show", "recall", "page, overview", "page, list", "page, one fold"]
        for title, small, large in zip(titles, *map(bench.archive, SCALES), strict=True):
            show(title, small, large)
        bench.stall()


if __name__ == "__main__":
    main()
