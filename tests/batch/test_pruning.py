import json
import random
from collections import Counter

import pytest

from slsrt.batch.limits import BatchLimits
from slsrt.batch.scheduler import Environment
from slsrt.batch.schema import Schema
from slsrt.batch.sql.binding import bind, declare_tables
from slsrt.batch.sql.run import Sql, explain_sql, run_sql
from slsrt.core.errors import ConfigError
from slsrt.core.units import GB
from slsrt.sql.database import Session, connect
from slsrt.sql.errors import QueryError
from slsrt.sql.maxcompute.script import parse_script
from tests.sql.running import rows as reference

from .conftest import rows, write_files

SEEDS = 200
NULL = "__HIVE_DEFAULT_PARTITION__"
RECORDS = [
    (dt, hr, n)
    for dt, hr, values in [("1", "a", "12"), ("1", "b", "3"), ("02", "a", "2"), (None, "b", "13")]
    for n in map(int, values)
]


@pytest.fixture
def table(tmp_path):
    files = Counter()
    for dt, hr, n in RECORDS:
        path = f"t/dt={dt or NULL}/hr={hr}/a.jsonl"
        files[path] = (files[path] or "") + json.dumps({"n": n}) + "\n"
    write_files(tmp_path, files)
    return tmp_path / "t"


@pytest.fixture
def sql(tmp_path, table):
    def run(query, **request):
        out, run.notices = tmp_path / "out", []
        request = Sql(
            query=query, out=out, overwrite=True, **{"tables": {"t": str(table)}} | request
        )
        summary = run_sql(request, Environment(launcher=None, on_notice=run.notices.append))
        assert summary.status == "succeeded", summary.instances[-1].error
        run.summary = summary
        return [tuple(row.values()) for row in rows(out)]

    return run


def explain(table, query):
    [plan] = explain_sql(Sql(query=query, tables={"t": str(table)}), pytest.fail)
    return plan


TERMS = """@dt = '1'; @dt = 2; @dt <> '1'; @dt IS NULL; @dt IS NOT NULL; @hr = 'a'; @n > 1;
    @hr IN ('b', NULL); coalesce(@dt, '1') = '1'; concat(@dt, @hr) LIKE '1%'; @n = @dt;
    @dt <=> NULL; @hr > 'a'"""


class RandomQuery:
    """Every source and SELECT has the columns n, dt and hr.

    Most reads have a table of their own, since another read of it would hide a wrong filter.
    """

    def __init__(self, seed):
        self.pick, self.tables, self.clauses = random.Random(seed).choice, [], []
        self.body = self.select(self.pick([0, 1, 1, 2]))

    def text(self, *first_clauses):
        clauses = ", ".join([*first_clauses, *self.clauses])
        return f"WITH {clauses} {self.body}" if clauses else self.body

    def condition(self, aliases, depth=2):
        if depth and (form := self.pick(["", "", "", "{} AND {}", "({} OR {})", "NOT ({})"])):
            return form.format(*(self.condition(aliases, depth - 1) for _ in "ab"))
        return self.pick(TERMS.split(";")).replace("@", self.pick(aliases))

    def source(self, depth):
        kind = self.pick(["table", "subquery", "subquery", "clause"]) if depth else "table"
        if kind == "subquery":
            return f"({self.select(depth - 1)})"
        if kind == "clause":
            if not self.clauses or self.pick([0, 1]):
                select = self.select(depth - 1)
                self.clauses.append(f"w{len(self.clauses)} AS ({select})")
            return f"w{len(self.clauses) - 1}"
        if not self.tables or self.pick(range(6)):
            self.tables.append(f"t{len(self.tables)}")
        return self.tables[-1]

    def select(self, depth):
        pick, source, aliases = self.pick, f"{self.source(depth)} a", ["a.", ""]
        if kind := pick(["", "", "", "", "INNER", "LEFT", "RIGHT", "FULL", "LEFT ANTI"]):
            on = f"ON a.n = b.n AND {self.condition(['a.', 'b.'], 1)}"
            on = on if "ANTI" in kind else pick([on, "ON a.n = b.n", "USING (dt)"])
            source += f" {kind} JOIN {self.source(0)} b {on}"
            aliases = ["a."] if "ANTI" in kind else ["a.", "b."]
        where = pick([self.condition(aliases)] * (1 + 2 * depth) + ["true"])
        if depth and not pick(range(6)):
            inner = f"SELECT c.n FROM {self.source(0)} c WHERE {self.condition(['c.', 'a.'])}"
            where += " AND " + pick(["EXISTS ({})", "a.n NOT IN ({})"]).format(inner)
        rest, of = f"FROM {source} WHERE {where}", pick(aliases)
        forms = [
            f"SELECT {of}n, {of}dt, {of}hr {rest}",
            f"SELECT DISTINCT {of}n, {of}hr dt, {of}dt hr {rest}",
            f"SELECT count(*) n, {of}dt, max({of}hr) hr {rest} GROUP BY {of}dt",
            f"SELECT count(*) n, {of}dt, {of}hr {rest} GROUP BY ROLLUP ({of}dt, {of}hr)",
            f"SELECT count(*) OVER () n, {of}dt, {of}hr {rest}",
            f"SELECT {of}n, {of}dt, {of}hr {rest} ORDER BY 1, 2, 3 LIMIT 2",
            f"SELECT {of or 'a.'}* {rest}",
        ]
        if not pick(range(8)):
            operator = pick(["UNION", "UNION ALL", "EXCEPT"])
            return f"{pick(forms[:5])} {operator} SELECT n, dt, hr FROM {self.source(0)}"
        return pick(forms)


def test_pruning_never_changes_a_result(table, sql):
    """The same rows, given as VALUES, have no partitions and no scan."""
    values = ", ".join(f"({n}L, {repr(dt) if dt else 'NULL'}, '{hr}')" for dt, hr, n in RECORDS)
    whole, pruned = f"(SELECT * FROM VALUES {values} v(n, dt, hr))", 0
    for query in map(RandomQuery, range(12)):
        expected = reference(query.text(*(f"{name} AS {whole}" for name in query.tables)))
        found = sql(query.text(), tables=dict.fromkeys(query.tables, str(table)))
        assert Counter(found) == Counter(map(tuple, expected)), query.text()
        pruned += bool(found) and sql.summary.accept < len(RECORDS) * len(query.tables)
    assert pruned >= 4


def test_a_tables_filter_never_changes_a_result():
    """Pruning and scans share that filter. Without files, many more queries can be tried."""
    schema, filtered = Schema({"dt": "STRING", "hr": "STRING", "n": "BIGINT"}), 0
    with connect(GB, Session()) as database:
        database.execute("CREATE TABLE whole (dt VARCHAR, hr VARCHAR, n BIGINT)")
        database.executemany("INSERT INTO whole VALUES (?, ?, ?)", RECORDS)
        for query in map(RandomQuery, range(SEEDS)):
            schemas = dict.fromkeys(query.tables, schema)
            tables = declare_tables(dict.fromkeys(schemas), schemas)
            bound = bind(parse_script(query.text()).query, tables, schemas, Session())
            scans, results = bound.scans.values(), []
            for prunes in False, True:
                views = ", ".join(
                    f"{s.view} AS (FROM whole {s.view} WHERE {not prunes} OR {s.condition})"
                    for s in scans
                )
                results.append(Counter(database.execute(f"WITH {views} {bound.sql}").fetchall()))
            assert results[0] == results[1], query.text()
            filtered += bool(results[0]) and any(scan.condition != "true" for scan in scans)
    assert filtered >= SEEDS // 3


@pytest.mark.parametrize(
    ("query", "files"),
    [
        ("SELECT n FROM t", 4),
        ("SELECT n FROM t WHERE dt = '1' AND n > 1", 2),
        ("SELECT n FROM t WHERE dt = '1' OR n > 1", 4),
        ("SELECT n FROM t WHERE dt = 2 AND n = 1 OR dt IS NULL AND n = 2", 2),
        ("SELECT n FROM t WHERE HR = 'b'", 2),
        ("SELECT n FROM t WHERE dt = max_pt('t') AND hr rlike 'a(?!x)'", 1),
        ("SELECT n FROM t WHERE dt = '1' AND rand() < 0.5", 2),
        ("SELECT 1 FROM t a JOIN t b USING (n) WHERE a.dt = '02' AND b.dt IS NULL", 2),
        ("SELECT 1 FROM t a LEFT JOIN t b ON b.dt = '02' WHERE a.dt = '02'", 1),
        ("SELECT 1 FROM t a LEFT JOIN t b ON a.dt = '02' WHERE b.dt IS NULL", 4),
        ("SELECT * FROM (SELECT dt d, count(*) FROM t GROUP BY dt) x WHERE d = '02'", 1),
        ("WITH w AS (SELECT * FROM t) SELECT n FROM w WHERE dt = '02'", 1),
        ("SELECT * FROM (SELECT dt, count(*) FROM t GROUP BY ROLLUP (dt)) x WHERE dt IS NULL", 4),
        ("SELECT * FROM (SELECT * FROM t LIMIT 1) x WHERE dt = '02'", 4),
    ],
)
def test_which_filters_prune(table, query, files):
    assert len(explain(table, query).table.files) == files


def test_a_pruned_partition_is_neither_counted_listed_nor_opened(table, sql):
    (table / "dt=1/dangling").symlink_to("nowhere")  # Listing this partition would fail.
    one = BatchLimits(inputs=1)
    assert sql("SELECT * FROM t WHERE dt = 2", limits=one) == [(2, "02", "a")]
    with pytest.raises(ConfigError, match="2 inputs"):
        sql("SELECT * FROM t WHERE dt = 2 OR dt IS NULL", limits=one)


@pytest.mark.main_job
def test_explain_shows_what_is_read_and_pruned(table, slsrt):
    query = "SELECT n FROM t WHERE dt = '1' AND hr = 'a'"
    assert slsrt("sql", query, "--table", "t=t", "--explain").stdout.splitlines()[1:] == [
        "  reads 1 partition: dt=1/hr=a",
        "  prunes 2 partitions by dt",
        "  prunes 1 partition by dt, hr",
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT n, late FROM t WHERE dt = '02'", [(2, None)]),
        ("SELECT n, hr FROM t WHERE dt = 'none'", []),
        ("SELECT * FROM t WHERE dt = 'none' UNION ALL SELECT 1, 'a', 'b'", [(1, "a", "b")]),
        ("SELECT 1 FROM (SELECT 1 late) x WHERE late IN (SELECT late FROM t WHERE dt = '02')", []),
    ],
)
def test_a_column_that_only_pruned_partitions_have_is_null(table, sql, query, expected):
    write_files(table, {"dt=0/hr=a/a.jsonl": '{"late":1}'})
    assert sql(query) == expected
    with pytest.raises(QueryError, match="no column nope"):
        sql("SELECT nope FROM t WHERE dt = '02'")


def test_the_folder_decides_a_partition_column_and_a_file_in_none_is_kept(table, sql):
    write_files(table, {"dt=7/a.jsonl": '{"n":7,"DT":8}', "loose.jsonl": '{"n":8,"dt":8}'})
    assert sql("SELECT n, dt FROM t WHERE dt > 5 ORDER BY n") == [(7, "7"), (8, "8")]
    assert "folder's value overrules" in sql.notices[0]


def test_a_typed_partition_column_prunes_by_its_type(tmp_path, table, sql):
    schema = 'columns = {n = "BIGINT", dt = "BIGINT"}'
    write_files(tmp_path, {"t.schema.toml": schema, "t/dt=x/hr=a/a.jsonl": '{"n":1}'})
    assert sql("SELECT * FROM t WHERE concat(dt, '') = '2'") == [(2, 2, "a")]
    assert (sql.summary.accept, sql.summary.failed) == (2, 1)


def test_max_pt_passes_over_partitions_without_records(table, sql):
    write_files(table, {"dt=9/_SUCCESS": "{}", "dt=8/hr=a/a.csv": "n,m\n", "dt=7/a.log": "\n"})
    (table / "dt=02/dangling").symlink_to("nowhere")
    assert sql("SELECT max_pt('t')") == [("1",)]


ID = 1234567890123456789
LOOKALIKES = {
    "t/dt=1/a.csv": "ver,k\n1.10,a\n1.11,b\n",
    "t/dt=2/a.csv": "ver,k\n1.1,c\n1.2,d\n",
    "t/dt=3/a.csv": "ver,k\n9.10,e\n10.11,f\n",
    "u/a.csv": f"ver,id,seconds,cost\n1.1,{ID},0.050,10.50\n1.2,{ID + 1},0.120,20.25\n",
    "w/a.jsonl": f'{{"v":"1.10","id":"{ID}"}}\n',
}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT ver v FROM t WHERE dt = '1' GROUP BY ver ORDER BY v", ["1.10", "1.11"]),
        ("SELECT max(ver) FROM t WHERE dt = '1' AND ver < 1.105", ["1.10"]),
        ("SELECT k FROM t WHERE dt = '1' AND ver = '1.1'", []),
        ("SELECT k FROM t WHERE dt = '2' AND ver IN ('x', '1.10', '1.2')", ["d"]),
        ("SELECT k FROM (SELECT k, ver v FROM t WHERE dt = '2') x WHERE v = '1.10'", []),
        ("SELECT ver + 0 FROM t JOIN u USING (ver) WHERE dt = '1'", []),
        ("SELECT k FROM t NATURAL JOIN u WHERE dt = '1' AND ver + 0 > 0", []),
        ("SELECT ver FROM u WHERE ver IN (SELECT v FROM w)", []),
        (
            "SELECT count(*) FROM (SELECT ver FROM u UNION SELECT ver FROM t WHERE dt = '1') x",
            [4],
        ),
        (f"SELECT ver FROM u WHERE id = '{ID}'", [1.1]),
        ("SELECT ver FROM u JOIN w ON u.id = w.id", [1.1]),
        ("SELECT max(ver) FROM t WHERE dt = '3'", [10.11]),
        ("SELECT k FROM t WHERE dt = '3' ORDER BY ver", ["e", "f"]),
        ("SELECT seconds FROM u WHERE seconds = '0.120' OR seconds = '-'", [0.12]),
        ("SELECT count(*) FROM t, u WHERE dt = '3' AND t.ver < cost", [4]),
        ("SELECT max(s) FROM (SELECT seconds s FROM u UNION ALL SELECT ver FROM u) x", [1.2]),
        ("SELECT count(*) FROM u WHERE cost > '5'", [2]),
    ],
)
def test_versions_and_ids_never_merge_and_measures_stay_numbers(tmp_path, sql, query, expected):
    write_files(tmp_path / "more", LOOKALIKES)
    tables = {name: str(tmp_path / "more" / name) for name in "tuw"}
    assert [value for [value] in sql(query, tables=tables)] == expected


LATENCIES = {
    "t/dt=1/a.jsonl": "".join(
        json.dumps({"ms": ms, "status": status, "path": path}) + "\n"
        for ms, status, path in [("99", "404", "/a"), ("628", "200", "/b"), ("7", "200", "/c")]
    ),
    "t/dt=2/a.jsonl": '{"ms": "-", "status": "502", "path": "/d"}\n',
    "u/a.csv": "n,k\n9,a\n,b\n10,c\n",
}


@pytest.fixture
def latencies(tmp_path):
    write_files(tmp_path / "more", LATENCIES)
    return {name: str(tmp_path / "more" / name) for name in "tu"}


@pytest.mark.parametrize(
    ("query", "expected", "is_noted"),
    [
        ("SELECT max(ms) ms FROM t", ["99"], True),
        ("SELECT ms FROM t ORDER BY 1", ["-", "628", "7", "99"], True),
        ("SELECT path FROM (SELECT path, ms m FROM t) x WHERE m >= '9'", ["/a"], True),
        ("SELECT arg_max(if(status = '200', ms, NULL), path) FROM t", ["/c"], True),
        ("SELECT status FROM t GROUP BY status ORDER BY status", ["200", "404", "502"], False),
        ("SELECT ms FROM t WHERE ms > 100", ["628"], False),
        ("SELECT CAST(ms AS BIGINT) ms FROM t ORDER BY ms DESC LIMIT 1", [628], False),
        ("SELECT count(*) FROM u WHERE n <> '' AND n NOT IN ('-', 'n/a')", [2], False),
        ("SELECT max(n) FROM u WHERE n <> '-'", ["9"], True),
        ("SELECT max(n) FROM u WHERE nvl(n, '') <> '' AND trim(n) <> '-'", [10], False),
        ("SELECT min(n) FROM u WHERE n <> '09'", [10], False),
    ],
)
def test_text_sorts_as_text_with_a_note_if_it_is_numbers(sql, latencies, query, expected, is_noted):
    assert [value for [value] in sql(query, tables=latencies)] == expected
    assert any("sorts as text" in notice for notice in sql.notices) == is_noted
