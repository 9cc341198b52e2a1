"""Searches, from a seed, for an input on which a fast path is slower than the plain one.

python -m benchmarks.fast_paths [SEED] [CASES]

It exits with 1 if any fast path takes over twice the plain one's CPU time.
"""

import functools
import json
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any
from unittest.mock import patch

import re2

from benchmarks.harness import print_machine, print_table
from slsrt import compile_rule
from slsrt.core.outcome import Outcome
from slsrt.rules.codegen.time_formats import timestamp_parser
from slsrt.rules.codegen.timestamps import parse_with_format, to_timestamp
from slsrt.rules.dsl.generate import regexes as dsl_regexes
from slsrt.rules.dsl.generate import steps
from slsrt.rules.dsl.support import layouts
from slsrt.rules.dsl.support.regexes import compile_regex
from slsrt.rules.spl import regexes as spl_regexes
from slsrt.rules.spl import remembering

LIMIT = 2.0
SUSPECTS = 8
SLOW_SECONDS = 0.1

WORDS = ["a", "b", "1", " ", "=", ",", "user=", "Exception", "ab"]
CLASSES = [".", r"\w", r"\S", r"\d", r"\s", "[^,]", "[a-z]", "[^ =]", "[ab1]"]
REPEATS = ["", "+", "+", "+", "*", "*", "?", "{2}", "{1,3}", "{1,40}", "*?", "+?"]
LENGTHS = [0, 8, 24, 40, 64, 100, 130, 160, 190, 220, 250, 290, 330, 395, 500, 600, 2000, 8000]
DIRECTIVES = ["%Y", "%m", "%b", "%d", "%H:%M:%S", "%f", "%z"]


@dataclass(frozen=True)
class Case:
    label: str
    fast: Callable[[], object]
    plain: Callable[[], object]

    def ratio(self, rounds: int) -> float:
        """The two take turns, and the best round of each counts."""
        once = timeit.timeit(self.fast, number=1, timer=time.thread_time)
        number = max(1, int(50e-6 / max(once, 1e-6)))
        times = [
            [timeit.timeit(run, number=number, timer=time.thread_time) for run in pair]
            for pair in [(self.fast, self.plain)] * rounds
        ]
        fast, plain = map(min, zip(*times, strict=True))
        return fast / plain


def random_pattern(random: Random, depth: int = 0) -> str:
    parts = []
    for _ in range(random.randint(1, 3 if depth else random.choice([3, 6, 12]))):
        roll = random.random()
        if roll < 0.4:
            parts.append(random.choice(WORDS))
        elif roll < 0.8 or depth:
            parts.append(
                random.choice(["{}", "({})"]).format(
                    random.choice(CLASSES) + random.choice(REPEATS)
                )
            )
        else:
            arms = "|".join(random_pattern(random, 1) for _ in range(random.randint(1, 4)))
            parts.append(f"(?:{arms}){random.choice(['', '', '?', '{3}', '+'])}")
    ends = ("", "") if depth else (random.choice(["", "^"]), random.choice(["", "", "$"]))
    return "".join(parts).join(ends)


def repetitive_texts(random: Random, pattern: str) -> Iterator[tuple[str, str]]:
    """Engines differ most on text that nearly matches, over and over. Each comes with a label."""
    pieces = [word for word in WORDS if word in pattern] * 2 + [*"a1 Eué"]
    for length in LENGTHS:
        head, unit, tail = (
            "".join(random.choices(pieces, k=random.randint(least, 2))) for least in (0, 1, 0)
        )
        count = max(length - len(head + tail), 0) // len(unit)
        yield head + unit * count + tail, f"{head!r} + {unit!r} * {count} + {tail!r}"


def rule_run(apply: Callable[..., None], texts: list[str]) -> Callable[[], None]:
    events = [{"a": text} for text in texts]
    return lambda: apply(events, Outcome())


def dsl_regex_cases(random: Random, part: tuple[object, str, object]) -> Iterator[Case]:
    """Compare a rule with the same rule compiled with `part` of the generator replaced."""
    while True:
        pattern = random_pattern(random)
        full = random.random() < 0.2
        if dsl_regexes.ascii_version(compile_regex(pattern), "fullmatch" if full else "search"):
            break
    names = [f"g{number}" for number in range(compile_regex(pattern).groups)] or "g"
    calls = [f"e_regex('a', {pattern!r}, {names!r})"]
    if part[0] is dsl_regexes:
        calls = [
            f"e_keep(regex_match(v('a'), {pattern!r}, full={full}))",
            f"e_set('a', regex_replace(v('a'), {pattern!r}, 'x'))",
        ]
    rule = random.choice(calls)
    fast = compile_rule(rule).apply
    with patch.object(*part):
        plain = compile_rule(rule).apply
    for text, label in repetitive_texts(random, pattern):
        yield Case(f"{rule} on {label}", rule_run(fast, [text] * 20), rule_run(plain, [text] * 20))


def spl_regex_cases(random: Random, *, backtracks: bool = False) -> Iterator[Case]:
    while True:
        pattern = random_pattern(random)
        quick = spl_regexes.rewrite(pattern, for_ascii=False, may_backtrack=True)
        if (not quick or not quick.attempt.is_exact or bool(quick.attempt.retried)) == backtracks:
            break
    plain, finds_all = re2.compile(pattern), random.random() < 0.5

    def use_on(use: Callable[[str], Any], texts: list[str]) -> None:
        for text in texts:
            list(use(text)) if finds_all else use(text)

    for text, label in repetitive_texts(random, pattern):
        # A regex learns which engine is the quicker, so it is timed over many uses.
        fast = spl_regexes.compile_regex.__wrapped__(pattern)
        uses = (fast.find_all, plain.finditer) if finds_all else (fast.search, plain.search)
        runs = (functools.partial(use_on, use, [text] * 20) for use in uses)
        yield Case(f"{pattern} on {label}", *runs)


def time_cases(random: Random) -> Iterator[Case]:
    fmt = random.choice([" ", "-"]).join(random.sample(DIRECTIVES, random.randint(1, 7)))
    start = datetime(2025, 3, 9, tzinfo=UTC)
    times = [(start + timedelta(random.uniform(0, 9000))).strftime(fmt) for _ in range(20)]

    def parse_all(parse: Callable[[str], int], texts: list[str]) -> None:
        for text in texts:
            try:
                parse(text)
            except ValueError:
                continue

    spoilings = {
        "as written": str,
        "unpadded": lambda text: text.replace("0", ""),
        "in lower case": str.lower,
        "cut short": lambda text: text[:-1],
        "with a long tail": lambda text: text + "1" * 20_000,
    }
    parsers = timestamp_parser(fmt), lambda text: to_timestamp(parse_with_format(text, fmt))
    for label, spoil in spoilings.items():
        texts = list(map(spoil, times))
        yield Case(f"{fmt}, {label}", *(functools.partial(parse_all, p, texts) for p in parsers))


def pair_cases(random: Random) -> Iterator[Case]:
    """A separator in brackets is no literal, and so takes the plain path."""
    step = random.choice(
        ["e_kv('a', sep={!r})", "e_kv('a', {!r}, escape=True)", "e_kv_delimit('a', kv_sep={!r})"]
    )
    fast, plain = (compile_rule(step.format(sep)).apply for sep in ("=", "(?:=)"))
    for text, label in repetitive_texts(random, "user= ,"):
        yield Case(f"{step} on {label}", rule_run(fast, [text] * 20), rule_run(plain, [text] * 20))


def layout_cases(random: Random) -> Iterator[Case]:
    """A layout is learnt from short values, and then meets others."""
    keys, share = range(random.choice([2, 8, 40])), random.choice([0.7, 1])
    step = random.choice(["e_json('a')", "e_kv('a')", "e_kv_delimit('a')"])

    def records(count: int, value: object) -> list[str]:
        chosen = ([f"k{key}" for key in keys if random.random() < share] for _ in range(count))
        if "json" in step:
            return [json.dumps(dict.fromkeys(each, value)) for each in chosen]
        return [" ".join(f"{key}={value}" for key in each) for each in chosen]

    with patch.object(layouts, "_FIRST_WAIT", sys.maxsize):
        plain = compile_rule(step).apply
    for value in "", "a" * 30, "a" * 250, "a" * 5000, "a" * 30 + "\n", "a b" * 10, 7:
        fast, texts = compile_rule(step).apply, records(20, value)
        rule_run(fast, records(600, "a"))()
        label = f"{step} on {share:.0%} of {len(keys)} keys, with {len(str(value))} characters each"
        yield Case(label, rule_run(fast, texts), rule_run(plain, texts))


FAMILIES: dict[str, Callable[[Random], Iterator[Case]]] = {
    "DSL regexes in `re`": functools.partial(
        dsl_regex_cases, part=(dsl_regexes, "ascii_version", lambda *_: None)
    ),
    "The `e_regex` fork": functools.partial(dsl_regex_cases, part=(steps, "_MOST_FORKS", 0)),
    "SPL regexes in `re`": spl_regex_cases,
    "SPL regexes that backtrack": functools.partial(spl_regex_cases, backtracks=True),
    "Time formats": time_cases,
    "Pairs with a literal separator": pair_cases,
    "Learnt layouts": layout_cases,
}


def affordable(cases: list[Case]) -> Iterator[Case]:
    """Texts grow longer, and on some patterns the plain path would come to take minutes."""
    for case in cases:
        yield case
        if timeit.timeit(case.plain, number=1, timer=time.thread_time) > SLOW_SECONDS:
            return


# The same text comes again and again here, and must not be answered from memory.
@patch.object(spl_regexes, "REMEMBERED_LENGTH", -1)
@patch.object(remembering, "REMEMBERED_LENGTH", -1)
def main(seed: str = "1", cases: str = "200") -> None:
    rows = []
    for name, generate in FAMILIES.items():
        random = Random(int(seed))
        drawn = (case for _ in range(int(cases)) for case in affordable(list(generate(random))))
        found = [(case.ratio(2), case) for case in drawn]
        found.sort(key=lambda pair: pair[0])
        # One slow round proves little, so the worst are measured again with care.
        worst, label = max((case.ratio(25), case.label) for _, case in found[-SUSPECTS:])
        rows.append([name, len(found), round(found[len(found) // 2][0], 2), round(worst, 2), label])
    print_machine()
    print_table(["Fast path", "Inputs", "Median ratio", "Worst ratio", "Worst input"], rows)
    sys.exit(any(row[3] > LIMIT for row in rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
