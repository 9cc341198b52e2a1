"""Replays on a cluster: the local result, whatever befalls the machines."""

import asyncio
import contextlib
import signal
import subprocess
import sys
import time

import psutil
import pytest

from slsrt.cluster.membership import within
from tests.cluster.conftest import result_in, summary_in
from tests.support import DEAF_PATTERN, DEAF_TEXT, is_running, read_jsonl, wait_for, workers_of

RULE = """
e_regex("content", r"^(?P<n>\\w+) ")
e_set("half", op_div_floor(ct_int(v("n")), 2))
e_if(op_mod(v("n"), 2), e_output("odd"))
"""
BLOCKS = [
    "".join(f"{n if n % 999 else 'bad'} {'x' * 500}\n" for n in range(first, first + 9000)).encode()
    for first in range(0, 27_000, 9000)
]


@pytest.fixture(autouse=True)
def rule(tmp_path):
    (tmp_path / "rule.dsl").write_text(RULE)


@pytest.fixture
def running(start, cluster):
    """Start a replay of standard input, and return once it has a process on each Dask worker."""

    def run(**settings):
        command = start("replay", "rule.dsl", "-", "--out", "out", on=cluster, **settings)
        command.feed(BLOCKS[0] + BLOCKS[1])
        wait_for(lambda: len(cluster.job_processes()) == 2)
        return command

    return run


def assert_ends_as_locally(command, start, tmp_path):
    command.feed(BLOCKS[2])
    command.finish(1)
    local = start("replay", "rule.dsl", "-", "--out", "local")
    local.feed(b"".join(BLOCKS))
    local.finish(1)
    assert result_in(tmp_path / "out") == result_in(tmp_path / "local")
    assert summary_in(tmp_path / "out")["accept"] == 27_000


@pytest.mark.main_job
def test_more_shards_than_threads_print_what_a_local_replay_does(start, cluster, tmp_path):
    (tmp_path / "in.log").write_bytes(b"".join(BLOCKS))
    arguments = ("replay", "rule.dsl", "in.log", "--shards", "8")
    assert start(*arguments, on=cluster).finish(1) == start(*arguments).finish(1) != b""
    assert not cluster.descendants()


def test_a_killed_dask_worker_takes_its_processes_and_changes_nothing(
    running, cluster, start, tmp_path
):
    command, victim = running(), cluster.workers[0]
    orphans = victim.children(recursive=True)
    cluster.kill(victim)
    wait_for(lambda: not any(map(is_running, orphans)))
    wait_for(lambda: "was lost with the Dask worker" in command.errors())
    [newcomer] = cluster.add_workers(1)
    wait_for(lambda: workers_of(newcomer.pid))
    assert_ends_as_locally(command, start, tmp_path)
    assert summary_in(tmp_path / "out")["workers"]["restarts"] >= 1
    assert not cluster.descendants()


def test_a_machine_that_is_cut_off_and_comes_back_changes_nothing(start, cluster, tmp_path):
    command = start(
        "replay", "rule.dsl", "-", "--out", "out", "--shards", "1", on=cluster, timeout=4
    )
    command.feed(BLOCKS[0])
    [process] = wait_for(cluster.job_processes)
    machine = process.parent().parent()
    process.suspend()
    command.feed(BLOCKS[1])
    wait_for(lambda: len(list(tmp_path.glob(".slsrt-staging-*/scratch/chunk-*"))) >= 2)
    machine.suspend()
    try:
        process.resume()  # It goes on with its lease, unheard.
        wait_for(lambda: "was lost" in command.errors())
        wait_for(lambda: len(cluster.job_processes()) == 2)
    finally:
        machine.resume()
    wait_for(lambda: not is_running(process))
    assert_ends_as_locally(command, start, tmp_path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_command(running, cluster, tmp_path, number):
    wait_for(lambda: not cluster.descendants())  # An earlier job's fork servers may linger.
    command = running()
    command.send_signal(number)
    if number == signal.SIGINT:
        command.finish(130)
        assert not cluster.descendants()
        assert not list(tmp_path.glob(".slsrt-staging-*"))
    wait_for(lambda: not cluster.descendants(), 30)


def test_a_paused_command_loses_its_processes_and_goes_on_afterwards(
    running, cluster, start, tmp_path
):
    command = running(timeout=2)
    [supervisor] = command.children()
    supervisor.suspend()
    time.sleep(4 * 2 + 1)  # A job gives up on a cluster that has had no worker for four timeouts.
    wait_for(lambda: not cluster.job_processes())
    supervisor.resume()
    assert_ends_as_locally(command, start, tmp_path)


def test_a_dask_worker_that_joins_is_put_to_work(start, cluster, tmp_path):
    (tmp_path / "rule.dsl").write_text(RULE + 'e_set("hash", sha1_encoding(op_mul(v("n"), 999)))')
    command = start("replay", "rule.dsl", "-", "--out", "out", on=cluster)
    command.feed(BLOCKS[0])
    wait_for(cluster.job_processes)
    cluster.add_workers(1)
    while len(cluster.workers_at_work()) < 3:
        command.feed(BLOCKS[1])  # With any pause here, two workers might keep up.
    command.finish(1)


def test_a_call_that_swallows_its_cancellation_holds_up_nothing():
    async def stubborn():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Event().wait()

    async def cancel_a_wait():
        waiting = asyncio.ensure_future(within(60, stubborn()))
        await asyncio.sleep(0.01)
        waiting.cancel()
        await asyncio.wait([waiting])
        return waiting.cancelled()

    assert asyncio.run(cancel_a_wait())


def test_only_dask_listens_and_only_on_loopback(running, cluster):
    def listening(process):
        with contextlib.suppress(psutil.NoSuchProcess):  # An earlier job's may be ending.
            found = process.net_connections()
            return {each.laddr.ip for each in found if each.status == psutil.CONN_LISTEN}

    command = running()
    [watched] = command.children()
    assert not any(map(listening, [command, watched, *cluster.descendants()]))
    for process in (cluster.scheduler, *cluster.workers):
        assert listening(process) == {"127.0.0.1"}
    assert {each.raddr.ip for each in watched.net_connections()} == {"127.0.0.1"}
    command.finish(1)


def test_workers_map_one_table_file(start, cluster, tmp_path):
    rows = "".join(f"{n},name {n}\n" for n in range(20_000))
    (tmp_path / "names.csv").write_text(f"n,name\n{rows}")
    (tmp_path / "rule.dsl").write_text(
        'e_regex("content", r"^(?P<n>\\w+) ")\n'
        'e_table_map(res_rds_mysql("db", "u", "p", "shop", table="names"), "n", "name")'
    )
    options = ("--resource", "shop.names=names.csv", "--out", "out")
    command = start("replay", "rule.dsl", "-", *options, on=cluster)
    command.feed(BLOCKS[0] + BLOCKS[1])

    def mapped_tables():
        maps = [each for process in cluster.job_processes() for each in process.memory_maps()]
        paths = [each.path for each in maps if "slsrt-tables-" in each.path]
        return len(paths) == 2 and paths

    assert len(set(wait_for(mapped_tables))) == 1
    command.finish()
    assert b'"name":"name 17999"' in result_in(tmp_path / "out")["default.jsonl"]


def test_a_plain_replay_imports_nothing_of_dask(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "slsrt", "replay", "rule.dsl", "-"]
    done = subprocess.run(command, cwd=tmp_path, input="2 x\n", capture_output=True, text=True)
    imported = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert "slsrt.engine.supervisor" in imported
    assert not imported & {"dask", "distributed", "tornado", "slsrt.cluster"}


def test_the_watchdog_stops_a_hung_event_and_names_its_rule_line(start, cluster, tmp_path):
    (tmp_path / "rule.dsl").write_text(
        f'e_set("a", 1)\ne_set("b", regex_match(v("content"), r"{DEAF_PATTERN}"))'
    )
    (tmp_path / "in.log").write_text(f"before\n{DEAF_TEXT}\nafter\n")
    options = ("--out", "out", "--limit", "event_seconds=0.3")
    start("replay", "rule.dsl", "in.log", *options, on=cluster).finish(1)
    [failed] = read_jsonl(tmp_path / "out" / "failed.jsonl")
    assert (failed["line"], failed["rule_line"]) == (2, 2)
    assert "was stopped after 0.3 s" in failed["reason"]
    assert summary_in(tmp_path / "out")["delivered"] == 2


def test_a_worker_over_its_memory_budget_is_slowed(start, cluster):
    command = start("replay", "rule.dsl", "-", "--limit", "worker_memory_bytes=1MB", on=cluster)
    command.feed(b"2 x\n")
    assert command.finish().count(b"\n") == 1
    assert "over its memory budget" in command.errors()
