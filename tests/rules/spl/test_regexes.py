import itertools
import random
import re

import pytest
import re2
import regex as regex_package

from slsrt.rules.codegen.code import Code
from slsrt.rules.codegen.one_pass_regexes import rewrite
from slsrt.rules.spl import regex_costs, regexes, remembering
from slsrt.rules.spl.errors import EvaluationError
from slsrt.rules.spl.re2_binding import Re2Pattern
from slsrt.rules.spl.re_syntax import translate
from slsrt.rules.spl.regex_costs import ANY_LENGTH
from slsrt.rules.spl.regexes import compile_regex, substituters, varying_regex
from slsrt.rules.spl.remembering import Remembered
from slsrt.rules.spl.word_lists import word_test
from tests.rules.spl.running import outputs, run

PIECES = [
    *"ab1é -_,:.^$|()[]{}*+?",
    *r"\d \D \s \S \w \W \b \B \A \z \. \- \] \n \v \x61 \x{e9} \x2d \pL \Q \E".split(),  # noqa: SIM905
    *["(?:", "(?P<n>", "(?i)", "[^", "[[:alpha:]]", "a-z", "{2}", "{1,2}", "{,2}", "*?", "+?"],
    *["(a)", "(a|ab)", "(b?)", "[ab]", r"[^\s]", r"[^\S1]", r"(\w+)", r"[\d-a]", "[]a]"],
    *[".*?", "(.+?)", ".{1,3}?", r"\s*", "(?:ab|a)", "(?:a1)?", "(?:a+b){2}", "(?:1|)"],
    *[r"\d+\b", r"(\w+?)\b", r"[ab]{1,2}\b", "k", "S", "[^J-L]", "[Z-a]"],
    *[
        "(?i:k|é)",
        "σ",
        "超",
        "[^à-ÿ]",
        "[a-超]",
        "[[:punct:]]",
        "[^[:space:][:upper:]]",
        r"(?:\s|$)",
    ],
]


def test_a_translated_pattern_matches_exactly_as_re2_does():
    draw, translated = random.Random(7), 0
    for _ in range(6000):
        flags = draw.choice(["", "", "", "", "(?i)", "(?s)", "(?m)", "(?sim)"])
        pattern = flags + "".join(draw.choices(PIECES, k=draw.randint(1, 7)))
        try:
            regex = compile_regex(pattern)
        except EvaluationError:
            continue
        if translate(pattern) is None:
            continue
        translated += 1
        exact = re2.compile(pattern)
        for _ in range(8):
            characters = "aaabb1é٣ -]{\n\v\x1c\xa0" + "ABKsz\u212a\u017f\u0130Éς超" * (
                "(?i" in pattern
            )
            text = "".join(draw.choices(characters, k=draw.randint(0, 7)))
            ours, theirs = regex.search(text), exact.search(text)
            assert (ours and (ours.span(), ours.groups())) == (
                theirs and (theirs.span(), theirs.groups())
            ), (pattern, text)
            assert not (ours and regex.fills_groups and None in ours.groups()), pattern
            if regex.quick:
                sub, _ = substituters(regex.quick, "#", str)
                matches = Re2Pattern(pattern).find_all(text)
                spans = [(0, 0), *(found.span() for found in matches), (len(text), 0)]
                between = (text[a:b] for (_, a), (b, _) in itertools.pairwise(spans))
                assert sub(text) == "#".join(between), (pattern, text)
    assert translated > 1000


def test_a_list_of_words_is_found_as_re2_finds_it(monkeypatch):
    monkeypatch.setattr(remembering, "REMEMBERED_LENGTH", 1)
    draw, lists = random.Random(11), 0
    pieces = [*"aKsi超é", r"\.", r"\{", r"\|", r"\\", "|", "|", "."]
    characters = "aAkKsSiI超éÉ{.|\\\n\u212a\u017f\u0130"
    for _ in range(200):
        body = "".join(draw.choices(pieces, k=draw.randint(1, 5)))
        shape = draw.choice(["{}", "({})", ".*(?:{}).*", ".*{}", "({})*", "({})|a"])
        pattern = draw.choice(["", "(?i)"]) + shape.format(body)
        lists += bool(word_test(Code(), compile_regex(pattern), "text"))
        texts = ["".join(draw.choices(characters, k=draw.randint(0, 6))) for _ in range(20)]
        script = f"* | where regexp_like(a, '{pattern}')"
        expected = [{"a": text} for text in texts if re2.search(pattern, text)]
        assert outputs(script, *({"a": text} for text in texts)) == expected, pattern
    assert lists > 40


def test_a_pattern_that_backtracks_matches_as_re2_does():
    draw, backtracking = random.Random(8), 0
    pieces = [*"ab ^$", "ab", r"\b", r"(\w+)", "[^b]*", ".*?", "(a|b)", "(?:a1)?", "(?:.*a){2}"]
    pieces += ["(.*)", ".+", r"(\S*)", "(.{2,})"]
    for _ in range(2500):
        flags = draw.choice(["", "", "(?s)", "(?m)"])
        pattern = flags + "".join(draw.choices(pieces, k=draw.randint(2, 4)))
        quick = rewrite(translate(pattern), for_ascii=False, may_backtrack=True)
        if not (quick and quick.attempt.retried):
            continue
        backtracking += 1
        for _ in range(12):
            text = "".join(draw.choices("aaabb1é  \n", k=draw.randint(0, 9)))
            ours, theirs = compile_regex(pattern).search(text), re2.search(pattern, text)
            assert (ours and (ours.span(), ours.groups())) == (
                theirs and (theirs.span(), theirs.groups())
            ), (pattern, text)
    assert backtracking > 200


def random_pattern(draw, depth=2):
    atoms = [*"aab .", r"\w", "[^b]", r"\S", "(?:ab)"]
    parts = []
    for _ in range(draw.randint(1, 4)):
        atom = draw.choice(atoms)
        if depth and draw.random() < 0.4:
            arms = (random_pattern(draw, depth - 1) for _ in range(draw.randint(1, 2)))
            atom = f"({draw.choice(['', '?:'])}{'|'.join(arms)})"
        repeat = draw.choice(["", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{2,}"])
        parts.append(atom + repeat if draw.random() < 0.9 else draw.choice(["^", "$", r"\b", "|"]))
    return "".join(parts)


@pytest.mark.main_job
def test_so_does_one_that_backtracks_freely(monkeypatch):
    for module in (regexes, regex_costs):  # The clock then never turns it over to RE2.
        monkeypatch.setattr(module, "call_nanoseconds", lambda: 10**9)
    draw, compared = random.Random(10), 0
    for _ in range(400):
        pattern = draw.choice(["", "", "(?s)", "(?m)"]) + random_pattern(draw)
        regex, exact = compile_regex.__wrapped__(pattern), Re2Pattern(pattern)
        for _ in range(10):
            text = "".join(draw.choices("aaabb1é \n", k=draw.randint(0, 9)))
            spans = [[found.span() for found in each.find_all(text)] for each in (regex, exact)]
            assert spans[0] == spans[1], (pattern, text)
            ours, theirs = regex.search(text), exact.search(text)
            assert (ours and (ours.span(), ours.groups())) == (
                theirs and (theirs.span(), theirs.groups())
            ), (pattern, text)
            compared += isinstance(ours, regex_package.Match)
    assert compared > 500


def test_the_functions_agree_with_re2_on_texts_of_any_length():
    draw, changed = random.Random(9), 0
    pieces = [
        *"ab ={",
        "ab",
        r"\b",
        r"\d+",
        r"\w+",
        ".*?",
        ".*",
        "(a)?",
        "(1|é)",
        "[^b]+",
        "^",
        "$",
    ]
    for _ in range(150):
        first, second = ("".join(draw.choices(pieces, k=draw.randint(0, 2))) for _ in range(2))
        pattern = f"{draw.choice(['', '', '', '(?i)'])}{first}({draw.choice(['a', '1+'])}{second})"
        template, expand = draw.choice(
            [("{$1}", lambda m: f"{{{m[1] or ''}}}"), (r"\\n", lambda _: r"\n"), ("", lambda _: "")]
        )
        texts = [
            "".join(draw.choices(draw.choice(["aab11 ={A", "ab1 é\n"]), k=length))
            for length in (0, 5, 20, 20, 90, 90, 400)
        ]
        script = f"""* | extend new = regexp_replace(a, '{pattern}', '{template}'),
            part = regexp_extract(a, '{pattern}', 1), has = regexp_like(a, '{pattern}')"""
        exact = re2.compile(pattern)
        for text, event in zip(texts, outputs(script, *({"a": t} for t in texts)), strict=True):
            found = exact.search(text)
            wanted = exact.sub(expand, text), found and found[1], "true" if found else "false"
            assert (event["new"], event.get("part"), event["has"]) == wanted, (pattern, text)
            changed += found is not None
    assert changed > 300


@pytest.mark.parametrize(
    ("pattern", "new", "wanted"),
    [
        ("[^a-z]*", "-", "-a-b-c-"),
        ("[^a-z]*", "", "abc"),
        (r"(\d*)", "<$1>", "<>a<12>b<> <>c<>"),
        ("|b", "", "a12b c"),
    ],
)
def test_an_empty_match_never_touches_another(pattern, new, wanted):
    assert compile_regex(pattern).quick
    script = f"* | extend a = regexp_replace(a, '{pattern}', '{new}')"
    assert outputs(script, {"a": "a12b c"}) == [{"a": wanted}]


@pytest.mark.parametrize(("nanoseconds", "share"), [(500, (100, 100)), (50_000, (1, 2))])
def test_re_keeps_longer_texts_only_while_it_is_the_quicker(monkeypatch, nanoseconds, share):
    monkeypatch.setattr(regex_costs, "perf_counter_ns", itertools.count(step=nanoseconds).__next__)
    monkeypatch.setattr(regex_costs, "call_nanoseconds", lambda: 2000)
    search = compile_regex.__wrapped__(r"(\w+)@").search
    by_re = sum(isinstance(search(f"- {'a' * 200}@"), re.Match) for _ in range(100))
    assert share[0] <= by_re <= share[1]


def test_re_loses_texts_that_turn_slow_after_it_has_earned_full_credit(monkeypatch):
    clock = itertools.accumulate(itertools.chain([500] * 2000, itertools.repeat(50_000)))
    monkeypatch.setattr(regex_costs, "perf_counter_ns", clock.__next__)
    monkeypatch.setattr(regex_costs, "call_nanoseconds", lambda: 2000)
    use = regex_costs.while_quicker(lambda _: "re", lambda _: "RE2", lambda n: 500 * n, len)
    engines = [use("a" * 100) for _ in range(8000)]
    assert engines[:3000] == ["re"] * 3000  # The 1,000 quick timings cover more uses than that.
    assert engines[-1000:].count("re") < 20


def test_a_pattern_from_events_is_prepared_only_once_it_is_common():
    matches = [varying_regex("^(seen) often").search("seen often") for _ in range(300)]
    assert {found[1] for found in matches} == {"seen"}
    assert [isinstance(found, re.Match) for found in (matches[0], matches[-1])] == [False, True]


@pytest.mark.parametrize(("repeats", "is_kept"), [(1, False), (4, True)])
def test_searches_are_remembered_only_while_texts_repeat(repeats, is_kept):
    remembered = Remembered(compile_regex(r"n(\d+)").search)
    for number in range(1100 * repeats):
        assert remembered.call(f"n{number // repeats}")[1] == str(number // repeats)
    assert (remembered.longest > 0) == is_kept


def test_replacing_keeps_to_the_limit_on_values():
    script = f"* | extend a = regexp_replace(a, '^(a+)', '{'$1' * 20}')"
    [failure] = run(script, {"a": "a" * 1_000_000}).failures
    assert "over the limit" in failure.reason


@pytest.mark.parametrize(
    ("pattern", "longest"),
    [
        (r'^(\S+) \[([^\]]+)\] "([^"]*)" (\d+)', ANY_LENGTH),
        (r"\.(?:png|css)(?:\?|$)", 37),
        (r"user=(\w+)", 214),
        (r"\w+@", 32),
        (r"\[(.*?)\] (\w+)", -1),
        (r".*a.*b.*c", -1),
        (r"(a+)+$", -1),
    ],
)
def test_the_more_a_pattern_can_backtrack_the_sooner_re2_takes_over(pattern, longest):
    assert compile_regex(pattern).quick_length == longest


@pytest.mark.parametrize(
    "test",
    [
        "regexp_like(a, '(a+)+$')",
        r"regexp_like(a, '\w+@')",
        r"regexp_replace(a, '\w+@', '') = ''",
        "regexp_like(a, '.*a.*a.*a.*b')",
        "regexp_replace(a, '(a|aa|.a)+[bc]', '') = ''",
        "a like '%a%a%a%a%a%a%b_'",
    ],
)
@pytest.mark.parametrize("length", [800, 1_000_000])
def test_no_pattern_runs_away(test, length):
    # Backtracking would take hours, and end in the test's timeout.
    assert outputs(f"* | where {test}", {"a": "a" * length + "!"}) == []
