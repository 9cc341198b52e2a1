"""A load test's report and a shard plan, for a person at a terminal."""

from collections.abc import Iterator

from slsrt.core.wording import counted, number_ranges, seconds
from slsrt.load.plan.result import ScheduleStep, ShardPlan
from slsrt.load.report import Report


def describe_report(report: Report) -> Iterator[str]:
    yield report.verdict
    yield from (f"  - {finding}" for finding in report.findings)
    events = report.events
    audit = ", as estimated from the sample"
    if report.mode == "real":
        audit = f"; {report.lost:,} lost, {report.duplicated:,} duplicated"
    yield (
        f"\n{events.written:,} events written, {events.accept:,} read, {events.dropped:,} dropped, "
        f"{events.failed:,} failed; {events.delivered:,} delivered, {events.discarded:,} "
        f"discarded{audit}"
    )
    for check in report.checks:
        value = "never" if check.seconds is None else seconds(check.seconds)
        outcome = "ok" if check.passed else "FAILED"
        yield f"{outcome}: {check.name} {value}, and the limit is {seconds(check.limit_seconds)}"
    yield from (f"FAILED: {failure}" for failure in report.troubles)
    yield from (f"warning: {warning}" for warning in report.warnings)


def describe_plan(plan: ShardPlan) -> Iterator[str]:
    target = f"lag within {seconds(plan.target_lag_seconds)}"
    target += f", with {100 * plan.headroom:.3g}% headroom" if plan.headroom else ""
    if plan.source_shards and plan.destination_shards:
        # A logstore that is not split keeps today's shards, which may be more than it needs.
        is_as_counted = plan.schedule is None or len({s.logstore for s in plan.schedule}) == 2
        where = (
            "" if is_as_counted else "as scheduled, " if plan.schedule else "on today's shards, "
        )
        yield (
            f"{counted(plan.source_shards, 'source shard')} and "
            f"{counted(plan.destination_shards, 'destination shard')} hold {target}: "
            f"{where}it peaks at {seconds(plan.peak_lag_seconds or 0)}."
        )
    else:
        best = seconds(plan.best_lag_seconds or 0)
        yield f"No number of shards holds {target}. The best lag to be had is {best}."
    yield from (f"  - {remark}" for remark in (*plan.limits, *plan.notes))
    if plan.schedule:
        yield "\nSchedule:"
        yield from (f"  {_describe_step(step)}" for step in plan.schedule)
    elif plan.schedule is not None:
        yield "\nToday's shards hold it, so none needs to be split."
    elif plan.source_shards:
        yield "\nNo equal splits of today's shards hold it. A new logstore of that size would."


def _describe_step(step: ScheduleStep) -> str:
    place = "the source" if step.logstore == "source" else "each destination"
    outcome = f"which makes {step.shards_after}"
    if step.action == "split":
        each = " each" if len(step.shards) > 1 else ""
        shards = f"shard{'s' if each else ''} {number_ranges(step.shards)}"
        return f"by {step.at}: split {shards} of {place} into {step.parts}{each}, {outcome}"
    children = [first + offset for first in step.shards for offset in range(step.parts)]
    shards = f"shards {number_ranges(children)}"
    return f"from {step.at}: merge {shards} of {place}, {step.parts} into 1, {outcome}"
