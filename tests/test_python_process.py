"""The package inside a process that starts, forks, is interrupted and exits."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest
from conftest import ROOT
from provider import PATIENCE
from python_host import python_environment, run_script


def test_a_first_call_imports_nothing_heavy(tmp_path):
    script = """
        import sys, threadfold
        threadfold.compact([{"role": "user", "content": "Hi"}], budget=100).messages
        print(*sys.modules)
    """
    assert not {"asyncio", "json", "logging", "inspect", "concurrent"} & set(run_script(tmp_path, script).split())


@pytest.mark.parametrize("hook", ["lambda _: started.set() or spin()", "aspin"])
def test_python_exits_cleanly_while_a_summarizer_works_ahead(tmp_path, hook):
    script = f"""
        import asyncio, threading, time, threadfold
        from proxy_client import history
        started = threading.Event()
        def spin():
            while True:
                time.sleep(0.001)
        async def aspin(request):
            started.set()
            while True:
                await asyncio.sleep(0.001)
        compactor = threadfold.Compactor(budget=1000, wait=False, summarizer={hook})
        compactor.prepare(history(40))
        print(started.wait({PATIENCE}))
    """
    assert run_script(tmp_path, script) == "True\n"


def test_python_exits_cleanly_while_another_thread_is_in_a_detector(tmp_path):
    script = f"""
        import threading, time, threadfold
        from proxy_client import history
        started = threading.Event()
        def detector(text):
            started.set()
            time.sleep(0.01)
            return []
        def work():
            try:
                threadfold.compact(history(4000), budget=1000, detector=detector)
            except RuntimeError:
                pass
        threading.Thread(target=work, daemon=True).start()
        print(started.wait({PATIENCE}))
    """
    assert run_script(tmp_path, script) == "True\n"


def test_topics_in_a_forked_child_is_an_error_and_not_a_hang(tmp_path):
    script = """
        import os, threadfold
        threadfold.compact([], budget=100, strategy="topics")
        if os.fork() == 0:
            try:
                threadfold.compact([], budget=100, strategy="topics")
            except threadfold.SettingsError as error:
                print(error)
        else:
            os.wait()
    """
    assert "spawn" in run_script(tmp_path, script)


@pytest.mark.parametrize("store", ["folds.db", os.environ.get("TEST_POSTGRES")], ids=["sqlite", "postgres"])
def test_a_forked_child_and_its_parent_both_go_on(tmp_path, store):
    assert store, "TEST_POSTGRES is unset; run under scripts/with-postgres"
    script = f"""
        import os, sys, warnings, threadfold
        from proxy_client import history
        from provider import SUMMARY
        warnings.simplefilter("ignore", DeprecationWarning)
        async def summarize(request):
            return SUMMARY
        compactor = threadfold.Compactor(
            budget=2000, store={store!r}, tenant=str(os.getpid()), require_audit=True, summarizer=summarize, fallback="error"
        )
        first = compactor.prepare(history(40))
        if os.fork() == 0:
            assert compactor.prepare(history(41)).messages[:-2] == first.messages
            print(compactor.prepare(history(80)).report["compression_id"])
            sys.exit()
        assert os.wait()[1] == 0
        result = compactor.prepare(history(81))
        assert result.report is None
        print(result.state["fold"]["id"])
    """
    child, parent = run_script(tmp_path, script).split()
    assert child == parent


@pytest.mark.parametrize("interface", ["library", "command"])
def test_ctrl_c_stops_a_wait_for_the_summarizer(tmp_path, summarizer, interface):
    summarizer.released.clear()
    command = ["threadfold", "compact", str(ROOT / "examples/support.json"), "--budget", "400", *summarizer.flags]
    calls = {
        "library": f"threadfold.compact(history(40), budget=999, summarizer='openai:mock', summarizer_url='{summarizer.url}/v1')",
        "command": f"sys.argv = {command}; threadfold.__main__.main()",
    }
    # A test run in the background would inherit an ignored SIGINT.
    script = f"""
        import signal, sys, threadfold.__main__
        from proxy_client import history
        signal.signal(signal.SIGINT, signal.default_int_handler)
        {calls[interface]}
    """
    process = subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script)],
        env=python_environment(tmp_path),
        stderr=subprocess.DEVNULL,
    )
    try:
        summarizer.wait_for(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT
    finally:
        process.kill()
