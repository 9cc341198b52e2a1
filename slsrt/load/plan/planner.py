"""Finds the fewest shards that hold a lag target, and a schedule that reaches them.

Arithmetic proposes, and the simulator decides. Headroom is tested by simulating so much more
traffic that the scenario's own would leave that share of the capacity unused.
"""

import contextlib
import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

from msgspec import structs

from slsrt.core.errors import ConfigError
from slsrt.core.wording import counted, rate, seconds
from slsrt.load.capacity import net_speed
from slsrt.load.explanation import explain, normal_lag
from slsrt.load.outlook import slips
from slsrt.load.plan.result import ScheduleStep, ShardPlan
from slsrt.load.plan.schedule import ROUNDING, OutOfReachError, Scheduler, event_of
from slsrt.load.plan.usage import DestinationSide, Side, SourceSide, sustained_rates
from slsrt.load.prepared import LoadTest
from slsrt.load.project_quota import project_overloads
from slsrt.load.recorder import Recorder
from slsrt.load.scenario import Scenario
from slsrt.load.shard_map import MOST_SHARDS, ShardMap
from slsrt.load.simulator import MOST_TURNS, simulate
from slsrt.logstores.store.records import MAX_SPLIT_SHARDS

USUAL_HEADROOM = 0.3

_COUNTS = range(1, MAX_SPLIT_SHARDS + 1)
# If a timed schedule fails, shards are split from the start, until they have so much of the load.
_TIGHTENINGS = (1.0, 0.8, 0.5)
_TRIAL_TURNS = MOST_TURNS // 4
# With the busiest shard this idle, more shards would make little difference to lag.
_IDLE_USAGE = 0.1
# Lag within this factor of the best is as good.
_AS_GOOD = 1.05


def plan_shards(
    scenario: Scenario,
    target_seconds: float | None,
    headroom: float = USUAL_HEADROOM,
    on_trial: Callable[[str], None] = lambda _: None,
) -> ShardPlan:
    """`on_trial` hears of each simulation as it begins."""
    if (target_seconds := target_seconds or scenario.expect.peak_lag) is None:
        raise ConfigError("give a lag target, with --max-lag or as peak_lag under [expect]")
    return _Planner(scenario, target_seconds, headroom, on_trial).plan()


def planned_scenario(
    scenario: Scenario, target_seconds: float, schedule: Sequence[ScheduleStep] = ()
) -> Scenario:
    """Return the scenario with a schedule in place of what a plan leaves out."""
    fixed = scenario.with_fixed_shards()
    return structs.replace(
        fixed,
        events=(*fixed.events, *map(event_of, schedule)),
        backlog=0,
        backlog_age=0,
        expect=structs.replace(scenario.expect, peak_lag=target_seconds, drained_by=None),
    )


class _Planner:
    def __init__(
        self, scenario: Scenario, target: float, headroom: float, on_trial: Callable[[str], None]
    ) -> None:
        self._given = scenario
        self._target_seconds = target
        self._headroom = headroom
        self._on_trial = on_trial
        self._base = LoadTest.of(planned_scenario(scenario, target))
        self._stressed = self._base.varied(self._base.scenario, 1 / (1 - headroom))
        self._source, self._destination = SourceSide(self._base), DestinationSide(self._base)
        self._rates = sustained_rates(self._base)
        self._usage = cache(self._usage_of)
        self._holds = cache(self._counts_hold)

    def plan(self) -> ShardPlan:
        if overloads := list(project_overloads(self._base)):
            raise ConfigError(" ".join(overloads))
        plan = ShardPlan(
            target_lag_seconds=self._target_seconds,
            headroom=self._headroom,
            limits=[],
            notes=list(self._notes()),
        )
        if (counts := self._fewest_counts()) is None:
            self._check_other_sources()
            plan.best_lag_seconds, plan.limits = self._best()
            return plan
        sources, destinations = counts
        plan.limits = [self._source_limit(sources), self._destination_limit(destinations)]
        plan.limits += self._why_not_fewer(sources, destinations)
        if found := self._schedule(sources, destinations):
            plan.schedule, plan.peak_lag_seconds = found
            sources = self._reached(self._source, sources, plan)
            destinations = self._reached(self._destination, destinations, plan)
        else:
            test = self._with_counts(self._base, sources, destinations)
            plan.peak_lag_seconds = self._run(test, "the traffic as given").peak_lag
        plan.source_shards, plan.destination_shards = sources, destinations
        plan.notes += self._schedule_notes(plan.schedule or [])
        if (needed := sources + destinations * len(self._base.destinations)) > MOST_SHARDS:
            plan.notes.append(f"That is {needed:,} shards, and a project may have {MOST_SHARDS}.")
        return plan

    def _reached(self, side: Side, fewest: int, plan: ShardPlan) -> int:
        """Return the most shards that the schedule makes, and note why if it is not `fewest`."""
        made = (step.shards_after for step in plan.schedule or () if step.logstore == side.name)
        most = max(made, default=min(fewest, side.shards_today))
        if most != fewest:
            plan.notes.append(
                f"A new {side.name} would need {counted(fewest, 'shard')}, with equal key ranges. "
                f"Starting from today's {side.shards_today}, the plan needs {most}."
            )
        return most

    def _check_other_sources(self) -> None:
        """A plan does not split these, so it cannot say that no number of shards would do."""
        for job, busiest in zip(self._base.jobs, self._rates, strict=True):
            shard_rate = min(net_speed(job), job.scenario.write_limit) * (1 - self._headroom)
            needed = math.ceil(busiest / shard_rate / ROUNDING)
            if job.source != self._base.jobs[0].source and needed > job.scenario.shards:
                raise ConfigError(
                    f"the job {job.name} needs {needed} shards in its own source, which has "
                    f"{job.scenario.shards}. A plan splits only the scenario's source and the "
                    f"destinations: give that job's source shards = {needed}, and plan again"
                )

    def _fewest_counts(self) -> tuple[int, int] | None:
        sources, destinations = self._candidates(self._source), self._candidates(self._destination)
        if not (sources and destinations):
            return None
        if self._holds(sources[0], destinations[0]):
            return sources[0], destinations[0]
        most = self._ample(self._destination, destinations)
        if not self._holds(ample := self._ample(self._source, sources), most):
            return None
        source = _fewest([n for n in sources if n <= ample], lambda n: self._holds(n, most))
        return source, _fewest(
            [n for n in destinations if n <= most], lambda n: self._holds(source, n)
        )

    def _usage_of(self, side: Side, count: int) -> float:
        return side.busiest(ShardMap(count), self._rates)[0]

    def _candidates(self, side: Side) -> list[int]:
        """More shards can put two hot keys together, so each count is looked at."""
        return [n for n in _COUNTS if self._usage(side, n) <= (1 - self._headroom) * ROUNDING]

    def _ample(self, side: Side, counts: Sequence[int]) -> int:
        """Return the fewest of the counts beyond which there is little to gain."""
        peaks = [job.traffic.peak_rate for job in self._base.jobs]
        bursts = max(peak / (usual or 1) for peak, usual in zip(peaks, self._rates, strict=True))
        least = max(min(self._usage(side, n) for n in counts), _IDLE_USAGE / (bursts or 1))
        return next(n for n in counts if self._usage(side, n) <= least * ROUNDING)

    def _counts_hold(self, sources: int, destinations: int) -> bool:
        test = self._with_counts(self._stressed, sources, destinations)
        return self._passes(test, self._trial(test, _counts(sources, destinations)))

    def _schedule(self, sources: int, destinations: int) -> tuple[list[ScheduleStep], float] | None:
        """Return the first that holds, both with headroom and as `slsrt load` would simulate it."""
        tried = []
        for steps in self._schedules(sources, destinations):
            if steps in tried:
                continue
            tried.append(steps)
            scenario = planned_scenario(self._given, self._target_seconds, steps)
            stressed, test = self._stressed.varied(scenario), self._base.varied(scenario)
            name = "a schedule" if steps else "today's shards"
            if self._headroom and not self._passes(stressed, self._trial(stressed, name)):
                continue
            if self._passes(test, run := self._run(test, f"{name}, on the traffic as given")):
                return steps, run.peak_lag
        return None

    def _schedules(self, sources: int, destinations: int) -> Iterator[list[ScheduleStep]]:
        schedulers = [
            Scheduler(side, count, self._most_usage(side, count), self._target_seconds)
            for side, count in ((self._source, sources), (self._destination, destinations))
        ]
        for tightening in None, *_TIGHTENINGS:
            with contextlib.suppress(OutOfReachError):
                steps = [
                    step
                    for each in schedulers
                    for step in (each.from_the_start(tightening) if tightening else each.timed())
                ]
                yield sorted(steps, key=lambda step: step.at_seconds)

    def _most_usage(self, side: Side, count: int) -> float:
        """Where lag called for more shards than headroom did, a schedule keeps them as idle."""
        is_least = count == self._candidates(side)[0]
        return 1 - self._headroom if is_least else self._usage(side, count)

    def _with_counts(self, test: LoadTest, sources: int, destinations: int) -> LoadTest:
        destination = structs.replace(test.scenario.destination, shards=destinations)
        return test.varied(structs.replace(test.scenario, shards=sources, destination=destination))

    def _trial(self, test: LoadTest, name: str) -> Recorder:
        self._on_trial(name + (", with headroom" if self._headroom else ""))
        return simulate(test, self._target_seconds, _TRIAL_TURNS).recorder

    def _run(self, test: LoadTest, name: str) -> Recorder:
        self._on_trial(name)
        return simulate(test).recorder

    def _passes(self, test: LoadTest, run: Recorder) -> bool:
        is_steady = test.scenario.expect.traffic_ends or not slips(test, run)
        return run.drained_at is not None and run.peak_lag <= self._target_seconds and is_steady

    def _best(self) -> tuple[float, list[str]]:
        """Return the least lag to be had, and what stands in the way of the target."""
        sides = self._source, self._destination
        counts = [self._ample(side, _COUNTS) for side in sides]
        test = self._with_counts(self._base, *counts)
        run = self._run(test, f"{_counts(*counts)}, for the best lag to be had")
        fewer = [(self._candidates(side) or [n])[0] for side, n in zip(sides, counts, strict=True)]
        if fewer != counts:
            modest = self._with_counts(self._base, *fewer)
            modest_run = self._run(modest, f"{_counts(*fewer)}, in case they do as well")
            if modest_run.peak_lag <= run.peak_lag * _AS_GOOD:
                counts, test, run = fewer, modest, modest_run
        limits = [f"That is with {_counts(*counts)}. More would do little or nothing for it."]
        if run.drained_at is None:
            limits.append("The job had still not caught up when the test gave up.")
        if self._passes(test, run):
            used = max(
                self._usage(self._source, counts[0]), self._usage(self._destination, counts[1])
            )
            spare = math.floor(100 * (1 - used))
            less = f"{spare}% at most" if spare < 100 * self._headroom else "less"
            limits.append(
                f"The target can be held only with less headroom: give --headroom {less}."
            )
        else:
            limits += self._obstacles(test, run)
        if not self._candidates(self._source):
            limits.append(self._source_limit(MAX_SPLIT_SHARDS))
        if not self._candidates(self._destination):
            limits.append(self._destination_limit(MAX_SPLIT_SHARDS))
        return run.peak_lag, limits

    def _why_not_fewer(self, sources: int, destinations: int) -> list[str]:
        fewer = [n for n in self._candidates(self._source) if n < sources]
        if not fewer:
            return []
        test = self._with_counts(self._stressed, fewer[-1], destinations)
        reasons = self._obstacles(test, self._trial(test, _counts(fewer[-1], destinations)))
        more = f" and {self._headroom / (1 - self._headroom):.0%} more traffic" * bool(
            self._headroom
        )
        return [f"With {counted(fewer[-1], 'source shard')}{more}: {' '.join(reasons)}"]

    def _obstacles(self, test: LoadTest, run: Recorder) -> list[str]:
        worst = max(run.jobs.values(), key=lambda record: record.peak_lag)
        reasons = list(explain(run, worst, min(normal_lag(worst.job), self._target_seconds)))
        if slip := slips(test, run).get(worst.job.name):
            reasons.append(f"Lag would go on rising, since {'; and '.join(slip.reasons)}.")
        reasons = reasons or [f"Lag reaches {seconds(run.peak_lag)} from batching alone."]
        return [f"{worst.job.name}: {each}" if len(run.jobs) > 1 else each for each in reasons]

    def _source_limit(self, count: int) -> str:
        side, used = self._source, self._usage(self._source, count)
        limit = f"a worker reads {rate(side.speed)}"
        if side.shard_rate < side.speed:
            limit = f"a shard takes {rate(side.shard_rate)}"
        text = f"The source takes {rate(self._rates[0])} at its busiest, and {limit}: "
        if used * count * side.shard_rate <= self._rates[0] * 1.01:
            return f"{text}{counted(count, 'shard')} would be {used:.0%} busy."
        return (
            f"{text}the keys are uneven, so the hottest of {count} shards would be {used:.0%} busy."
        )

    def _destination_limit(self, count: int) -> str:
        limit = self._base.scenario.destination.write_limit
        used, shard = self._destination.busiest(ShardMap(count), self._rates)
        if not used:
            return "No write limit holds the job back."
        if shard is None:
            return (
                f"The busiest destination takes {rate(used * count * limit)}, and a shard's limit "
                f"is {rate(limit)}: {counted(count, 'shard')} would be {used:.0%} used."
            )
        return (
            f"The rule's hash keys do not spread its output evenly: the hottest of "
            f"{counted(count, 'destination shard')} would be {used:.0%} used."
        )

    def _schedule_notes(self, schedule: list[ScheduleStep]) -> Iterator[str]:
        if self._given.keys == "even" and any(step.logstore == "source" for step in schedule):
            yield (
                "The schedule takes it that writes with no hash key load all shards alike. If "
                'the writers give hash keys, set keys = "hashed" and plan again.'
            )

    def _notes(self) -> Iterator[str]:
        given = self._given
        if given.with_fixed_shards() != given:
            yield "The scenario's own splits, merges, auto-split and crashes are left out."
        if given.backlog:
            yield "The initial backlog is left out: no split can share it out."
        if any(job.source for job in given.other_jobs):
            yield "The sources of other jobs keep the shards that the scenario gives them."
        for workload in (job.workload for job in self._base.jobs):
            yield from (f"The {truncation}." for truncation in workload.truncations)
            yield from workload.warnings
            if workload.failed:
                share = workload.failed / workload.group_events
                yield f"{workload.plan.source.filename} fails {100 * share:.3g}% of the sample."


def _counts(sources: int, destinations: int) -> str:
    return f"{counted(sources, 'source shard')} and {counted(destinations, 'destination shard')}"


def _fewest(counts: Sequence[int], holds: Callable[[int], bool]) -> int:
    """Step up by ever longer strides, then bisect: the answer is usually near. The last holds."""
    candidates, stride = iter(counts), 1
    while not holds((some := list(islice(candidates, stride)))[-1]):
        stride *= 2
    return some[bisect_left(some, True, key=holds)]
