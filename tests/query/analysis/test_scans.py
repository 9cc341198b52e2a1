import pytest

from slsrt.query.analysis import analyse
from slsrt.query.hits import Paging

from .running import ListedHits, refusal, rows

LOGS = [
    {"Host": "a", "ms": "9", "body": '{"Sku": 1}'},
    {"host": "b", "ms": "10", "body": '{"sku": 2}'},
    {"host": "a", "ms": "100"},
    {"ms": "-"},
]


@pytest.mark.parametrize(
    ("statement", "wanted"),
    [
        ("stats pv = count(*) by HOST | sort pv desc, host", "a 2 / b 1 / null 1"),
        ("project ms | sort ms desc | limit 2", "9 / 100"),
        ("extend n = try_cast(ms as bigint) | project n | sort N desc | limit 1, 3", "10 / 9 / "),
        ("extend n = try_cast(ms as bigint) | stats total = sum(n), all = array_agg(n) "
         "| extend mean = total / cardinality(all) | project mean", "29"),
        ("extend pairs = zip(array[ms], array[1]) | stats p = max_by(pairs, ms)", '[["9",1]]'),
        ("extend none = array[null] | stats n = arbitrary(none)", "[null]"),
        ("stats pv = count(*) by host | stats hosts = count(host), most = max(pv)", "2 2"),
        ("parse-json body | where SKU is not null | project sku", "1 / 2"),
    ],
)  # fmt: skip
def test_stages_keep_their_types_and_ignore_the_case_of_names(statement, wanted):
    assert " / ".join(map(" ".join, rows(statement, LOGS))) == wanted


def test_a_log_keeps_its_own_spelling():
    found = analyse("where HOST = 'a' | project host", ListedHits(LOGS)).rows
    assert [list(row)[1:] for row in found] == [["Host"], ["host"]]


@pytest.mark.parametrize("line", [1, 7, 100])
def test_pages_of_a_scan_give_each_row_once(line):
    logs, offset, found = [{"n": n} for n in range(260)], 0, []
    while True:
        hits = ListedHits(logs, page=Paging(offset, line))
        answer = analyse("where cast(n as bigint) % 20 < 2", hits)
        found += [int(row["n"]) for row in answer.rows]
        offset += answer.processed_rows
        assert len(answer.rows) == line or answer.scanned_all
        if answer.scanned_all:
            break
    assert found == [n for n in range(260) if n % 20 < 2]


def test_stats_are_sorted_before_the_default_limit_and_paging_ends():
    logs = [{"n": n} for n in range(250)]
    statement = "extend n = cast(n as bigint) | stats pv = count(*) by n | sort n desc"
    answer = analyse(statement, ListedHits(logs))
    assert [row["n"] for row in answer.rows] == [str(n) for n in range(249, 149, -1)]
    assert (answer.keys, answer.column_types, answer.limited) == (["n", "pv"], ["long"] * 2, 100)
    assert rows(statement, logs, page=Paging(100)) == []


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("limit 3", "needs a project or stats before it"),
        ("where true | select 1", "do not mix"),
        ("project a; * | project b", "one pipeline"),
        ("wher true", "did you mean where"),
        ("stats pv = count(*) by", "expected a field name"),
        ("stats total = sum(ms)", "sum does not take (varchar)"),
        ("stats n = (select count(*) from log)", "stats does not take select"),
        ("project a | limit 1.5", "a whole number"),
        ("extend a = array[1] | project a | sort a", "have no order"),
        (" | ".join(["project a"] * 17), "16 stages"),
    ],
)
def test_refusals_say_why(statement, message):
    assert message in refusal(statement, LOGS)
