"""Rewrites a regex so that the standard `re` runs it with no backtracking into a repeat.

A call into `re` is cheaper than one into `regex` or RE2, but `re` lacks their shortcuts. So this
module takes only plain syntax, and bounds the work that is left. Each language compares that bound
with what its own engine costs, and `benchmarks/fast_paths.py` searches for a gap between the two.
A caller that limits the text's length may ask that one repeat be left to backtrack, as in `(.*) x`.
"""

import functools
import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

# `re` has no public syntax tree. The property tests hold this one to `regex` and to RE2.
from re import _compiler, _constants as op, _parser  # type: ignore[attr-defined]  # noqa: PLC2701  # isort: skip
from typing import Any, TypeAlias

Characters: TypeAlias = frozenset[int]
Items: TypeAlias = list[tuple[Any, Any]]

ASCII = frozenset(range(128))
# This code stands for "perhaps some characters outside ASCII".
_OTHERS = 128
_NEWLINE = frozenset(b"\n")
_CATEGORIES = {
    getattr(op, f"CATEGORY_{negation}{name}"): frozenset(
        code for code in ASCII if bool(re.match(escape, chr(code), re.ASCII)) != bool(negation)
    )
    | ({_OTHERS} if negation else set())
    for name, escape in (("DIGIT", r"\d"), ("SPACE", r"\s"), ("WORD", r"\w"))
    for negation in ("", "NOT_")
}
SINGLE = (op.LITERAL, op.NOT_LITERAL, op.ANY, op.IN)
_STARTS = (op.AT_BEGINNING, op.AT_BEGINNING_STRING)
_BEFORE_ENDS: dict[Any, Characters] = {op.AT_END: _NEWLINE, op.AT_END_STRING: frozenset()}

# A step takes about as long as a repeat takes over one character.
_ITEM_STEPS = 2
_CHOICE_STEPS = 12
_MOST_STEPS = 1000
_MOST_PASSES = 2
_MOST_COPIES = 8
_MOST_CASES = 3


@dataclass(frozen=True, slots=True)
class Attempt:
    """What it takes to match a pattern, or the rest of one, at one place in a text."""

    first: Characters = frozenset()
    """If it can fail, it does so before any character but these."""
    can_fail: bool = False
    is_exact: bool = True
    """A match is always the original's. If this is false, the original may also match elsewhere."""
    steps: int = 0
    """The most steps, apart from the passes."""
    passes: int = 0
    """How many times its repeats may run over one character."""
    steps_to_literal: int | None = None
    """The steps before the first literal that every match holds, if there is one."""
    opening_run: Characters = frozenset()
    """What a repeat at its very start may run over, before it fails."""
    rescans: bool = False
    """Whether attempts at many places may all run over the same stretch of text."""
    needs_boundary: bool = False
    """Whether it starts with `\\b`."""
    is_settled_by_first: bool = False
    """Whether it is sure to match before any character of `first`."""
    retried: "Attempt | None" = None
    """What follows the repeat that backtracks, if one does. Few characters can start it."""

    def after(self, steps: int, **changes: Any) -> "Attempt":
        before_literal = None if self.steps_to_literal is None else self.steps_to_literal + steps
        changes = {"steps": self.steps + steps, "steps_to_literal": before_literal} | changes
        return replace(self, **changes)

    def after_one_of(self, characters: Characters, steps: int) -> "Attempt":
        rescans = self.rescans or not self.opening_run.isdisjoint(characters)
        return self.after(
            steps,
            first=characters,
            can_fail=True,
            opening_run=frozenset(),
            rescans=rescans,
            needs_boundary=False,
            is_settled_by_first=not self.can_fail,
        )


@dataclass(frozen=True, slots=True)
class OnePassRegex:
    pattern: re.Pattern[str]
    attempt: Attempt
    is_anchored: bool
    """Whether there is only one attempt, at the start of the text."""
    prefix: str
    """The literal with which every match starts."""
    required: str
    """The longest literal that every match holds."""
    matches_empty: bool
    sure_groups: dict[int, bool]
    """The groups that take part in every match, and whether each always holds some text."""

    @property
    def rescans(self) -> bool:
        return self.attempt.rescans or bool(self.attempt.opening_run)


def rewrite(
    source: str,
    *,
    for_ascii: bool,
    whole: bool = False,
    may_backtrack: bool = False,
    once_per_place: bool = False,
) -> OnePassRegex | None:
    """Return None if the pattern, in `re`'s syntax, is not plain or needs to backtrack.

    With `for_ascii` the result is only for ASCII text, and with `whole` only for `fullmatch`.
    With `once_per_place`, an empty match is not followed by a longer one from the same place.
    """
    try:
        parsed = syntax_tree(source)
        flags = parsed.state.flags
        if flags & ~(re.ASCII | re.DOTALL | re.MULTILINE):
            return None
        rewritten, attempt = _Rewriter(parsed.state, for_ascii, may_backtrack).sequence(
            parsed, Attempt(can_fail=whole)
        )
        has_caret = any(kind is op.AT and details in _STARTS for kind, details in parsed[:1])
        if once_per_place and not parsed.getwidth()[0]:
            # A search stops after one attempt only if the caret comes before all else.
            caret = list(parsed[:has_caret])
            rewritten = _parser.SubPattern(parsed.state, [*caret, (op.ATOMIC_GROUP, rewritten)])
        pattern = _compiler.compile(rewritten, re.ASCII)
    except (_NotPlainError, re.error, ValueError, OverflowError, RecursionError):
        return None
    if attempt.retried and not attempt.is_exact:
        return None
    literals = itertools.takewhile(lambda item: item[0] is op.LITERAL, _ungrouped(parsed))
    return OnePassRegex(
        pattern,
        attempt,
        is_anchored=whole or (has_caret and not flags & re.MULTILINE),
        prefix="".join(chr(code) for _, code in literals),
        required=max(_literals(parsed), key=len, default=""),
        matches_empty=not parsed.getwidth()[0],
        sure_groups=dict(_sure_groups(parsed)),
    )


def filled_groups(source: str) -> frozenset[int]:
    """Return the groups that hold some text in every match, as far as `re` can read the pattern."""
    try:
        parsed = syntax_tree(source)
    except (re.error, ValueError, OverflowError, RecursionError):
        return frozenset()
    return frozenset(number for number, is_filled in _sure_groups(parsed) if is_filled)


@functools.lru_cache(maxsize=16)
def syntax_tree(source: str) -> Any:
    """The tree is shared, and must not be changed."""
    with warnings.catch_warnings(action="ignore"):
        return _parser.parse(source, re.ASCII)


def characters_of(kind: Any, details: Any, alphabet: Characters, flags: int) -> Characters:
    """Return the characters of an alphabet that one item of a syntax tree matches."""
    if kind is op.LITERAL:
        return alphabet & {min(details, _OTHERS)}
    if kind is op.NOT_LITERAL:
        return alphabet - (ASCII & {details})
    if kind is op.RANGE:
        low, high = (min(code, _OTHERS) for code in details)
        return alphabet.intersection(range(low, high + 1))
    if kind is op.CATEGORY:
        return alphabet & _CATEGORIES[details]
    if kind is op.ANY:
        return alphabet if flags & re.DOTALL else alphabet - _NEWLINE
    negated = details[0][0] is op.NEGATE
    listed = frozenset().union(
        *(characters_of(part, value, alphabet, flags) for part, value in details[negated:])
    )
    return alphabet - (listed & ASCII) if negated else listed


class _NotPlainError(Exception):
    pass


def _ungrouped(items: Any) -> Iterator[tuple[Any, Any]]:
    for kind, details in items:
        yield from _ungrouped(details[-1]) if kind is op.SUBPATTERN else [(kind, details)]


def _literals(items: Any) -> Iterator[str]:
    for kind, run in itertools.groupby(_ungrouped(items), key=lambda item: item[0]):
        if kind is op.LITERAL:
            yield "".join(chr(code) for _, code in run)


def _sure_groups(items: Any) -> Iterator[tuple[int, bool]]:
    for kind, details in items:
        if kind is op.SUBPATTERN:
            number, _, _, inner = details
            yield from _sure_groups(inner)
            if number:
                yield number, bool(inner.getwidth()[0])


class _Rewriter:
    """Rewrites from the end. A method is given what follows, and adds its own part to that."""

    def __init__(self, state: Any, for_ascii: bool, may_backtrack: bool) -> None:
        self._state = state
        self._may_backtrack = may_backtrack
        self._for_ascii = for_ascii
        self._all = ASCII if for_ascii else ASCII | {_OTHERS}
        self._may_capture = True

    def sequence(self, items: Any, rest: Attempt) -> tuple[Any, Attempt]:
        rewritten: Items = []
        for kind, details in reversed(list(items)):
            rewritten[:0], rest = self._item(kind, details, rest)
            if rest.steps > _MOST_STEPS or rest.passes > _MOST_PASSES:
                raise _NotPlainError
        return self._pattern(rewritten), rest

    def _item(self, kind: Any, details: Any, rest: Attempt) -> tuple[Items, Attempt]:
        if kind in SINGLE:
            characters = self._characters(kind, details)
            attempt = rest.after_one_of(characters, _ITEM_STEPS)
            if kind is op.LITERAL:
                attempt = replace(attempt, steps_to_literal=0)
            return [self._test(kind, details)], attempt
        if kind in (op.MAX_REPEAT, op.MIN_REPEAT):
            body = details[2]
            is_single = len(body) == 1 and body[0][0] in SINGLE
            return (self._run if is_single else self._repeated_group)(kind, details, rest)
        if kind is op.SUBPATTERN:
            number, added_flags, removed_flags, inner = details
            if not (added_flags or removed_flags) and (self._may_capture or not number):
                inner, attempt = self.sequence(inner, rest)
                return [(kind, (number, 0, 0, inner))], attempt.after(_ITEM_STEPS)
        if kind is op.BRANCH:
            arms, attempt = self._choice(details[1], rest)
            return [(kind, (None, arms))], attempt
        if kind is op.AT and details is not op.AT_NON_BOUNDARY:
            first = _BEFORE_ENDS.get(details, self._all)
            return [(kind, details)], rest.after(
                _ITEM_STEPS,
                first=first,
                can_fail=True,
                needs_boundary=details is op.AT_BOUNDARY,
                is_settled_by_first=not first,
            )
        raise _NotPlainError

    def _run(self, kind: Any, details: Any, rest: Attempt) -> tuple[Items, Attempt]:
        """Make a repeat of one character take the first length that could do, and keep to it."""
        least, most, [single] = details
        characters, test = self._characters(*single), self._test(*single)
        is_exact = least == most or (
            characters.isdisjoint(rest.first) if rest.can_fail else kind is op.MAX_REPEAT
        )
        # No shorter run of word characters could end at a boundary.
        is_exact |= (
            rest.needs_boundary and least > 0 and characters <= _CATEGORIES[op.CATEGORY_WORD]
        )
        items = [(op.POSSESSIVE_REPEAT, (least, most, self._pattern([test])))]
        retried = rest.retried
        if kind is op.MIN_REPEAT and not is_exact:
            if not rest.can_fail or single[0] is not op.ANY or _OTHERS in rest.first:
                raise _NotPlainError
            is_exact = rest.is_settled_by_first
            stops = [(op.LITERAL, code) for code in sorted(ASCII - characters | rest.first)]
            up_to_stop = self._pattern([(op.IN, [(op.NEGATE, None), *stops])])
            more = most if most == op.MAXREPEAT else most - least
            items = [
                (op.POSSESSIVE_REPEAT, (least, least, self._pattern([test]))),
                (
                    op.POSSESSIVE_REPEAT,
                    (0, more, up_to_stop),
                ),
            ]
        elif not is_exact and most == op.MAXREPEAT and characters >= rest.first:
            # It would always take what the rest needs, unless it is left to give some back.
            if not self._may_backtrack or not 0 < len(rest.first) <= _MOST_CASES:
                raise _NotPlainError
            self._may_backtrack, is_exact, retried = False, True, rest
            items = [(kind, (least, most, self._pattern([test])))]

        is_short = most <= _MOST_COPIES
        steps = _CHOICE_STEPS * len(items) + (most if is_short else 0)
        attempt = rest.after_one_of(characters, steps)
        run = characters if rest.can_fail and not is_short else frozenset()
        return items, replace(
            attempt,
            first=characters if least else characters | rest.first,
            can_fail=bool(least) or rest.can_fail,
            is_exact=is_exact and rest.is_exact,
            passes=max(rest.passes, int(not is_short)),
            opening_run=run if least else run | rest.opening_run,
            is_settled_by_first=False,
            retried=retried,
        )

    def _repeated_group(self, kind: Any, details: Any, rest: Attempt) -> tuple[Items, Attempt]:
        least, most, body = details
        # The engines differ on what is captured by a repeat, and by one that matches nothing.
        if not body.getwidth()[0]:
            raise _NotPlainError
        if (least, most) == (0, 1):
            (body, _), attempt = self._choice([body, []], rest)
            attempt = attempt.after(2 * _CHOICE_STEPS)
            return [(kind, (0, 1, body))], attempt
        if not 0 < least == most <= _MOST_COPIES:
            raise _NotPlainError
        outer, self._may_capture = self._may_capture, False
        copies, attempt = self.sequence(list(body) * most, rest)
        self._may_capture = outer
        return list(copies), attempt

    def _choice(self, arms: list[Any], rest: Attempt) -> tuple[list[Any], Attempt]:
        rewritten, attempts = zip(*(self.sequence(arm, rest) for arm in arms), strict=True)
        if any(each.retried for each in attempts):
            raise _NotPlainError  # The backtracking could be repeated for each arm.
        # Only the arms that can start with the next character get further than one step.
        rivals = [
            [each for each in attempts if code in each.first or not each.can_fail]
            for code in self._all
        ]
        is_exact = all(each.is_exact for each in attempts)
        if not is_exact and max(map(len, rivals)) > 1:
            raise _NotPlainError  # One arm could match where an earlier one should have.
        steps = max(rest.steps, *(sum(each.steps for each in found) for found in rivals))
        return list(rewritten), rest.after(
            steps - rest.steps + _CHOICE_STEPS + len(arms),
            first=frozenset().union(*(each.first for each in attempts)),
            can_fail=all(each.can_fail for each in attempts),
            is_exact=is_exact,
            passes=max(sum(each.passes for each in found) for found in rivals),
            opening_run=frozenset().union(*(each.opening_run for each in attempts)),
            rescans=any(each.rescans for each in attempts),
            is_settled_by_first=all(each.is_settled_by_first for each in attempts),
            needs_boundary=False,
        )

    def _pattern(self, items: Items) -> Any:
        return _parser.SubPattern(self._state, items)

    def _test(self, kind: Any, details: Any) -> tuple[Any, Any]:
        """Reduce a class to a table, if only ASCII matters."""
        if kind is not op.IN or not self._for_ascii:
            return kind, details
        characters = self._characters(kind, details)
        if len(excluded := ASCII - characters) <= 1:
            return op.NOT_LITERAL, min(excluded, default=_OTHERS)
        # The compiler merges these into ranges or a bitmap.
        return op.IN, [(op.LITERAL, code) for code in sorted(characters) or [_OTHERS]]

    def _characters(self, kind: Any, details: Any) -> Characters:
        return characters_of(kind, details, self._all, self._state.flags)
