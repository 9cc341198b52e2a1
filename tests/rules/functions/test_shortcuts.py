"""Each quick way through a built-in gives just what the general one does."""

import csv
import io
import itertools
import json
import math
import re
from datetime import date, datetime
from ipaddress import IPv4Address
from itertools import permutations
from random import Random
from urllib.parse import parse_qs, unquote, urlparse

import pytest
import ua_parser
from IPy import IP

from slsrt import compile_rule
from slsrt.rules.dsl.declarations import values
from slsrt.rules.dsl.declarations.values import to_text
from slsrt.rules.dsl.functions import parsing
from slsrt.rules.dsl.functions.encoding import url_decoding
from slsrt.rules.dsl.functions.ip import ip2long, ip_type
from slsrt.rules.dsl.functions.parsing import ua_parse_all, url_parse, url_parse_qs
from slsrt.rules.dsl.support import layouts, times
from slsrt.rules.dsl.support.csv_rows import row_reader
from slsrt.rules.dsl.support.modes import MODES


def random_texts(parts, count=400, most=14):
    random = Random(0)
    return ["".join(random.choices(parts, k=random.randint(0, most))) for _ in range(count)]


@pytest.mark.parametrize(
    ("call", "sep"),
    [
        ('e_kv("t", sep={!r})', "="),
        ('e_kv("t", sep={!r}, quote="\'", mode="overwrite")', "=>"),
        ('e_kv("t", sep={!r}, quote="%")', "-"),
        ('e_kv("t", sep={!r}, escape=True)', "="),
        ('e_kv_delimit("t", kv_sep={!r})', "="),
        (r'e_kv_delimit("t", r"&\s\|", {!r}, mode="overwrite")', "=>"),
        (r'e_kv_delimit("t", r"\t&", {!r})', " ="),
    ],
)
@pytest.mark.main_job
def test_a_literal_separator_gives_the_pairs_that_a_regex_for_it_does(call, sep):
    parts = [*"ab1_.=-%\"'&| ", "k", "k", "v ", " ", f"&k{sep}v ", f" a{sep}", sep, sep]
    texts = random_texts(parts) + random_texts([*parts, *[f"b{sep}1{sep}2&", f"c{sep}3 "] * 20])
    texts += random_texts([*parts, *"\t\n\x1cé\u3000"])
    texts += random_texts([*parts, *"é\xd7я\u0482中\uff0c、…\\", '\\"', f'k{sep}"', f'k{sep}"'])
    quick, general = (
        [list(output.fields.items()) for output in rule.run({"t": text} for text in texts).outputs]
        for rule in (compile_rule(call.format(each)) for each in (sep, f"(?:{sep})"))
    )
    assert quick == general
    assert sum(len(fields) > 1 for fields in quick) > 150


def similar_lines(random, sign, count):
    """They share the order of their keys. Some keys are absent, and some lines are damaged."""
    values = ["v", "1.5%", '"a b"', f'" 中 x{sign}y "', '""', "/a/b", "12;30", r'"a\"b"']
    gaps, keys = [" ", " ", " ", "&", ", ", " [at] "], ["a", "ab", "b.a", "t", "_c", "9"]
    pairs = [
        (random.choice(gaps) + key + sign, random.choice(values)) for key in random.sample(keys, 4)
    ]
    start = random.randrange(2)
    for _ in range(count):
        chosen = (pair for pair in pairs if random.random() < 0.9)
        text = "".join(
            key + (value if random.random() < 0.9 else random.choice(values))
            for key, value in chosen
        )[start:]
        if random.random() < 0.3:
            at, damage = (
                random.randint(0, len(text)),
                random.choice(["", *f'a"é\u3000 \n\x1c\\%{sign}']),
            )
            text = text[:at] + damage + text[at + random.randrange(2) :]
        yield {"t": text} | random.choice([{}, {}, {"a": ""}, {"ab": "old"}])


@pytest.mark.parametrize(
    "call",
    [
        'e_kv("t", {!r}, mode={!r})',
        'e_kv("t", {!r}, escape=True, prefix="a", mode={!r})',
        r'e_kv_delimit("t", r"\s&", {!r}, mode={!r})',
        'e_kv_delimit("t", " &;", {!r}, mode={!r})',
    ],
)
def test_a_learnt_layout_gives_the_pairs_that_a_search_does(monkeypatch, call):
    monkeypatch.setattr(layouts, "_FIRST_WAIT", 1)
    monkeypatch.setattr(layouts, "_SAMPLES", 8)
    random, misses, miss = Random(0), [], layouts.LayoutLearner.miss
    monkeypatch.setattr(layouts.LayoutLearner, "miss", lambda *it: misses.append(miss(*it)))
    for _ in range(12):
        sign, mode = random.choice("=:|"), random.choice(list(MODES))
        events = list(similar_lines(random, sign, 60))
        quick, general = (
            [list(output.fields.items()) for output in compile_rule(text).run(events).outputs]
            for text in (call.format(sep, mode) for sep in (re.escape(sign), f"[{sign}]"))
        )
        assert quick == general
    assert 12 * 8 < len(misses) < 12 * 45


@pytest.mark.parametrize("step", ["e_kv", "e_kv_delimit"])
def test_a_long_prefix_on_many_keys_fails_the_event(step):
    rule = compile_rule(f'{step}("t", prefix="{"p" * 100_000}")')
    result = rule.run({"t": " ".join(f"k{n}=1" for n in range(count))} for count in (6000, 2))
    assert [len(output.fields) for output in result.outputs] == [3]
    assert "over the limit of 16 MB" in result.failures[0].reason


def test_a_constant_format_gives_what_one_from_a_field_does():
    random, outputs = Random(0), 0
    values = ['ct_float(v("n"))', 'op_len(v("n"))', 'v("n")', 'v("absent")', 'dt_parse(v("n"))']
    for spec in random_texts([*"0>+,", "8", ".2", "f", "d", "s", "%", "c"], count=60, most=3):
        template = f"{{:{spec}}} {random.choice(['', '', '{}', '{0}'])}"
        value, event = random.choice(values), {"n": "1234.5", "format": template}
        quick, general = (
            compile_rule(f'e_set("text", str_format({given}, {value}))').run([event])
            for given in (repr(template), 'v("format")')
        )
        assert (quick.outputs, quick.failures) == (general.outputs, general.failures), template
        outputs += len(quick.outputs)
    assert outputs > 10


def test_an_output_to_a_place_that_varies_has_its_topic_each_time():
    result = compile_rule('e_output(logstore=v("app"), topic="t")').run({"app": c} for c in "aba")
    assert [(each.logstore, each.fields["__topic__"]) for each in result.outputs] == [
        (app, "t") for app in "aba"
    ]


def test_a_row_is_read_as_csv_reads_it():
    read = row_reader(",", '"')
    for text in random_texts([*'ab,,"  \n\r\t', "ab"], 2000, 7):
        rows = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
        assert read(text) == next(rows, []), text


def outcome(read, *arguments):
    try:
        return repr(read(*arguments))
    except (ValueError, OverflowError) as error:
        return str(error)


@pytest.mark.parametrize("name", [None, "Europe/Paris", "Africa/Monrovia"])
def test_a_timestamp_from_a_remembered_minute_is_that_of_the_whole_text(name):
    random, zone, count = Random(0), times.find_zone(name), 0
    quick = times.timestamp_reader(float, zone)
    minutes = ["2025-03-30T02:30", "2025-10-26 02:59", "1972-01-07 00:44", "2025-02-30 00:00"]
    minutes += ["Mar  9 2025 3:05", "2025/10/26 02:59", "10m 2025 12:30"]
    ends = ["", "", "", "", ".5", ".0123456", ",9", ".", "Z", "+08:00", "1", " pm"]
    for _ in range(180):
        minute = random.choice(minutes)
        for end in random.choices([*map("".join, permutations(random.sample(ends, 3), 2))], k=8):
            text = f"{minute}:{random.randrange(62):02}{end}"
            expected = outcome(
                lambda it: times.to_timestamp(times.read_time(it, float, zone)), text
            )
            assert outcome(quick, text) == expected, text
            count += expected.isdecimal()
    assert count > 200


@pytest.mark.main_job
def test_a_time_read_by_its_minute_is_what_dateutil_reads():
    today = date(2025, 3, 9)
    random, read = Random(0), 0
    befores = ["", "Mar  9 ", "Sun, 09 Mar 2025 ", "2025/3/9T", "9/Mar/2025:", "10m ", "1 -", "h "]
    afters = [*[""] * 6, " GMT", "GMT+8", " +0800", "-03:30", "Z", " pm", " 2024", " (CST)", "s"]
    afters += ["m", " 7s", " 1:02", " 1:02:59", " 10.99m", " 20250309123059", ":12", " 59"]
    for _ in range(700):
        before, after = random.choice(befores), "".join(random.choices(afters, k=2))
        for seconds in random.sample(["00", "07", "59", "60", "45.5", "45,123", "01.1234567"], 2):
            text = f"{before}{random.choice(['3', '12', '23'])}:30:{seconds}{after}"
            expected = outcome(times.parse_free_form, text, today)
            assert outcome(times._read_free_form, text, today) == expected, text
            read += expected.startswith("datetime")
    assert read > 300


def test_a_compact_time_is_what_dateutil_reads():
    today = date(2025, 3, 9)
    days, clocks = ["20250309", "20251303", "19990230"], ["123045", "240000", "126045"]
    for parts in itertools.product(days, ["", "T"], clocks, ["", "Z"]):
        text = "".join(parts)
        expected = outcome(times.parse_free_form, text, today)
        assert outcome(times._read_free_form, text, today) == expected, text


def test_a_time_that_cannot_be_read_is_parsed_only_once():
    before = times.parse_free_form.cache_info().misses
    for minute in range(10, 20):
        with pytest.raises(ValueError, match="Unknown string format"):
            times.read_time(f"never 12:{minute}:30", float)
    assert times.parse_free_form.cache_info().misses == before + 10


def test_a_format_of_numbers_is_written_as_strftime_writes_it():
    moment = times.from_timestamp(1_741_489_445)
    for fmt in random_texts(["%Y", "%m", "%d", "%H", "%M", "%S", "%%", "-", "年", "d"], most=5):
        assert times.time_formatter(fmt)(moment) == moment.strftime(fmt)


@pytest.mark.main_job
def test_an_address_has_the_type_that_ipy_gives_it():
    seconds = (0, 16, 31, 32, 64, 127, 128, 168, 254)
    addresses = [f"{first}.{second}.0.1" for first in range(256) for second in seconds]
    assert list(map(ip_type, addresses)) == [IP(each).iptype().lower() for each in addresses]


def test_an_address_has_the_number_that_ipaddress_gives_it():
    for parts in itertools.product(["0", "7", "07", "255", "256", "", " 1", "1.1", "٣"], repeat=2):
        address = "{}.1.2.{}".format(*parts)
        expected = outcome(lambda text: int(IPv4Address(text)), address)
        assert ip2long(address, None) == (int(expected) if expected.isdecimal() else None)


@pytest.mark.parametrize("options", [(), ("ftp",), (" x\t", False)])
def test_a_url_has_the_parts_that_urlparse_gives_it(options):
    starts = ["http://", "HTTP://a", "x:", "x://", "/", "", " //"]
    for rest in random_texts([*"//aa.:@;?#=é \t\n\r\0", "[::1]"], most=6):
        for url in (start + rest for start in starts):
            try:
                expected = urlparse(url, *options)._asdict()
            except ValueError as error:
                with pytest.raises(ValueError, match=re.escape(str(error))):
                    url_parse(url, *options)
            else:
                assert list(url_parse(url, *options).items()) == list(expected.items())


def test_escapes_and_queries_are_read_as_urllib_reads_them():
    parts = [*"ab&&==+%_ \n日\ud83d", "%26", "%3d", "%2B", "%E6", "%97%A5", "%ff", "%0A", "%25"]
    for text, keeps_blank in itertools.product(random_texts(parts, 1000), [False, True]):
        assert url_decoding(text) == unquote(text)
        lists = list(parse_qs(text, keeps_blank).items())
        assert list(url_parse_qs(text, keeps_blank, ignore_multi_fields=False).items()) == lists
        assert list(url_parse_qs(text, keeps_blank).items()) == [(k, v[0]) for k, v in lists]


def test_a_value_has_the_text_that_the_standard_encoder_gives_it(monkeypatch):
    monkeypatch.setattr(values, "_PLAIN_TURNS", 1)
    random = Random(0)
    texts = [*random_texts([*'a"\\/,:[{} \n\b\0\x1f\x7f\u2028ˋ😀', "null", "1e5,"], 40), "\ud83d"]
    others = [0, 203, -(2**63), 2**64, True, None, b"\xffa", datetime(2024, 1, 2), {2: 3}]
    floats = [math.nan, -math.nan, math.inf, -math.inf, -0.0, 0.1 + 0.2, 5e-324]
    floats += [digits * 10.0**power for digits in (1, -9.87) for power in (*range(-11, 23), 100)]

    def value(depth):
        kind = random.choice([dict, list, tuple, *[None] * 3 * depth])
        if kind is None:
            return random.choice(random.choice([texts, others, floats]))
        items = [value(depth + 1) for _ in range(random.randint(0, 3))]
        return {random.choice(texts): item for item in items} if kind is dict else kind(items)

    for each in [*([number] for number in floats), *(value(0) for _ in range(2000))]:
        # One of the two turns is sure to be orjson's.
        expected = json.dumps(each, ensure_ascii=False, default=to_text)
        assert [to_text(each), to_text(each)] == [expected] * 2


def test_an_agent_is_described_as_by_the_whole_parser_though_few_are_remembered(monkeypatch):
    monkeypatch.setattr(parsing, "_REMEMBERED_BYTES", 1000)
    parts = ["Mozilla/5.0 ", "(iPhone; CPU iPhone OS 17_1) ", "(Linux; Android 14; Pixel 8) "]
    for agent in random_texts([*parts, "Chrome/120.0.1 ", "Safari/604.1 ", "Googlebot "], 40, 4):
        whole = ua_parser.parse(agent).with_defaults()
        for part, texts in ua_parse_all(agent).items():
            assert texts == {
                name: getattr(getattr(whole, part), name) for name in {*texts, "family"}
            }
    assert len(parsing._described["os"]) <= 3
