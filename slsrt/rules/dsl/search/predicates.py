"""From a query to one Python expression, so that testing an event takes a single call."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

from slsrt.rules.dsl.search import tree
from slsrt.rules.dsl.search.parser import parse_query, read_number
from slsrt.rules.dsl.search.tree import Glob, Query, Wildcard
from slsrt.rules.dsl.support.ascii_regexes import matcher
from slsrt.rules.dsl.support.regexes import compile_regex

Predicate: TypeAlias = Callable[[Mapping[str, str]], bool]
TermWatcher: TypeAlias = Callable[[Query, tuple[int, ...], bool], Callable[[Any], Any]]
"""It is given a term, the path to it, and whether it is in an `or`. Its result hears the term's."""

_BETWEEN_VALUES = "\0"
# Levels and status codes are quicker to look up than to read.
_SMALL_NUMBERS = {str(number): float(number) for number in range(600)}


@functools.lru_cache(maxsize=4096)
def compile_query(text: str) -> Predicate:
    """Raise ValueError, naming the position, if the query is invalid."""
    if not isinstance(text, str):
        raise ValueError(f"a query is a string, not {type(text).__name__}")
    return watched_query(text, compile_regex)


def watched_query(
    text: str, regex_of: Callable[[str], Any], watch_term: TermWatcher | None = None
) -> Predicate:
    """`regex_of` supplies each of the query's regexes, and so can watch them."""
    namespace: dict[str, object] = {"__builtins__": {"any": any, "map": map}}

    def bind(value: object) -> str:
        name = f"_{len(namespace)}"
        namespace[name] = value
        return name

    writer = QueryWriter(bind, lambda field: f"event.get({bind(field)})", regex_of, watch_term)
    return cast(Predicate, eval(f"lambda event: {writer.expression(parse_query(text))}", namespace))


@dataclass(frozen=True, slots=True)
class QueryWriter:
    bind: Callable[[object], str]
    """Gives code for a value. Nothing from the query enters the source in another way."""
    read: Callable[[str], str]
    """Gives cheap code for a field's text, or None. Bare text is looked for in `event`."""
    regex_of: Callable[[str], Any] = compile_regex
    watch_term: TermWatcher | None = None

    def expression(self, query: Query, path: tuple[int, ...] = ()) -> str:
        bind, read = self.bind, self.read
        match query:
            case tree.Not(operand):
                return f"(not {self.expression(operand, path)})"
            case tree.And():
                return f"({' and '.join(self._terms(query, path))})"
            case tree.Or():
                return f"({' or '.join(self._terms(query, path))})"
            case tree.Compares(field, operator, number):
                value, sign = read(field), "==" if operator == "=" else operator
                found = f"({bind(_SMALL_NUMBERS.get)}({value}) or {bind(read_number)}({value}))"
                test = f"{found} {sign} {bind(number)}"
                return f"({value} is not None and {test})"
            case tree.Searches(field, regex):
                return self._matches(field, matcher(self.regex_of(regex), "search"))
            case tree.Equals(field, glob):
                if (text := _literal(glob)) is None:
                    return self._matches(field, _whole_matcher(glob))
                return f"{read(field)} == {bind(text)}"
            case tree.Contains(field, glob):
                return self._contains(field, _without_outer_stars(glob))

    def _terms(self, query: tree.And | tree.Or, path: tuple[int, ...]) -> Iterator[str]:
        is_or = isinstance(query, tree.Or)
        for at, term in enumerate(query.operands):
            code = self.expression(term, (*path, at))
            if self.watch_term and not (isinstance(query, tree.And) and query.is_one_term):
                code = f"{self.bind(self.watch_term(term, (*path, at), is_or))}({code})"
            yield code

    def _contains(self, field: str | None, glob: Glob) -> str:
        bind, text = self.bind, _literal(glob)
        if field is None:
            if text is None or _BETWEEN_VALUES in text:
                return f"any(map({bind(_part_matcher(glob))}, event.values()))"
            return f"{bind(text)} in {bind(_BETWEEN_VALUES)}.join(event.values())"
        if text is None:
            return self._matches(field, _part_matcher(glob))
        if not text:
            return f"{self.read(field)} is not None"
        return f"{bind(text)} in ({self.read(field)} or '')"

    def _matches(self, field: str, match: Callable[[str], object]) -> str:
        text = self.read(field)
        return f"({text} is not None and {self.bind(match)}({text}) is not None)"


def _literal(glob: Glob) -> str | None:
    characters = [item for item in glob if isinstance(item, str)]
    return "".join(characters) if len(characters) == len(glob) else None


def _without_outer_stars(glob: Glob) -> Glob:
    for _ in ("front", "back"):
        glob = tuple(itertools.dropwhile(lambda item: item is Wildcard.ANY, glob))[::-1]
    return glob


def _runs(glob: Glob) -> list[str]:
    """Return a regex for each stretch between stars."""
    runs: list[list[str]] = [[]]
    for item in glob:
        if item is Wildcard.ANY:
            runs.append([])
        else:
            runs[-1].append(re.escape(item) if isinstance(item, str) else ".")
    return ["".join(run) for run in runs]


def _in_order(runs: list[str]) -> str:
    # The first place that fits a run is always as good as a later one, so nothing backtracks.
    return "".join(f"(?>.*?{run})" for run in runs)


def _part_matcher(glob: Glob) -> Callable[[str], object]:
    return re.compile(_in_order(_runs(glob)), re.DOTALL).match


def _whole_matcher(glob: Glob) -> Callable[[str], object]:
    first, *others = _runs(glob)
    rest = f"{_in_order(others[:-1])}.*{others[-1]}" if others else ""
    return re.compile(first + rest, re.DOTALL).fullmatch
