"""No client can take the server's memory or files, or keep it from the others."""

import contextlib
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slsrt.api.calls.json_logs import groups_as_json
from slsrt.api.http.connections import TICK_SECONDS, Connection, Connections, State
from slsrt.api.testing import running_server
from slsrt.core.units import KB, MB
from slsrt.logstores.protobuf import LogGroup, LogGroupList
from tests.api.bad_clients import (
    PULL,
    connect,
    hang_up,
    head,
    large_group,
    start_pull,
    start_upload,
)
from tests.api.support import SIGNED, exchange
from tests.support import wait_for

GROUP = large_group(8 * MB)


@contextlib.contextmanager
def server_with_a_large_group(folder):
    (config := folder / "server.toml").write_text("[limits]\nquotas = false")
    with running_server(config) as server:
        server.create("demo/bulk")
        assert put(server, GROUP) == (200, b"")
        yield server


@pytest.fixture
def server(tmp_path):
    """A test that weighs the server, or fills it, needs one that no other test has used."""
    with server_with_a_large_group(tmp_path) as server:
        yield server


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with server_with_a_large_group(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def keep():
    """Keep a socket open until the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


def put(server, body, logstore="bulk"):
    return exchange(server, "POST", f"/logstores/{logstore}", body, host="demo.test")


def pull(server, target=PULL, **headers):
    return exchange(server, "GET", target, headers=SIGNED | headers, host="demo.test")


def megabytes(server):
    return psutil.Process(server.process.pid).memory_info().rss / MB


def read_to_end(client):
    received = bytearray()
    with contextlib.suppress(ConnectionError):
        while block := client.recv(MB):
            received += block
    return bytes(received)


def test_clients_that_hang_up_or_go_idle_leave_nothing_behind(server, keep):
    before = megabytes(server)
    for n in range(30):
        client = start_pull(server, "demo")
        assert client.recv(12) == b"HTTP/1.1 200"
        hang_up(client, reset=n % 2)
        hang_up(start_upload(server, "demo", 8 * MB), reset=n % 2)
        with keep(start_pull(server, "demo")).makefile("rb") as idle:
            assert len(idle.read(len(GROUP))) == len(GROUP)
    assert megabytes(server) - before < 120  # A leak of any one of the three would take 240.


@pytest.mark.main_job
def test_clients_that_never_read_are_dropped_to_serve_one_that_does(server, keep):
    before = megabytes(server)
    clients = [keep(start_pull(server, "demo")) for _ in range(50)]
    status, body = pull(server)
    assert (status, LogGroupList.FromString(body).groups) == (200, [GROUP])
    for client in clients:
        with contextlib.suppress(ConnectionError):
            client.recv(1)
    assert megabytes(server) - before < 280
    assert len(read_to_end(clients[0])) < len(GROUP)


def test_stalled_uploads_hold_up_no_write(server, keep):
    early = [keep(start_upload(server, "demo", 100 * KB)) for _ in range(40)]
    assert put(server, GROUP) == (200, b"")
    for client in early:  # The write did not wait for them to time out.
        with pytest.raises(BlockingIOError):
            client.setblocking(False)
            client.recv(1)
    late = [keep(start_upload(server, "demo", 9 * MB)) for _ in range(20)]
    assert put(server, GROUP) == (200, b"")
    with pytest.raises(BlockingIOError):
        late[-1].setblocking(False)
        late[-1].recv(1)


def test_more_large_transfers_than_fit_at_once_all_succeed(server):
    with ThreadPoolExecutor(24) as pool:
        assert set(pool.map(lambda _: put(server, GROUP), range(24))) == {(200, b"")}
        assert {len(body) > len(GROUP) for _, body in pool.map(pull, [server] * 24)} == {True}


@pytest.fixture
def small_server(keep, tmp_path, monkeypatch, cold_servers):
    """It has places for 100 connections, under a limit on open files that it cannot raise."""
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nulimit -n 200 && exec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(python))
    return keep(running_server())


def test_more_idle_connections_than_open_files_keep_nobody_out(small_server, keep):
    server = small_server
    idle = [keep(connect(server)) for _ in range(250)]
    server.create("demo/source")
    server.put("demo/source", [{"n": "1"}])
    assert len(server.read("demo/source")) == 1
    assert read_to_end(idle[0]) == b""


def test_busy_clients_are_asked_to_give_up_their_places_when_all_are_taken(small_server, keep):
    def is_kept_open(client):
        client.sendall(head("demo", "GET", "/logstores"))
        if is_closed := b"Connection: close" in client.recv(4096):
            read_to_end(client)  # Or the next might come before the place is free, and win another.
        return not is_closed

    kept = [is_kept_open(keep(connect(small_server))) for _ in range(120)]
    assert kept[:90] == [True] * 90
    assert kept[100:] == [False] * 20


def test_endless_headers_and_requests_sent_far_ahead_are_cut_off(shared_server, keep):
    headers = [f"x-{n}: {'v' * 8000}" for n in range(100)]
    ahead = head("demo", "GET", PULL) + head("demo", "GET", "/", *headers[:2]) * 50
    for sent in head("demo", "GET", "/", *headers), ahead:
        client = keep(connect(shared_server))
        with contextlib.suppress(ConnectionError):
            client.sendall(sent)
        assert len(read_to_end(client)) < len(GROUP)


@pytest.mark.main_job
def test_one_connection_serves_any_number_of_requests(shared_server, keep):
    client = keep(connect(shared_server))
    request = head("demo", "GET", "/logstores", f"x-padding: {'v' * 4000}")
    for _ in range(100):
        client.sendall(request)
        reply = b""
        while not reply.endswith(b"}"):
            reply += (block := client.recv(MB))
            assert block


def test_a_client_that_asks_before_it_sends_is_told_to_go_on(shared_server, keep):
    client, body = keep(connect(shared_server)), large_group(KB)
    headers = f"Content-Length: {len(body)}", "Expect: 100-continue"
    client.sendall(head("demo", "POST", "/logstores/bulk", *headers))
    assert client.recv(MB) == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.sendall(body)
    assert client.recv(12) == b"HTTP/1.1 200"


def test_a_client_hears_why_a_large_body_was_refused(shared_server):
    assert put(shared_server, bytes(30 * MB)) == (413, "PostBodyTooLarge")
    assert exchange(shared_server, "POST", "/", GROUP, headers={}) == (401, "Unauthorized")


def test_large_json_pulls_take_little_memory_and_leave_metrics_free(server):
    log = {"time": 1, "contents": [{"key": "k", "value": "v"}] * 20}
    server.create("demo/dense")
    put(server, LogGroup(logs=[log]).SerializeToString() * 10_000, "dense")
    before, scrapes = megabytes(server), 0
    with ThreadPoolExecutor(8) as pool:
        target = PULL.replace("bulk", "dense")
        pulls = [pool.submit(pull, server, target, Accept="application/json") for _ in range(8)]
        while not any(each.done() for each in pulls) or not scrapes:
            scrapes += exchange(server, "GET", "/metrics")[0] == 200
        wait_for(lambda: all(each.done() for each in pulls))
        peak = megabytes(server)
    assert len(json.loads(pulls[0].result()[1])["logGroupList"][0]["LogItems"]) == 10_000
    assert peak - before < 100
    assert scrapes > 3


@pytest.mark.parametrize(("state", "seconds"), [(State.IDLE, 60), (State.TRANSFERRING, 30)])
def test_a_connection_is_dropped_once_it_has_made_no_progress_for_its_time(state, seconds):
    def wait(seconds):
        for _ in range(round(seconds / TICK_SECONDS)):
            connections.tick()

    connections, connection = (
        Connections(None),
        Connection(None, None, lambda _: None, lambda: False),
    )
    connections._open.add(connection)
    with connection.during(State.WORKING):
        wait(1000)
    with connection.during(state):
        wait(seconds)
        connection.moved(MB)
        wait(seconds)
        connection.moved(KB)
        assert not connection.is_closed
        wait(1)
        assert connection.is_closed


@pytest.mark.parametrize(("command", "is_tuned"), [("serve", False), ("replay", True)])
def test_the_server_keeps_the_usual_garbage_collection(command, is_tuned):
    code = "import atexit, gc; from slsrt.cli.main import main; usual = gc.get_threshold()\n"
    code += "atexit.register(lambda: print(gc.get_threshold() != usual)); main()"
    printed = subprocess.check_output([sys.executable, "-c", code, command, "--help"], text=True)
    assert printed.split()[-1] == str(is_tuned)


PAIRS = st.lists(
    st.fixed_dictionaries({"key": st.text(min_size=1), "value": st.text()}), max_size=3
)
LOGS = st.lists(st.fixed_dictionaries({"time": st.integers(0, 2**32 - 1), "contents": PAIRS}))


@given(st.lists(st.builds(LogGroup, logs=LOGS, tags=PAIRS, topic=st.text()), max_size=2))
def test_json_that_is_written_piece_by_piece_is_whole(groups):
    def pairs(messages):
        return [{"Key": pair.key, "Value": pair.value} for pair in messages]

    assert json.loads(groups_as_json(g.SerializeToString() for g in groups))["logGroupList"] == [
        {
            "Topic": group.topic,
            "Source": "",
            "LogTags": pairs(group.tags),
            "LogItems": [
                {"Time": log.time, "TimeNs": 0, "Contents": pairs(log.contents)}
                for log in group.logs
            ],
        }
        for group in groups
    ]


def test_what_is_not_http_leaves_no_traceback(capfd, keep):
    with running_server() as server:
        client = keep(connect(server))
        client.sendall(b"GET / HTTP/1.1\r\nno colon\r\n\r\n")
        assert b" 400 " in client.recv(MB)
    assert "Traceback" not in capfd.readouterr().err
