"""The rule author's commands, given rules that hang in C code or whose processes are killed."""

import json
import signal
import subprocess

import pytest

from tests.commands import start_slsrt
from tests.support import DEAF_PATTERN, DEAF_TEXT, is_running, wait_for, workers_of

HANGS = f'e_set("a", 1)\ne_set("b", regex_match(v("content"), r"{DEAF_PATTERN}"))'
STOPPED = "error: new.dsl:2: the rule's process was stopped after 0.1 s on one event"


@pytest.fixture(autouse=True)
def files(write, tmp_path, monkeypatch):
    write("old.dsl", "")
    write("new.dsl", HANGS)
    write("in.log", "before\n" * 20_000 + f"{DEAF_TEXT}\nafter\n")
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))


def start(tmp_path, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return start_slsrt(*arguments, cwd=tmp_path, text=True, **pipes)


@pytest.mark.parametrize("command", ["preview --advanced", "trace", "profile"])
def test_a_hang_is_stopped_and_its_line_named(slsrt, tmp_path, command):
    done = slsrt(*command.split(), "new.dsl", "in.log", "--limit", "event_seconds=0.1")
    assert (done.returncode, done.stderr) == (2, f"{STOPPED}\n")
    assert not any((tmp_path / "tmp").iterdir())


def test_a_hang_in_a_test_case_is_stopped(slsrt, write):
    write(
        "new.test.toml", f'[[case]]\nname = "x"\ninput = {{content = "{DEAF_TEXT}"}}\ndropped=true'
    )
    done = slsrt("test", "--limit", "event_seconds=0.1")
    assert (done.returncode, done.stderr) == (2, f"{STOPPED}\n")


def test_diff_names_the_event_too(slsrt):
    done = slsrt("diff", "old.dsl", "new.dsl", "in.log", "--limit", "event_seconds=0.1")
    assert (done.returncode, done.stderr) == (2, f"{STOPPED}; the event is at in.log:20001\n")


def test_diff_replaces_a_worker_that_is_killed_by_chance(tmp_path, write):
    write("new.dsl", 'e_set("a", 1)')
    with start(tmp_path, "diff", "old.dsl", "new.dsl", "-", "--json") as command:
        command.stdin.write(f"{'x' * 999}\n" * 9000)
        command.stdin.flush()
        [watched] = command.children()
        wait_for(lambda: workers_of(watched.pid))[0].kill()
        output, _ = command.communicate(f"{'x' * 999}\n" * 9000)
    assert json.loads(output)["differing"] == 18_000


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_the_watched_process_ends_with_the_command(tmp_path, ending, status):
    with start(tmp_path, "preview", "old.dsl", "-", "--advanced") as command:
        command.stdin.write("x\n" * 50_000)  # This returns once the command is reading.
        command.stdin.flush()
        [watched] = command.children()
        command.send_signal(ending)
        assert command.wait(60) == status
        wait_for(lambda: not is_running(watched))


def test_a_crash_is_an_error_without_a_traceback(tmp_path):
    with start(tmp_path, "preview", "old.dsl", "-", "--advanced") as command:
        command.stdin.write("x" * 200_000)  # The command waits for the rest of this line.
        command.stdin.flush()
        command.children()[0].kill()
        _, errors = command.communicate()
    assert command.returncode == 2
    assert errors.startswith("error: old.dsl: the rule's process was ended by signal 9")
