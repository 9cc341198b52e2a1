"""Regular expressions as SPL reads them: in RE2's syntax, and never slow.

A call into RE2 costs some twenty times a call into `re`. So `re` runs the plain patterns, on the
texts where even its worst case costs little more than that call. That worst case is rare, so it
also runs them on longer texts, for as long as the clock shows that it is the quicker of the two.
The `regex` package runs the less plain patterns, on the same terms.
"""

import functools
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from slsrt.rules.codegen.fillers import Filler
from slsrt.rules.codegen.one_pass_regexes import OnePassRegex, rewrite
from slsrt.rules.spl.re2_binding import Match, Re2Pattern, advancing, call_nanoseconds
from slsrt.rules.spl.re_syntax import translate
from slsrt.rules.spl.regex_costs import (
    ANY_LENGTH,
    CALL_STEPS,
    SHORT_TEXT,
    longest_search,
    match_counter,
    most_steps,
    search_steps,
    while_quicker,
)
from slsrt.rules.spl.remembering import REMEMBERED_LENGTH, REMEMBERED_TEXTS

# One pass over a line of this length is too quick to be worth timing.
_SHORT_LINE = 400
# The `regex` package is stopped after the time of this many calls into RE2.
_TIMEOUT_CALLS = 50
# It writes out counted repeats, so it is given no pattern of more instructions than this.
_LARGEST_PROGRAM = 2000
# Preparing a pattern for the other engines takes about as long as this many calls into RE2.
_USES_TO_PREPARE = 200


@dataclass(frozen=True, slots=True)
class Regex:
    pattern: str
    groups: int
    group_names: dict[str, int]
    search: Callable[[str], Match | None]
    find_all: Callable[[str], Iterable[Match]]
    quick: OnePassRegex | None = None
    """The pattern in `re`, which generated code may call for texts up to `quick_length`."""
    quick_length: int = -1
    fills_groups: bool = False
    """Whether every group is known to take part in every match."""
    is_watched: bool = False
    """Whether a probe hears of each search, so that none may be left out."""

    def group_number(self, group: int | str) -> int:
        return group if isinstance(group, int) else self.group_names.get(group, -1)

    def watched(self, report: Callable[[bool, str], None]) -> "Regex":
        """Return the same regex, which also reports whether each use matched."""

        def search(text: str) -> Match | None:
            found = self.search(text)
            report(found is not None, text)
            return found

        def find_all(text: str) -> Iterable[Match]:
            search(text)
            return self.find_all(text)

        return replace(self, search=search, find_all=find_all, quick=None, is_watched=True)


def varying_regex(pattern: str) -> Regex:
    """Compile a pattern that may differ for each event. RE2 runs it until it proves common."""
    regex, uses = _counted(pattern)
    return regex if next(uses) < _USES_TO_PREPARE else compile_regex(pattern)


@functools.lru_cache(maxsize=256)
def _counted(pattern: str) -> tuple[Regex, Iterator[int]]:
    exact = Re2Pattern(pattern)
    regex = Regex(pattern, exact.groups, exact.group_names, exact.search, exact.find_all)
    return regex, itertools.count()


@functools.lru_cache(maxsize=256)
def compile_regex(pattern: str) -> Regex:
    exact = Re2Pattern(pattern)
    remembered = functools.lru_cache(REMEMBERED_TEXTS)(exact.search)

    def search(text: str) -> Match | None:
        return remembered(text) if len(text) <= REMEMBERED_LENGTH else exact.search(text)

    regex = Regex(pattern, exact.groups, exact.group_names, search, exact.find_all)
    if (source := translate(pattern)) is None:
        return regex
    quick = rewrite(source, for_ascii=False, may_backtrack=True, once_per_place=True)
    if not (quick and quick.attempt.is_exact) and exact.size <= _LARGEST_PROGRAM:
        regex = _with_timeout(regex, source)
    if quick is None:
        return regex
    regex = replace(
        regex,
        search=_search(quick, regex.search),
        fills_groups=len(quick.sure_groups) == regex.groups,
    )
    if not quick.attempt.is_exact:
        return regex
    counted: Callable[[Any], Iterable[Match]] = advancing if quick.matches_empty else iter
    find_all: Callable[[str], Iterable[Match]] = while_quicker(
        lambda text: list(counted(quick.pattern.finditer(text))),
        exact.find_all,
        search_steps(quick),
        len,
        quick.required,
    )
    return replace(regex, find_all=find_all, quick=quick, quick_length=longest_search(quick))


def compile_whole(pattern: str) -> Regex:
    """Compile a pattern that must match a whole text."""
    compile_regex(pattern)
    return compile_regex(f"^(?:{pattern})$")


def substituters(
    quick: OnePassRegex, new: str | Filler, otherwise: Callable[[str], str]
) -> tuple[Callable[[str], str], Callable[[str], tuple[str, int]]]:
    """Return a `sub` by `re`, and a `subn` that uses `re` only where that pays."""

    def replacing(method: Callable[..., Any]) -> Callable[[str], Any]:
        if quick.matches_empty and new:
            return functools.partial(_replace_advancing, method, new)
        return functools.partial(method, new.replace("\\", r"\\") if isinstance(new, str) else new)

    sub, subn = replacing(quick.pattern.sub), replacing(quick.pattern.subn)
    count = operator.itemgetter(1)
    return sub, while_quicker(subn, lambda text: (otherwise(text), 0), search_steps(quick), count)


def _replace_advancing(method: Callable[[Filler, str], Any], new: str | Filler, text: str) -> Any:
    """Put nothing in place of the matches that `advancing` leaves out."""
    end = -1

    def fill(found: re.Match[str]) -> str:
        nonlocal end
        last_end, end = end, found.end()
        if end == last_end:
            return ""
        return new if isinstance(new, str) else new(found)

    return method(fill, text)


def group_finder(regex: Regex, numbers: tuple[int, ...]) -> Callable[[str], list[Any]] | None:
    """Return what gives these groups of every match, as `findall` does, if `re` can give them."""
    quick, all_groups = regex.quick, tuple(range(1, regex.groups + 1)) or (0,)
    if not quick or quick.matches_empty or not regex.fills_groups or numbers != all_groups:
        return None
    take = operator.itemgetter(*numbers)
    return while_quicker(
        quick.pattern.findall,
        lambda text: list(map(take, regex.find_all(text))),
        search_steps(quick),
        len,
        quick.required,
    )


def _search(
    quick: OnePassRegex, exact: Callable[[str], Match | None]
) -> Callable[[str], Match | None]:
    pattern, prefix, count = quick.pattern, quick.prefix, match_counter(quick.pattern.groups)
    if longest_search(quick) == ANY_LENGTH:
        return pattern.search
    # A match at the first place where one could start is what any search would find.
    at_first_place = while_quicker(
        (lambda text: pattern.match(text, text.find(prefix, 0, SHORT_TEXT)))
        if prefix
        else pattern.match,
        lambda _: None,
        functools.partial(most_steps, quick, 1),
        count,
        miss_calls=0.3,  # After a miss, the search is still to do.
    )

    untimed = -1 if prefix or quick.attempt.retried else _SHORT_LINE

    def search(text: str) -> Match | None:
        return (pattern.match if len(text) <= untimed else at_first_place)(text) or exact(text)

    if not quick.attempt.is_exact:
        return search
    plain = exact if quick.is_anchored else search
    return while_quicker(pattern.search, plain, search_steps(quick), count, quick.required)


def _with_timeout(exact: Regex, source: str) -> Regex:
    """Run a pattern that could backtrack without end in an engine that can be stopped."""
    import regex

    pattern = regex.compile(source, regex.ASCII | regex.VERSION0)
    seconds = _TIMEOUT_CALLS * call_nanoseconds() / 1e9

    def search(text: str) -> Match | None:
        try:
            return pattern.search(text, timeout=seconds)
        except TimeoutError:
            return exact.search(text)

    def find_all(text: str) -> Iterable[Match]:
        try:
            matches = list(pattern.finditer(text, timeout=seconds))
        except TimeoutError:
            return list(exact.find_all(text))
        # The engines differ on what may follow an empty match.
        return matches if all(found[0] for found in matches) else list(exact.find_all(text))

    def steps(length: int) -> int:
        """Between two looks at its clock, the engine may pass over the text many times."""
        return _TIMEOUT_CALLS * CALL_STEPS + length**2

    return replace(
        exact,
        search=while_quicker(search, exact.search, steps, match_counter(exact.groups)),
        find_all=while_quicker(find_all, exact.find_all, steps, len),
    )
