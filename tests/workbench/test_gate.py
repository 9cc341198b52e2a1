import json

import pytest

from slsrt.captures.options import ReadOptions
from slsrt.core.sinks import Sink
from slsrt.processes.local import LocalLauncher
from slsrt.rules.source import RuleSource
from slsrt.runtime.plan import RulePlan
from slsrt.tables.access import ResourceAccess
from slsrt.workbench.diff.job import Diff, run_diff
from slsrt.workbench.fields import EXACT, Tolerance
from tests.workbench.conftest import DIFF_PRELOAD

EVENTS = [{"level": "INFO", "n": "1"}, {"level": "WARN", "n": "x"}]
FATAL, WARN = 'e_search("level==FATAL")', 'e_search("level==WARN")'


@pytest.fixture(scope="module")
def diff(tmp_path_factory):
    capture = tmp_path_factory.mktemp("gate") / "in.jsonl"

    def plan(rule):
        if isinstance(rule, str):
            rule = RuleSource(rule, "spl" if rule.startswith(("*", ".let")) else "dsl")
        return RulePlan(source=rule)

    def run(old, new, events=EVENTS, tolerance=EXACT):
        capture.write_text("".join(json.dumps(event) + "\n" for event in events))
        request = Diff(
            old=plan(old),
            new=plan(new),
            inputs=[str(capture)],
            reading=ReadOptions(),
            access=ResourceAccess(),
            tolerance=tolerance,
        )
        return run_diff(request, launcher)

    with LocalLauncher(DIFF_PRELOAD) as launcher:
        yield run


def job(text, *sinks, language="dsl", **params):
    return RuleSource(text, language, params=params, sinks=sinks or None)


def sink(name, logstore, *datasets):
    return Sink(name=name, project="p", logstore=logstore, datasets=datasets)


# Each is a rule with a blank, two ways to fill it, and the gaps in the new rule.
EDITS = {
    "a step that never runs": (f'e_if({FATAL},\ne_set("a", %s))', 1, 2, ["2 never reached"]),
    "a line that did not change": (f'e_if({FATAL}, DROP)\ne_set("a", %s)', 1, '"1"', []),
    "layout": (f"e_if({FATAL}, %s)", 'e_kv("n")', "# note\ne_kv( 'n', sep='=' )", []),
    "a condition": ('e_drop(e_search("level==%s"))', "FATAL", "PANIC", ["1 never true"]),
    "a condition that went both ways": ("e_drop(%s)", WARN, 'v("level") == "WARN"', []),
    "an arm of op_if": (f'e_set("a", op_if({FATAL}, %s, 0))', 1, 2, ["1 never true"]),
    "another assignment": (f'e_set("a", op_if({FATAL}, 1, 0), "b", %s)', 1, '"1"', []),
    "a replacement": ('e_set("n", regex_replace(v("n"), "z", "%s"))', 1, 2, ["1 never matched"]),
    "a regex in a query": ("e_keep(e_search('n~=\"%s\" or n==1'))", "y", "z", ["1 never matched"]),
    "a regex that matches": (r'e_regex("n", r"(?P<d>%s)")', r"\d", "[0-9]", []),
    "if to switch": (
        f'%s({WARN}, e_set("a", 1),\n{FATAL}, e_set("a", 2))',
        "e_if",
        "e_switch",
        ["2 never true", "2 never reached"],
    ),
    "an arm that becomes the default": (
        'e_switch(v("n"), KEEP, v("x"), %sDROP)',
        "",
        "None, default=",
        ["1 never reached"],
    ),
    "a move": (
        f'%s\ne_if({FATAL}, e_set("a", 2))\n%s',
        ('e_set("a", 1)', ""),
        ("", 'e_set("a", 1)'),
        ["2 never true", "2 never reached"],
    ),
    "an entry": (
        'e_dict_map({"info": "i", "fatal": "%s"}, "level", "short")',
        "f",
        "F",
        ['1 never looked up "fatal"'],
    ),
    "an entry that is looked up": (
        'e_dict_map({"info": "%s"}, "level", "s")\ne_drop_fields("s")',
        "i",
        "I",
        [],
    ),
    "an entry of a search": (
        'e_search_dict_map({"level==INFO": "i", "level==FATAL": "%s"}, "s")',
        "f",
        "F",
        ['1 never looked up "level==FATAL"'],
    ),
    "an entry of a search that is found": (
        'e_search_dict_map({"n==1": "%s", "n: *": "b", "x": "c"}, "s", multi_match=True)\n'
        'e_drop_fields("s")',
        "a",
        "A",
        [],
    ),
    "a pair of e_match_all": (
        'e_drop(e_match_all("level", "WARN"%s))',
        "",
        ', "n", "x"',
        ["1 never decided a result"],
    ),
    "an entry under op_index": (
        'e_set("a", op_index({"1": 1, "x": 2, "z": %s}, v("n")))',
        3,
        4,
        ["1 never decided a result"],
    ),
    "a default": ('e_set("a", dct_get({"1": 1, "x": 2}, v("n"), %s))', 0, 9, ["1 never missed"]),
    "a step whose events all fail later": (
        f'e_if({WARN}, e_set("a", %s))\ne_set("n", ct_int(v("n")))',
        1,
        2,
        ["1 never reached"],
    ),
    "spl: an arm": ("* | extend a = if(level = 'FATAL', %s, 0)", 1, 2, ["1 never true"]),
    "spl: another assignment": ("* | extend a = if(n = 'z', 1, 0), b = %s", 1, "'1'", []),
    "spl: a case": ("* | extend a = case n when 'z' then '%s' else '' end", 1, 2, ["1 never true"]),
    "spl: constants": ("* | extend a = regexp_like('ab', '%s')", "a", "b", []),
    "spl: a dataset": (
        ".let a = * | where n = 'z'\n| extend b = %s; $a; *",
        1,
        2,
        ["2 never reached"],
    ),
    "spl: a map": (
        "* | extend a = map(array['1', 'z'], array[1, %s])[n]",
        2,
        3,
        ['1 never looked up "z"'],
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_what_changed_must_be_reached(diff, edit):
    rule, before, after, gaps = EDITS[edit]
    report = diff(rule % before, rule % after)
    assert [f"{each.line} {each.gap}" for each in report.unreached if each.rule == "new"] == gaps
    assert report.verdict() == ("inconclusive" if gaps else "same")
    assert report.verdict(allow_unreached=True) == "same"


# Each is a rule with a blank, two ways to fill it, what goes untried, and an event that tries it.
ALTERNATIVES = [
    ('e_drop(e_search("level==WARN%s"))', "", " or level==FATAL", "level==FATAL"),
    ('e_drop(e_search("level: (WARN or %s)"))', "PANIC", "FATAL", "level: FATAL"),
    ('e_drop(e_search("not level==INFO%s"))', "", " and not level==FATAL", "not level==FATAL"),
    (f"e_drop(op_or({WARN}, %s))", "False", FATAL, FATAL),
    (f"e_drop({WARN}%s)", "", f" or {FATAL}", FATAL),
    ('e_drop(v("level") in ["WARN"%s])', "", ', "FATAL"', "'FATAL'"),
    ('e_keep(op_not_in(["WARN"%s], v("level")))', "", ', "FATAL"', "'FATAL'"),
    ('e_drop(e_match("level", "WARN%s"))', "", "|FATAL", "FATAL"),
    ("e_drop(e_search('level~=\"^(?:WARN%s)$\"'))", "", "|FATAL", "FATAL"),
    ('e_drop(e_search("level~=WARN%s or n==2"))', "", "|FATAL", "FATAL"),
    ('e_set("a", v("n", default=%s))', 1, 2, "2"),
    ('e_set("a", v("n", "%s"))', "x", "rare", "rare"),
    ('e_set("a", op_coalesce(v("n"), %s))', 1, 2, "2"),
    ('e_set("a", v("%s"))', "x", "rare", "rare"),
    ('e_rename("rare", "%s")', "a", "b", "rare"),
    ("* | where not (level = 'WARN'%s)", "", " or level = 'FATAL'", "level = 'FATAL'"),
    ("* | where level = 'WARN'%s", "", " or n is null", "n is null"),
    ("* | where level in ('WARN'%s)", "", ", 'FATAL'", "'FATAL'"),
    ("* | where regexp_like(level, 'WARN%s')", "", "|FATAL", "FATAL"),
    ("* | extend a = coalesce(n, '%s')", 1, 2, "'2'"),
    ("* | extend a = %s(rare)", "upper", "lower", "rare"),
]


@pytest.mark.parametrize(("rule", "before", "after", "untried"), ALTERNATIVES)
def test_a_changed_alternative_must_decide_a_result(diff, rule, before, after, untried):
    rules = rule % before, rule % after
    report = diff(*rules)
    assert report.verdict() == "inconclusive"
    assert {each.text.strip('"') for each in report.unreached if each.rule == "new"} == {untried}
    report = diff(*rules, [*EVENTS, {"level": "FATAL", "rare": "x"}])
    assert report.verdict() == "different"
    assert not [each for each in report.unreached if each.rule == "new"]


@pytest.mark.parametrize(
    "rule",
    [
        'e_keep(e_search("(level==INFO{}) and n==1"))',
        'e_keep(op_and(e_search("level==INFO{}"), v("n") == "1"))',
        "* | where (level = 'INFO'{}) and n = '1'",
    ],
)
def test_an_alternative_that_is_overruled_shows_nothing(diff, rule):
    added = " or level = 'WARN'" if rule.startswith("*") else " or level==WARN"
    (gap,) = diff(rule.format(""), rule.format(added), [*EVENTS, {"n": "1"}]).unreached[-1:]
    assert "WARN" in gap.text
    assert "INFO" not in gap.text


def test_an_alternative_that_stays_need_not_be_tried(diff):
    rule = 'e_drop(e_search("level==FATAL or %s"))'
    assert diff(rule % "level==WARN", rule % "n==x").verdict() == "same"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('e_drop(e_search("a==1 or b: x"))', "e_drop(e_search('a == \"1\" OR (b:x)'))"),
        (
            "* | where a != '1' and b like 'x%' | extend c = cast(upper(d) as bigint)",
            "*\n| WHERE \"a\" <> '1' AND b LIKE 'x%' -- note\n| extend c=CAST(UPPER(d) AS BIGINT);",
        ),
    ],
)
def test_spelling_is_no_change(diff, old, new):
    assert diff(old, new).verdict() == "same"


def test_a_stage_that_moves_to_the_next_statement_is_a_change(diff):
    one, other, stage = "* | where n = 'y'", "*", " | extend a = 1"
    rest = " | where n = 'z'"
    assert diff(f"{one}{stage}; {other}{rest}", f"{one}; {other}{stage}{rest}").unreached


@pytest.mark.parametrize("read", ['"${a}"', 'res_local("a")'])
def test_a_changed_parameter_must_be_reached(diff, read):
    rule = f'e_if({FATAL}, e_set("a", {read}))\ne_set("b", "${{b}}")'
    assert diff(job(rule, a="1", b="1"), job(rule, a="2", b="1")).verdict() == "inconclusive"
    assert diff(job(rule, a="1", b="1"), job(rule, a="1", b="1", c="1")).verdict() == "same"


def test_across_languages_every_line_must_be_reached(diff):
    rules = f"e_drop({FATAL})", "* | where level != 'FATAL'"
    gaps = [(each.rule, each.gap) for each in diff(*rules).unreached]
    assert gaps == [("old", "never true"), ("new", "never false")]
    assert diff(*rules, [*EVENTS, {"level": "FATAL"}]).verdict() == "same"


@pytest.mark.parametrize("rule", ['e_set("a", ct_int("x"))', job('e_output("b")', sink("a", "a"))])
def test_rules_that_always_fail_never_pass(diff, rule):
    assert diff(rule, rule).verdict(allow_unreached=True) == "inconclusive"


def test_jobs_are_compared_by_where_their_outputs_go(diff):
    rule, main = 'e_if(%s, e_output("%s"))', sink("main", "main")
    old = job(rule % (WARN, "a"), main, sink("a", "one"))
    (moved,) = diff(old, job(old.text, main, sink("a", "two"))).groups
    assert (moved.kind, moved.target, moved.events) == ("rerouted", "p/one -> p/two", 1)
    assert diff(old, job(rule % (WARN, "b"), main, sink("b", "one"))).verdict() == "same"
    unused = [job(rule % (FATAL, "a"), main, sink("a", logstore)) for logstore in ("one", "two")]
    assert [each.text for each in diff(*unused).unreached] == ["a", "a"]


def test_a_dataset_for_two_sinks_is_two_outputs(diff):
    old = job('e_coutput("a")\ne_output("b")', sink("a", "one"), sink("b", "two"))
    sinks = sink("x", "one", "d"), sink("y", "two", "d")
    assert diff(old, job(".let d = *; $d", *sinks, language="spl")).verdict() == "same"
    changed = diff(old, job(".let d = *\n| project n; $d", *sinks, language="spl"))
    assert [(group.field, group.events) for group in changed.groups] == [("level", 2)]


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ('{"a": [1.0, "é"], "b": null}', r'{"b":null,"a":[1,"\u00e9"]}', True),
        ("[1]", "[true]", False),
        ("[1, 2]", "[2, 1]", False),
        ("[0.10000000000000000001]", "[0.1]", False),
        ("1.10", "1.1", False),
        ("[", "[ ", False),
    ],
)
def test_json_by_value(diff, old, new, is_same):
    rules = (f'e_set("j", {text!r})' for text in (old, new))
    report = diff(*rules, tolerance=Tolerance(json_by_value=True))
    assert (report.verdict() == "same") == is_same


def test_an_ignored_field_hides_no_other_difference(diff):
    old, new = 'e_split("n")\ne_set("id", 1)', f'e_split("n")\ne_if({WARN}, e_set("b", 1))'
    report = diff(old, new, [*EVENTS, {"n": "1,2"}], Tolerance(frozenset({"id"})))
    assert (report.differing, [group.field for group in report.groups]) == (1, ["b"])


def test_warnings_that_only_one_rule_gives(diff):
    old = 'e_regex("n", "y", "y")'
    report = diff(old, f'e_split("absent")\n{old}\ne_drop_fields("a.b")')
    assert [(each.rule, each.line, each.events) for each in report.warnings] == [
        ("new", 1, 2),
        ("new", 3, None),
    ]


def test_a_rule_is_piped_in(slsrt, write):
    write("new.spl", "* | where content != 'z'")
    write("in.log", "x\n")
    command = ("diff", "-", "new.spl", "in.log", "--language", "spl")
    done = slsrt(*command, input="* | where content != 'y'")
    assert done.returncode == 1
    assert "  <stdin>:1: never false: content != 'y'\n  new.spl:1: never false" in done.stdout
    allowed = slsrt(*command, "--allow-unreached", "--json", input="*")
    assert (allowed.returncode, json.loads(allowed.stdout)["verdict"]) == (0, "same")
    assert "holds no rule" in slsrt(*command, input="").stderr


def test_one_file_holds_two_rules_to_the_same_cases(slsrt, write):
    write("a.dsl", 'e_set("n", 1)')
    write("a.spl", "* | extend n = 2")
    write("in.log", "x\n")
    write("a.test.toml", 'rule = ["a.dsl", "a.spl"]\n[[case]]\nname = "log"\ncapture = "in.log"')
    done = slsrt("test", "--update")
    assert "FAIL a.test.toml: log [a.spl]" in done.stdout
    assert "1 passed, 1 failed" in done.stdout
