"""Outputs that no logstore could take: an impossible time, or far too much from one event."""

import json
import resource
import subprocess
import sys

import psutil
import pytest

from slsrt import compile_rule
from slsrt.api.testing import running_server
from slsrt.core.errors import InputError
from slsrt.core.outcome import Outcome
from slsrt.core.units import MB
from slsrt.runtime.records import Group
from slsrt.runtime.tally import Tally
from slsrt.runtime.transform import Transformer
from tests.engine.project import projects_on
from tests.support import read_jsonl

COPYING = {
    "dsl": ["", 'e_output("a")', 'e_coutput("a")\ne_drop()', 'e_split("n")'],
    "spl": ["*", "* | extend m = n", "* | expand-values n"],
}
RULES = [(language, rule) for language, rules in COPYING.items() for rule in rules]


@pytest.mark.parametrize(
    ("time", "look"),
    [
        ("1741523445123", "looks like milliseconds"),
        ("1741523445123.5", "looks like milliseconds"),
        ("1741523445123456", "looks like microseconds"),
        ("1741523445123456789", "looks like nanoseconds"),
        ("-1", "is negative"),
        ("4294967296", "is after the year 2106"),
        ("2025-03-09", "looks like a date"),
        ("09/Mar/2025:12:30:45 +0000", "looks like a date"),
        ("20250309123045", "looks like a date"),
        ("", "is empty"),
        ("1.7e9", "is not a plain number"),
        ("1٧٤١٥٢٣٤٤٥", "is not a plain number"),
    ],
)
def test_an_impossible_time_fails_its_event_and_is_described(time, look):
    for language, rule in RULES:
        events = [{"__time__": each, "n": "[1]"} for each in ("60", time, "4294967295")]
        result = compile_rule(rule, language).run(events)
        [failure] = result.failures
        assert (failure.event, len(result.outputs)) == (events[1], 2), rule
        assert f"must be seconds since 1970, but {time!r} {look}" in failure.reason


@pytest.mark.parametrize(
    ("language", "rule"),
    [
        ("dsl", 'e_set("__time__", v("t"))'),
        ("dsl", 'e_set("__time__", ct_int(v("t")))'),
        ("dsl", 'e_rename("t", "__time__")'),
        ("spl", "* | extend __time__ = cast(t as bigint)"),
        ("spl", "* | extend __time__ = cast(t as bigint) - 0, t = 'x' | where t = 'x'"),
    ],
)
def test_so_does_one_that_the_rule_sets(language, rule):
    result = compile_rule(rule, language).run({"t": t} for t in ("0", "-5", "1741523445123"))
    assert [output.fields["__time__"] for output in result.outputs] == ["0"]
    assert [failure.event["t"] for failure in result.failures] == ["-5", "1741523445123"]


@pytest.mark.parametrize("part", ["1000000000", "-1", "0.5", "n/a", "٧"])
def test_so_does_an_impossible_part_of_a_second(part):
    for language, rule in RULES:
        events = [{"__time_ns_part__": each, "n": "[1]"} for each in ("", part, "0999999999")]
        result = compile_rule(rule, language).run(events)
        [failure] = result.failures
        assert (failure.event, len(result.outputs)) == (events[1], 2), rule
        assert f"from 0 to 999999999, but it is {part!r}" in failure.reason


def test_a_rule_may_mend_a_time_before_it_is_output():
    rule = compile_rule('e_set("__time__", op_div_floor(v("__time__"), 1000))')
    assert rule.run([{"__time__": "1741523445123"}]).outputs[0].fields["__time__"] == "1741523445"


def test_no_way_into_a_server_replaces_a_time(slsrt, tmp_path):
    (tmp_path / "in.jsonl").write_text(
        '{"__time__": 60.5}\n{"__time__": 1741523445123}\n{"__time_ns_part__": -1}\n'
    )
    with running_server() as server:
        server.create("demo/raw")
        done = slsrt("put", "demo/raw", "in.jsonl", "--server", server.endpoint)
        with pytest.raises(InputError, match="is negative"):
            server.put("demo/raw", [{"__time__": "1"}, {"__time__": "-1"}])
        with pytest.raises(InputError, match="from 0 to 999999999"):
            server.put("demo/raw", [{"__time_ns_part__": "-1"}])
        assert [event["__time__"] for event in server.read("demo/raw")] == ["60"]
    assert done.returncode == 1
    assert "in.jsonl:2: __time__ must be seconds since 1970, but '1741523445123'" in done.stderr
    assert "in.jsonl:3: __time_ns_part__ must be a whole number" in done.stderr


def test_a_live_job_outlives_a_stored_log_with_an_impossible_part_of_a_second():
    with running_server() as server, projects_on(server) as make:
        project = make()
        project.add_job('e_set("seen", 1)')
        project.put([0], __time_ns_part__="4000000000")
        project.put([1])
        assert project.numbers(at_least=1) == [1]
        assert project.logged("from 0 to 999999999")


@pytest.mark.parametrize(
    ("language", "rule"),
    [
        ("dsl", 'e_split("items")'),
        ("dsl", 'e_split("items")\ne_coutput("a")\ne_drop()'),
        ("dsl", 'e_coutput("a")\n' * 40),
        ("spl", "* | extend more = items | expand-values items | expand-values -limit=4 more"),
        ("spl", ".let a = * | extend b = 1;" + "$a;" * 40),
    ],
    ids=["e_split", "split and copy", "e_coutput", "expand-values", "datasets"],
)
def test_an_event_that_gives_too_much_fails_alone(language, rule):
    events = [{"items": json.dumps([1] * 40), "big": "x" * size} for size in (5 * MB, 10 * MB)]
    result = compile_rule(rule, language).run([events[0], events[1], events[0]])
    [failure] = result.failures
    assert failure.event["big"] is events[1]["big"]
    assert "outputs are over the limit of 256 MB" in failure.reason
    assert len(result.outputs) >= 80


@pytest.mark.parametrize(
    ("character", "count", "pieces"), [("\x01", MB, 50), ("中", MB, 100), ("x", 30 * MB, 9)]
)
def test_every_output_counts_and_in_the_bytes_that_it_takes(character, count, pieces):
    event = {"items": json.dumps([1] * pieces), "big": character * count}
    [failure] = compile_rule('e_split("items")').run([event]).failures
    assert "outputs are over the limit of 256 MB" in failure.reason


@pytest.mark.parametrize("poison_events", [None, {}], ids=["together", "singly"])
def test_the_events_of_one_log_group_share_a_limit(poison_events):
    large, small = ({"items": json.dumps([1] * 240), "big": "x" * size} for size in (MB, 1))
    transformer, results = Transformer(compile_rule('e_split("items")'), None, 60), []
    for events in ([*(dict(large) for _ in range(5)), small], [large]):
        transformer.transform(Group(0, events, 0), Tally(), results.append, poison_events)
    [failed] = [record for result in results for record in result.failed]
    assert "its log group are over the limit of 1,024 MB" in failed.reason
    assert sum(len(result.outcome.events) for result in results) == 6 * 240


def test_an_event_that_fails_gives_back_what_it_took_of_that_limit():
    rule = compile_rule('e_split("items")\ne_set("n", ct_int(v("items")))')
    bad, sound = ({"items": "1," * 19 + last, "big": "x" * 10_000} for last in ("x", "1"))
    outcome = Outcome(room_bytes=300_000)
    rule.apply([bad, sound], outcome)
    assert [failure.event for failure in outcome.failures] == [bad]
    assert len(outcome.events) == 20


@pytest.mark.parametrize("sizes", [[1] * 200, [1] * 20 + [25_000], [3000] * 8 + [1, 3000]])
def test_small_outputs_count_once_there_are_many_or_a_larger_one_comes(sizes):
    rule = compile_rule('e_split("n")\ne_set("text", op_mul("x", ct_int(v("n"))))')
    outcome = Outcome(room_bytes=8000)
    rule.apply([{"n": json.dumps(sizes)}], outcome)
    assert "its log group are over the limit" in outcome.failures[0].reason
    assert outcome.room_bytes == 8000


# These 200 MB are within the limit on outputs, but not within the memory that the tests allow.
MEMORY = (resource.RLIMIT_DATA, (150 * MB, 150 * MB))
SWELLS = 'e_set("big", op_mul("x", ct_int(v("size"))))\ne_split("items")'
SWELLING = [{"size": size, "items": ",".join("a" * 200)} for size in ("1", "1000000", "2")]


@pytest.mark.parametrize("command", ["replay", "batch"])
def test_an_event_whose_outputs_cannot_be_encoded_fails_alone(tmp_path, command):
    (tmp_path / "rule.dsl").write_text(SWELLS)
    (tmp_path / "in.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in SWELLING))
    done = subprocess.run(
        [sys.executable, "-m", "slsrt", command, "rule.dsl", "in.jsonl", "--out", "out"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(*MEMORY),
        check=False,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    [failed] = read_jsonl(tmp_path / "out" / "failed.jsonl")
    assert (failed["line"], failed["reason"][:10]) == (2, "its worker")
    assert len(read_jsonl(tmp_path / "out" / "output" / "default.jsonl")) == 400


def test_a_batch_rule_that_passes_its_memory_names_the_record(slsrt, tmp_path):
    (tmp_path / "rule.dsl").write_text(SWELLS)
    (tmp_path / "in.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in SWELLING))
    memory = ("odps.stage.mapper.mem=128", "odps.stage.mapper.jvm.mem=128")
    options = ("--set", memory[0], "--set", memory[1], "--limit", "retries=0", "--out", "out")
    assert slsrt("batch", "rule.dsl", "in.jsonl", *options).returncode == 1
    [instance] = json.loads((tmp_path / "out" / "summary.json").read_text())["instances"]
    assert "the limit is 256 MB" in instance["error"]
    assert instance["error"].endswith("in.jsonl:2)")


def test_and_so_does_one_whose_outputs_a_live_job_cannot_pack():
    with running_server() as server, projects_on(server) as make:
        project = make()
        project.add_job(SWELLS)
        project.put([0], **SWELLING[0])
        project.numbers(at_least=200)
        for process in psutil.Process(server.process.pid).children(recursive=True):
            process.rlimit(*MEMORY)
        server.put(f"{project.name}/raw", [each | {"n": each["size"]} for each in SWELLING])
        assert project.numbers(at_least=600) == [0] * 200 + [1] * 200 + [2] * 200
        assert project.logged("its worker")
