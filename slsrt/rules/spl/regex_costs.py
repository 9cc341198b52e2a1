"""What a search may cost in `re`, against a call into RE2: at worst, and by the clock."""

import bisect
import functools
from collections.abc import Callable
from time import perf_counter_ns
from typing import Any, TypeAlias, TypeVar

from slsrt.rules.codegen.one_pass_regexes import OnePassRegex
from slsrt.rules.spl.re2_binding import Match, call_nanoseconds

_T = TypeVar("_T")
_Steps: TypeAlias = Callable[[int], int]
"""Gives the most steps that `re` can take on a text of some length."""

ANY_LENGTH = 2**31
# These are the steps that `re` may take in the time that a call into RE2 costs anyway.
CALL_STEPS = 1900
_ATTEMPT_STEPS = 10
# A repeat that backtracks takes these for each character that it gives back.
_RETRY_STEPS = 8
# No text is given to `re` if it could take as long as this many calls, about a millisecond.
_MOST_CALLS = 500
# With full credit, up to this many uses in a row go untimed, if none could take so many calls.
_MOST_UNTIMED = 12
_UNTIMED_CALLS = _MOST_CALLS // _MOST_UNTIMED
# Up to this length, looking for a literal costs less than a call, wherever RE2 would have stopped.
SHORT_TEXT = 500


def match_counter(groups: int) -> Callable[[Match | None], float]:
    """A match with many groups counts as several, since RE2 takes so much longer over it."""
    weight = 1 + groups / 3
    return lambda found: weight if found else 0


def while_quicker(
    quick: Callable[[str], _T],
    plain: Callable[[str], _T],
    steps: _Steps,
    count_matches: Callable[[Any], float],
    required: str = "",
    miss_calls: float = 0.9,
) -> Callable[[str], _T]:
    """Call `quick` unless it has lately taken longer than RE2 would have. They give the same.

    Each use earns it the time of `miss_calls` calls into RE2, and of two more for each match. Once
    it has spent more than it earned, `plain` is called until the debt is paid, at a lower rate.
    While its credit is full, only a sample of its uses is timed, and each loss counts for them all.
    Every match holds the text that is `required`.
    """
    untimed, longest = _longest(steps, miss_calls), _longest(steps, _MOST_CALLS)
    sampled = _longest(steps, _UNTIMED_CALLS)
    call, credit, free_uses = call_nanoseconds(), 0.0, 0
    full_credit, no_match = call * _MOST_CALLS, quick("")

    def use(text: str) -> _T:
        nonlocal credit, free_uses
        if (length := len(text)) <= untimed:
            return quick(text)
        if length <= SHORT_TEXT and required not in text:
            return no_match
        if free_uses and length <= sampled:
            free_uses -= 1
            return quick(text)
        if length > longest:
            return plain(text)
        if credit < 0:
            credit += call / 10
            return plain(text)
        start = perf_counter_ns()
        result = quick(text)
        spent = perf_counter_ns() - start
        earned = call * (miss_calls + 2 * count_matches(result))
        if spent > earned:
            # Any time beyond its worst case went to some other process.
            loss = min(spent, call * steps(length) / CALL_STEPS) - earned
            credit -= loss * _MOST_UNTIMED if credit >= full_credit and length <= sampled else loss
            free_uses = 0
        elif credit < full_credit:
            credit += earned - spent
        else:  # The clock's jitter keeps the sample from falling into step with the input.
            free_uses = spent % (_MOST_UNTIMED + 1)
        return result

    return use


def longest_search(quick: OnePassRegex) -> int:
    """Return the length of text up to which `re` can do the whole search, or else -1."""
    attempt = quick.attempt
    if not attempt.is_exact:
        return -1
    if quick.is_anchored and attempt.passes <= 1 and not attempt.retried:
        return ANY_LENGTH  # RE2 reads as far into the text, and no faster.
    return _longest(search_steps(quick), 1)


def _longest(steps: _Steps, calls: float) -> int:
    """Return the length of text up to which the steps take no longer than so many calls."""
    most = int(calls * CALL_STEPS)
    return bisect.bisect(range(most), most, key=steps) - 1


def search_steps(quick: OnePassRegex) -> _Steps:
    if quick.is_anchored:
        return functools.partial(most_steps, quick, 1)
    has_spaced_starts = quick.prefix[:1] not in quick.prefix[1:]
    spacing = len(quick.prefix) if has_spaced_starts else 1
    return lambda length: most_steps(quick, length // spacing + 1, length)


def most_steps(quick: OnePassRegex, attempts: int, length: int) -> int:
    attempt = quick.attempt
    each = _ATTEMPT_STEPS + attempt.steps
    if retried := attempt.retried:
        rescans = retried.passes if retried.rescans or retried.opening_run else 0
        each += length * (_RETRY_STEPS + attempt.passes + retried.steps + rescans * length)
    return attempts * each + length * (1 + attempt.passes * (attempts if quick.rescans else 1))
