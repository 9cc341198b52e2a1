import json
import os
import signal
import time

import pytest

from tests.commands import start_slsrt
from tests.engine.remote.conftest import KEY_ID, SECRET
from tests.support import read_jsonl, wait_for

KEYS = {"SLSRT_ACCESS_KEY_ID": KEY_ID, "SLSRT_ACCESS_KEY_SECRET": SECRET}


@pytest.fixture
def arguments(far, relay):
    return ["capture", f"{far.name}/raw", "--endpoint", relay.endpoint, "--out", "saved"]


@pytest.fixture
def capture(slsrt, arguments):
    return lambda *more, **keys: slsrt(*arguments, *more, env=os.environ | KEYS | keys)


@pytest.mark.main_job
def test_a_range_is_saved_by_shard_and_replays_unchanged(capture, slsrt, far, relay, tmp_path):
    start, end = int(time.time()) - 20, int(time.time()) - 10
    far.put_at(start - 1, [0])
    far.put_at(
        start,
        [1, 2],
        __topic__="web",
        __time_ns_part__="5",
        text='日志 "x"\n',
        **{"__tag__:a": "b"},
    )
    far.reshard(0, "split")
    far.put_at(end - 1, [3], "ff")
    far.put_at(end, [4], "ff")

    done = capture("--from", start, "--to", end)
    assert (done.returncode, done.stdout) == (0, "")
    assert "saved 3 logs" in done.stderr
    files = sorted((tmp_path / "saved").iterdir())
    assert [len(read_jsonl(file)) for file in files] == [2, 0, 1]
    assert {method for method, _ in relay.requests} == {"GET"}

    (tmp_path / "keep.dsl").write_text("")
    replayed = slsrt("replay", "keep.dsl", "saved")
    assert [json.loads(line) for line in replayed.stdout.splitlines()] == far.events("raw")[1:4]

    assert "pass --overwrite" in capture().stderr
    assert capture("--overwrite", "--shard", 2).returncode == 0
    assert [len(read_jsonl(file)) for file in (tmp_path / "saved").iterdir()] == [2]


def test_a_cut_link_is_waited_out(capture, far, relay, tmp_path):
    for n in range(120):
        far.put([n])
    fates = iter(["pass", "cut", "lose"])
    relay.fate = lambda _, path: next(fates, "pass") if "type=log" in path else "pass"
    done = capture()
    assert done.returncode == 0
    assert done.stderr.count("trying until it succeeds") == 1
    assert read_jsonl(tmp_path / "saved/shard-00000.jsonl") == far.events("raw")


def test_logs_that_expire_meanwhile_are_reported(capture, far, relay):
    def expire_before_the_pull(_, path):
        if "type=log" in path:
            far.expire_all()
        return "pass"

    far.put([1])
    relay.fate = expire_before_the_pull
    done = capture()
    assert (done.returncode, "1 log group expired" in done.stderr) == (1, True)


def test_an_interrupted_capture_leaves_nothing(arguments, far, relay, tmp_path):
    far.put([1])
    relay.fate = lambda _, path: "stall" if "type=log" in path else "pass"
    with start_slsrt(*arguments, cwd=tmp_path, env=os.environ | KEYS) as process:
        wait_for(lambda: any("type=log" in path for _, path in relay.requests))
        process.send_signal(signal.SIGTERM)
        assert process.wait(15) == 130
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("more", "keys", "message"),
    [
        ((), {"SLSRT_ACCESS_KEY_ID": "mistyped-id"}, "rejects the access key"),
        (("--shard", 7), {}, "has no shard 7; it has 0"),
        (("--from", "5min", "--to", "1h"), {}, "--to must come after --from"),
        (("--to", "1700000000000"), {}, "--to takes a Unix time in seconds"),
        (("--endpoint", "user:mistyped@127.0.0.1"), {}, "cannot use that endpoint"),
    ],
)
def test_a_mistake_is_named(capture, tmp_path, more, keys, message):
    done = capture(*more, **keys)
    assert done.returncode == 2
    assert message in done.stderr
    assert "mistyped" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_an_endpoint_that_never_answers_is_an_error(capture, relay):
    relay.cut()
    done = capture()
    assert (done.returncode, len(relay.requests)) == (2, 1)
    assert "cannot be reached" in done.stderr


def test_other_files_are_never_replaced(capture, tmp_path):
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/notes.txt").touch()
    assert "notes.txt is no part of a capture" in capture("--overwrite").stderr
