"""Rewrites a regex into a try that the standard `re` makes in linear time, on ASCII text.

The pattern is cut into stages after its literals, and no stage is entered again once it has
matched. The original would have made the same choices first, so a match is the original's, while
a failure proves nothing. A stage may backtrack, but no two of its repeats may compete for a text.
"""

import functools
import itertools
import re

from re import _compiler, _constants as op, _parser  # type: ignore[attr-defined]  # noqa: PLC2701  # isort: skip
from typing import Any, NamedTuple

from slsrt.rules.codegen.one_pass_regexes import (
    ASCII,
    SINGLE,
    Characters,
    Items,
    characters_of,
    syntax_tree,
)

# A repeat with no higher limit counts as a choice, and not as a loop.
_MOST_COPIES = 8
_WIDEST_ASSERTION = 16
# The count of ways is far too high for such patterns as grok's `IP`, which this lets through.
_MOST_WAYS = 50_000
_MOST_WAYS_TO_JOIN = 256
_MOST_VISITS = 10_000
_WORD = characters_of(op.CATEGORY, op.CATEGORY_WORD, ASCII, re.ASCII)


class StagedRegex(NamedTuple):
    pattern: re.Pattern[str]
    literal: str
    """The first literal that every match holds."""
    starts_with_literal: bool


class _Rest(NamedTuple):
    """What is left of a stage."""

    first: Characters = frozenset()
    can_fail: bool = False
    costly: Characters = frozenset()
    """Those of `first` after which it may go through a loop, and yet fail."""
    looped: Characters = frozenset()
    """The characters that its loops take."""
    ways: int = 1
    """At most so many of its paths fit one text."""
    is_in_loop: bool = False
    needs_boundary: bool = False
    """Whether it starts with `\\b`."""

    def after(self, first: Characters) -> "_Rest":
        costly = first if self.costly else self.costly
        return _Rest(first, True, costly, self.looped, self.ways, self.is_in_loop)

    def otherwise(self, other: "_Rest") -> "_Rest":
        are_rivals = not self.first.isdisjoint(other.first)
        return _Rest(
            self.first | other.first,
            self.can_fail and other.can_fail,
            self.costly | other.costly,
            self.looped | other.looped,
            self.ways + other.ways if are_rivals else max(self.ways, other.ways),
            self.is_in_loop,
        )


class _NotLinearError(Exception):
    pass


def staged(source: str) -> StagedRegex | None:
    """Return None if the pattern, in `re`'s syntax, is not plain or a stage may be slow."""
    try:
        parsed = syntax_tree(source)
        if parsed.state.flags & ~(re.ASCII | re.DOTALL | re.MULTILINE):
            return None
        *stages, last = (
            _skipping_ahead(_parser.SubPattern(parsed.state, each)) for each in _stages(parsed)
        )
        last[:0] = [(op.ATOMIC_GROUP, each) for each in stages]
        pattern = _compiler.compile(last, re.ASCII)
    except (_NotLinearError, re.error, ValueError, OverflowError, RecursionError):
        return None
    from_literal = itertools.dropwhile(lambda item: not _is_literal(item), parsed)
    literal = "".join(chr(code) for _, code in itertools.takewhile(_is_literal, from_literal))
    return StagedRegex(pattern, literal, bool(literal) and _is_literal(parsed[0]))


def _is_literal(item: tuple[Any, Any]) -> bool:
    return item[0] is op.LITERAL


def _skipping_ahead(items: Any, stop: int | None = None) -> Any:
    """Let `.*?x` run straight to the first `x`, which `re` would creep up to.

    `stop` is the literal that follows the items, if one does.
    """
    rewritten: Items = []
    for kind, details in reversed(list(items)):
        if kind is op.SUBPATTERN:
            rewritten.insert(0, (kind, (*details[:-1], _skipping_ahead(details[-1], stop))))
        elif (
            kind is op.MIN_REPEAT and stop and details[1] == op.MAXREPEAT and _is_single(details[2])
        ):
            least, most, body = details
            stops = ASCII - characters_of(body[0][0], body[0][1], ASCII, items.state.flags) | {stop}
            table = op.IN, [(op.NEGATE, None), *((op.LITERAL, code) for code in sorted(stops))]
            run = 0, most, _parser.SubPattern(items.state, [table])
            rewritten[:0] = [
                (op.POSSESSIVE_REPEAT, (least, least, body)),
                (op.POSSESSIVE_REPEAT, run),
                (kind, (0, most, body)),
            ][not least :]
        else:
            rewritten.insert(0, (kind, details))
        stop = details if kind is op.LITERAL else None
    return _parser.SubPattern(items.state, rewritten)


def _stages(items: Any) -> list[Items]:
    """Cut only where that is needed, since each cut loses some matches."""
    pieces: list[Items] = [[]]
    for item, following in itertools.zip_longest(items, items[1:]):
        pieces[-1].append(item)
        is_separator = _is_literal(item) or (item[0] is op.MAX_REPEAT and _is_single(item[1][2]))
        if is_separator and following and not _is_literal(following):
            pieces.append([])

    checker, rest = _Checker(items.state.flags), _Rest()
    stages: list[Items] = [[]]
    for piece in reversed(pieces):
        try:
            joined = checker.sequence(piece, rest)
        except _NotLinearError:
            joined = None
        if joined and (joined.ways <= _MOST_WAYS_TO_JOIN or rest.ways == 1):
            stages[0][:0], rest = piece, joined
        else:
            stages.insert(0, piece)
            rest = checker.sequence(piece, _Rest())
    return stages


def _is_single(items: Any) -> bool:
    return len(items) == 1 and items[0][0] in SINGLE


class _Checker:
    """Checks from the end. A method is given what follows, and adds its own part to that."""

    def __init__(self, flags: int) -> None:
        self._flags = flags
        self._visits = 0
        self._classes: dict[int, Characters] = {}

    def sequence(self, items: Any, rest: _Rest, *, may_capture: bool = True) -> _Rest:
        """The engines differ on what a repeat or an assertion captures."""
        for kind, details in reversed(list(items)):
            rest = self._item(kind, details, rest, may_capture)
            self._visits += 1
            if rest.ways > _MOST_WAYS or self._visits > _MOST_VISITS:
                raise _NotLinearError
        return rest

    def _item(self, kind: Any, details: Any, rest: _Rest, may_capture: bool) -> _Rest:
        if kind in SINGLE:
            return rest.after(self._characters(kind, details))
        if kind in (op.MAX_REPEAT, op.MIN_REPEAT) and details[2].getwidth()[0]:
            least, most, body = details
            if most > _MOST_COPIES:
                return self._loop(least, body, rest)
            ahead = rest
            for copy in reversed(range(most)):
                ahead = self.sequence(body, ahead, may_capture=may_capture and most == 1)
                ahead = ahead if copy < least else ahead.otherwise(rest)
            return ahead
        if kind is op.SUBPATTERN and may_capture and not any(details[1:3]):
            return self.sequence(details[-1], rest)
        if kind is op.BRANCH:
            arms = (self.sequence(arm, rest, may_capture=may_capture) for arm in details[1])
            return functools.reduce(_Rest.otherwise, arms)
        if kind is op.ATOMIC_GROUP and details.getwidth()[0]:
            return self._atomic(details, rest)
        if kind in (op.ASSERT, op.ASSERT_NOT) and details[1].getwidth()[1] <= _WIDEST_ASSERTION:
            self.sequence(details[1], _Rest(), may_capture=False)
            return rest._replace(can_fail=True)
        if kind is op.AT and details is not op.AT_NON_BOUNDARY:
            return rest._replace(can_fail=True, needs_boundary=details is op.AT_BOUNDARY)
        raise _NotLinearError

    def _loop(self, least: int, body: Any, rest: _Rest) -> _Rest:
        once = self.sequence(body, _Rest(), may_capture=False)
        looped = once.first
        if not _is_single(body):
            # There must be only one way to go round.
            again = _Rest(once.first | rest.first, True, once.first | rest.costly, ASCII, 1, True)
            if self.sequence(body, again, may_capture=False).ways > 1:
                raise _NotLinearError
            looped = ASCII
        # A later loop cannot go far if each round of this one takes a character that stops it.
        taken = (self._characters(*item) for item in body if item[0] in SINGLE)
        ends_once = rest.needs_boundary and looped <= _WORD
        if once.first & rest.costly and not (ends_once or any(map(rest.looped.isdisjoint, taken))):
            raise _NotLinearError
        is_costly = rest.can_fail or least > _MOST_COPIES or bool(once.costly)
        entered = rest.after(once.first)._replace(
            costly=once.first if is_costly else frozenset(), looped=rest.looped | looped
        )
        return entered if least else entered.otherwise(rest)._replace(ways=rest.ways)

    def _atomic(self, body: Any, rest: _Rest) -> _Rest:
        inner = self.sequence(body, _Rest(), may_capture=False)
        if rest.is_in_loop and inner.costly:
            raise _NotLinearError
        is_costly = inner.costly or rest.costly or (inner.looped and rest.can_fail)
        return rest.after(inner.first)._replace(
            costly=inner.first if is_costly else frozenset(),
            looped=inner.looped | rest.looped,
            ways=max(inner.ways, rest.ways),
        )

    def _characters(self, kind: Any, details: Any) -> Characters:
        if kind is not op.IN:
            return characters_of(kind, details, ASCII, self._flags)
        if id(details) not in self._classes:
            self._classes[id(details)] = characters_of(kind, details, ASCII, self._flags)
        return self._classes[id(details)]
