import bz2
import csv
import gzip
import io
import json
import lzma
import os
import pickle
import tempfile
import tracemalloc
from unittest import mock

import cramjam
import lz4.frame
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slsrt.captures import streams
from slsrt.captures.chunks import plan_chunks
from slsrt.captures.files import total_bytes
from slsrt.captures.options import ReadOptions
from slsrt.captures.reading import read_events, read_group
from slsrt.captures.snappy import is_one_block
from slsrt.core import zstd
from slsrt.core.errors import InputError, OutputError
from slsrt.core.units import MB

COMPRESS = {
    ".gz": gzip.compress,
    ".zst": zstd.compress,
    ".lz4": lz4.frame.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".sz": lambda data: bytes(cramjam.snappy.compress(data)),
}
LINES = b"".join(b"line %d\n" % number for number in range(3000))


def as_csv(events):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["n", "v"])
    writer.writeheader()
    writer.writerows(events)
    return text.getvalue()


WRITERS = {
    "a.csv": as_csv,
    "a.jsonl": lambda events: "".join(json.dumps(event) + "\n" for event in events),
    "a.json": json.dumps,
    "b.json": lambda events: json.dumps(events, indent=1, ensure_ascii=False),
}
values = st.lists(st.text('a中",\n\\{}[] ', max_size=12), max_size=25)
sizes = st.integers(1, 120)


def read_in_pieces(path, size, block_bytes=MB, **options):
    """Return (line, event) for all events, and all unreadable records."""
    events, unreadable = [], []
    with mock.patch.object(streams, "BLOCK_BYTES", block_bytes):
        chunks = list(plan_chunks([str(path)], ReadOptions(**options), path.parent, 2 * size, size))
    for chunk in pickle.loads(pickle.dumps(chunks)):
        for index in range(chunk.groups):
            records = read_group(chunk, index)
            events += [(records.line_of(at), event) for at, event in enumerate(records.events)]
            unreadable += records.unreadable
        chunk.release()
    return events, unreadable


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pieces")


@pytest.mark.parametrize("name", WRITERS)
@given(values, sizes)
def test_any_chunk_size_yields_every_record_once(folder, name, values, size):
    written = [{"n": str(number), "v": value} for number, value in enumerate(values)]
    (folder / name).write_bytes(WRITERS[name](written).encode())
    events, unreadable = read_in_pieces(folder / name, size)
    assert ([event for _, event in events], unreadable) == (written, [])


@given(values, sizes)
def test_any_chunk_size_keeps_multi_line_records_whole(folder, values, size):
    written = [f"#{value}." for value in values]
    (folder / "a.log").write_bytes("\n".join(written).encode())
    events, _ = read_in_pieces(folder / "a.log", size, record_start="#")
    assert [event["content"] for _, event in events] == written


@pytest.mark.parametrize(
    ("name", "template", "options"),
    [
        ("a.log", "x\n{}\ny\n", {}),
        ("a.log", "x\nx{}\n  more\ny\n", {"record_start": "[xy]"}),
        ("a.jsonl", '{{"content":"x"}}\n{{"a":"{}"}}\n{{"content":"y"}}', {}),
        ("a.json", '[{{"content":"x"}},\n{{"a":["{}\\"}}"]}},{{"content":"y"}}]', {}),
        ("b.json", '{{"content":"x"}}\n{{"a":[\n{{"b":"{}"}},\n{{}}\n]}}\n{{"content":"y"}}', {}),
        ("a.csv", 'x\n"{}"\ny\n', {"columns": "content"}),
    ],
)
def test_an_oversized_record_fails_alone_in_little_memory(tmp_path, name, template, options):
    (tmp_path / name).write_text(template.format("z" * 24 * MB))
    tracemalloc.start()
    events, [bad] = read_in_pieces(tmp_path / name, 100, record_bytes=MB, **options)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [event["content"] for _, event in events] == ["x", "y"]
    assert bad.line == 2
    assert "over the limit of 1 MB" in bad.reason
    assert peak < 16 * MB


@pytest.mark.parametrize("name", WRITERS)
def test_records_straddle_the_blocks_of_a_long_file(tmp_path, name):
    written = [{"n": str(number), "v": '中"\n' * 150} for number in range(1500)]
    (tmp_path / name).write_bytes(WRITERS[name](written).encode())
    events, _ = read_in_pieces(tmp_path / name, 50_000, block_bytes=70_001)
    assert [event for _, event in events] == written


@pytest.mark.parametrize("suffix", COMPRESS)
@pytest.mark.main_job
def test_archives_are_read_to_their_last_member(read, suffix):
    archive = COMPRESS[suffix](LINES[:100]) + COMPRESS[suffix](LINES[100:])
    assert read(f"a.log{suffix}", archive) == read("hidden", archive) == read("a.log", LINES)


@pytest.mark.parametrize("suffix", COMPRESS)
@pytest.mark.parametrize("kept", [0, 1, 200, -1])
def test_a_truncated_archive_is_an_error(read, suffix, kept):
    with pytest.raises(InputError, match="truncated"):
        read(f"a.log{suffix}", COMPRESS[suffix](LINES)[:kept])


def test_spooling_is_lazy_and_released(tmp_path):
    archive, spool = tmp_path / "a.gz", tmp_path / "spool"
    archive.write_bytes(gzip.compress(LINES))
    chunks = []
    for chunk in plan_chunks([str(archive)], ReadOptions(), spool, 1000):
        assert len(list(spool.iterdir())) == 1
        chunk.release()
        chunks.append(chunk)
    assert [chunk.number for chunk in chunks] == list(range(len(chunks)))
    assert sum(chunk.size_bytes for chunk in chunks) == len(LINES)
    assert sum(chunk.input_bytes for chunk in chunks) == total_bytes([str(archive)])


def test_a_slow_pipe_gives_whole_lines_before_it_closes(tmp_path):
    reader, writer = os.pipe()
    records = read_events([f"/dev/fd/{reader}"], ReadOptions())
    assert total_bytes([f"/dev/fd/{reader}"]) is None
    os.write(writer, b"one\ntw")
    assert next(records)[1:] == (1, {"content": "one"})
    os.write(writer, b"o\nthree")
    assert next(records)[1:] == (2, {"content": "two"})
    os.close(writer)
    assert [record.line for record in records] == [3]
    os.close(reader)


def test_folders_are_read_in_order_of_name(tmp_path):
    for name in "b.log", "a/z.log", "c.log", ".hidden":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "current.log").symlink_to("c.log")
    files = [record.file for record in read_events([str(tmp_path)], ReadOptions())]
    assert files == [str(tmp_path / name) for name in ("a/z.log", "b.log", "c.log")]


def test_a_missing_input_is_refused_before_any_is_read(tmp_path):
    with pytest.raises(InputError, match=r"gone\.log: No such file"):
        plan_chunks([__file__, str(tmp_path / "gone.log")], ReadOptions(), tmp_path)
    with pytest.raises(InputError, match="holds no files"):
        plan_chunks([str(tmp_path)], ReadOptions(), tmp_path)


@pytest.mark.parametrize("later", [b"rotated\n", b"rotated\n" + LINES], ids=["shorter", "longer"])
def test_a_file_that_is_rotated_is_an_error(tmp_path, later):
    (tmp_path / "a.log").write_bytes(LINES)
    [chunk] = plan_chunks([str(tmp_path / "a.log")], ReadOptions(), tmp_path)
    (tmp_path / "a.log").write_bytes(later)
    with pytest.raises(InputError, match="was it rotated"):
        read_group(chunk, 0)


def test_a_descriptor_is_read_even_if_its_file_has_no_name(tmp_path):
    with tempfile.TemporaryFile(dir=tmp_path, buffering=0) as file:
        file.write(b"here\n")
        file.seek(0)
        [record] = read_events([f"/dev/fd/{file.fileno()}"], ReadOptions())
    assert record.event == {"content": "here"}


def test_a_spool_that_cannot_be_written_is_not_blamed_on_the_input(tmp_path):
    archive = tmp_path / "a.gz"
    archive.write_bytes(gzip.compress(LINES))
    with pytest.raises(OutputError, match="cannot write in"):
        list(plan_chunks([str(archive)], ReadOptions(), archive / "spool"))


def test_only_the_outputs_of_an_earlier_result_are_records(tmp_path):
    (tmp_path / "output").mkdir()
    for name in "output/default.jsonl", "failed.jsonl", "summary.json":
        (tmp_path / name).write_text('{"a": "1"}')
    [record] = read_events([str(tmp_path)], ReadOptions())
    assert record.file.endswith("default.jsonl")


def test_text_in_gbk_that_is_a_snappy_block_by_chance_stays_text():
    text = " `订单已经发货，请注意查收!\r\n".encode("gbk")
    assert cramjam.snappy.decompress_raw(text)
    assert not is_one_block(text, is_whole=True, encoding="gbk")
