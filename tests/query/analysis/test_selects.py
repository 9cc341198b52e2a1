import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from slsrt.core.units import MB
from slsrt.query.analysis import analyse, answers, selects
from slsrt.query.hits import BadQueryError, IndexColumn, TimeRange

from .running import NOW, ListedHits, refusal, rows

DAY = 86_400
LOGS = [
    {"__time__": NOW - ago, "method": method, "status": status, "ms": ms, "ids": ids}
    for ago, method, status, ms, ids in [
        (0, "GET", 200, "5", "[1, 2]"),
        (1, "GET", 500, "-", "[]"),
        (50, "PUT", 200, "12", None),
        (170, None, None, "7", "[2]"),
        (DAY, "GET", 200, "1", None),
        (DAY + 1, "HEAD", 404, "1", None),
    ]
]
RANGE = TimeRange(NOW - 200, NOW + 1)  # From 12:27:25 to 12:30:46.


def table(statement):
    return " / ".join(map(" ".join, rows(statement, LOGS, time_range=RANGE)))


@pytest.mark.parametrize(
    ("statement", "wanted"),
    [
        ("select substr(method, 1, 0) || 'x' method, count(*) group by method order by 1",
         "x 3 / null 1"),
        ("select lower(method) method, length(method) group by method order by 1 limit 1", "get 3"),
        ("select count(*) from log a join log b on lower(a.method) = lower(b.method)", "5"),
        ("select id, count(*) from log, unnest(cast(json_parse(ids) as array(bigint))) t(id) "
         "group by id order by id", "1 1 / 2 2"),
        ("select count(*) from log left join unnest(cast(json_parse(ids) as array(json))) t(id) "
         "on true", "5"),
        ("select sum(status) over (order by date_trunc('minute', __time__)) s order by s",
         "200 / 900 / 900 / null"),
        ("select array_agg(distinct lower(method) order by lower(method) desc)",
         '["put","get",null]'),
        ("select transform(array[1], n -> upper(method) || cast(n + count(*) as varchar)) "
         "group by upper(method) order by count(*) desc limit 1", '["GET3"]'),
        ("select multimap_agg(method, from_unixtime(__time__)) where status = 500",
         '{"GET":["2025-03-09 20:30:44.000"]}'),
        ("select map_agg(method, 1), array_agg(ms), sum(status), count(*) where false",
         "null null null 0"),
        ("select count(distinct random())", "4"),
        ("select 1 n union select 2 intersect select 2 order by n", "1 / 2"),
    ],
)  # fmt: skip
def test_queries_mean_what_they_mean_in_presto(statement, wanted):
    assert table(statement) == wanted


def test_a_condition_guards_a_cast_wherever_it_stands():
    number, is_number = "cast(lower(ms) as bigint)", "length(replace(ms, '-')) + status * 0 > 0"
    assert (
        table(f"select count(*) from (select {number} n from log where {is_number}) where n = 12")
        == "1"
    )
    guarded = f"ms <> '-' and {number} > 5"
    assert table(f"select count_if({guarded}), bool_or(ms = '-' or {number} > 5)") == "2 true"
    assert table(f"select count(*) where {guarded}") == "2"


@pytest.mark.parametrize(
    ("padding", "gap"), [("0", "0"), ("null", "null"), ("last", "7"), ("next", "13"), ("avg", "10")]
)
def test_time_series_pads_the_time_range(padding, gap):
    statement = (
        f"select time_series(__time__, '1m', '%H:%i', '{padding}') t, "
        "sum(case ms when '7' then 7 else 13 end) group by t order by t limit 3"
    )
    assert table(statement) == f"20:27 7 / 20:28 {gap} / 20:29 13"


@pytest.mark.parametrize("seconds", [0, 1741535999, 1741536000, 4102416000])
def test_sql_keeps_the_clock_of_shanghai_and_spl_that_of_utc(seconds):
    utc = datetime.fromtimestamp(seconds, UTC)
    here = utc.astimezone(ZoneInfo("Asia/Shanghai"))
    clock, midnight = f"{here:%F %T}.000", here.replace(hour=0, minute=0, second=0)
    wanted = {
        "from_unixtime(n)": clock,
        "date_format(n, '%Y-%m-%d %T.000')": clock,
        "cast(iso as timestamp)": clock,
        "try_cast(iso as timestamp)": clock,
        "try_cast('x' || iso as timestamp)": "null",
        "parse_datetime(iso, 'yyyy-MM-dd''T''HH:mm:ssZZ')": clock,
        "cast(iso as date)": f"{here:%F}",
        "to_unixtime(date_trunc('day', n))": str(midnight.timestamp()),
        "to_unixtime(date_parse(local, '%Y-%m-%d %T'))": f"{seconds}.0",
        "to_unixtime(cast(local as timestamp))": f"{seconds}.0",
        "format_datetime(from_unixtime(n), 'yyyy-MM-dd''T''HH:mm:ssZZ')": here.isoformat(),
        "time_series(from_unixtime(n), '1s', '%T', '0')": f"{here:%T}",
        "hour(from_unixtime(n, 'UTC'))": str(utc.hour),
    }
    logs = [{"n": seconds, "iso": utc.isoformat(), "local": f"{here:%F %T}"}]
    assert rows(f"select {', '.join(wanted)}", logs) == [list(wanted.values())]
    script = "extend t = cast(iso as timestamp) | stats max(t), max(to_unixtime(t))"
    assert rows(script, logs) == [[f"{utc:%F %T}.000", f"{seconds}.0"]]


def test_compare_matches_the_groups_of_each_period():
    statement = (
        "with log as (select * from log where status is not null) "
        f"select method, compare(pv, {DAY}) from (select method, count(*) pv from log group by 1) "
        "group by method order by method"
    )
    assert table(statement) == "GET [2.0,1.0,2.0] / HEAD [null,1.0,null] / PUT [1.0,null,null]"


def test_ts_compare_matches_each_time_with_an_earlier_one():
    statement = (
        "select t % 3600 / 60, slice(ts_compare(pv, 60, 120), 1, 3) from "
        "(select __time__ - __time__ % 60 t, count(*) pv from log group by t) "
        "group by t order by t desc limit 2"
    )
    assert table(statement) == "30 [2.0,null,null] / 29 [1.0,null,1.0]"


def test_an_answer_has_its_columns_and_the_default_limit():
    hits = ListedHits([{"n": n, "x": 0.5} for n in range(150)])
    answer = analyse("SELECT N, x, n > 1 FROM orders ORDER BY n DESC", hits, "orders")
    assert answer.keys == ["n", "x", "_col2"]
    assert answer.column_types == ["long", "double", "boolean"]
    assert (len(answer.rows), answer.limited, answer.processed_rows) == (100, 100, 150)
    answer = analyse("SELECT n ORDER BY n LIMIT 10, 500", hits)
    assert (len(answer.rows), answer.rows[0], answer.limited) == (140, {"n": "10"}, 0)


def test_only_the_columns_that_are_used_are_read_and_an_alias_names_one():
    class Hits(ListedHits):
        columns = (IndexColumn("a.b", "bigint", "ab"), IndexColumn("c", "varchar", "C"))

        def batches(self, names):
            assert set(names) == {"a.b"}
            return super().batches(names)

    assert analyse('select sum(ab + "a.b") s', Hits([{"a.b": 2}])).rows == [{"s": "4"}]


def test_a_fault_of_the_scan_is_passed_on():
    class Hits(ListedHits):
        def batches(self, names):
            yield from super().batches(names)
            raise BadQueryError("the logstore has gone", "LogStoreNotExist")

    with pytest.raises(BadQueryError) as raised:
        analyse("select count(*)", Hits([{}]))
    assert raised.value.code == "LogStoreNotExist"


def test_a_result_is_bounded(monkeypatch):
    monkeypatch.setattr(answers, "ANSWER_BYTES", 1000)
    assert "over the limit" in refusal("select rpad('', 600, 'x')", [{}, {}])


def test_a_value_that_fails_late_fails_the_query():
    logs = [{"t": "1"}] * 300_000 + [{"t": "x"}]
    statement = "select t where cast(t as bigint) = 1 limit 400000"
    assert "given 'x'" in refusal(statement, logs, batch_size=50_000)


def test_a_query_that_outgrows_its_memory_says_so(monkeypatch):
    monkeypatch.setattr(selects, "QUERY_MEMORY_BYTES", 20 * MB)
    statement = (
        "select count(distinct a * 1000 + b) "
        "from unnest(sequence(1, 9999)) t(a), unnest(sequence(1, 999)) u(b)"
    )
    with pytest.raises(BadQueryError, match="more memory") as raised:
        rows(statement)
    assert raised.value.code == "QueryLimitExceed"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("select note", "cannot be resolved"),
        ("select read_text('x')", "the function read_text is not supported"),
        ("select * from read_csv('x')", "FROM takes a table"),
        ("select * from 'x.csv'", "there is no table x.csv"),
        ("select 1; set threads = 2", "must be one SELECT"),
        ("select ip_to_city(ms)", "under [resources] in the server's config"),
        ("select current_time", "use now()"),
        ("stats n = sum(ms)", "1 | * | stats n = sum(ms)"),
        ("select status = '200'", "query:1:8: error[wrong-type]"),
        ("select ms, ms", "two columns of the result are named ms"),
        ("select ms limit 1000001", "at most 1,000,000"),
        ("select max(n) from (select count(*) n)", "add FROM log"),
        ("select cast(ms as decimal(9, 2))", "write round"),
        ("select to_unixtime(from_unixtime(0, 'Asia/Shanghai'))", "a time with a zone"),
        ("select 1 from log a, log b right join log c on true", "after a comma"),
        ("select time_series(__time__, '1m', '%i', '0') t group by t order by t desc", "DESC"),
        ("select time_series(__time__, '1w', '%i', '0') t group by t", "such as '5m'"),
        ("select compare(status, status) from log", "a number of seconds"),
        ("select " + "try(abs(" * 40 + "status" + "))" * 40, "nested too deeply"),
        ("select n from " + "(select compare(n, 1, 2, 3)[1] n from " * 9 + "log" + ")" * 9,
         "too many periods"),
    ],
)  # fmt: skip
def test_refusals_say_why(statement, message):
    assert message in refusal(statement, LOGS)


def test_time_series_refuses_to_pad_all_of_time():
    statement = "select time_series(__time__, '1m', '%i', '0') t group by t"
    assert "start the time range later" in refusal(statement, time_range=TimeRange(0, NOW))


def test_a_range_with_no_end_is_padded_and_compared_as_if_it_ended_now(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW + 60)
    statement = "select time_series(__time__, '1m', '%i', '0') t, count(*) group by t"
    found = rows(statement, time_range=TimeRange(NOW - 60, 2**32))
    assert found == [["29", "0"], ["30", "1"], ["31", "0"]]
    statement = f"select compare(n, {DAY}) from (select count(*) n from log)"
    assert rows(statement, LOGS, time_range=TimeRange(NOW - 200, 2**32)) == [["[4.0,2.0,2.0]"]]


def test_fields_that_differ_only_in_case_are_not_mixed_up():
    assert "only in case" in refusal("select *", [{"level": "a", "Level": "b"}])
