import pytest

import slsrt
from slsrt.core.events import Destination
from slsrt.core.outcome import Outcome
from slsrt.rules.spl.routing import HASH_KEY_TAG, LOGSTORE_TAG, PROJECT_TAG
from tests.rules.spl.running import outputs, run

TIMED = {"__time__": "100", "__time_ns_part__": "5"}


@pytest.mark.parametrize(
    ("script", "given", "expected"),
    [
        ("", {"a": "1"}, {"a": "1"}),
        ("\ufeff-- note\r\n* /* a | b */\r\n| extend b = a;\r\n", {"a": ""}, {"a": "", "b": ""}),
        ("| project a", {"a": "1", "__topic__": "t"}, {"a": "1"}),
        ("* | extend a = b, b = a", {"a": "1", "b": "2"}, {"a": "2", "b": "1"}),
        ("* | extend a = null | extend b = coalesce(a, '-')", {"a": "1"}, {"b": "-"}),
        ("* | project-rename a = b, b = a", {"a": "1", "b": "2"}, {"a": "2", "b": "1"}),
        ("* | project-rename a = absent", {"a": "1"}, {"a": "1"}),
        ("* | project a, b = a", {"a": "1", "c": "3"}, {"a": "1", "b": "1"}),
        ('* | project "a*"', {"a*": "1", "ab": "2"}, {"a*": "1"}),
        # Types follow a field when it is renamed, and end when it is removed or set again.
        ("* | extend a = 1 | project b = a | extend b = b + 1", {}, {"b": "2"}),
        ("* | extend a = 1 | project-away a | extend b = coalesce(a, '-')", {}, {"b": "-"}),
        ("* | extend a = 1 | extend a = 'x' | extend a = upper(a)", {}, {"a": "X"}),
        ("* | extend a = 1 | project-rename a = b", {"b": "x"}, {"a": "1"}),
        ("* | extend a = 1 | parse-kv q, ' ', '=' | project a", {"q": "a=2"}, {"a": "1"}),
        ("* | extend a = 1 | parse-regexp a, '(.)' as b", {}, {"a": "1"}),
        ("* | extend n = 1 | pack-fields as p", {"a": "é"}, {"n": "1", "p": '{"a":"é"}'}),
        # The time fields.
        ("* | extend __time__ = __time__ + 1", TIMED, TIMED | {"__time__": "101"}),
        ("* | project t = __time__", TIMED, TIMED),
        ("* | project-rename __time__ = a", TIMED | {"a": "1"}, TIMED | {"a": "1"}),
        ('* | project-away -wildcard "*"', TIMED | {"a": "1"}, TIMED),
        ("* | parse-json j | project-away j", TIMED | {"j": '{"__time__": 1}'}, TIMED),
        ("* | parse-regexp j, '(.)' as __time__ | project-away j", TIMED | {"j": "1"}, TIMED),
        ("* | parse-csv j as __time__, a | project-away j", TIMED | {"j": "1"}, TIMED),
        # Extraction.
        ("* | parse-regexp q, '(x)?(?P<n>y)'", {"q": "y"}, {"q": "y", "n": "y"}),
        ("* | parse-regexp q, '(x)?(y)' as a, q", {"q": "y"}, {"q": "y", "a": ""}),
        ("* | parse-regexp q, '(.)' as a", {"q": "y", "a": "old"}, {"q": "y", "a": "y"}),
        ("* | parse-json q", {"q": "[1]"}, {"q": "[1]"}),
        ("* | parse-json q", {"q": '{"a": '}, {"q": '{"a": '}),
        (
            "* | parse-json q | project a, b",
            {"q": r'{"a": "\u65e5\n", "b": 1.10}'},
            {"a": "日\n", "b": "1.10"},
        ),
        (
            "* | parse-json -mode='preserve' q | project a, b",
            {"q": '{"a":1,"b":2}', "a": "0"},
            {"a": "0", "b": "2"},
        ),
        (r"* | parse-csv -delim='\x01\11' q as q, b", {"q": "1\x01\t2"}, {"q": "1", "b": "2"}),
        (
            """* | parse-csv -quote='"' q as q, b, c""",
            {"q": '"a""b",\n,"c'},
            {"q": 'a"b', "b": "\n", "c": '"c'},
        ),
        (
            "* | parse-kv -delims=' ]' -kv-sep=':' q | project-away q",
            {"q": "a:1]b:2"},
            {"a": "1", "b": "2"},
        ),
        (
            "* | pack-fields -exclude='a|x' as p",
            {"a": "1", "ab": "2"},
            {"a": "1", "p": '{"ab":"2"}'},
        ),
        ("* | expand-values q", {"q": "[]"}, {"q": "[]"}),
    ],
)
def test_one_event_in_and_one_out(script, given, expected):
    assert outputs(script, given) == [expected]


@pytest.mark.parametrize("text", ["[" * 100_000, r'{"a": "\ud800"}', '{"a": NaN}', "\x00", ""])
def test_odd_json_never_fails_an_event(text):
    script = "* | parse-json q | extend a = json_extract_scalar(q, '$.a') | expand-values q"
    assert len(outputs(script, {"q": text})) == 1


def test_expanded_events_run_on_apart_and_what_is_left_out_is_counted():
    script = """* | extend k = 10 | expand-values -limit=3 -keep q as n
        | where n != '2' | extend n = cast(n as bigint) * k"""
    result = run(script, {"q": "[1,2,3,4]"})
    assert [(out.fields["n"], out.fields["q"]) for out in result.outputs] == [
        ("10", "[1,2,3,4]"),
        ("30", "[1,2,3,4]"),
    ]
    assert list(result.warnings) == [(1, "expand-values left out the values after the first 3")]


def test_an_event_that_expands_without_end_fails_alone():
    result = run(
        "*" + " | expand-values -keep q as n" * 16, {"q": str(list(range(10)))}, {"q": "[1]"}
    )
    assert (len(result.failures), len(result.outputs)) == (1, 1)


DATASETS = """
.let typed = * | extend ms = cast(ms as bigint);
.let slow = $typed | where ms > 100 | extend mark = 'slow';
.let same = $slow;
.let idle = $typed | extend never = 1 / (ms - ms);
$slow;
$same;
$typed | extend ms = ms + 1;
"""


def test_datasets_share_types_but_not_changes():
    assert outputs(DATASETS, {"ms": "200"}, {"ms": "1"}) == [
        {"ms": "200", "mark": "slow", "@target": "slow"},
        {"ms": "200", "mark": "slow", "@target": "same"},
        {"ms": "201"},
        {"ms": "2"},
    ]


def test_a_rule_lists_its_datasets_and_lints_one_that_nothing_reads():
    rule = slsrt.compile_rule(DATASETS, "spl")
    named = [(each.destination, each.line) for each in rule.destinations]
    assert named == [(Destination("slow"), 6), (Destination("same"), 7), (Destination(), 8)]
    assert [(note.code, note.line) for note in rule.lint()] == [("unused-dataset", 5)]
    assert not rule.run([{"ms": "1"}]).warnings


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("* | extend a = 'x', b = upper(a)", "same-extend"),
        ("* | project t = __time__", "time-field"),
        ("* | extend a = json_extract(q, '$.a') | parse-json a", "not-varchar"),
    ],
)
def test_lints(script, code):
    assert [note.code for note in slsrt.compile_rule(script, "spl").lint()] == [code]


def test_an_event_is_dropped_only_if_no_dataset_takes_it():
    result = run("* | where a = '1'; * | where a = '2'", {"a": "2"}, {"a": "3"})
    assert (len(result.outputs), result.dropped) == (1, 1)


def test_tags_route_an_event_and_leave_it():
    script = f"""
        .let routed = * | extend "{PROJECT_TAG}" = 'p', "{LOGSTORE_TAG}" = store,
                                 "{HASH_KEY_TAG}" = key, "__tag__:kept" = 'yes';
        $routed;
    """
    rule = slsrt.compile_rule(script, "spl")
    result = rule.run([{"store": "s", "key": "7F"}, {}, {"key": "not hex"}])
    assert result.outputs == [
        slsrt.Output({"store": "s", "key": "7F", "__tag__:kept": "yes"}, "routed", "p", "s", "7F"),
        slsrt.Output({"__tag__:kept": "yes"}, "routed", "p"),
    ]
    assert "hex digits" in result.failures[0].reason


@pytest.mark.parametrize(
    "script",
    [
        "* | extend a = 1",
        "* | parse-json q",
        "* | pack-fields as p",
        "* | project-rename b = q",
        "*",
        DATASETS,
    ],
)
def test_input_events_are_never_changed(script):
    event = {"q": '{"a": 1}', "ms": "200", LOGSTORE_TAG: "s"}
    before = dict(event)
    slsrt.compile_rule(script, "spl").apply([event], Outcome())
    assert event == before


def test_an_event_is_dropped_once_however_deeply_datasets_fork():
    script = ".let d0 = *;"
    for n in range(15):
        script += f".let d{n + 1} = $d{n} | where length(a) > {n};"
    script += "".join(f"$d{n} | where a <> 'no';" for n in range(1, 16))
    result = run(script, {"a": ""}, {"a": "no"}, {"a": "yes"}, {"a": "y" * 20})
    assert (result.dropped, len(result.outputs)) == (2, 3 + 15)
