import re
from random import Random

import pytest
import regex

from slsrt.core.outcome import Outcome
from slsrt.rules.codegen.staged_regexes import staged
from slsrt.rules.dsl.functions.grok import grok
from slsrt.rules.dsl.support.ascii_regexes import Tries, compile_for_ascii, filled_groups
from slsrt.rules.dsl.support.lean_regexes import without_unnamed_groups
from slsrt.rules.dsl.support.regexes import compile_regex, literal_text
from slsrt.rules.rule import compile_rule

ATOMS = [*"ab1 ,.é", r"\d", r"\D", r"\w", r"\W", r"\s", r"\S", r"\.", r"\n", "[ab]", "[^a]"]
ATOMS += [r"[^\s,]", r"[\d-]", "[]a]", "[a-é]", r"[^\s\S]", "[[:alpha:]]", "{", "{e<=1}"]
ATOMS += ["[:.,]", "[{(]", "[[:^digit:]b]"]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z", r"\1"]
REPEATS = ["", "", "", "+", "+", "*", "*", "?", "{2}", "{1,3}", "{,2}", "+?", "*?", "??", "++"]
GROUPS = ["(", "(", "(?:", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?<n>", "(?i:", "(?>"]


def random_pattern(random, depth=0):
    parts = []
    for _ in range(random.randint(1, 4 - depth)):
        roll = random.random()
        if roll < 0.1:
            parts.append(random.choice(ANCHORS))
        elif roll < 0.35 and depth < 2:
            arms = (random_pattern(random, depth + 1) for _ in range(random.choice([1, 1, 2])))
            parts.append(f"{random.choice(GROUPS)}{'|'.join(arms)}){random.choice(REPEATS)}")
        else:
            parts.append(random.choice(ATOMS) + random.choice(REPEATS))
    return "".join(parts)


def behaviour(pattern, method, text):
    whole = method == "fullmatch"
    found = [pattern.fullmatch(text)] if whole else [pattern.search(text), *pattern.finditer(text)]
    replaced = None if whole else pattern.sub("#", text)
    return [match and (match.span(), match.groups()) for match in found], replaced


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.main_job
def test_an_ascii_version_means_the_same_on_ascii_text(seed):
    random = Random(seed)
    compared = 0
    for _ in range(2000):
        flags = random.choice(["", "", "", "(?s)", "(?m)", "(?i)"])
        method, start = random.choice([("fullmatch", ""), ("search", "^"), ("search", "a")])
        pattern = flags + start + random_pattern(random)
        if (for_ascii := compile_for_ascii(pattern, method)) is None or for_ascii.is_only_a_try:
            continue
        general = regex.compile(pattern)
        compared += 1
        for _ in range(25):
            text = "".join(random.choices("aaab11  ,.A_\n\x1c", k=random.randint(0, 7)))
            ours, theirs = (behaviour(each, method, text) for each in (for_ascii.pattern, general))
            assert ours == theirs, (pattern, text)
    assert compared > 200


def random_texts(random):
    return ["".join(random.choices("aaab11  ,.A_\né", k=random.randint(0, 9))) for _ in range(25)]


@pytest.mark.main_job
def test_a_try_at_the_start_finds_only_what_a_search_would():
    random, matched = Random(0), 0
    for _ in range(1500):
        pattern = "".join(f"({random.choice(ATOMS[:14])}{random.choice(REPEATS)})" for _ in "123")
        for_ascii = compile_for_ascii(pattern, "search")
        if for_ascii and for_ascii.is_only_a_try:
            general = regex.compile(pattern)
            for text in filter(str.isascii, random_texts(random)):
                if found := for_ascii.pattern.match(text):
                    matched += 1
                    assert found.regs == general.search(text).regs, (pattern, text)
    assert matched > 500


def tried(for_ascii, text):
    start = text.find(for_ascii.literal) if for_ascii.starts_with_literal else 0
    return text.isascii() and for_ascii.pattern.match(text, start)


@pytest.mark.main_job
def test_a_try_in_stages_finds_only_what_a_search_would():
    random, matched = Random(0), 0
    for _ in range(1200):
        parts = [f"({random.choice([random_pattern(random, 1), '.*?', '.*'])})" for _ in "123"]
        pattern = random.choice(["", "a"]) + random.choice(["", " ", "a", " +"]).join(parts)
        for_ascii = compile_for_ascii(pattern, "search")
        if for_ascii and for_ascii.is_staged:
            general = regex.compile(pattern)
            for text in random_texts(random):
                if found := tried(for_ascii, text):
                    matched += 1
                    assert found.regs == general.search(text).regs, (pattern, text)
    assert matched > 300


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("%{SYSLOGBASE} %{GREEDYDATA:text}", "Mar  9 23:00:15 web-1.example kernel: eth0 is up"),
        ("from %{IP:ip} port %{INT:port}", "Accepted key from 192.0.2.10 port 22"),
        (
            r"%{TIMESTAMP_ISO8601:at} +%{LOGLEVEL:level} \[%{DATA:thread}\] %{JAVACLASS:logger} ",
            "2025-03-09 12:30:45,120  WARN [pool [1]] com.example.Cart - slow",
        ),
        (
            "%{COMBINEDAPACHELOG}",
            '192.0.2.1 - mei [09/Mar/2025:12:30:45 +0800] "GET /a?b HTTP/1.1" 200 51 "-" "curl"',
        ),
    ],
)
def test_everyday_grok_patterns_are_tried_in_stages(pattern, line):
    whole, random = compile_regex(grok(pattern)), Random(0)
    assert tried(compile_for_ascii(without_unnamed_groups(whole).pattern, "search"), line)
    rule = compile_rule(f"e_regex('line', grok({pattern!r}))")
    for _ in range(300):
        at = random.randrange(len(line))
        text = line[:at] + random.choice(["", *' .:1a"]\\\n']) + line[at + random.randrange(3) :]
        found, outcome = whole.search(text), Outcome()
        groups = {
            name: value for name, value in (found.groupdict() if found else {}).items() if value
        }
        rule.apply([{"line": text}], outcome)
        assert outcome.events == [{"line": text, **groups}]


def test_tries_are_given_up_only_if_most_fail():
    for hits_per_miss, longest in [(0, -1), (2, 100)]:
        tries = Tries(100)
        for _ in range(20):
            for _ in range(hits_per_miss + 1):
                next(tries.made)
            tries.miss()
        assert tries.longest_text == longest


@pytest.mark.parametrize(
    "pattern",
    [
        r"(a+)+b",
        r"(?:a+)+b",
        r"(?:a|aa)+b",
        r"(?:a?a)+b",
        r"(?:[ab]+a)+c",
        r"(?:ab)+([ab]+)c",
        r"(?>a+b|a)+c",
        r"(.*)(.*)(.*)x",
        r"(\w+)(\d*)$",
        r"(?:(?=.*x)a)+b",
        "(?:[ab]|.b)" * 30 + "b",
    ],
)
def test_a_stage_that_may_take_more_than_linear_time_is_refused(pattern):
    assert staged(pattern) is None


@pytest.mark.main_job
def test_a_regex_without_its_unnamed_groups_finds_the_same_and_filled_groups_are_filled():
    def matches(pattern, text):
        return [(found.span(), found.groupdict()) for found in pattern.finditer(text)]

    random, changed, filled = Random(0), 0, 0
    for _ in range(600):
        try:
            whole = compile_regex(f"(a)?(b)?({random_pattern(random)})(,)?")
        except ValueError:
            continue
        lean = without_unnamed_groups(whole)
        changed += lean is not whole
        groups = filled_groups(whole)
        for text in random_texts(random):
            assert matches(lean, text) == matches(whole, text), (whole, text)
            if found := whole.search(text):
                filled += len(groups)
                assert all(found[group] for group in groups), whole
    assert changed > 300
    assert filled > 300


def test_the_lean_pattern_of_an_address_finds_the_same_ones():
    whole, random = compile_regex(grok("%{IP:ip}")), Random(0)
    lean = without_unnamed_groups(whole)
    parts = [":", "::", "fe80:", "1:", "1:", "1:", "1:", "a", "abcde", " ", "1.2.3.4"]
    texts = ["".join(random.choices(parts, k=random.randint(1, 16))) for _ in range(500)]
    found = [[match["ip"] for match in whole.finditer(text)] for text in texts]
    assert lean.groups == 1
    assert [lean.findall(text) for text in texts] == found
    assert len({ip.count(":") for ips in found for ip in ips}) > 5


@pytest.mark.parametrize(
    "pattern",
    [
        r"(?P<before>.*)Exception",
        r".*user=.*password=",
        r"^.*user=.*password=",
        r"(a+)+$",
        r"(/[\w.]*)+x",
        r"\w+@",
        r"\d\d:",
        r"a\w+=",
        r"(?m)^\w+=",
        "^" + "(?:a|a)" * 30 + "b",
        "^" + "(?:[ab]1|[ac]1)" * 12 + "b",
    ],
)
def test_a_pattern_on_which_re_could_do_more_work_has_no_ascii_version(pattern):
    assert compile_for_ascii(pattern, "search") is None


@pytest.mark.parametrize(
    ("pattern", "at_least"),
    [
        (r'^(\S+) (\S+) (\S+) \[([^\]]+)\] "(\S+) (\S+) ([^"]+)" (\d+) (\S+) "([^"]*)"', 450),
        (r"^(\d+(?:\.\d+){3}) (GET|POST|PUT) (\S+)(?: (\d+))?", 150),
        (r"\.(?:png|css|js|jpg)(?:\?|$)", 150),
        (r"\.\d+$", 150),
        (r"user=(\w+)&", 150),
    ],
)
def test_everyday_patterns_have_one_for_short_text(pattern, at_least):
    assert at_least <= compile_for_ascii(pattern, "search").longest_text <= 640


def test_a_literal_is_what_its_regex_matches():
    random = Random(0)
    for _ in range(2000):
        pattern = "".join(random.choices("ab_:-. \\#$|{é\n", k=random.randint(0, 4)))
        if (text := literal_text(pattern)) is not None:
            assert regex.fullmatch(pattern, text)
            assert not any(re.fullmatch(pattern, f"{text[:i]}x{text[i + 1 :]}") for i in range(5))


@pytest.mark.parametrize("pattern", ["a{999999999}", "((a{1000}){1000}){1000}"])
def test_a_regex_that_would_fill_memory_is_refused(pattern):
    with pytest.raises(ValueError, match="past the limit"):
        compile_regex(pattern)
