"""Running a rule at full speed, while watching only for the goals that are still to be met."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence, Set
from itertools import product

from slsrt.core.diagnostics import Span
from slsrt.core.events import Event
from slsrt.core.tables import STAR
from slsrt.rules.alternatives import Alternative, Subexpression, deciding
from slsrt.rules.probe import FieldRead, Probe, Site, SiteKind
from slsrt.runtime.plan import RulePlan
from slsrt.workbench.diff.goals import EntryGoal, Goal, SinkGoal, SiteGoal
from slsrt.workbench.diff.rewording import AlternativeGoal, FieldGoal
from slsrt.workbench.running import RuleRun, Runner

# A watched regex loses its fast paths, so the rule is compiled again once it has matched.
_MOST_COMPILES = 4


class ReachRunner(Probe):
    is_stepwise = False

    def __init__(self, plan: RulePlan, goals: Iterable[Goal]) -> None:
        self._plan = plan
        self._unmet = set(goals)
        self._heard: dict[tuple[Site, bool], list[int]] = defaultdict(list)
        """The numbers of the events that gave each result in this run."""
        self._tried: dict[EntryGoal | FieldGoal, list[int]] = defaultdict(list)
        self._taken: dict[int, list[Alternative]] = defaultdict(list)
        """The keys are the numbers of events."""
        self._first_number = 0
        self._compiles = 0
        self._index_goals()
        self._compile()

    def run(self, events: list[Event], first_number: int) -> RuleRun:
        self._first_number = first_number
        return self._runner.run(events, first_number)

    def settle(self, run: RuleRun, lost: Set[int]) -> set[Goal]:
        """Return the goals that the last run met. The events in `lost` show nothing."""
        numbers = {self._first_number + index for index in lost}
        met: set[Goal] = {goal for goal, by in self._tried.items() if not numbers.issuperset(by)}
        for (site, result), by in self._heard.items():
            if not numbers.issuperset(by):
                goals = self._at_sites.get((site.kind, site.span), ())
                met.update(goal for goal in goals if goal.result in (None, result))
        for number in self._taken.keys() - numbers:
            decided = (self._alternatives.get(each.at) for each in deciding(self._taken[number]))
            met.update(filter(None, decided))
        met.update(self._sinks_written(run))
        self._taken.clear()
        self._heard.clear()
        self._tried.clear()
        if met:
            self._unmet -= met
            self._narrow()
        return met

    def watches(self, kind: SiteKind, span: Span) -> bool:
        return (
            (kind, span) in self._at_sites
            or (kind is SiteKind.LOOKUP and span in self._entries)
            or (kind is SiteKind.REGEX and span in self._spans_of_alternatives)
        )

    def watches_alternatives(self, span: Span) -> bool:
        # The whole part is watched, since any of its operands may overrule the one in question.
        return any(part.contains(span) for part in self._parts_by_line.get(span.line, ()))

    def take(self, alternative: Alternative) -> None:
        self._taken[self._event_number].append(alternative)

    def field(self, read: FieldRead, is_there: bool, event: Event, pending: Sequence[str]) -> None:
        if is_there and (goal := self._fields.get((read.span, read.name))):
            self._tried[goal].append(self._event_number)

    def before(self, site: Site, event: Event) -> None:
        self.branch(site, True)

    def branch(self, site: Site, taken: bool) -> None:
        if taken in site.wanted:
            self._heard[site, taken].append(self._event_number)

    def match(self, site: Site, matched: bool) -> None:
        self.branch(site, matched)

    def lookup(self, site: Site, key: object, hit: bool) -> None:
        self.branch(site, hit)
        if hit and (entries := self._entries.get(site.span)):
            for spelling in _spellings(key, entries):
                for goal in entries[spelling]:
                    self._tried[goal].append(self._runner.event_number)

    @property
    def _event_number(self) -> int:
        # A regex on constants may run in the compile, for no event in particular.
        return -1 if self._is_compiling else self._runner.event_number

    def _sinks_written(self, run: RuleRun) -> Iterator[SinkGoal]:
        if self._sinks and (router := self._plan.router):
            for destination in run.outcome.by_destination():
                names = {sink.name for sink in router.sinks_for(destination.name)}
                yield from (goal for goal in self._sinks if goal.name in names)

    def _index_goals(self) -> None:
        self._at_sites: dict[tuple[SiteKind, Span], list[SiteGoal]] = {}
        self._entries: dict[Span, dict[tuple[str, ...], list[EntryGoal]]] = {}
        self._sinks: list[SinkGoal] = []
        self._alternatives: dict[Subexpression, AlternativeGoal] = {}
        self._parts_by_line: dict[int, set[Span]] = defaultdict(set)
        self._fields: dict[tuple[Span, str], FieldGoal] = {}
        for goal in self._unmet:
            match goal:
                case SiteGoal():
                    self._at_sites.setdefault((goal.kind, goal.span), []).append(goal)
                case EntryGoal():
                    entries = self._entries.setdefault(goal.span, {})
                    entries.setdefault(_cells(goal.key), []).append(goal)
                case SinkGoal():
                    self._sinks.append(goal)
                case AlternativeGoal():
                    self._alternatives[goal.at] = goal
                case FieldGoal():
                    self._fields[goal.span, goal.name] = goal
        for part in {goal.part for goal in self._alternatives.values()}:
            for line in range(part.line, part.end_line + 1):
                self._parts_by_line[line].add(part)
        self._spans_of_alternatives = {at.span for at in self._alternatives}
        self.watches_fields = bool(self._fields)

    def _compile(self) -> None:
        self._compiles += 1
        self._is_compiling = True
        self._runner = Runner(self._plan, self, same_draws=True)
        self._is_compiling = False
        self._mute()

    def _narrow(self) -> None:
        self._index_goals()
        rule = self._runner.rule
        idle = [site for site in rule.sites if not self.watches(site.kind, site.span)]
        is_slowed = any(site.kind in (SiteKind.REGEX, SiteKind.BRANCH) for site in idle)
        is_slowed |= not all(self.watches_alternatives(each.at.span) for each in rule.alternatives)
        may_compile = self._compiles < _MOST_COMPILES or not self._unmet
        if may_compile and is_slowed:
            self._compile()
        self._mute()

    def _mute(self) -> None:
        names = {name for _, name in self._fields}
        for read in self._runner.rule.field_reads:
            read.wanted.intersection_update([True] if read.name in names else [])
        for site in self._runner.rule.sites:
            results = {goal.result for goal in self._at_sites.get((site.kind, site.span), ())}
            if site.kind is SiteKind.LOOKUP and site.span in self._entries:
                results.add(True)
            if None not in results:
                site.wanted.intersection_update(results)


def _cells(key: object) -> tuple[str, ...]:
    return tuple(str(cell).lower() for cell in (key if isinstance(key, tuple) else [key]))


def _spellings(key: object, known: Container[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """Yield the known keys that a key matches, in any letter case and through `*` cells."""
    if isinstance(key, frozenset):
        return (spelling for spelling in map(_cells, key) if spelling in known)
    cells = _cells(key)
    spellings = product(*({cell, STAR} for cell in cells)) if len(cells) > 1 else [cells]
    return (spelling for spelling in spellings if spelling in known)
