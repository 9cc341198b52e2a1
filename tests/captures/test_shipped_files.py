"""Snappy and Parquet, as the service ships them to OSS and as other programs write them."""

import datetime
import gzip
import io
import json
import subprocess
import sys
from decimal import Decimal
from random import Random

import cramjam
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from slsrt.core.errors import InputError, SlsrtError
from slsrt.tables.table_files import read_table

pytestmark = pytest.mark.main_job

LOGS = [{"__time__": str(1700000000 + n), "url": f"/杭州/{n}"} for n in range(3000)]
TEXT = "".join(json.dumps(log, ensure_ascii=False) + "\n" for log in LOGS).encode()


def one_block(text):
    return bytes(cramjam.snappy.compress_raw(text))


def sized(text):
    return len(one_block(text)).to_bytes(4) + one_block(text)


SNAPPY = {
    "service": one_block(TEXT),
    "framed": bytes(cramjam.snappy.compress(TEXT)),
    "java": b"\x82SNAPPY\0\0\0\0\1\0\0\0\1" + sized(TEXT[:999]) + sized(TEXT[999:]),
    "hadoop": len(TEXT).to_bytes(4) + sized(TEXT[:999]) + sized(TEXT[999:]),
}


@pytest.mark.parametrize("framing", SNAPPY)
def test_snappy_is_read_in_each_framing_and_never_cut_short(read, framing):
    assert read("54_937.snappy", SNAPPY[framing]) == LOGS
    for kept in 0, 20, -1:
        with pytest.raises(InputError, match="truncated"):
            read("54_937.snappy", SNAPPY[framing][:kept])


@pytest.mark.parametrize("count", [1, 2, 3, 50, 3000])
@pytest.mark.parametrize("name", ["54_937", "54_937.json"])
def test_a_suffix_of_the_users_own_does_not_hide_snappy(read, name, count):
    assert read(name, one_block(b"".join(TEXT.splitlines(True)[:count]))) == LOGS[:count]


@pytest.mark.parametrize("start", ["", "北京 "])
def test_snappy_of_several_megabytes_is_found_under_any_name(read, start):
    lines = [start + Random(number).randbytes(5000).hex() for number in range(250)]
    assert read("a.log", one_block("\n".join(lines).encode())) == [{"content": s} for s in lines]


@pytest.mark.parametrize(
    "line",
    [
        "北京\x0101234\x01ok",
        "京 4 requests\x02ok",
        "北京\x01host1\x01ok",
        "桥\x01棘扮界卢\n815\x019552",
    ],
)
def test_gbk_with_control_characters_for_separators_is_not_snappy(read, line):
    for count in 1, 9:
        events = read("a.log", "\n".join([line] * count).encode("gbk"), encoding="gbk")
        assert events == [{"content": each} for each in line.split("\n")] * count


def test_a_block_that_is_all_printable_is_not_read_as_text(read):
    block = one_block(b"id,name\n1,Lina\n2,Robert\n3,Alice\n")
    assert block.startswith(b" |id,name")
    assert read("a.csv", block)[0] == {"id": "1", "name": "Lina"}


def test_text_whose_line_end_would_be_a_valid_reference_is_not_snappy(read):
    text = b'"host", "status"\r\n"web1", 200\r\n'
    assert cramjam.snappy.decompress_raw(text)
    assert read("a.csv", text) == [{"host": "web1", "status": "200"}]


def test_a_block_cannot_claim_gigabytes(read):
    with pytest.raises(InputError, match="too short for the length"):
        read("a.snappy", b"\xff\xff\xff\x7f\x00a")
    with pytest.raises(InputError, match="4095 MB, over the limit of 1024 MB"):
        read("a.snappy", b"\xff\xff\xff\xff\x0f\x00a")


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


SHIPPED = {
    "__time__": pa.array([1490803230, 1490803231], pa.int32()),
    "city": pa.array(['杭州\n"a"'.encode(), b""], pa.binary()),
    "id": pa.array([2**63 - 1, None], pa.int64()),
    "ratio": pa.array([0.1, float("nan")], pa.float32()),
    "seq": pa.array([1667821.0, None], pa.float64()),
    "ok": pa.array([True, False]),
}
EVENTS = [
    {"__time__": "1490803230", "city": '杭州\n"a"', "id": "9223372036854775807"}
    | {"ratio": "0.1", "seq": "1667821.0", "ok": "true"},
    {"__time__": "1490803231", "city": "", "ratio": "NaN", "ok": "false"},
]


@pytest.mark.parametrize("name", ["a.snappy.parquet", "a.csv", "a.snappy", "a"])
@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd"])
def test_the_six_types_that_the_service_ships_become_text(read, name, compression):
    assert read(name, parquet(SHIPPED, compression=compression, row_group_size=1)) == EVENTS


def test_parquet_is_read_from_an_archive_or_a_pipe(read, tmp_path):
    assert read("a.parquet.gz", gzip.compress(parquet(SHIPPED))) == EVENTS
    (tmp_path / "copy.dsl").touch()
    command = [sys.executable, "-m", "slsrt", "replay", tmp_path / "copy.dsl", "-"]
    printed = subprocess.check_output(command, input=parquet(SHIPPED))
    assert list(map(json.loads, printed.splitlines())) == EVENTS


def test_other_programs_types_lose_nothing(read):
    columns = {
        "at": pa.array([1700000000123456789], pa.timestamp("ns")),
        "second": pa.array([1700000000000], pa.timestamp("ms")),
        "day": [datetime.date(2024, 5, 6)],
        "price": pa.array([Decimal(0)], pa.decimal128(20, 10)),
        "level": pa.array(["warn"]).dictionary_encode(),
        "tags": pa.array([[(b"a", [b"b", None])]], pa.map_(pa.binary(), pa.list_(pa.binary()))),
    }
    assert read("a.parquet", parquet(columns)) == [
        {"at": "2023-11-14 22:13:20.123456789", "second": "2023-11-14 22:13:20"}
        | {"day": "2024-05-06", "price": "0.0000000000", "level": "warn"}
        | {"tags": '{"a":["b",null]}'}
    ]


def test_bytes_that_are_not_text_fail_their_row_alone(read):
    content = parquet({"city": [b"Oslo", "杭州".encode("gbk"), b"Bern"]})
    first, (row, reason), last = read("a.parquet", content)
    assert (first, row, last) == ({"city": "Oslo"}, 2, {"city": "Bern"})
    assert "--encoding" in reason
    assert read("a.parquet", content, encoding="gbk")[1] == {"city": "杭州"}


def test_a_parquet_file_stands_in_for_a_table():
    content = parquet({"ID": [7, 8], "name": ["Li", None], "city": pa.nulls(2, pa.string())})
    table = read_table(io.BufferedReader(io.BytesIO(content)), "users", ["id"])
    assert table.columns == ("id", "name", "city")
    assert list(table.rows) == [["7", "Li", ""], ["8", "", ""]]


def test_a_parquet_file_with_no_rows_has_no_events(read):
    assert read("a.parquet", parquet({"a": pa.array([], pa.string())})) == []


@pytest.mark.parametrize("kept", [0, 3, 40, -1])
def test_a_truncated_parquet_file_is_an_error(read, kept):
    with pytest.raises(InputError, match="truncated"):
        read("a.parquet", parquet(SHIPPED)[:kept])


def test_the_extra_is_named_where_it_is_missing(read, monkeypatch):
    content = parquet(SHIPPED)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(SlsrtError, match=r"a\.parquet needs the 'parquet' extra"):
        read("a.parquet", content)
