"""Responses come back as they were sent, and as they arrive."""

import http.client
import signal
import socket
import threading

import pytest
from provider import PATIENCE
from proxy_client import CHAT, MEMORY, PATHS, Response, ask, begin, history, request

# CRLF, a comment, and a character split between two parts.
PARTS = [b": ping\r\n\r\n", b'event: x\ndata: {"delta":"caf\xc3', b'\xa9"}\n\n', b"data: [DONE]\n\n"]


@pytest.mark.parametrize("stream", [True, False], ids=["asked", "unasked"])
def test_each_part_of_a_stream_arrives_before_the_next_is_sent(proxy, provider, stream):
    server, arrived = proxy(), threading.Semaphore(0)

    def parts():
        for part in PARTS:
            yield part
            arrived.acquire(timeout=2 * PATIENCE)

    for api, path in PATHS.items():
        provider.scripts.append(lambda handler: handler.stream(parts()))
        response = begin(server, path, request(history(40), api, stream=stream)).getresponse()
        assert response.headers["content-type"] == "text/event-stream"
        for part in PARTS:
            assert response.read(len(part)) == part
            arrived.release()
        assert response.read() == b"" and MEMORY in provider.requests[-1].raw


def test_errors_and_retry_headers_are_relayed_and_not_retried(proxy, provider):
    server, body = proxy(), b'{ "error" : {"message": "slow down \\u00e9"} }\n'
    headers = {"retry-after": "7", "retry-after-ms": "6500", "x-should-retry": "true", "request-id": "req_1"}
    headers["location"] = f"{provider.url}/elsewhere"
    for count, status in enumerate([307, 400, 401, 429, 500, 529], 1):
        provider.scripts.append(lambda handler, status=status: handler.reply(status, body, headers))
        response = ask(server, history(40), stream=True)
        assert (response.status, response.raw, len(provider.requests)) == (status, body, count)
        assert {name: response.headers[name] for name in headers} == headers
    assert len({received.raw for received in provider.requests}) == 1


def test_a_stream_that_breaks_is_not_passed_off_as_complete(proxy, provider):
    arrived = threading.Event()

    def parts():
        yield PARTS[0]
        arrived.wait(PATIENCE)
        raise ConnectionAbortedError

    provider.scripts.append(lambda handler: handler.stream(parts()))
    response = begin(proxy(), CHAT, request(history(1), stream=True)).getresponse()
    arrived.set()
    with pytest.raises(http.client.IncompleteRead):
        response.read()


@pytest.mark.parametrize("has_begun", [False, True], ids=["before-the-response", "mid-stream"])
def test_a_client_that_disconnects_cancels_the_upstream_call(proxy, provider, has_begun):
    cancelled = threading.Event()

    def hang(handler):
        if has_begun:
            handler.start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
            handler.wfile.flush()
        handler.rfile.read(1)
        cancelled.set()

    provider.scripts.append(hang)
    connection = begin(proxy(), CHAT, request(history(1), stream=True))
    provider.wait_for(1)
    if has_begun:
        connection.getresponse()
    connection.sock.shutdown(socket.SHUT_RDWR)
    assert cancelled.wait(PATIENCE)


def test_an_upstream_that_hangs_up_gives_a_502_to_retry(proxy, provider):
    provider.scripts.append(lambda handler: handler.connection.shutdown(socket.SHUT_RDWR))
    response = ask(proxy(), history(1))
    assert (response.status, response.headers["x-should-retry"]) == (502, "true")


def test_shutdown_lets_a_request_under_way_finish(proxy, provider):
    server, released = proxy(), threading.Event()
    idle = begin(server, "/threadfold/health")
    idle.getresponse().read()
    provider.scripts.append(lambda handler: released.wait(PATIENCE) and handler.answer())
    connection = begin(server, CHAT, request(history(40), stream=True))
    provider.wait_for(1)
    server.process.send_signal(signal.SIGTERM)
    assert idle.sock.recv(1) == b""
    released.set()
    assert Response(connection).raw.endswith(b"data: [DONE]\n\n")
    assert server.process.wait(PATIENCE) == 0
