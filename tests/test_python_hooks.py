"""Python functions as summarizer, scorer and detector."""

import asyncio
import concurrent.futures
import gc
import re
import sys
import threading
import weakref

import pytest
from provider import MODEL_FACT, PATIENCE, SUMMARY
from proxy_client import history

import threadfold as tf

# Small enough that a fold takes several requests, on several threads.
SPLIT = {"budget": 1000, "summarizer_window": "4k"}


def summarize(request):
    assert "Parcel" in request.prompt and "summary" in request.schema["properties"] and request.max_tokens
    assert [message["content"] for message in request.messages] == [request.system, request.prompt]
    return SUMMARY


async def asummarize(request):
    await asyncio.sleep(0)
    return summarize(request)


@pytest.mark.parametrize("function", [summarize, asummarize, lambda request: asummarize(request)])
def test_any_function_summarizes_for_any_caller(function):
    async def blocking_inside_a_loop():
        return tf.compact(history(120), summarizer=function, **SPLIT)

    for result in (
        tf.compact(history(120), summarizer=function, **SPLIT),
        asyncio.run(tf.acompact(history(120), summarizer=function, **SPLIT)),
        asyncio.run(blocking_inside_a_loop()),
    ):
        assert MODEL_FACT in result.report["compressed_summary"]
        assert result.report["summarizer_run"]["requests"] > 1


def test_each_callers_coroutines_run_on_its_own_loop():
    loops, both_started = {}, threading.Barrier(2)

    async def note_loop(request):
        assert asyncio.get_running_loop() is loops[re.search("Crate|Box", request.prompt)[0]]
        return SUMMARY

    async def converse(subject):
        loops[subject] = asyncio.get_running_loop()
        both_started.wait(PATIENCE)
        return await compactor.aprepare(history(120, f"Parcel {subject}"))

    compactor = tf.Compactor(summarizer=note_loop, fallback="error", **SPLIT)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda subject: asyncio.run(converse(subject)), ["Crate", "Box"]))
    assert [result.report["fallback"] for result in results] == [None, None]


def refuse(request):
    raise ConnectionError("refused api_key=" + "Zx81kQ0pLm42Ww7RtY5v")


@pytest.mark.parametrize(
    ("function", "words"),
    [(refuse, "ConnectionError: refused"), (lambda _: 7, "returned int"), (lambda _: None, "unusable")],
)
def test_a_failing_summarizer_costs_no_turn(function, words):
    result = tf.compact(history(40), budget=1000, summarizer=function)
    assert words in result.report["fallback"] and "Zx81" not in str(result.report)
    assert result.messages == tf.compact(history(40), budget=1000).messages
    with pytest.raises(tf.SummarizerError, match=words):
        tf.compact(history(40), budget=1000, summarizer=function, fallback="error")


def test_the_timeout_holds_for_a_function():
    released = threading.Event()
    result = tf.compact(history(40), budget=1000, summarizer=lambda _: released.wait(), summarizer_timeout=0.05)
    released.set()
    assert "no reply in 0.05 seconds" in result.report["fallback"]


def test_cancelling_a_call_cancels_its_summarizer_and_records_nothing():
    async def main():
        started, cancelled = asyncio.Event(), asyncio.Event()

        async def stall_once(request):
            if started.is_set():
                return SUMMARY
            started.set()
            try:
                await asyncio.Future()
            finally:
                cancelled.set()

        compactor = tf.Compactor(budget=1000, summarizer=stall_once)
        call = asyncio.create_task(compactor.aprepare(history(40)))
        await started.wait()
        call.cancel()
        await cancelled.wait()
        return await compactor.aprepare(history(40))

    assert MODEL_FACT in asyncio.run(asyncio.wait_for(main(), PATIENCE)).report["compressed_summary"]


def test_an_async_summarizer_works_ahead_on_the_callers_loop():
    async def main():
        loop, released = asyncio.get_running_loop(), asyncio.Event()

        async def held(request):
            assert asyncio.get_running_loop() is loop
            await released.wait()
            return SUMMARY

        compactor = tf.Compactor(budget=1000, summarizer=held, wait=False)
        assert "not ready" in (await compactor.aprepare(history(40))).report["fallback"]
        released.set()
        for exchanges in range(41, 400):
            result = await compactor.aprepare(history(exchanges))
            if MODEL_FACT in str(result.messages):
                return True
            await asyncio.sleep(0.01)

    assert asyncio.run(main())


def test_other_threads_run_while_the_engine_does():
    """Here only the engine can give the GIL up, since Python is told never to switch threads by itself."""
    compactor, messages, stages = tf.Compactor(budget=1000), history(2000), []
    compactor.prepare(history(1))
    worker = threading.Thread(target=lambda: stages.append(compactor.prepare(messages) and "finished"))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(PATIENCE)
    try:
        worker.start()
        stages.append("running")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert stages == ["running", "finished"]


def test_a_scorer_chooses_what_selective_keeps():
    def scorer(role, text):
        return float(role == "user" and "P-7 " in text)

    settings = {"budget": 1000, "strategy": "selective"}
    assert "Parcel P-7 left depot 0 with a load of 91 kg. Tell me" in str(
        tf.compact(history(40), scorer=scorer, **settings).messages
    )
    with pytest.raises(ValueError, match="from 0 to 1"):
        tf.compact(history(40), scorer=lambda role, text: float("nan"), **settings)


def test_a_detector_counts_in_characters():
    prompts = []
    messages = [{"role": "user", "content": "Always greet 😀 café owner Zoë Quill first."}, *history(40)[1:]]
    result = tf.compact(
        messages,
        budget=1000,
        detector=lambda text: (match.span() for match in re.finditer("Zoë Quill", text)),
        summarizer=lambda request: prompts.append(request.prompt) or SUMMARY,
    )
    for text in (prompts[0], result.report["compressed_summary"]):
        assert re.search(r"café owner \[\S+\] first", text)


@pytest.mark.parametrize(
    ("detector", "error"), [(lambda _: 1 / 0, ZeroDivisionError), (lambda _: [(0, 9**9)], ValueError)]
)
def test_a_broken_detector_stops_the_call_before_anything_is_stored(threadfold, tmp_path, capfd, detector, error):
    store = tmp_path / "folds.db"
    tf.Compactor(store=store).warm_up()
    with pytest.raises(error):
        tf.compact(history(40), budget=1000, detector=detector, store=store)
    assert capfd.readouterr().err == ""
    assert not any(b"depot" in path.read_bytes() for path in tmp_path.glob("folds.db*"))
    assert "compression_id" not in threadfold("log", "--store", store, "--json")


def test_a_compactor_whose_hooks_are_its_owners_methods_is_collected():
    class Chat:
        def __init__(self):
            self.compactor = tf.Compactor(budget=1000, summarizer=self.hook, scorer=self.hook, detector=self.hook)

        def hook(self, *_):
            return []

    chat = weakref.ref(Chat())
    gc.collect()
    assert chat() is None
