"""Faster versions of regexes, for short text that is all ASCII.

On such text, and for plain syntax, the standard `re` means the same as `regex` in half the time.
But `regex` first looks for a literal that every match holds, five times as fast as `re` runs over
a class. So a pattern is admitted only if `re` makes the very attempts that `regex` does, and only
for text so short that the look does not outweigh the cheaper call. Other patterns may get one
try, on text that holds the literal.
"""

import functools
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slsrt.rules.codegen import one_pass_regexes
from slsrt.rules.codegen.staged_regexes import staged
from slsrt.rules.dsl.support.regexes import ESCAPE_OR_CLASS, POSIX_CLASS, is_regex

# `regex` may read any brace but a repeat's as fuzzy matching.
_FUZZY = re.compile(rf"{ESCAPE_OR_CLASS}|\{{\d+(?:,\d*)?\}}|(\{{)")
_SHORT_GROUP_NAME = re.compile(rf"{ESCAPE_OR_CLASS}|(\(\?<)(?![=!])")
# These are the steps that `re` may take in the time that a call into `regex` costs anyway.
_CALL_STEPS = 256
_GROUP_STEPS = 40
_MOST_STEPS = 640
# A pattern with so many groups usually describes a line from its start.
_GROUPS_OF_A_LINE = 3
# A try saves too little on a shorter pattern with few groups.
_LONG_PATTERN = 100
# Further into a text, `regex` finds a literal of several characters much sooner than `in` does.
LITERAL_WITHIN = 80
_FEWEST_MISSES = 4


@dataclass(frozen=True, slots=True)
class AsciiRegex:
    pattern: re.Pattern[str]
    longest_text: int
    is_only_a_try: bool = False
    """Whether it is just for `match`, whose result is the search's unless it is None."""
    literal: str = ""
    """A try is made only on text that holds this near its start."""
    starts_with_literal: bool = False
    """Whether the try is made where the literal first is, and not at the start."""
    is_staged: bool = False
    """Whether a try that fails may take longer than the search, and so needs `Tries`."""


class Tries:
    """Gives up the tries of a regex for the rest of a batch, if most of them fail."""

    __slots__ = ("_misses", "longest_text", "made")

    def __init__(self, longest_text: int) -> None:
        self.longest_text = longest_text
        self.made = itertools.count(1)
        """It is advanced for each try, and again for each miss."""
        self._misses = 0

    def miss(self) -> None:
        self._misses += 1
        tries = next(self.made) - self._misses
        if self._misses >= _FEWEST_MISSES and 2 * self._misses > tries:
            self.longest_text = -1


@functools.lru_cache(maxsize=1024)
def compile_for_ascii(pattern: str, method: str) -> AsciiRegex | None:
    if (spelt := _spelt_for_re(pattern)) is None:
        return None
    return _in_one_pass(spelt, method) or (_in_stages(spelt) if method == "search" else None)


def _in_stages(spelt: str) -> AsciiRegex | None:
    if (quick := staged(spelt)) is None:
        return None
    is_line = quick.pattern.groups >= _GROUPS_OF_A_LINE
    if not (is_line or (quick.starts_with_literal and len(spelt) >= _LONG_PATTERN)):
        return None
    return AsciiRegex(
        quick.pattern, _MOST_STEPS, True, quick.literal, quick.starts_with_literal, is_staged=True
    )


def _in_one_pass(spelt: str, method: str) -> AsciiRegex | None:
    quick = one_pass_regexes.rewrite(spelt, for_ascii=True, whole=method == "fullmatch")
    if quick is None:
        return None
    knows_starts = quick.is_anchored or (quick.prefix and not quick.rescans)
    is_only_a_try = not (quick.attempt.is_exact and knows_starts)
    if is_only_a_try and (method != "search" or quick.pattern.groups < _GROUPS_OF_A_LINE):
        return None
    steps = min(_CALL_STEPS + _GROUP_STEPS * quick.pattern.groups, _MOST_STEPS)
    longest = (steps - (quick.attempt.steps_to_literal or 0)) // max(quick.attempt.passes, 1)
    return AsciiRegex(quick.pattern, longest, is_only_a_try) if longest > 0 else None


def filled_groups(pattern: re.Pattern[str]) -> frozenset[int]:
    """Return groups that hold some text in every match, of any text."""
    spelt = _spelt_for_re(pattern.pattern) if is_regex(pattern) else None
    return frozenset() if spelt is None else one_pass_regexes.filled_groups(spelt)


def _spelt_for_re(pattern: str) -> str | None:
    if POSIX_CLASS.search(pattern) or any(found[1] for found in _FUZZY.finditer(pattern)):
        return None
    return _SHORT_GROUP_NAME.sub(lambda found: "(?P<" if found[1] else found[0], pattern)


def matcher(pattern: re.Pattern[str], method: str) -> Callable[[str], Any]:
    """Return a method of a pattern, which uses its ASCII version where it can."""
    general: Callable[[str], Any] = getattr(pattern, method)
    for_ascii = ascii_version(pattern, method)
    if for_ascii is None or for_ascii.is_staged:
        return general
    longest = for_ascii.longest_text
    if for_ascii.is_only_a_try:
        match = for_ascii.pattern.match
        return lambda text: (
            (len(text) <= longest and text.isascii() and match(text)) or general(text)
        )
    fast = getattr(for_ascii.pattern, method)
    return lambda text: fast(text) if len(text) <= longest and text.isascii() else general(text)


def ascii_version(pattern: re.Pattern[str], method: str) -> AsciiRegex | None:
    return compile_for_ascii(pattern.pattern, method) if is_regex(pattern) else None
