import random
import re

import pytest

from slsrt.core.errors import ConfigError
from slsrt.core.units import GB
from slsrt.sql.catalog import REFUSED
from slsrt.sql.database import connect
from slsrt.sql.errors import QueryError

from .running import bound, rows, run_all
from .test_examples import EXAMPLES, is_whole

T = "FROM VALUES (1, 'x') t(a, s)"


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("SELECT 1,\n  ^list_value(1)", "the function list_value is not supported"),
        ("SELECT ^lenght('a')", "did you mean length?"),
        ("SELECT ^substr('abc', 1, 2, 3)", "substr does not take 4 arguments"),
        ("SELECT ^from_unixtime(1, 'yyyy')", "from_unixtime does not take 2 arguments"),
        ("SELECT ^from_unixtime(true)", "write from_unixtime(seconds: whole number)"),
        ("SELECT ^length(true)", "length does not take (boolean)"),
        ("SELECT ^length(DISTINCT 'a')", "length does not take DISTINCT"),
        ("SELECT ^length('a') OVER ()", "length does not take OVER"),
        ("SELECT ^rank()", "rank needs OVER"),
        ("SELECT ^'a' ILIKE 'A'", "the operator ILIKE is not supported"),
        ("SELECT ^1 | 2 & 4", "& needs brackets"),
        ("SELECT CAST(^1 AS UUID)", "UUID is not supported"),
        ("SELECT CAST(1 AS DECIMAL(^50, 2))", "the largest are DECIMAL(38, 18)"),
        ("SELECT ^s->'a' " + T, "this syntax is not supported"),
        ("SELECT 1^::STRING", ":: is not supported"),
        ("SELECT ^300Y", "300Y is not a number of any type"),
        (f"SELECT ^b {T}", "the columns are a, s"),
        (f"SELECT ^a {T}, VALUES (2) u(a)", "write t.a or u.a"),
        (f"SELECT ^s, sum(a) {T}", "s is neither a key of GROUP BY"),
        (f"SELECT a {T} WHERE ^sum(a) > 1", "WHERE may not hold an aggregate"),
        (f"SELECT a {T} WHERE ^a", "WHERE needs a boolean"),
        (f"SELECT a {T} TABLESAMPLE (^1 PERCENT)", "TABLESAMPLE is not supported"),
        (f"SELECT a {T} JOIN VALUES (2) u(b) ^ON", "missing after ON"),
        (f"SELECT ^regexp_extract(s, '(') {T}", "not a valid regular expression"),
        ("WITH RECURSIVE ^r AS (SELECT 1) SELECT 1", "RECURSIVE is not supported"),
        ("SELECT concat('a'^,, 'b')", "missing after ,"),
        ("SELECT CAST^(1 AS INT", "not closed"),
        ("SELECT 1, ^'abc", "not closed"),
        ("-- It's a note.\nSET odps.a=b;\nSELECT 1 +\n^FROM t", "does not parse near FROM"),
        ("SELECT 1^; SELECT 2", "one SELECT"),
        ("SET odps.a=b;\n^INSERT INTO t SELECT 1", "one SELECT"),
        ("^SET odps.a=b\nSELECT 1;", "SET name=value;"),
        ("SELECT ^" + "array(" * 9 + "1" + ")" * 9, "nested at most 8 deep"),
        pytest.param("^SELECT " + "abs(" * 2000 + "1" + ")" * 2000, "too deeply", id="deep"),
    ],
)
def test_a_refusal_names_the_cause_and_its_place(marked, message):
    before = marked[: marked.index("^")].split("\n")
    with pytest.raises(QueryError) as caught:
        bound(marked.replace("^", ""))
    assert str(caught.value).startswith(f"query:{len(before)}:{len(before[-1]) + 1}: error[")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "level",
    [
        "struct(@)",
        "date(@)",
        "CASE @ WHEN 1 THEN 1 WHEN 2 THEN 2 WHEN 3 THEN 3 END",
        "if((@, 1) IN ((1, 1), (2, 2), (3, 3)), 1, 2)",
        "(SELECT @ GROUP BY 1)",
        "(SELECT max(v) v FROM VALUES (1) t(v) HAVING v > @)",
    ],
)
def test_nesting_that_would_grow_by_powers_is_refused(level):
    nested = "1"
    for _ in range(30):
        nested = level.replace("@", nested)
    with pytest.raises(QueryError, match=r"error\[too-deep"):
        bound(f"SELECT {nested}")


def test_a_type_with_millions_of_members_is_refused():
    query = "SELECT 1 s"
    for _ in range(8):
        query = f"SELECT struct(s, s, s, s, s, s, s, s) s FROM ({query}) t"
    with pytest.raises(QueryError, match="too large"):
        bound(query)


def test_an_overflow_names_its_operands():
    with pytest.raises(QueryError, match=r"^86400000 \* 30 is too large"):
        rows("SELECT 86400 * 1000 * 30")


def test_a_damaged_query_is_refused_or_runs():
    """The checker lets nothing through that DuckDB then cannot bind, and never crashes."""
    pick = random.Random(1)
    texts = [
        e.rule if is_whole(e) else f"SELECT {e.rule}" for e in EXAMPLES if e.gives is not REFUSED
    ]
    queries = [re.findall(r"'[^']*'|\w+|[^\w\s]+?", text) for text in texts]
    words = [word for query in queries for word in query] + ["NULL", "array()", "map()"] * 100
    accepted = {}
    for _ in range(3000):
        query = list(pick.choice(queries))
        place = pick.randrange(len(query))
        query[place : place + pick.randrange(2)] = pick.sample(words, pick.randrange(2))
        try:
            accepted[" ".join(query)] = bound(" ".join(query))
        except QueryError as error:
            assert re.match(r"query:1:\d+: error\[", str(error))
    outcomes = zip(accepted, run_all(list(accepted.values())), strict=True)
    assert len(accepted) > 200
    assert [text for text, outcome in outcomes if "slsrt" in str(outcome)] == []


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("CAST(s AS BIGINT)", "cannot convert x to bigint"),
        ("s + 1", "cannot convert x to double"),
        ("a / 0", "division by zero"),
        ("to_date(s, 'yyyy')", "to_date: x does not fit the format"),
        ("parse_url(s, 'HOST')", "parse_url: the text is not a URL"),
    ],
)
def test_dirty_data_is_null_unless_the_mode_is_strict(expression, message):
    assert rows(f"SELECT {expression} {T}") == [[None]]
    with pytest.raises(QueryError, match=f"^{message}$"):
        rows(f"SET odps.function.strictmode=true; SELECT {expression} {T}")


@pytest.mark.parametrize(
    "setting",
    [
        "odps.sql.hive.compatible=true",
        "odps.sql.bigquery.compatible=true",
        "odps.sql.decimal.tostring.trimzero=false",
        "odps.sql.timezone=Mars/Olympus_Mons",
        "odps.sql.timezon=UTC",
    ],
)
def test_a_setting_that_cannot_be_followed_is_refused(setting):
    with pytest.raises(ConfigError, match=setting.partition("=")[0]):
        bound(f"SET {setting}; SELECT 1")


@pytest.mark.parametrize(
    "statement", ["FROM read_text('{}')", "LOAD httpfs", "SET enable_external_access = true"]
)
def test_the_database_is_locked_down(tmp_path, statement):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/a").write_text("a")
    (tmp_path / "b").write_text("b")
    with pytest.raises(QueryError), connect(GB, folder=tmp_path / "own") as database:
        assert database.execute(f"FROM read_text('{tmp_path}/own/a')").fetchall()
        reached = True
        database.execute(statement.format(tmp_path / "b")).fetchall()
    assert reached
