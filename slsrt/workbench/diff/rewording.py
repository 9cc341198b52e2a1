"""The goals inside a part that was reworded, since running it may leave the new words untried."""

from bisect import bisect_left
from collections.abc import (
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from typing import NamedTuple, TypeAlias, TypeVar

from slsrt.core.diagnostics import Span
from slsrt.rules.alternatives import Alternative, Subexpression
from slsrt.rules.outline import RulePart
from slsrt.rules.probe import FieldRead, SiteKind
from slsrt.rules.rule import Rule
from slsrt.workbench.diff.report import Side, Unreached

_T = TypeVar("_T")

ChangedParts: TypeAlias = tuple[Sequence[RulePart], Sequence[RulePart]]
"""A run of old parts, and the new ones that took its place."""


class AlternativeGoal(NamedTuple):
    """An alternative that only one rule has is to decide a result."""

    side: Side
    part: Span
    at: Subexpression


class FieldGoal(NamedTuple):
    """A field that a reworded part reads is to be there, or else the part has done nothing."""

    side: Side
    part: Span
    span: Span
    name: str


def wording_goals(
    rules: Mapping[Side, Rule], changes: Sequence[ChangedParts]
) -> Iterator[tuple[AlternativeGoal | FieldGoal, Unreached]]:
    """Yield the goals inside the parts that were reworded, each with what to say if it is unmet."""
    is_rewrite = rules["old"].source.language != rules["new"].source.language
    inside = {side: _Contents(rule) for side, rule in rules.items()}
    for side, other, part, counterpart in _reworded(changes):
        file = rules[side].source.filename
        kept = inside[other].alternatives(counterpart) if counterpart and not is_rewrite else ()
        meanings = {alternative.meaning for alternative in kept}
        for each in inside[side].alternatives(part):
            if each.meaning not in meanings:
                gap = Unreached(side, file, each.at.span.line, "never decided a result", each.text)
                yield AlternativeGoal(side, part, each.at), gap
        for read in inside[side].values_read(part):
            gap = Unreached(side, file, read.span.line, "no event came with the field", read.name)
            yield FieldGoal(side, part, read.span, read.name), gap


def _reworded(changes: Sequence[ChangedParts]) -> Iterator[tuple[Side, Side, Span, Span | None]]:
    """Yield each part that is more than moved, with the part that it replaces if that is clear."""
    said = [{part.meaning for change in changes for part in change[at]} for at in (0, 1)]
    for before, after in changes:
        old = [part.span for part in before if part.meaning not in said[1]]
        new = [part.span for part in after if part.meaning not in said[0]]
        is_paired = len(old) == len(new)
        for at, span in enumerate(old):
            yield "old", "new", span, new[at] if is_paired else None
        for at, span in enumerate(new):
            yield "new", "old", span, old[at] if is_paired else None


class _Contents:
    """Finds what lies within a part of a rule."""

    def __init__(self, rule: Rule) -> None:
        self._alternatives = _within(rule.alternatives, lambda each: each.at.span)
        self._reads = _within(rule.field_reads, lambda read: read.span)
        self._sites = _within(rule.sites, lambda site: site.span)

    def alternatives(self, part: Span) -> list[Alternative]:
        return self._alternatives(part)

    def values_read(self, part: Span) -> Iterator[FieldRead]:
        """A field that is only tested is left out, since the test has goals of its own."""
        tests = [site.span for site in self._sites(part) if site.kind is SiteKind.BRANCH]
        tests += (each.at.span for each in self._alternatives(part) if each.operand_of)
        reads = self._reads(part)
        return (read for read in reads if not any(read.span.overlaps(test) for test in tests))


def _within(items: Iterable[_T], span_of: Callable[[_T], Span]) -> Callable[[Span], list[_T]]:
    ordered = sorted(items, key=span_of)
    starts = [span_of(item)[:2] for item in ordered]
    return lambda span: ordered[bisect_left(starts, span[:2]) : bisect_left(starts, span[2:])]
