"""What `cat`, rotation and power cuts leave in a file."""

import tracemalloc
from random import Random

import pytest

from slsrt.captures.chunks import plan_chunks
from slsrt.captures.options import ReadOptions
from slsrt.captures.reading import read_events, read_group
from slsrt.captures.seams import has_bom_line
from slsrt.core.errors import InputError
from slsrt.core.units import MB

FILES = {
    "a.log": ("one\n", {}),
    "b.log": ("10:00 boom\n  at a\n", {"record_start": r"\d\d:"}),
    "a.jsonl": ('{"a":1}\n', {}),
    "a.json": ('[{"a":1}]\n', {}),
    "b.json": ('{\n "a": 1\n}\n', {}),
    "a.csv": ('"host", "status"\r\n"web1", 200\r\n', {}),
    "b.csv": ("SEP=;\nhost ;status\nweb1;200\n", {}),
    "a.tsv": ("host\tstatus\nweb1\t200\n", {}),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "seam", ["", "\ufeff", "\0", "\0" * 4096, "\0\0\ufeff\ufeff"], ids=range(5)
)
@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_joined_files_hold_the_events_of_each(read, name, seam, encoding):
    text, options = FILES[name]
    [event] = read(name, text, **options)
    joined = ((seam + text) * 3 + seam).encode(encoding)
    assert read(name, joined, encoding=encoding, **options) == [event] * 3


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "b.json", "a.csv", "a.tsv"])
def test_a_bom_shows_where_a_file_without_a_last_line_end_stops(read, name):
    text, _ = FILES[name]
    assert read(name, f"\ufeff{text.rstrip()}" * 2) == read(name, text) * 2


def test_a_bom_or_a_few_nuls_inside_a_line_are_data(read):
    line = "<14>1 app - \ufeffup\0\0now"
    assert read("a.log", f"{line}\n") == [{"content": line}]


def test_a_hole_ends_a_line_that_was_cut_off_and_changes_no_line_number(tmp_path):
    hole = "\0" * 100
    (tmp_path / "a.jsonl").write_text(f'{{"a":1}}\n{{"a":"cu{hole}{{"a":2}}\n{{"a":3}}{hole}\n[]')
    records = read_events([str(tmp_path / "a.jsonl")], ReadOptions())
    found = [(line, event["a"] if type(event) is dict else event.raw) for _, line, event in records]
    assert found == [(1, "1"), (2, '{"a":"cu'), (2, "2"), (3, "3"), (4, "[]")]


def test_a_hole_of_any_length_costs_neither_a_line_nor_memory(tmp_path):
    with (tmp_path / "a.log").open("wb") as file:
        file.write((b"x" * 999 + b"\n") * 4000)
        file.seek(60 * MB)
        file.write(b"after\n")
    tracemalloc.start()
    chunks = list(plan_chunks([file.name], ReadOptions(), tmp_path / "spool", MB))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    records = [r for c in chunks for at in range(c.groups) for r in read_group(c, at).in_order]
    assert [record.line for record in records] == list(range(1, 4002))
    assert records[-1].event == {"content": "after"}
    assert (chunks[0].is_spooled, chunks[-1].is_spooled) == (False, True)
    assert peak < 16 * MB


@pytest.mark.parametrize(
    "header", ["status,host,ms", "host,status,latency", "ip,status,ms", "host,status"]
)
def test_a_joined_file_with_other_columns_stops_the_job(read, header):
    with pytest.raises(InputError, match=r"a\.csv:3: .*joined file with other columns"):
        read("a.csv", f"host,status,ms\nweb1,200,5\n{header}\n500,web2,7\n")


def test_a_row_that_holds_one_columns_name_is_data(read):
    assert read("a.csv", "name,value\nname,Li\n") == [{"name": "name", "value": "Li"}]


def test_the_header_of_a_single_column_is_neither_delivered_nor_dropped_in_silence(read):
    first, (line, reason), last = read("a.csv", "host\nweb1\n\ufeffhost\nweb2\n")
    assert (first, line, last) == ({"host": "web1"}, 3, {"host": "web2"})
    assert "repeats the header" in reason


def test_a_row_with_a_number_is_no_header_though_it_holds_column_names(read):
    events = read("a.csv", "code,error,timeout\n504,error,timeout\n")
    assert events == [{"code": "504", "error": "error", "timeout": "timeout"}]


def test_a_mark_that_begins_a_line_is_found_however_dense_the_like_bytes_are():
    random, found = Random(0), 0
    pieces = ["，", "\n", "\ufeff", "x" * 2000]
    for _ in range(500):
        weights = [random.choice([0, 1, 30]) for _ in range(2)] + [1, random.choice([0, 30])]
        block = "".join(random.choices(pieces, weights, k=random.randrange(200))).encode()
        assert has_bom_line(block) == (b"\n\xef\xbb\xbf" in block)
        found += has_bom_line(block)
    assert 100 < found < 400
