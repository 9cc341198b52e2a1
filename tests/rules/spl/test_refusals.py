import pytest

import slsrt
from tests.rules.spl.running import faults, outputs, value


@pytest.mark.parametrize(
    ("script", "code", "marked", "words"),
    [
        ("error | where a = 'b'", "syntax", "error", "expected '*'"),
        ("* | where a = 'b", "syntax", "'", "never closed"),
        ("* /* note", "syntax", "/", "never closed"),
        ("* | where (a = 'b' | project a", "syntax", "(", "never closed"),
        ("* | where a == 'b'", "syntax", "=", "single"),
        ("* | where a = 'b' c", "syntax", "c", "an operator"),
        ("* | where a not null", "syntax", "null", "a keyword"),
        ("* | extend a = cast(b as hugeint) + 1", "type", "cast(b as hugeint) + 1", "hugeint"),
        ("* | where a =", "syntax", "=", "expected a value"),
        ("* | where", "syntax", "where", "expected a condition"),
        ("* | where __tag__:host = 'a'", "syntax", ":", "unexpected"),
        ("* | extend a = concat(b,)", "syntax", ")", "expected a value"),
        ("* | extend a = case when true 1 end", "syntax", "1", "a keyword"),
        ("* | extend a = b.c", "syntax", ".", "an operator"),
        ("* | extend a = 'x' 'y'", "syntax", "'y'", "an operator"),
        ("* | project a b", "syntax", "b", "expected '|'"),
        ("* | parse-regexp a, '(x)'", "syntax", "'(x)'", "expected 'as'"),
        ("* | parse_json a", "unknown-instruction", "parse_json", "parse_json"),
        (
            "* | extend a = regex_extract(b, 'c')",
            "unknown-function",
            "regex_extract(b, 'c')",
            "no SPL",
        ),
        ("$logs;", "unknown-dataset", "logs", "logs"),
        (".let a = *; .let a = *;", "duplicate-dataset", "a", "already"),
        ("* | extend a = 1, a = 2", "duplicate-field", "a", "twice"),
        ("* | project a = b, a = c", "duplicate-field", "a", "twice"),
        ("* | stats n = count(*)", "unsupported", "stats", "scan"),
        ("* | parse-regexp -flags='i' a, '(x)' as b", "unsupported", "flags", "-flags"),
        ("* | log-to-metric", "unsupported", "log-to-metric", "not supported"),
        ("* | parse-kv -greedy a, ',', '='", "unsupported", "greedy", "-greedy"),
        ("* | extend a = typeof(b)", "unsupported", "typeof(b)", "typeof"),
        ("* | extend a = cast(b as decimal(9, 2))", "unsupported", "decimal", "decimal"),
        ("* | where a is distinct from b", "unsupported", "distinct", "DISTINCT"),
        ("* | where a in (select b from c)", "unsupported", "select", "subqueries"),
        ("* | extend a = now() + interval '1' day", "unsupported", "interval", "INTERVAL"),
        ("* | where status >= 500", "type", "status >= 500", "varchar and bigint"),
        ("* | extend a = b - c", "type", "b - c", "(varchar, varchar)"),
        ("* | where a", "type", "a", "boolean"),
        ("* | extend a = md5(b)", "type", "md5(b)", "(varchar)"),
        ("* | extend a = if(true, 1, 'x')", "type", "if(true, 1, 'x')", "bigint and varchar"),
        (
            "* | extend a = cast(b as array(varchar))",
            "type",
            "cast(b as array(varchar))",
            "cannot be cast",
        ),
        ("* | extend a = cast(b as varchar(9))", "type", "varchar(", "no such type"),
        ("* | where a between 'a' 'b'", "syntax", "'b'", "a keyword"),
        ("* | where timestamp '1:0Z' > now()", "type", "timestamp '1:0Z'", "time zone"),
        ("* | where else", "syntax", "else", "expected a value"),
        ("* | where a = [1]", "syntax", "[", "expected a value"),
        ("* | extend a = filter(ARRAY[1], x -> x)", "type", "x", "boolean"),
        (
            "* | extend a = reduce(ARRAY[0.5], 0, (s, x) -> s + x, s -> s)",
            "type",
            "s + x",
            "bigint",
        ),
        ("* | extend __time__ = to_unixtime(now())", "type", "__time__", "integer"),
        ("* | where regexp_like(a, '(')", "invalid-argument", "'('", "missing )"),
        ("* | extend a = json_extract(b, 'c')", "invalid-argument", "'c'", "JSON path"),
        ("* | extend a = date_trunc('days', now())", "invalid-argument", "'days'", "units"),
        ("* | parse-regexp a, '(x)' as b, c", "invalid-argument", "c", "too few"),
        ("* | expand-values -limit=11 a", "invalid-argument", "11", "1 to 10"),
    ],
)
def test_a_fault_is_named_and_marked(script, code, marked, words):
    [fault] = faults(script)
    assert (fault.code, fault.span.text_in([script])) == (code, marked)
    assert words in fault.message


def test_the_message_shows_line_column_and_mend():
    with pytest.raises(slsrt.RuleError) as raised:
        slsrt.compile_rule("*\r\n| where 1 = 1\r\n  and status > 499", "spl", filename="job.spl")
    assert str(raised.value) == (
        "job.spl:3:7: error[type]: varchar and bigint do not go together here\n"
        "  3 |   and status > 499\n"
        "    |       ^^^^^^^^^^^^\n"
        "  mend: fields are varchar until they are cast, as in cast(status as bigint)"
    )


def test_a_hint_names_types_in_words():
    [fault] = faults("* | extend a = array_max(1)")
    assert fault.mend == "it takes (array(scalar)) -> scalar"


def test_each_stage_reports_its_own_fault_and_none_that_follows_from_another():
    script = "* | parse-regexp q, '(.)' as a\n| extend n = nope(a)\n| where n > 1\n| projct n"
    assert [fault.line for fault in faults(script)] == [2, 4]


def test_an_hmac_key_is_never_shown():
    with pytest.raises(slsrt.RuleError) as raised:
        slsrt.compile_rule("* | extend a = hmac_sha256(b, 'sesame;1') | where c = 'shown'", "spl")
    assert "sesame" not in str(raised.value)
    assert "shown" in str(raised.value)


def test_sixteen_stages_are_counted_along_each_path():
    eight = " | where true" * 8
    assert len(outputs(f".let a = *{eight}; $a{eight}; $a{eight};", {})) == 2
    [fault] = faults(f".let a = *{eight}; $a{eight}\n| project b")
    assert (fault.code, fault.line) == ("too-large", 2)


def test_a_script_has_at_most_ten_kilobytes():
    fits = "* -- " + "日" * 3411 + "ab"
    assert outputs(fits, {}) == [{}]
    assert faults(fits + "c")[0].code == "too-large"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        pytest.param("trim(" * 60 + "a" + ")" * 60, "x", id="calls"),
        pytest.param("split_part(" * 60 + "a" + ", ',', 1)" * 60, "x", id="nullable calls"),
        pytest.param("(a = '' or " * 60 + "a = 'x'" + ")" * 60, "true", id="conditions"),
        pytest.param("if(a = '', '', " * 60 + "a" + ")" * 60, "x", id="ifs"),
        pytest.param("try(" * 60 + "a" + ")" * 60, "x", id="tries"),
        pytest.param("a='' or " * 1200 + "a='x'", "true", id="a long OR"),
        pytest.param("a||" * 3000 + "a", "x" * 3001, id="a long concatenation"),
        pytest.param("case" + " when a='' then a" * 580 + " else a end", "x", id="a long CASE"),
    ],
)
def test_large_expressions_run(expression, expected):
    assert value(expression, a="x") == expected


@pytest.mark.parametrize(
    "expression",
    [
        "(" * 3000 + "1" + ")" * 3000,
        "not " * 2000 + "true",
        "- " * 4000 + "1",
        "1+" * 5000 + "1",
        "a" + "[1]" * 3000,
    ],
    ids=lambda expression: expression[:8],
)
def test_nesting_past_the_limit_is_refused(expression):
    assert faults(f"* | extend r = {expression}")[0].code == "too-large"


def test_every_faulty_stage_and_assignment_is_reported_and_nothing_else():
    script = """.let a = * | extend n = cast(n as bigint) +, m = nosuch(1), "名" = 1;
$a | where n > 1 and m > 1 and "名" > 0 | where (x = 'y' | where 名 = 'z';
$b | where n > 1;
$a | where x = \u2018y\u2019"""
    found = faults(script)
    assert [(fault.line, fault.column) for fault in found] == [
        (1, 43),
        (1, 50),
        (2, 48),
        (2, 65),
        (3, 2),
        (4, 16),
    ]
    assert found[-1].mend == "type ' in its place"
