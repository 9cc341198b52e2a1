"""Reading a group of JSON Lines at once gives what reading each record does."""

import re
from random import Random

import pytest

from slsrt.captures.formats.json import JsonLines
from slsrt.captures.options import ReadOptions
from slsrt.captures.reading import read_events

NAMES = ["a", "b", "é", "__time_ns_part__", r"\u0061"]
VALUES = ["0", "-0", " -0", "-0 ", "-0.0", "7", "1.10", "1E+5", "1e999", "9" * 25, "9" * 5000]
VALUES += ["false", "null", '""', '"2024-01"', r'"\n\u00e9"', r'"\ud83d"', '"{"', "[1]", "{ }"]
VALUES += ["true", r'"\"q\""', r'{"k": "\\"}', '["7"]', '"[7]"', r'"\u0000"']


def test_values_keep_their_text_on_every_path():
    layout, random, read_at_once = JsonLines(for_typing=False), Random(0), 0
    for _ in range(2000):
        members = (f'"{random.choice(NAMES)}":{random.choice(VALUES)}' for _ in range(3))
        record = f"{{{','.join(members)}}}"
        if events := layout.parse_all(record.encode()):
            assert [list(event.items()) for event in events] == [list(layout.parse(record).items())]
            read_at_once += 1
    assert read_at_once > 1000


@pytest.mark.parametrize("length", [1, 2000], ids=["short", "long"])
def test_a_group_of_nested_objects_reads_as_each_does_alone(length):
    layout, random = JsonLines(for_typing=False), Random(0)
    sound = [value for value in VALUES if len(value) < 30 and "ud83d" not in value]
    for _ in range(200):
        records = [f'{{"a":{{"k":"{"é" * length}"}}}}']
        for count in random.sample(range(4), 3):
            members = (f'"{random.choice(NAMES)}":{random.choice(sound)}' for _ in range(count))
            records.append(f"{{{','.join(members)}}}")
        events = layout.parse_all("\n".join(records).encode())
        alone = [list(layout.parse(record).items()) for record in records]
        assert [list(event.items()) for event in events] == alone


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize("kind", [".", '"', "[^- ]"], ids=["any", "strings", "not negative"])
def test_bad_lines_leave_the_others_as_each_reads_alone(tmp_path, name, kind):
    layout, random, path = JsonLines(for_typing=False), Random(0), tmp_path / name
    sound = [value for value in VALUES if len(value) < 30 and "ud83d" not in value]
    sound = [value for value in sound if re.match(kind, value)]
    lines = ["{}"]
    for number in range(2, 1500):
        members = (f'"{random.choice(NAMES)}":{random.choice(sound)}' for _ in range(number % 4))
        lines.append(f"{{{','.join(members)}}}" if number % 100 else '{"a": {"b": "\0"}}')
    path.write_text("\n".join(lines), "utf-8")
    records = list(read_events([str(path)], ReadOptions()))
    assert [line for _, line, _ in records] == list(range(1, 1500))
    for (_, line, event), text in zip(records, lines, strict=True):
        if line % 100:
            assert list(event.items()) == list(layout.parse(text).items())
        else:
            assert event.raw == text
