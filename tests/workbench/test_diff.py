import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import patch

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import slsrt
from slsrt.captures.chunks import CHUNK_BYTES
from slsrt.captures.options import ReadOptions
from slsrt.processes.local import LocalLauncher
from slsrt.rules.source import RuleSource
from slsrt.runtime.plan import RulePlan
from slsrt.tables.access import ResourceAccess
from slsrt.workbench.diff.job import MOST_GROUPS, Diff, run_diff
from tests.support import is_running, wait_for, workers_of
from tests.workbench.conftest import DIFF_PRELOAD

EVENTS = [{"n": "1", "tags": "a,b,c"}, {"n": "2", "tags": "b"}, {"n": "30", "tags": "c,a"}]
LAUNCHER = LocalLauncher(DIFF_PRELOAD)


@pytest.fixture(scope="module", autouse=True)
def fork_server():
    with LAUNCHER:
        yield


def diff(folder, old, new, events=EVENTS, language="dsl"):
    capture = folder / "in.jsonl"
    capture.write_text("".join(json.dumps(event) + "\n" for event in events))
    old, new = (RulePlan(source=RuleSource(text, language)) for text in (old, new))
    inputs, access = [str(capture)], ResourceAccess()
    request = Diff(old=old, new=new, inputs=inputs, reading=ReadOptions(), access=access)
    return run_diff(request, LAUNCHER)


@contextmanager
def without_forking():
    """A property test makes hundreds of diffs. The other tests put theirs on real processes."""

    async def compare_here(compare, chunks, launcher, processes, on_counts):
        for chunk in chunks:
            on_counts(chunk, compare(chunk))

    with (
        patch("slsrt.workbench.diff.job.compare_chunks", compare_here),
        patch.object(RulePlan, "vet"),
    ):
        yield


def groups(report):
    """Each as: kind, field or target, events, then the responsible lines."""
    return {
        (
            str(group.kind),
            group.field or group.target,
            group.events,
            *sorted({f"{s.responsible.rule}:{s.responsible.line}" for s in group.samples}),
        )
        for group in report.groups
    }


EDITS = {
    "a changed value": (
        'e_set("a", 1)\ne_set("b", 1)',
        '# note\ne_set("a", 1)\ne_set("b", v("n"))',
        {("field changed", "b", 2, "new:3")},
    ),
    "a removed step": (
        'e_set("a", 1)\ne_drop_fields("tags")',
        'e_set("a", 1)',
        {("field added", "tags", 3, "old:2")},
    ),
    "two edits at once": (
        'e_set("a", 1)\ne_set("keep", 1)\ne_set("b", 1)',
        'e_set("a", 2)\ne_set("keep", 1)\ne_set("b", 2)',
        {("field changed", "a", 3, "new:1"), ("field changed", "b", 3, "new:3")},
    ),
    "an edit that acts through a field": (
        'e_set("tmp", v("n"))\ne_set("x", 1)\ne_rename("tmp", "out")',
        'e_set("tmp", "1")\ne_set("x", 2)\ne_rename("tmp", "out")',
        {("field changed", "out", 2, "new:1"), ("field changed", "x", 3, "new:2")},
    ),
    "an edit that acts through a condition": (
        'e_set("big", e_search("n > 9"))\ne_if(e_search("big==true"), e_output("big"))',
        'e_set("big", e_search("n > 1"))\ne_if(e_search("big==true"), e_output("big"))',
        {("field changed", "big", 1, "new:1"), ("rerouted", "default -> big", 1, "new:1")},
    ),
    "a condition on its own line": (
        'e_if(\n  e_search("n > 9"),\n  e_set("big", 1),\n)',
        'e_if(\n  e_search("n > 1"),\n  e_set("big", 1),\n)',
        {("field added", "big", 1, "new:2")},
    ),
    "one line of a long step": (
        'e_set(\n  "a",\n  1,\n)',
        'e_set(\n  "a",\n  2,\n)',
        {("field changed", "a", 3, "new:3")},
    ),
    "drops": (
        'e_set("a", 1)\ne_drop(e_search("n==1"))\ne_if(v("n"), e_set("b", 1))',
        'e_set("a", 1)\ne_drop(e_search("n==2"))\ne_if(v("tags"), e_set("b", 1))',
        {("now dropped", None, 1, "new:2"), ("no longer dropped", None, 1, "new:2")},
    ),
    "a failure further down": (
        'e_set("m", v("n"))\ne_set("m", ct_int(v("m")))',
        'e_set("m", v("tags"))\ne_set("m", ct_int(v("m")))',
        {("now fails", None, 3, "new:1")},
    ),
    "a dropped piece does not shift the others": (
        'e_split("tags")\ne_set("x", 1)',
        'e_split("tags")\ne_drop(e_search("tags==a"))\ne_set("x", 2)',
        {("missing output", "default", 2, "new:2"), ("field changed", "x", 3, "new:3")},
    ),
    "a new copy": (
        'e_set("a", 1)',
        'e_coutput("raw")\ne_set("a", 1)',
        {("extra output", "raw", 3, "new:1")},
    ),
    "a hash key": (
        'e_output("t")',
        'e_output("t", hash_key_field="n")',
        {("hash key changed", None, 3, "new:1")},
    ),
    "a harmless edit further down": (
        'e_set("a", 1)\ne_set("b", v("a"))\ne_drop_fields("a")',
        'e_set("a", 2)\ne_set("b", v("a", default=""))\ne_drop_fields("a")',
        {("field changed", "b", 3, "new:1")},
    ),
    "a rename on both sides of the edit": (
        'e_set("t", v("n"))\ne_set("k", 1)\ne_set("b", str_join("", v("t"), v("k")))\n'
        'e_drop_fields("t|u|k")',
        'e_set("u", v("n"))\ne_set("k", 2)\ne_set("b", str_join("", v("u"), v("k")))\n'
        'e_drop_fields("t|u|k")',
        {("field changed", "b", 3, "new:2")},
    ),
    "a step that reads the whole event": (
        'e_set("a", "x")\ne_set("b", 1)\ne_drop(e_search("y"))',
        'e_set("a", "y")\ne_set("b", "1")\ne_drop(e_search("y or y"))',
        {("now dropped", None, 3, "new:1")},
    ),
    "a moved step": (
        'e_drop_fields("n")\ne_set("a", 1)\ne_set("c", 1)\ne_set("b", v("n"))',
        'e_set("a", "1")\ne_set("c", 1)\ne_set("b", v("n"))\ne_drop_fields("n")',
        {("field added", "b", 3, "new:4")},
    ),
    "two long steps put in together": (
        'e_set("b", v("a"))\ne_drop_fields("a|z")',
        'e_set(\n  "a",\n  1,\n)\ne_set(\n  "z",\n  1,\n)\ne_set("b", v("a"))\n'
        'e_drop_fields("a|z")',
        {("field added", "b", 3, "new:1")},
    ),
    "one among many edits": (
        'e_set("a", 1)\n' + 'e_set("b", 1)\ne_set("c", 1)\n' * 40 + 'e_rename("a", "z")',
        'e_set("a", 2)\n' + 'e_set("b", 1)\ne_set("c", "1")\n' * 40 + 'e_rename("a", "z")',
        {("field changed", "z", 3, "new:1")},
    ),
    "layout alone": ('e_set("a", 1, "b", 2)', 'e_set( "b", 2 )\ne_set("a",1,)', set()),
    "clock and chance": (
        'e_set("id", str_uuid(), "at", dt_currentstamp(), "t", dt_now())',
        'e_set("x", str_uuid())\ne_drop(e_search("n==1"))\ne_drop_fields("x")\n'
        'e_set("id", str_uuid(), "at", dt_currentstamp(), "t", dt_now())',
        {("now dropped", None, 1, "new:2")},
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_what_an_edit_changes_and_which_line_does_it(tmp_path, edit):
    old, new, wanted = EDITS[edit]
    assert groups(diff(tmp_path, old, new)) == wanted


def test_spl(tmp_path):
    old = "*\n| extend r = random(1000000)\n| where n != '1'\n| extend a = 'x'"
    new = "*\n| extend r = random(1000000)\n| where n != '2'\n| extend a = 'y'"
    assert groups(diff(tmp_path, old, new, language="spl")) == {
        ("now dropped", None, 1, "new:3"),
        ("no longer dropped", None, 1, "new:3"),
        ("field changed", "a", 1, "new:4"),
    }


# Each step, a harmless way to reword it, and a harmful one.
REWORDINGS = [
    ('e_set("a", v("n"))', 'e_set("a", v("n", default=None))', 'e_set("a", v("tags"))'),
    ('e_set("b", v("a"))', 'e_set("b", v("a"), mode="overwrite")', 'e_set("b", "k")'),
    ('e_split("tags")', 'e_split("tags", sep=",")', 'e_split("tags", sep=";")'),
    ('e_drop(v("tags") == "b")', 'e_drop(e_match("tags", "b"))', 'e_drop(v("tags") == "a")'),
    ('e_if(v("b"), e_output("y"))', 'e_if(v("b"), e_output(name="y"))', 'e_output("y")'),
    ('e_coutput("x")', 'e_coutput(name="x")', 'e_coutput("z")'),
    ('e_rename("a", "c")', 'e_rename("^a$", "c")', 'e_rename("a", "d")'),
    ('e_set("u", str_uuid())', 'e_set("u", str_lower(str_uuid()))', 'e_set("u", dt_now())'),
]


@settings(max_examples=30)
@given(st.permutations(REWORDINGS), st.integers(0, 7), st.sets(st.integers(0, 7)), st.booleans())
def test_the_one_harmful_edit_is_blamed(tmp_path_factory, steps, harmful, reworded, is_inserted):
    old = [step[0] for at, step in enumerate(steps) if not (is_inserted and at == harmful)]
    new = [step[2 if at == harmful else at in reworded] for at, step in enumerate(steps)]
    with without_forking():
        report = diff(tmp_path_factory.getbasetemp(), "\n".join(old), "\n".join(new))
    blamed = {sample.responsible.text for group in report.groups for sample in group.samples}
    assert blamed <= {steps[harmful][2], steps[harmful][0]}


def test_a_changed_parameter_is_blamed_where_it_is_used(slsrt, write):
    script = 'e_set("a", "${limit}")\ne_set("b", v("a"%s))\ne_drop_fields("a")'
    for name, limit, more in (("old.json", "1", ""), ("new.json", "2", ', default=""')):
        job = {"script": script % more, "parameters": {"limit": limit}}
        write(name, json.dumps({"configuration": job}))
    write("in.log", "x\n")
    assert "  new.json:1 | " in slsrt("diff", "old.json", "new.json", "in.log").stdout


def test_edits_are_tried_with_the_tables_that_are_loaded(slsrt, write):
    table = 'res_rds_mysql("db.test", "u", "p", "shop", table="items")'
    rule = f'e_set("id", %s)\ne_table_map({table}, "id", "name")\ne_set("name", %s)'
    write("old.dsl", rule % (1, 'v("name")'))
    write("new.dsl", rule % (2, 'str_strip(v("name"))'))
    write("items.csv", "id,name\n1,bolt\n2,nut\n")
    write("in.log", "x\n")
    done = slsrt("diff", "old.dsl", "new.dsl", "in.log", "--resource", "shop.items=items.csv")
    assert "field changed: name (1 event)\n  new.dsl:1 | " in done.stdout


def test_spl_datasets_are_blamed_apart(tmp_path):
    script = (
        ".let a = *\n| extend x = '%s'\n| extend y = %s;\n.let b = *\n| where n != '%s';\n$a;$b"
    )
    old, new = script % (1, "x", 1), script % (2, "trim(x)", 2)
    assert groups(diff(tmp_path, old, new, language="spl")) == {
        ("field changed", "x", 3, "new:2"),
        ("field changed", "y", 3, "new:2"),
        ("extra output", "b", 1, "new:5"),
        ("missing output", "b", 1, "new:5"),
    }


STEPS = [
    'e_set("a", v("n"))',
    'e_set("a", "1")',
    'e_set("tags", ct_int(v("tags")))',
    'e_split("tags")',
    'e_drop(e_search("tags==b"))',
    'e_drop_fields("n")',
    'e_coutput("x")',
    'e_if(e_search("a==1"), e_output("y"))',
    'e_if(op_gt(v("a"), "1"), e_set("b", 1))',
]
RULES = st.lists(st.sampled_from(STEPS), max_size=5).map("\n".join)


def result_by_target(rule, event):
    result = rule.run([event])
    outputs = sorted(result.outputs, key=lambda output: output.target or "")
    return bool(result.failures), [(output.target, output.fields) for output in outputs]


@settings(max_examples=60)
@given(RULES, RULES)
def test_the_events_that_differ_are_those_whose_results_do(tmp_path_factory, old, new):
    before, after = slsrt.compile_rule(old), slsrt.compile_rule(new)
    with without_forking():
        report = diff(tmp_path_factory.getbasetemp(), old, new)
    assert report.differing == sum(
        result_by_target(before, event) != result_by_target(after, event) for event in EVENTS
    )
    assert all(sample.responsible for group in report.groups for sample in group.samples)
    assert all(group.samples for group in report.groups)


def test_field_names_made_of_data_do_not_make_groups_without_end(tmp_path):
    events = [{"n": f"f{n}"} for n in range(MOST_GROUPS + 5)]
    report = diff(tmp_path, "", 'e_set(v("n"), 1)', events)
    assert (len(report.groups), report.ungrouped) == (MOST_GROUPS, 5)


def test_an_event_that_runs_out_of_time_is_traced_only_once(slsrt, write):
    write("old.dsl", "")
    write("new.dsl", 'e_regex("content", "(a|aa)+$", "x")')
    write("in.log", f"{'a' * 90}b\n" * 3)
    done = slsrt("diff", "old.dsl", "new.dsl", "in.log", "--json", "--limit", "event_seconds=0.1")
    (group,) = json.loads(done.stdout)["groups"]
    assert (group["kind"], group["events"], len(group["samples"])) == ("now fails", 3, 1)


def test_exit_status_and_report(slsrt, write):
    write("old.dsl", 'e_set("a", 1)')
    write("new.spl", "* | extend a = if(content = 'y', '2', '1')")
    write("in.log", "x\ny\n")
    write("empty.log", "")
    same = slsrt("diff", "old.dsl", "old.dsl", "in.log")
    assert (same.returncode, same.stdout) == (0, "No differences in 2 events.\n")
    done = slsrt("diff", "old.dsl", "new.spl", "in.log")
    assert done.returncode == 1
    assert '    ~ a: "1" -> "2"  (e.g. in.log:2)\n' in done.stdout
    assert slsrt("diff", "old.dsl", "new.spl", "empty.log").returncode == 2


@pytest.fixture
def three_chunks(write):
    lines = 3 * CHUNK_BYTES // 4096
    write("in.log", "".join(f"{n:<4095}\n" for n in range(lines - 100)))
    write("old.dsl", 'e_set("id", str_uuid())')


@pytest.mark.usefixtures("three_chunks")
def test_the_report_is_the_same_on_several_processes(slsrt, write):
    write("new.dsl", 'e_set("id", str_uuid())\ne_drop(e_search(\'content: "99 "\'))')
    command = ("diff", "old.dsl", "new.dsl", "in.log", "--json", "--shards")
    report = json.loads(slsrt(*command, "2").stdout)
    assert report == json.loads(slsrt(*command, "1").stdout)
    assert (report["events"], report["differing"]) == (2972, 29)


@pytest.mark.usefixtures("three_chunks")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command(write, tmp_path, ending):
    write("new.dsl", r'e_regex("content", r"(\s|\s\s)+\d", "x")')
    command = [sys.executable, "-m", "slsrt", "diff", "old.dsl", "new.dsl", "in.log", "--shards=2"]
    with psutil.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        [watched] = wait_for(process.children)
        wait_for(lambda: len(workers_of(watched.pid)) == 2)
        children = process.children(recursive=True)
        process.send_signal(ending)
        process.wait(60)
    wait_for(lambda: not any(map(is_running, children)))
