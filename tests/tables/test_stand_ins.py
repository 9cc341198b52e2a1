import gzip
import io
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slsrt.captures.options import ReadOptions
from slsrt.captures.reading import read_events
from slsrt.core.errors import InputError, SlsrtError
from slsrt.tables.table_files import read_table
from tests.tables.jobs import logstore, mysql, oss, running


def rows_of(content, name, wanted=("id", "name")):
    table = read_table(io.BufferedReader(io.BytesIO(content)), name, wanted)
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def read(text, name="users.txt"):
    return [(row["id"], row["name"]) for row in rows_of(text.encode(), name)]


@pytest.mark.parametrize(
    "text",
    [
        'id,name\n07,"Li, Na"\n1.50,\n',
        '\ufeffid,name\r\n07,"Li, Na"\r\n1.50,\r\n',
        'id,name\r07,"Li, Na"\r1.50,',
        '```csv\nid,name\n07,"Li, Na"\n1.50,\n```\n',
        '\ufeffid,name\n07,"Li, Na" \n\0\0\ufeff"ID","Name"\n "1.50",\n',
        "ID;Name\n07;Li, Na\n1.50;\n",
        "id\tname\t\n07\tLi, Na\t\n1.50\t\t\n",
        "sep=|\nid|name\n07|Li, Na\n1.50|\n",
        'Users, as of May\n,\n id , name\n\n07, "Li, Na"\n,\n1.50,,,\n',
        "[Internal] Users\nid;name\n07;Li, Na\n1.50;\n",
        ',id,name,2024,x,x\n0,07,"Li, Na",,,\n1,1.50,,,,\n',
        'id,name,note\n07,"Li, Na",new\n1.50\n',
        "id\tname\tnote\n07\tLi, Na\n1.50",
        '{"count": 2, "rows": [{"id": "07", "name": "Li, Na"},\n{"id": 1.50, "name": null}]}',
        '{"id": "07", "name": "Li, Na"}\n\n{"id": 1.50, "name": null}\n',
        '\ufeff[\n {"ID": "07", "name": "Li, Na"},\n {"ID": 1.50}\n]',
    ],
)
def test_a_table_is_the_same_however_it_was_saved(text):
    assert read(text) == [("07", "Li, Na"), ("1.50", "")]


def test_a_short_row_may_share_a_number_with_a_later_column():
    assert read("id,name,most\n1,5,10\n2,10\n") == [("1", "5"), ("2", "10")]


def test_one_row_that_holds_an_array_is_no_wrapper():
    assert read('{"id": 1, "name": [{"first": "Na"}]}') == [("1", '[{"first": "Na"}]')]


def test_a_title_is_passed_over_even_if_the_rule_names_no_column():
    assert rows_of(b"Users\nid,name\n1,Li\n", "users.csv", wanted=()) == [{"id": "1", "name": "Li"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b'id,name\n007,"two\r\nlines"\n\n1.50,"say ""hi"""\n'),
        ("a.csv", b"'id';'name'\n'1';'a;b'\n'2';'c'\n"),
        ("a.csv", b"id,name\n1,a\nid,name\n2,b\n"),
        ("a.csv", b'__time__,id,\n60,1,"{""name"":""a""}"\n61,2,"{""city"":""b""}"\n'),
        ("a.tsv", b'id\tname\n1\t"big" one\n2\t5" disk\n'),
        ("a.csv.gz", gzip.compress(b"id|name\n1|a\n2|b\n", mtime=0)),
        ("a.jsonl", b'{"id":1e5,"name":{"a":[1.10,  true]}}\n{"id":NaN,"more":false}\n'),
        ("a.json", b'[\n {"id": 1},\n {"id": 2, "name": "\\u676d"}\n]'),
        ("a", b'{\n "id": 1\n}\n{\n "name": "a"\n}\n'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_gives_the_same_rows_as_a_table_and_as_a_capture(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    events = [record.event for record in read_events([str(tmp_path / name)], ReadOptions())]
    absent = {field: "" for event in events for field in event}
    assert len(events) == 2
    assert rows_of(content, name) == [absent | event for event in events]


def test_a_column_may_first_appear_far_into_a_file():
    rows = rows_of(b'{"id": 1}\n' * 20_000 + b'{"id": 2, "name": "last"}', "a.jsonl")
    assert (rows[0], rows[-1]) == ({"id": "1", "name": ""}, {"id": "2", "name": "last"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", " is empty"),
        ("id,name\n1,a\n2,Li, Na\n", ":3: the row has 3 cells, but there are 2 columns"),
        ("id,name,city\n1,a,Oslo\n2,Oslo\n", ":3: the row has 2 cells, but there are 3 columns"),
        ("id,name,age\n1,a,30\n2,41\n", ":3: the row has 2 cells, .* write the row's empty cells"),
        ("id;name\nx;a\ny,b\n", ":3: the row has 1 cell, .* another separator"),
        ("id,name\n1,a\n(1 row)\n", ":3: the row has 1 cell"),
        ("id,name\n1,a\nname,id\nb,2\n", ":3: .* header of a joined file with other columns"),
        ('id,name\n1,"a\n2,b\n3,c"\n', ":2: .* quotes may be stray; quote the cells"),
        ('title\nid,name\n1,"a\n2,b\n', ":3: a quoted cell is not closed"),
        ("id,name,name\n", ":1: two columns are named 'name'"),
        ('{"id": 1}\n{"id": 2}\n{"id": \n', ":3: not valid JSON"),
        ('[\n{"id": 1},\n{"id" 2}]', ":3: not valid JSON"),
        ('[{"id": 1},\n{"id": 2}', ":2: the JSON array is cut off"),
        ('[{"id": 1}, 2]', ":1: not a JSON object"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(text, cause):
    with pytest.raises(InputError, match=rf"users\.txt{cause}"):
        read(text)


@given(st.text(',;\t"\n\r {}[]:1idname'))
def test_any_text_gives_even_rows_or_a_clear_error(text):
    try:
        table = read_table(io.BufferedReader(io.BytesIO(text.encode())), "t", {"id"})
        assert all(len(row) == len(table.columns) for row in table.rows)
    except InputError as error:
        assert str(error).startswith("t")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_file_in_another_encoding_is_refused_by_name(tmp_path, encoding):
    path = tmp_path / "users.csv"
    path.write_text("id,name\n1,杭州\n", encoding)
    with (
        pytest.raises(SlsrtError, match=r"users\.csv.* text; save it as CSV or JSON, in UTF-8"),
        running(f'e_table_map({mysql()}, "id", "name")', {"shop.users": path}),
    ):
        pass


def test_inline_rows_stand_in_for_every_kind_of_table():
    rule = f"""
        e_table_map({mysql()}, "id", [("n", "a")])
        e_table_map(tab_parse_csv({oss(more="decompress='gzip'")}, sep=";"), "id", [("n", "b")])
        e_table_map({logstore('["id", "n"]')}, "id", [("n", "c")])
        e_set("text", {oss()})
    """
    names = ["shop.users", "conf/users.csv", "ops/leases"]
    with running(rule, {name: [{"id": 1, "n": "x"}] for name in names}) as job:
        assert job.added(id="1") == {"a": "x", "b": "x", "c": "x", "text": "id,n\r\n1,x\r\n"}


def test_a_stand_in_is_selected_from_as_the_database_would_be():
    users = mysql(
        more='fields=["id", ("plan", "tier")], primary_keys="id", fetch_exclude_data="state: off", '
        'update_time_key="changed", deleted_flag_key="gone"'
    )
    text = "id,plan,state,gone\na,old,on,0\na,new,on,\nb,x,off,0\nc,x,on,Yes\nd,x,on,2024-05-06\n"
    with running(f'e_table_map({users}, "id", "tier")', {"shop.users": text.encode()}) as job:
        assert [job.added(id=id) for id in "aAbcd"] == [{"tier": "new"}, {}, {}, {}, {}]
        assert job.tables.report().entries == 1


TABLES = {
    "shop.users": b"id,name,age,team,left_at\n007,ann,9,1,\n008,bob,10,1,\n009,cy,30,1,2024\n",
    "hr.teams": b'[{"id": 1, "title": "Edge"}]',
}


def queried(sql, connector="mysql"):
    table = f'res_rds_mysql("db", "u", "p", "shop", sql="{sql}", connector="{connector}")'
    return f'e_table_map({table}, "id", "label")'


def test_sql_runs_over_the_stand_ins_of_its_tables():
    sql = (
        "SELECT users.id, CONCAT(name, '@', t.`title`) AS label FROM users JOIN hr.teams t "
        "ON t.id = team WHERE age > 9 AND t.title = 'edge' AND left_at IS NULL"
    )
    with running(queried(sql), TABLES) as job:
        assert job.added(id="008") == {"label": "bob@Edge"}
        assert job.tables.report().entries == 1


@pytest.mark.parametrize(
    ("connector", "condition", "expected"),
    [
        ("mysql", "id = '7'", ["7"]),
        ("mysql", "id IN (7) AND id < 8", ["007", "7"]),
        ("mysql", "id > '001' AND id < '10'", ["007", "7", "8"]),
        ("mysql", "CASE id WHEN 7 THEN 1 END", ["007", "7"]),
        ("mysql", "name = 'ann'", ["007", "7"]),
        ("pgsql", "name = 'ann' OR name LIKE 'a%'", ["7"]),
        ("pgsql", "active AND CASE WHEN (active) THEN name ILIKE 'ann' END", ["007"]),
        ("pgsql", "active = false", ["7"]),
        ("pgsql", "active IS NOT TRUE", ["7", "8"]),
    ],
)
def test_sql_compares_cells_as_its_database_would(connector, condition, expected):
    users = b"id,name,active\n007,Ann,t\n7,ann,f\n8,Bo,\n"
    rule = queried(f"SELECT id, name AS label FROM users WHERE {condition}", connector)
    with running(rule, {"shop.users": users}) as job:
        assert [id for id in ("007", "7", "8") if job.added(id=id)] == expected


def test_sql_that_cannot_run_locally_can_be_given_its_result():
    rule = queried("SELECT id, nowhere AS label FROM users")
    with pytest.raises(SlsrtError, match=r"nowhere.*shop\.sql=FILE"), running(rule, TABLES):
        pass
    with running(rule, {"shop.sql": b"id,label\n1,x\n"}) as job:
        assert job.added(id="1") == {"label": "x"}


def test_one_result_cannot_stand_for_two_queries():
    rule = queried("SELECT * FROM users") + "\n" + queried("SELECT * FROM admins")
    with pytest.raises(SlsrtError, match="two queries"), running(rule, {"shop.sql": b"id,label"}):
        pass


def test_a_number_in_json_keeps_its_text():
    assert read('[{"id": 0.0000001, "name": 1e5}]') == [("0.0000001", "1e5")]
    with running('e_redis_map("k", "price", "cache")', {"cache": b'{"a": 1.50}'}) as job:
        assert job.added(k="a") == {"price": "1.50"}


@pytest.mark.parametrize(
    "table",
    [
        mysql(more='fetch_include_data="state==on and not id > 5"'),
        logstore('["id", "name"], fetch_include_data="state==on"'),
    ],
)
def test_a_filter_finds_its_column_in_any_letter_case(table):
    stand_ins = dict.fromkeys(["shop.users", "ops/leases"], b"ID,Name,State\n1,Li,on\n2,Na,off")
    with running(f'e_table_map({table}, "id", "name")', stand_ins) as job:
        assert (job.added(id="1"), job.added(id="2")) == ({"name": "Li"}, {})


def test_a_stand_in_that_lacks_a_filters_column_is_refused():
    table = mysql(more='fetch_include_data="state==on"')
    with (
        pytest.raises(SlsrtError, match="no column 'state'"),
        running(f'e_table_map({table}, "id", "name")', {"shop.users": b"id,name\n1,Li"}),
    ):
        pass


@pytest.mark.parametrize(
    "rule", ['e_table_map(tab_parse_csv({}), "id", "name")', 'e_set("name", {})']
)
def test_bytes_that_an_object_loses_in_decoding_are_warned_of(rule):
    stand_ins = {"conf/users.csv": "id,name\n1,a\n2,杭州\n".encode("gbk")}
    with running(rule.format(oss()), stand_ins) as job:
        [warning] = job.tables.report().warnings()
        assert warning.startswith("conf/users.csv, line 3: bytes that are not utf-8")
        assert "a" in job.added(id="1")["name"]
    with running(rule.format(oss(more='encoding="gbk"')), stand_ins) as job:
        assert job.tables.report().warnings() == []


def test_a_pipe_is_refused_rather_than_waited_on(tmp_path):
    os.mkfifo(tmp_path / "users")
    with (
        pytest.raises(SlsrtError, match="a folder or a pipe"),
        running(f'e_table_map({mysql()}, "id", "name")', {"shop.users": tmp_path / "users"}),
    ):
        pass
