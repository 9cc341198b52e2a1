import pytest

import slsrt
from tests.rules.spl.running import outputs, run, value

MAX = 2**63 - 1


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        # What differs between dialects of SQL.
        ("date_format(from_unixtime(1741523445), '%M %i %s %T')", "March 30 45 12:30:45"),
        ("format_datetime(from_unixtime(1741523445), 'MM mm D yy')", "03 30 68 25"),
        ("element_at(ARRAY[7], 2) is null", "true"),
        ("try(ARRAY[7][2]) is null", "true"),
        ("like('abc', 'a%')", "true"),
        ("like('a%', 'abc')", "false"),
        ("date_add('day', 2, date '2025-03-09')", "2025-03-11"),
        # Precedence.
        ("1 + 2 * 3 - -4", "11"),
        ("7 - 5 % 3", "5"),
        ("2 * 7 % 4", "2"),
        ("8 - 4 - 2 + -ARRAY[3][1] * 2", "-4"),
        ("1 < 2 = 2 between 1 + 1 and 3 and true or false and false", "true"),
        ("false = 1 + null is not null", "true"),
        ("not 1 = 2 and 'a' || 'b' = 'ab'", "true"),
        ("5 not between 1 and 3 and 5 not in (4) and 'a' not like 'b' escape '!'", "true"),
        # Literals.
        (r"length('it''s\n')", "6"),
        ("-9223372036854775808", str(-MAX - 1)),
        ("1e21 + .5", "1000000000000000000000.0"),
        ("1e-7", "0.0000001"),
        ("'-- /* | ; '", "-- /* | ; "),
        # Casts.
        ("cast(2.5 as bigint) + cast(-2.5 as int) * 10", "-27"),
        ("cast(0.49999999999999994 as bigint)", "0"),
        ("cast(' -007 ' as tinyint)", "-7"),
        ("cast('128' as tinyint)", None),
        ("cast('1.5' as bigint)", None),
        ("cast('1_0' as bigint)", None),
        ("cast('٣' as bigint)", None),
        ("cast(nan() as bigint)", None),
        (f"cast('{2**100}' as hugeint)", str(2**100)),
        ("cast(0.1 as real)", "0.1"),
        ("cast('T' as boolean)", "true"),
        ("cast('2025-03-09T20:30:45.5+08:00' as timestamp)", "2025-03-09 12:30:45.500"),
        ("cast('2025-02-30' as date)", None),
        ("cast('a\"b' as json)", r'"a\"b"'),
        ("cast(json_parse('\"a\"') as varchar)", "a"),
        ("cast(json_parse('[1, \"2\", null, 2.6]') as array(bigint))", "[1,2,null,3]"),
        ("cast(json_parse('{\"a\": [true]}') as map<varchar, array<boolean>>)['a'][1]", "true"),
        ("cast(json_parse('{}') as array(json))", None),
        ("cast(split('1,2', ',') as array(double))", "[1.0,2.0]"),
        # Times.
        ("date_parse('12:30', '%H:%i')", "1970-01-01 12:30:00.000"),
        (
            "date_parse('2025-3-9 1:02:03.45 PM', '%Y-%c-%e %l:%i:%s.%f %p')",
            "2025-03-09 13:02:03.450",
        ),
        (
            "parse_datetime('2025-03-09T01:00:00.007+01:00', 'yyyy-MM-dd''T''HH:mm:ss.SSSZZ')",
            "2025-03-09 00:00:00.007",
        ),
        ("from_unixtime(1e15)", None),
        ("from_unixtime(-0.5)", "1969-12-31 23:59:59.500"),
        ("date_diff('month', date '2025-01-31', date '2025-02-28')", "1"),
        ("date_diff('year', date '2025-03-09', date '2023-03-10')", "-1"),
        # JSON keeps the digits of numbers.
        (
            "json_extract_scalar('{\"n\": 12345678901234567890.10}', '$.n')",
            "12345678901234567890.10",
        ),
        ("json_extract_scalar('{\"a\": 1', '$.a')", None),
        ("json_extract(' 5 ', '$')", "5"),
        # Lambdas see fields and outer parameters, and shadow them.
        ("transform(ARRAY[1, 2], x -> transform(ARRAY[10], y -> x + y))", "[[11],[12]]"),
        ("transform(ARRAY['a'], text -> text || other)", '["ab"]'),
        # Regexes are RE2's.
        (r"regexp_like('a' || chr(10), 'a$')", "false"),
        (r"regexp_like('٣', '\d')", "false"),
        (r"regexp_like('日', '\p{Han}')", "true"),
        (r"regexp_replace('abc', 'b*', '-')", "-a-c-"),
        (r"regexp_replace('a', '(?P<n>a)', '${n}\$\\')", "a$\\"),
        (r"regexp_replace('abc', other, '[$0]')", "a[b]c"),
        ("'a.c' like other || '%'", "false"),
    ],
)
def test_values(expression, expected):
    assert value(expression, text="field", other="b") == expected


@pytest.mark.parametrize(
    "name",
    "values select from order table interval date time key left like if array list cast e".split(),  # noqa: SIM905
)
def test_words_of_sql_are_good_field_names(name):
    assert value(f"concat({name}, '!')", **{name: "x"}) == "x!"
    assert outputs(f"* | where {name} = 'x' | extend {name} = split({name}, ',')[1]", {name: "x"})


def test_field_names_keep_their_case_and_keywords_do_not():
    assert outputs(
        '* | WHERE Host IS NOT NULL | Extend "a ""b""" = UPPER(Host), c = CAST(host AS Varchar)',
        {"Host": "n1"},
    ) == [{"Host": "n1", 'a "b"': "N1"}]


@pytest.mark.parametrize(
    "expression",
    ["n + 1", "0 - n - 2", "n * 2", "(0 - n - 1) / -1", "abs(0 - n - 1)", "n / 0", "n % 0"],
)
def test_integers_fail_as_64_bit(expression):
    result = run(f"* | extend n = cast(n as bigint)\n| extend r = {expression}", {"n": str(MAX)})
    assert [output.fields for output in result.outputs] == [{"n": str(MAX)}]
    assert [line for line, _ in result.warnings] == [2]


def test_a_failed_expression_is_counted_without_event_data_and_the_rest_go_on():
    events = [{"n": "private"}, {"n": "also private"}, {"n": "3"}]
    result = run("* | extend a = 'x',\n n = cast(n as bigint), b = 'y'", *events)
    assert [output.fields.get("n") for output in result.outputs] == [None, None, "3"]
    assert all(output.fields.keys() >= {"a", "b"} for output in result.outputs)
    [(key, notice)] = result.warnings.items()
    assert key == (2, "n became null: the text cannot be cast to bigint")
    assert (notice.count, notice.sample) == (2, events[0])


def test_a_failed_condition_drops_the_event_and_is_counted():
    result = run("* | where cast(n as bigint) > 1", {"n": "-"}, {"n": "2"})
    assert (len(result.outputs), result.dropped, len(result.warnings)) == (1, 1, 1)


@pytest.mark.parametrize(
    "expression", ["try(cast(n as bigint))", "try_cast(n as bigint)", "if(n = '', 1 / 0)"]
)
def test_failures_that_are_expected_or_never_reached_are_not_counted(expression):
    assert not run(f"* | extend r = {expression}", {"n": "-"}).warnings


def test_try_cast_does_not_forgive_its_operand():
    assert run("* | extend r = try_cast(url_decode(n) as bigint)", {"n": "%"}).warnings


@pytest.mark.parametrize(
    "expression",
    [
        "lpad(a, 999999999, 'x')",
        "replace(a, '', a)",
        "regexp_replace(a, 'x', a)",
        "repeat(a, 9999)",
    ],
)
def test_a_value_over_the_size_limit_fails_that_event_alone(expression):
    script = f"* | extend r = if(length(a) > 1, cast({expression} as json))"
    result = run(script, {"a": "x" * 9000}, {"a": "x"})
    assert len(result.outputs) == 1
    assert "over the limit" in result.failures[0].reason


def test_a_seed_repeats_a_run():
    def draw(seed):
        script = "* | extend r = str_uuid() || cast(random() as varchar)"
        return [
            out.fields["r"]
            for out in slsrt.compile_rule(script, "spl", seed=seed).run([{}, {}]).outputs
        ]

    assert draw(1) == draw(1) != draw(2)
    assert len(set(draw(1))) == 2


def test_nan_is_the_greatest_wherever_it_stands():
    for pair in ("1, nan()", "nan(), 1"):
        assert value(f"greatest({pair})") == value(f"array_max(ARRAY[{pair}])") == "NaN"
        assert value(f"least({pair})") == value(f"array_min(ARRAY[{pair}])") == "1.0"
