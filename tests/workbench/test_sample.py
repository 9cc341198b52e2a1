import json
import re
from base64 import b64decode, b64encode
from random import Random
from urllib.parse import quote, quote_plus, unquote, unquote_plus

import pytest

from slsrt.captures.options import ReadOptions
from slsrt.captures.reading import read_events
from slsrt.core.errors import SlsrtError
from slsrt.rules.source import RuleSource
from slsrt.runtime.plan import RulePlan
from slsrt.runtime.records import Group
from slsrt.workbench.sampling.job import make_sample
from slsrt.workbench.sampling.masks import Masker
from slsrt.workbench.sampling.paths import PathFinder, find_cover
from tests.rules.compiler.random_rules import random_event, random_rule


@pytest.fixture
def sample(tmp_path):
    def run(rule, events, masked=None, name="out.jsonl"):
        plan, file = RulePlan(source=RuleSource(rule)), tmp_path / name
        report = make_sample(plan, [Group(0, events, 0, file="in")], file, masked)
        return report, [record.event for record in read_events([str(file)], ReadOptions())]

    return run


def test_the_sample_reaches_all_that_the_capture_does_and_has_no_event_to_spare():
    random, checked = Random(3), 0
    for _ in range(60):
        try:
            finder = PathFinder(RulePlan(source=RuleSource(random_rule(random))))
        except SlsrtError:
            continue
        events = [random_event(random) for _ in range(30)]
        everything = set().union(*finder.paths(events, 0))
        kept = [each.event for each in find_cover(finder, [Group(0, events, 0)]).specimens]
        paths = finder.paths(kept, 0)
        assert set().union(*paths) == everything
        for spare in range(len(paths)):
            assert set().union(*paths[:spare], *paths[spare + 1 :]) != everything
        checked += len(kept) > 1
    assert checked > 15


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("8.8.4.4:53 to 8.8.4.4, 203.0.113.1", "203.0.113.2:53 to 203.0.113.2, 203.0.113.3"),
        ("10.9.8.7 192.168.5.5 127.0.0.1", "10.0.0.1 192.168.0.1 127.0.0.1"),
        ("ip%3D8.8.4.4&a%208.8.4.4", "ip%3D203.0.113.1&a%20203.0.113.1"),
        ("[2606:4700::1111]:80 ::ffff:8.8.4.4", "[2001:db8::1]:80 ::ffff:203.0.113.1"),
        (r'"a\nAnn.Lee@corp.cn" ann.lee%40corp.cn', r'"a\nuser1@example.com" user1%40example.com'),
        (
            "to%253Dann%2540corp.cn ann&#64;corp%2Ecn",
            "to%253Duser1%2540example.com user1&#64;example%2Ecom",
        ),
        (
            r"\u003cann@corp.cn\u003e \x228.8.4.4\x22",
            r"\u003cuser1@example.com\u003e \x22203.0.113.1\x22",
        ),
        ("ip=2606%3A4700%3A%3A1111&b=8%2E8%2E4%2E4", "ip=2001%3Adb8%3A%3A1&b=203%2E0%2E113%2E1"),
        ("LIKE '%58.8.4.4%' or '%10.8.4.4%'", "LIKE '%203.0.113.1%' or '%10.0.0.1%'"),
        (
            "josé@corp.cn o'brien@corp.cn 张三@corp.cn",
            "user1@example.com user2@example.com user3@example.com",
        ),
        (
            "ec2-8-8-4-4 c-8-8-4-4.isp.net 25-03-09-12",
            "ec2-203-0-113-1 c-203-0-113-1.isp.net 25-03-09-12",
        ),
        ("Basic YW5uQGNvcnAuY24= /usr/local/lib", "Basic dXNlcjFAZXhhbXBsZS5jb20= /usr/local/lib"),
        ("[09/Mar/2025:12:00:00 +0800] 200 1741523445500 logo@2x.png std::move", None),
    ],
)
def test_addresses(text, masked):
    event = {"a": text}
    assert Masker([event], {}).mask(event) == {"a": masked or text}


@pytest.mark.parametrize(
    "number", ["13812345678", "+86 138-1234-5678", "(415) 234-5678", "+44 20 1234 5678"]
)
def test_a_phone_number_keeps_its_form(number):
    event = {"a": number, "b": f"call {number}."}
    masked = Masker([event], {}).mask(event)
    assert "5678" not in masked["a"]
    assert re.sub(r"\d", "9", masked["a"]) == re.sub(r"\d", "9", number)
    assert masked["b"] == f"call {masked['a']}."


def test_a_named_field_is_masked_wherever_it_comes_from(sample):
    event = {"user": "Mallory", "line": "by Mallory card=4111", "j": json.dumps({"name": "张三"})}
    report, (masked,) = sample('e_kv("line")', [event], ["user", "card", "name"])
    assert report.is_written
    assert re.fullmatch(rf"by {masked['user']} card=\d{{4}}", masked["line"])
    assert json.loads(masked["j"])["name"] != "张三"
    assert not re.search("Mallory|4111", str(masked))


@pytest.mark.parametrize("value", ["Ann Lee", "张三丰", 'Zoë "Z" a/b'])
@pytest.mark.parametrize(
    ("encode", "decode"),
    [
        (quote, unquote),
        (quote_plus, unquote_plus),
        (lambda text: quote(quote(text)), lambda text: unquote(unquote(text))),
        (lambda text: json.dumps(json.dumps(text)), lambda text: json.loads(json.loads(text))),
        (lambda text: b64encode(text.encode()).decode(), lambda text: b64decode(text).decode()),
    ],
)
def test_a_named_value_is_masked_in_any_encoding(sample, value, encode, decode):
    _, (masked,) = sample("", [{"user": value, "url": encode(f"by {value}!")}], ["user"])
    assert decode(masked["url"]) == f"by {masked['user']}!" != f"by {value}!"


@pytest.mark.parametrize(
    "text",
    [
        '{"user": ["Mallory", {"nick": "Mallory2"}]}',
        json.dumps({"body": json.dumps({"user": "Mallory"})}),
        "{'user': 'Mallory'}",
        'cut short {"user": "Mallory',
        "/a?user=Mallory&b=1 MALLORY",
        r"user=CORP\Mallory user=o'Mallory",
        "bad user: Mallory, user = Mallory2",
        "user=Ann Mallory logged in",
        "user=ann mallory action=login",
        r"user=CORP\nmallory",
    ],
)
def test_a_named_key_is_found_in_any_text(sample, text):
    _, (masked,) = sample("", [{"text": text}], ["user"])
    assert "mallory" not in masked["text"].lower()
    assert len(masked["text"]) == len(text)


def test_each_side_of_an_or_is_kept(sample):
    events = [{"a": "1"}, {"a": "1"}, {"a": "2"}, {"a": "3"}]
    assert sample('e_drop(e_search("a==1 or a==2"))', events)[1] == events[:1] + events[2:]


def test_a_small_number_is_masked_throughout_its_event_and_in_no_other(sample):
    events = [
        {"uid": "42", "j": '{"uid": 42}', "url": "/users/42/orders", "user": "ann"},
        {"ms": "42", "to": "hi ann"},
    ]
    _, (own, other) = sample('e_drop(e_has("ms"))', events, ["uid", "user"])
    assert json.loads(own["j"]) == {"uid": int(own["uid"])} != {"uid": 42}
    assert other == {"ms": "42", "to": f"hi {own['user']}"}
    del events[0]["j"]
    _, (own, other) = sample('e_drop(e_has("ms"))', events, ["uid"])
    assert own["url"] == f"/users/{own['uid']}/orders" != events[0]["url"]
    assert other == events[1]


@pytest.mark.parametrize("uid", ["1", "12"])
def test_a_small_number_is_not_replaced_where_that_would_give_it_away(sample, uid):
    line = "uid={0} [12/Mar/2025:12:00:12] 2025-12-12T12:12:00 GET /u/{0}.png HTTP/1.1 0.12"
    _, (masked,) = sample("", [{"content": line.format(uid)}], ["uid"])
    made_up = re.match(r"uid=(\d+)", masked["content"])[1]
    assert masked["content"] == line.format(made_up) != line.format(uid)


@pytest.mark.parametrize(
    ("uid", "text"),
    [
        ("08", "2025-03-09T09:01:27.08+08:00 2025/08/08 08:30 08/08/2025"),
        ("9", "Mar  9 9:05:00, Sun, 9 Mar 2025, 2025年9月9日"),
        ("20", "/a%20/b%20-"),
        ("n", r'{"a": "x\n y"}'),
    ],
)
def test_a_small_value_leaves_the_times_and_escapes_of_its_event_sound(sample, uid, text):
    _, (masked,) = sample("", [{"uid": uid, "text": text, "url": f"/u/{uid}/3"}], ["uid"])
    assert (masked["text"], masked["url"]) == (text, f"/u/{masked['uid']}/3")
    assert masked["uid"] != uid


@pytest.mark.parametrize(("field", "reason"), [("usr", "no event"), ("user", "cannot mask user")])
def test_nothing_is_written_if_a_field_cannot_be_masked(sample, tmp_path, field, reason):
    with pytest.raises(SlsrtError, match=reason):
        sample('e_set("user", str_reverse(v("a")))', [{"a": "yrollam"}], [field])
    assert not list(tmp_path.iterdir())


def test_an_address_keeps_its_network_only_if_the_path_depends_on_it(sample):
    rule = 'e_drop(ip_cidrmatch("8.8.0.0/16", v("ip")))'
    report, masked = sample(rule, [{"ip": "8.8.4.4"}, {"ip": "9.9.9.9"}], [])
    assert report.is_written
    assert masked == [{"ip": "8.8.0.1"}, {"ip": "203.0.113.1"}]


@pytest.mark.parametrize("name", ["out.log", "out.jsonl", "out.csv"])
def test_the_file_reads_back_as_the_events(sample, name):
    events = [{"content": '{"a": 1}'}, {"content": "b, c"}]
    assert sample('e_drop(e_search("b"))', events, name=name)[1] == events


def test_the_command(slsrt, write):
    write("rule.dsl", 'e_dict_map({"8.8.4.4": "dns"}, "content", "kind")')
    log = write("in.log", "1.1.1.1\n" * 50 + "8.8.4.4\n")
    command = "sample", "rule.dsl", "in.log", "--out", "few.log", "--mask"
    done = slsrt(*command)
    assert done.returncode == 1
    assert "path of in.log:51: only for the real event, rule.dsl:1 hits" in done.stdout
    assert not log.with_name("few.log").exists()
    assert slsrt(*command, "--allow-path-changes").returncode == 0
    assert log.with_name("few.log").read_text() == "203.0.113.1\n203.0.113.2\n"
    assert slsrt("sample", "rule.dsl", "in.log", "--out", "in.log").returncode == 2
