"""Replays whose workers die, hang or swell, and replays that are stopped."""

import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support import DEAF_PATTERN, DEAF_TEXT, is_running, read_jsonl, wait_for, workers_of

LINES = 12_000
PADDING = "x" * 300


@pytest.fixture
def start(tmp_path):
    """Start a replay of standard input, which lasts until that is closed."""
    started = []

    def run(*options, **settings):
        (tmp_path / "rule.dsl").write_text('e_set("n", ct_int(str_strip(v("content"), "x")))')
        (tmp_path / "tmp").mkdir()
        started.append(
            psutil.Popen(
                [sys.executable, "-m", "slsrt", "replay", "rule.dsl", "-", *options],
                cwd=tmp_path,
                env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
                stdin=subprocess.PIPE,
                stderr=subprocess.PIPE,
                **settings,
            )
        )
        return started[-1]

    yield run
    for process in started:
        with process:
            if process.poll() is None:
                process.kill()


def feed(process, numbers):
    process.stdin.write("".join(f"{n}{PADDING}\n" for n in numbers).encode())
    process.stdin.flush()


def supervisor_of(process):
    [watched] = wait_for(process.children)
    return watched


def family_of(process):
    feed(process, range(2000))
    wait_for(lambda: workers_of(supervisor_of(process).pid))
    return process.children(recursive=True)


@pytest.mark.parametrize("fork_server_too", [False, True])
def test_killed_workers_change_nothing_in_the_output(start, tmp_path, fork_server_too):
    process = start("--out", "out", "--shards", "2")
    for round_number in range(4):
        feed(process, range(round_number * LINES, (round_number + 1) * LINES))
        victims = wait_for(lambda: workers_of(supervisor_of(process).pid))
        for victim in victims + (supervisor_of(process).children() if fork_server_too else []):
            victim.kill()
        wait_for(lambda victims=victims: not any(map(is_running, victims)))
    _, errors = process.communicate()
    assert process.returncode == 0, errors
    events = read_jsonl(tmp_path / "out" / "output" / "default.jsonl")
    assert [int(event["n"]) for event in events] == list(range(4 * LINES))
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["accept"] == summary["delivered"] == 4 * LINES
    assert summary["workers"]["restarts"] >= 4


def test_a_suspended_worker_is_replaced_and_no_event_is_blamed(start, tmp_path):
    process = start("--out", "out", "--shards", "1", "--limit", "event_seconds=0.2")
    feed(process, range(2000))
    wait_for(lambda: any(path.stat().st_size for path in tmp_path.rglob("default.jsonl")))
    [victim] = workers_of(supervisor_of(process).pid)
    victim.suspend()
    feed(process, range(2000, 4000))
    _, errors = process.communicate(timeout=30)
    assert (process.returncode, b"stayed suspended" in errors) == (0, True), errors
    events = read_jsonl(tmp_path / "out" / "output" / "default.jsonl")
    assert [int(event["n"]) for event in events] == list(range(4000))


@pytest.mark.parametrize(
    ("pattern", "poison", "reason"),
    [
        (r"(a|aa)+$", "a" * 80 + "!", "took over 0.3 s"),
        (DEAF_PATTERN, DEAF_TEXT, "was stopped after 0.3 s"),
    ],
    ids=["stopped by the timer", "deaf to signals"],
)
def test_a_runaway_regex_fails_its_event_alone(slsrt, tmp_path, pattern, poison, reason):
    (tmp_path / "rule.dsl").write_text(
        f'e_set("seen", 1)\ne_set("hit", regex_match(v("content"), r"{pattern}"))'
    )
    (tmp_path / "in.log").write_text(f"before\n{poison}\nafter\n")
    done = slsrt("replay", "rule.dsl", "in.log", "--out", "out", "--limit", "event_seconds=0.3")
    [failed] = read_jsonl(tmp_path / "out" / "failed.jsonl")
    assert done.returncode == 1
    assert (failed["line"], failed["rule_line"], failed["event"]) == (2, 2, {"content": poison})
    assert reason in failed["reason"]
    events = read_jsonl(tmp_path / "out" / "output" / "default.jsonl")
    assert [event["content"] for event in events] == ["before", "after"]


def test_over_its_memory_budget_a_job_is_slowed_and_does_not_fail(slsrt, tmp_path):
    (tmp_path / "rule.dsl").write_text("")
    (tmp_path / "in.log").write_text(f"{PADDING}\n" * 2000)
    done = slsrt("replay", "rule.dsl", "in.log", "--limit", "worker_memory_bytes=1MB")
    assert (done.returncode, done.stdout.count("\n")) == (0, 2000)
    assert "over its memory budget" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_replay_leaves_no_process_and_no_file(start, tmp_path, number):
    process = start("--out", "out")
    family = family_of(process)
    process.send_signal(number)
    assert process.wait(30) == 130
    assert b"Traceback" not in process.stderr.read()
    assert not any(map(is_running, family))
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["rule.dsl", "tmp"]


def test_a_background_job_goes_on_ignoring_ctrl_c(start):
    process = start("--out", "out", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    for member in process, *family_of(process):
        member.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 0


@pytest.mark.parametrize("victim", ["command", "supervisor"])
def test_workers_end_with_a_replay_that_is_killed(start, victim):
    # The signal that tells of the command's end is ignored by default on macOS.
    process = start("--out", "out", preexec_fn=lambda: signal.signal(signal.SIGIO, signal.SIG_IGN))
    family = family_of(process)
    (process if victim == "command" else supervisor_of(process)).kill()
    assert wait_for(lambda: not any(map(is_running, family)))


def test_a_closed_pipe_stops_the_replay_quietly(start, tmp_path):
    process = start(stdout=subprocess.PIPE)
    family = family_of(process)
    assert json.loads(process.stdout.readline())["n"] == "0"
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (0, b"")
    assert not any(map(is_running, family))
    assert list((tmp_path / "tmp").iterdir()) == []


def test_ctrl_c_works_while_nobody_reads_the_output(start):
    process = start(stdout=subprocess.PIPE)
    family_of(process)
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130


@pytest.mark.parametrize("moment", ["before a worker starts", "as a worker dies", "at the end"])
def test_a_suspended_fork_server_holds_up_nothing(start, tmp_path, moment):
    process = start("--out", "out", "--shards", "1")
    wait_for(lambda: list(tmp_path.glob(".slsrt-staging-*")))
    [fork_server] = supervisor_of(process).children()
    if moment != "before a worker starts":
        family_of(process)
    fork_server.suspend()
    if moment == "as a worker dies":
        workers_of(supervisor_of(process).pid)[0].kill()
    _, errors = process.communicate(None if moment == "at the end" else b"7\n", timeout=60)
    assert process.returncode == 0, errors
    events = read_jsonl(tmp_path / "out" / "output" / "default.jsonl")
    assert events[-1]["n"] == ("1999" if moment == "at the end" else "7")


def test_the_next_run_clears_what_a_killed_replay_left_but_not_a_copy_of_it(start, tmp_path):
    process, temporary = start(stdout=subprocess.DEVNULL), tmp_path / "tmp"
    process.stdin.write(b"not a number\n")
    family = family_of(process)
    [failed] = wait_for(lambda: list(temporary.glob("*/failed.jsonl")))
    process.kill()
    wait_for(lambda: not any(map(is_running, [process, *family])))
    shutil.copytree(failed.parent, temporary / "slsrt-kept")
    command = [sys.executable, "-m", "slsrt", "replay", "rule.dsl", "-"]
    settings = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(temporary)}}
    subprocess.run(command, input=b"1\n", capture_output=True, check=True, **settings)
    assert [path.name for path in temporary.iterdir()] == ["slsrt-kept"]
