"""Runs a processor's SPL on log groups, in a watched process."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Final, NamedTuple

from slsrt.core.errors import SlsrtError
from slsrt.core.events import Event
from slsrt.core.limits import JobLimits
from slsrt.core.outcome import Failure, Outcome
from slsrt.core.wording import cut, visible
from slsrt.logstores.loggroups import (
    PACKED_GROUP_BYTES,
    PackedGroup,
    as_utf8,
    decode,
    log_count,
    pack_events,
)
from slsrt.logstores.originals import Original
from slsrt.logstores.store.processors import Fate, Processed, Processor
from slsrt.logstores.store.records import DISCARD_LOG
from slsrt.processes.heartbeat import HEARTBEAT
from slsrt.rules.diagnostics import RuleError
from slsrt.rules.rule import Rule
from slsrt.rules.source import RuleSource
from slsrt.runtime.plan import RulePlan
from slsrt.runtime.records import Group, GroupResult
from slsrt.runtime.tally import Tally
from slsrt.runtime.transform import Transformer

# A script with one of these faults may be sound in the service.
_GAPS: Final = frozenset({"unsupported", "unknown-function", "too-large"})
_REASON_CHARACTERS: Final = 500
_REPEAT_SECONDS: Final = 10

_log = logging.getLogger(__name__)


class UnsupportedScriptError(SlsrtError):
    """The service might run this script, so slsrt cannot say what would become of its logs."""


class Filtered(NamedTuple):
    """What a consumer's SPL made of a pull."""

    groups: Sequence[PackedGroup]
    failed_logs: int
    first_fault: str


@dataclass(frozen=True, slots=True)
class ProcessorRunner:
    limits: JobLimits
    write_bytes: int
    """The log groups that it makes are no larger, unless they hold a single log."""

    def vet(self, processor: Processor) -> None:
        """Raise what `compile_processor` does."""
        self._lenient_rule(processor)

    def ingest(self, processors: Sequence[Processor], groups: Sequence[PackedGroup]) -> Processed:
        """Put a write through each processor in turn."""
        counts: Counter[str] = Counter()
        discarded: list[PackedGroup] = []
        warnings: dict[Fate, str] = {}
        for processor in processors:
            result = self._ingest(processor, groups)
            groups = result.groups
            discarded += result.discarded
            counts.update(result.counts)
            warnings |= result.warnings
        return Processed(groups, discarded, counts, warnings)

    def consume(self, processor: Processor, groups: Sequence[PackedGroup]) -> Filtered:
        """As in a job, an expression that fails gives null, and a log that fails is left out."""
        rule, tally = self._lenient_rule(processor), Tally()
        outputs: list[PackedGroup] = []
        for group in groups:
            outcome, original = self._run(rule, group, tally)
            outputs += self._pack(outcome.events, original)
        failed_logs = min(tally.accept, sum(each.count for each in tally.problems.values()))
        return Filtered(outputs, failed_logs, _first(tally, "ERROR") or _first(tally, "WARNING"))

    def _lenient_rule(self, processor: Processor) -> Rule:
        if isinstance(rule := _compile(processor, self.limits, is_strict=False), RuleError):
            raise rule.with_traceback(None)
        return rule

    def _ingest(self, processor: Processor, groups: Sequence[PackedGroup]) -> Processed:
        name, logs = f"ingest processor {processor.name}", log_count(groups)
        rule = None if processor.spl is None else _compile(processor, self.limits, is_strict=True)
        if not isinstance(rule, Rule):
            why = f"does not compile: {summary(rule)}" if rule else "has been deleted"
            warning = {Fate.UNPROCESSED: f"{name} {why}"}
            return Processed(groups, [], {Fate.UNPROCESSED: logs}, warning)

        tally = Tally()
        outputs: list[PackedGroup] = []
        discarded: list[PackedGroup] = []
        for group in groups:
            outcome, original = self._run(rule, group, tally)
            if processor.drops_failed:
                discarded += self._pack_failures(processor, outcome.failures, original)
                outputs += self._pack(outcome.events, original)
            else:
                outputs += self._pack(_or_raw(outcome, original), original)
        fate = Fate.DISCARDED if processor.drops_failed else Fate.UNPROCESSED
        counts: dict[str, int] = {
            Fate.TRANSFORMED: logs - tally.dropped - tally.failed,
            Fate.FILTERED: tally.dropped,
            fate: tally.failed,
        }
        warnings = {fate: f"{name} failed: {_first(tally, 'ERROR')}"} if tally.failed else {}
        return Processed(outputs, discarded, counts, warnings)

    def _run(self, rule: Rule, packed: PackedGroup, tally: Tally) -> tuple[Outcome, Original]:
        results: list[GroupResult] = []
        group = Group(0, decode(packed), packed.raw_bytes)
        Transformer(rule, None, self.limits.event_seconds).transform(group, tally, results.append)
        return results[0].outcome, Original(packed, group.events)

    def _pack(self, events: list[Event], original: Original) -> list[PackedGroup]:
        groups = pack_events(events, time.time(), min(PACKED_GROUP_BYTES, self.write_bytes))
        return list(map(original.restore, groups))

    def _pack_failures(
        self, by: Processor, failures: list[Failure], original: Original
    ) -> Iterator[PackedGroup]:
        by_reason: defaultdict[str, list[Event]] = defaultdict(list)
        for failure in failures:
            by_reason[_at_line(failure.line, failure.reason)].append(original.whole(failure.event))
        for reason, events in by_reason.items():
            tags = {"__processor__": by.name, "__reason__": reason}
            yield from (group.tagged(tags) for group in self._pack(events, original))


class ProcessorLog:
    """Warns in the server's output, and repeats each kind of warning only now and then."""

    def __init__(self) -> None:
        self._period = 0.0
        self._said: set[str] = set()

    def written(self, logstore: str, processed: Processed) -> None:
        for fate, reason in processed.warnings.items():
            self.warn(describe_fate(logstore, fate), reason)

    def warn(self, what: str, why: str, kind: str | None = None) -> None:
        """Give a `kind` if `what` may hold text from the logs, and so differ each time."""
        if (period := time.monotonic() // _REPEAT_SECONDS) != self._period:
            self._period, self._said = period, set()
        if (kind := kind or what) not in self._said:
            self._said.add(kind)
            _log.warning("%s", visible(f"{what}: {why}"))


def describe_fate(logstore: str, fate: Fate) -> str:
    if fate is Fate.DISCARDED:
        return f"logs for {logstore} were discarded, and are kept in {DISCARD_LOG}"
    return f"logs were written to {logstore} unprocessed"


def summary(error: RuleError) -> str:
    first = error.diagnostics[0]
    return _at_line(first.span.line, first.message)


def compile_processor(plan: RulePlan) -> Rule:
    """Raise UnsupportedScriptError, or RuleError if the script is simply wrong."""
    try:
        if plan.try_compile():
            raise UnsupportedScriptError(
                "a processor has no database for functions such as ip_to_city"
            )
        return plan.compile()
    except RuleError as error:
        if any(fault.code in _GAPS for fault in error.diagnostics):
            raise UnsupportedScriptError(str(error)) from None
        raise


@lru_cache(maxsize=256)
def _compile(processor: Processor, limits: JobLimits, *, is_strict: bool) -> Rule | RuleError:
    source = RuleSource(processor.spl or "", "spl", processor.name)
    try:
        return compile_processor(RulePlan(source=source, limits=limits, is_strict=is_strict))
    except RuleError as error:
        return error
    finally:
        HEARTBEAT.limit(limits.event_seconds)  # A job's worker goes back to its own rule.


def _or_raw(outcome: Outcome, original: Original) -> list[Event]:
    """Return the outputs, with each log that failed back in its place."""
    events, done = [], 0
    for failure in outcome.failures:
        events += [*outcome.events[done : failure.outputs_before], original.whole(failure.event)]
        done = failure.outputs_before
    return events + outcome.events[done:]


def _first(tally: Tally, level: str) -> str:
    problems = ((key, each) for key, each in tally.problems.items() if key.level == level)
    return next((_at_line(key.line, each.reason) for key, each in problems), "")


def _at_line(line: int | None, reason: str) -> str:
    text = as_utf8(cut(" ".join(reason.split()), _REASON_CHARACTERS))
    return f"line {line}: {text}" if line else text
