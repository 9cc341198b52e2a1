import json
from itertools import product

import pytest
import typer
from typer.testing import CliRunner

from slsrt.captures.formats.layout import UntypedText
from slsrt.captures.options import Format, ReadOptions
from slsrt.captures.reading import read_events
from slsrt.cli.capture_options import CaptureOptions
from slsrt.cli.option_groups import with_option_groups
from slsrt.core.errors import ConfigError, InputError

ROWS = [{"id": "007", "city": "杭州, 浙江"}, {"id": "1.10", "city": "Oslo"}]
CLEAN = {
    "a.log": ("one\n 二\n", [{"content": "one"}, {"content": " 二"}]),
    "a.jsonl": ('{"id":"007","city":"杭州, 浙江"}\n{"id":1.10,"city":"Oslo"}\n', ROWS),
    "a.json": ('[\n{"id":"007",\n"city":"杭州, 浙江"},\n{"id":1.10,"city":"Oslo"}\n]\n', ROWS),
    "b.json": ('{\n "id":"007",\n "city":"杭州, 浙江"\n}\n{"id":1.10,"city":"Oslo"}\n', ROWS),
    "a.csv": ('id,city\n007,"杭州, 浙江"\n1.10,Oslo\n', ROWS),
    "a.tsv": ("id\tcity\n007\t杭州, 浙江\n1.10\tOslo\n", ROWS),
}
SAVED = {
    "as it is": lambda text: text,
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR CRLF": lambda text: text.replace("\n", "\r\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "no last newline": lambda text: text[:-1],
}


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("saved", SAVED)
def test_how_a_file_was_saved_changes_nothing(read, name, saved):
    text, events = CLEAN[name]
    assert read(name, SAVED[saved](text)) == events


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-8-sig"])
def test_other_encodings_are_read_when_named(read, name, encoding):
    text, events = CLEAN[name]
    assert read(name, text.encode(encoding), encoding=encoding) == events


@pytest.mark.parametrize("name", CLEAN)
def test_an_empty_file_has_no_records(read, name):
    assert read(name, "") == read(name, "\n\n") == []


@pytest.mark.parametrize(
    "value", ["1.10", "1e3", "-0", "12345678901234567890123", "null", '{"a": [1.0, "\\u4e2d"]}']
)
def test_json_values_stay_as_written(read, value):
    assert read("a.jsonl", f'{{"v": {value} }}') == [{"v": value}]


def test_half_a_surrogate_pair_is_kept(read):
    event = {"cut": "ok \ud83d", "whole": "😀", "literal": "\\ud83d"}
    assert read("a.jsonl", json.dumps(event)) == [event]


def test_the_constants_that_python_writes_are_kept(read):
    line = '{"a":NaN,"b":[-Infinity,"NaN"]}'
    assert read("a.jsonl", line) == [{"a": "NaN", "b": '[-Infinity,"NaN"]'}]


def test_values_can_be_marked_for_typing(read):
    [event] = read("a.jsonl", '{"a":null,"b":"1","c":1}', for_typing=True)
    marked = [(value, isinstance(value, UntypedText)) for value in event.values()]
    assert marked == [("", True), ("1", False), ("1", True)]


@pytest.mark.parametrize("name", ["shard_0.data", "dump", "dump.log"])
def test_pull_log_dump_loads_under_any_name(read, name):
    line = '{"__time__": 1700000000, "__time_ns_part__": [42], "__tag__:ip": "\\u4e2d"}\n'
    event = {"__time__": "1700000000", "__time_ns_part__": "42", "__tag__:ip": "中"}
    assert read(name, line) == [event]


def test_the_consoles_nameless_last_column_holds_further_fields(read):
    assert read("a.csv", '__time__,a,\n1,x,\n2,y,"{""late"":""z""}"\n') == [
        {"__time__": "1", "a": "x"},
        {"__time__": "2", "a": "y", "late": "z"},
    ]


def test_json_in_a_log_file_is_text_unless_the_format_is_given(read):
    assert read("app.log.1", '{"a":1}\n') == [{"content": '{"a":1}'}]
    assert read("app.log.1", '{"a":1}\n', format=Format.JSONL) == [{"a": "1"}]
    assert read("app", "[main] up\n") == [{"content": "[main] up"}]


def test_a_record_start_joins_lines(read):
    text = "stray\n10:00 boom\n  at a\n\n  at b\n\n10:01 fine\n"
    assert [event["content"] for event in read("a.log", text, record_start=r"\d\d:")] == [
        "stray",
        "10:00 boom\n  at a\n\n  at b",
        "10:01 fine",
    ]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id;city\n007;杭州, 浙江\n1.10;Oslo\n", {}),
        ('id, "city"\n007, "杭州, 浙江"\n1.10, Oslo\n', {}),
        ('"id","city" \n "007" ,  "杭州, 浙江" \n"1.10",Oslo\n', {}),
        ('```\nid,city\n007,"杭州, 浙江"\n1.10,Oslo\n```\n', {}),
        ("SEP=;\nid;city\n007;杭州, 浙江\n1.10;Oslo\n", {}),
        ('"sep=^",\nid^city\n007^杭州, 浙江\n1.10^Oslo\n', {}),
        ("sep=|\nid|city\n007|杭州, 浙江\n1.10|Oslo\n", {}),
        ("'id','city'\n'007','杭州, 浙江'\n'1.10','Oslo'\n", {}),
        (',,\nid,city,,\n007,"杭州, 浙江",,\n,,,\n1.10,Oslo,,\n', {}),
        ('id,city\n007,"杭州, 浙江"\nid,city\n1.10,Oslo\n', {}),
        ('Report\n\nid,city\n007,"杭州, 浙江"\n1.10,Oslo\n', {"skip_lines": 1}),
        ('007 "杭州, 浙江"\n1.10 Oslo\n', {"columns": "id,city", "delimiter": " "}),
    ],
)
def test_tables_as_people_save_them(read, text, options):
    assert read("a.csv", text, **options) == ROWS


def test_a_stray_quote_in_tsv_is_text(read):
    assert read("a.tsv", 'a\tb\n"GET /" 200\tx\n') == [{"a": '"GET /" 200', "b": "x"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Report\nid,city\n1,Oslo\n", "a.csv:1: .*title row.*--skip-lines"),
        ("\nReport,,\n,,\nid,city,n\n1,Oslo,2\n", "a.csv:2: .*title row"),
        ("Report\nid;city\n1;Oslo\n", "title row.*--delimiter ','"),
        ("10.0.0.1,GET\n10.0.0.2,PUT\n", "not a header.*--columns"),
        ("a,b,a\n1,2,3\n", "two columns are named 'a'"),
        (",a\n0,x\n", "column 1 has no name"),
        ("城市,b\n1,2\n".encode("gbk"), "--encoding"),
        ("a,b\n1,2\n".encode("utf-16"), "--encoding utf-16"),
        (b"PK\x03\x04...", "workbook"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read("a.csv", content)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.log", b"x\n\xff\xfa\ny\n", "--encoding"),
        ("a.jsonl", '{"content":"x"}\n{"content":"cu\n{"content":"y"}', "truncated"),
        ("a.jsonl", b'{"content":"x"}\n{"content":["\xff"]}\n{"content":"y"}', "--encoding"),
        ("a.jsonl", '{"content":"x"}\n[1]\n{"content":"y"}', "not a JSON object"),
        ("a.jsonl", '{"content":"x"}\n{"a":' + "[" * 10**5 + '\n{"content":"y"}', "too deeply"),
        ("a.json", '[{"content":"x"},\n"text",\n{"content":"y"}]', "not a JSON object"),
        ("a.json", '[{"content":"x"},\n{"a":oops},\n{"content":"y"}]', "not valid JSON"),
    ],
    ids=range(7),
)
def test_a_bad_record_fails_alone(read, name, content, reason):
    first, (line, given), last = read(name, content)
    assert (first, line, last) == ({"content": "x"}, 2, {"content": "y"})
    assert reason in given


@pytest.mark.parametrize("row", ['2,"cut off', "2", "2,b,c", '2,"b"c'])
def test_a_bad_row_fails_alone(read, row):
    first, (line, _), *rest = read("a.csv", f'n,v\n1,"a\na"\n{row}\n3,"c"\n4,d\n')
    assert (first, line) == ({"n": "1", "v": "a\na"}, 4)
    assert rest == [{"n": "3", "v": "c"}, {"n": "4", "v": "d"}]


@pytest.mark.parametrize("end", ["", ",", ',{"a":', ',{"a":{"b":1}', ',{"a":[1]'])
def test_a_cut_off_array_is_never_a_short_success(read, end):
    event, (_, reason) = read("a.json", '[{"a":1}' + end)
    assert event == {"a": "1"}
    assert "cut off" in reason or "truncated" in reason


@pytest.mark.parametrize(("encoding", "raw"), [("utf-8", "a\\xff"), ("gbk", "a\\xff")])
def test_undecodable_bytes_are_kept_as_escapes(tmp_path, encoding, raw):
    (tmp_path / "a.log").write_bytes(b"a\xff\nb\n")
    bad, good = read_events([str(tmp_path / "a.log")], ReadOptions(encoding=encoding))
    assert (bad.event.raw, good.event) == (raw, {"content": "b"})


@pytest.mark.parametrize(
    "options",
    [{"encoding": "utf-9"}, {"encoding": "hex"}, {"record_start": "("}, {"delimiter": "::"}],
)
def test_a_wrong_option_names_its_flag(options):
    with pytest.raises(ConfigError, match="--" + next(iter(options)).replace("_", "-")):
        ReadOptions(**options)


def test_a_command_gets_the_flags_as_read_options():
    app, seen = typer.Typer(), []

    @app.command()
    @with_option_groups
    def command(name: str, captures: CaptureOptions):
        seen.append((name, captures.reading))

    CliRunner().invoke(app, ["x", "--format", "CSV", "--delimiter", "tab", "--skip-lines", "2"])
    assert seen == [("x", ReadOptions(format=Format.CSV, delimiter="\t", skip_lines=2))]


@pytest.mark.parametrize("name", ["shipped", "shipped.csv"])
@pytest.mark.parametrize("delimiter", ",|\t ")
def test_a_shipped_table_loads_with_any_delimiter_and_no_suffix(read, name, delimiter):
    text = '__time__,城市,"user agent"\n1,杭州,"a b"\n'.replace(",", delimiter)
    assert read(name, text) == [{"__time__": "1", "城市": "杭州", "user agent": "a b"}]


@pytest.mark.parametrize("line", ["field __time__ is missing", "a=1,__time__,b", "__time__ = 1"])
def test_a_line_that_mentions_the_time_field_is_still_text(read, line):
    assert read("app.log", f"{line}\n") == [{"content": line}]


@pytest.mark.parametrize("broken", ['{"a": "2",', '{"a": "2', '{"a": {"b": 1,', "{"])
def test_an_object_cut_off_inside_an_array_takes_no_others_along(read, broken):
    first, (line, _), *rest = read("a.json", f'[{{"a": 1}},\n{broken}\n{{"a": 3}},\n{{"a": 4}}]')
    assert (first, line, rest) == ({"a": "1"}, 2, [{"a": "3"}, {"a": "4"}])


STRAY = 'host,query,status\nweb1,"blue shoes,200\nweb2,red,200\nweb3,screen 27",404\n'
STRAY_ROWS = [
    {"host": "web1", "query": '"blue shoes', "status": "200"},
    {"host": "web2", "query": "red", "status": "200"},
    {"host": "web3", "query": 'screen 27"', "status": "404"},
]


def test_two_stray_quotes_in_tsv_join_no_rows(read):
    assert read("a.tsv", STRAY.replace(",", "\t")) == STRAY_ROWS
    assert read("a.tsv", 'a\tb\n"big\t27"\n') == [{"a": '"big', "b": '27"'}]


def test_two_stray_quotes_in_csv_fail_their_lines_until_an_option_settles_it(read):
    [(line, reason)] = read("a.csv", STRAY)
    assert (line, "--quote ''" in reason) == (2, True)
    assert read("a.csv", STRAY, quote="") == STRAY_ROWS
    assert [event["status"] for event in read("a.csv", STRAY, quote='"')] == ["404"]


def test_an_odd_row_between_two_stray_quotes_does_not_hide_them(read):
    text = STRAY.replace("web2,red,200\n", "web2,red,200\n" * 50 + 'short,""\n')
    [(_, reason)] = read("a.csv", text)
    assert "stray" in reason
    *whole, (line, _), last = read("a.tsv", text.replace(",", "\t"))
    assert (len(whole), line, last) == (51, 53, STRAY_ROWS[2])


def test_stray_quotes_in_different_columns_cost_only_the_first_row(read):
    (line, _), *rest = read("a.csv", 'a,b,c\n"1,x,y\n2,x,y\n3,x,y"\n')
    assert (line, [event["a"] for event in rest]) == (2, ["2", "3"])


@pytest.mark.parametrize(
    ("delimiter", "cell"),
    [
        (",", "12 Main St, Apt 4\nSpringfield, IL"),
        (",", '{"a":1,\n"b":2,"c":3}'),
        (",", "SELECT a,\nb,\nc,\nd,\ne,\nf,"),
        ("\t", "Error\n\tat a\n\tat b"),
    ],
)
def test_a_cell_of_several_lines_may_hold_delimiters(read, delimiter, cell):
    quoted = '"' + cell.replace('"', '""') + '"'
    assert read("a.csv", f"a{delimiter}b\nx{delimiter}{quoted}\n") == [{"a": "x", "b": cell}]
    text = "a,b,c\nx,{},y\n".replace(",", delimiter).format(quoted)
    assert read("a.csv", text) == [{"a": "x", "b": cell, "c": "y"}]


def test_a_quote_that_is_never_closed_costs_no_other_row_of_a_long_file(read):
    events = read("a.tsv", 'a\tb\n1\t"open\n' + "2\tx\n" * 1000, record_bytes=1000)
    assert events == [{"a": "1", "b": '"open'}] + [{"a": "2", "b": "x"}] * 1000


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ('{"id":1,"rows":[\n{"id":"a"},\n{"id":"b"}\n]}\n', ["1"]),
        ('{"id":1}\n{"id":2,"last":\n{"id":"a"}\n}\n{"id":3\n}', ["1", "2", "3"]),
        ('{"id":1}{"id":2} {"id":3},{"id":4}', ["1", "2", "3", "4"]),
        ('{\n{"id":1}\n{"id":2}\n', [None, "1", "2"]),
        ('{"id":1}\n{"rows":[\n{"id":2}\n{"id":3}\n', ["1", None, "2", "3"]),
        ('  {"id":1}\n  {"a":\n  {"id":2}\n  text\n  {"id":3}', ["1", None, "2", None, "3"]),
        ('{"id":1,"rows":[\n{"id":"a"},\n{"id":"b"}\n', [None]),
        ('{\n "rows": [\n  {"id":"a"}\n  {"id":"b"}\n ]\n}\n{"id":1}', [None, "1"]),
        ('":1,"rows":[{"id":"a"},{"id":"b"}]}\n{"id":1}', [None, "1"]),
        ('{"id":"a"},"b":2}\n{"id":1}', [None, "1"]),
    ],
)
def test_only_outermost_objects_are_events(read, text, ids):
    assert [event["id"] if type(event) is dict else None for event in read("a.json", text)] == ids


def test_a_record_start_that_matches_no_line_is_refused(read):
    with pytest.raises(InputError, match=r"a\.log:2: --record-start .* begins '\\x1b\[2m2025"):
        read("a.log", "\n\x1b[2m2025-03-09 boom\n  at a\n", record_start=r"\d{4}-")
    assert read("a.log", " \n", record_start=r"\d{4}-") == []


@pytest.mark.parametrize("text", ["id,city\n1,Oslo\n", "城市,id\nOslo,1\n", "a\n"])
@pytest.mark.parametrize(
    ("saved", "named"),
    [
        *product(["utf-16-le", "utf-16-be", "utf-32", "utf-32-be"], ["utf-8", "utf-16"]),
        ("utf-16", "gbk"),
    ],
)
def test_the_encoding_that_is_advised_works(read, text, saved, named):
    with pytest.raises(InputError, match=f"pass --encoding {saved}$"):
        read("a.log", (text * 2).encode(saved), encoding=named)
    assert read("a.log", text.encode(saved), encoding=saved) == read("a.log", text)


def test_a_byte_order_is_never_guessed(read):
    with pytest.raises(InputError, match="--encoding utf-16-le or utf-16-be"):
        read("a.log", "杭州".encode("utf-16-le"), encoding="utf-16")
    with pytest.raises(InputError, match="--encoding utf-16-be"):
        read("a.log", "Oslo".encode("utf-16-be"), encoding="utf-16-le")
    marked = "\ufeff杭州".encode("utf-16-be")
    with pytest.raises(InputError, match=r"--encoding utf-16$"):
        read("a.log", marked, encoding="utf-16-le")
    assert read("a.log", marked, encoding="utf-16-be") == [{"content": "杭州"}]


def test_a_results_failures_are_read_as_their_events(read):
    lines = (
        '{"reason":"a \\"b\\"","file":"a.log","line":2,"rule_line":1,"event":{"n":"x"}}\n'
        '{"reason":"cut off","file":"a.log","line":3,"raw":"{"}\n'
        '{"reason":"no such sink","target":"t","event":{"made":"1"}}\n'
    )
    event, unread, output = read("failed.jsonl", lines)
    assert (event, unread[0], output[0]) == ({"n": "x"}, 2, 3)
    assert read("copy.jsonl", lines, format=Format.FAILED) == [event, unread, output]
    for options in {"format": Format.JSON}, {"for_typing": True}:
        assert read("failed.jsonl", lines, **options)[1]["reason"] == "cut off"
    assert read("failed.jsonl", '{"reason":"mine"}') == [{"reason": "mine"}]
