"""From a run to its report."""

import math
from collections import Counter
from collections.abc import Iterator

from msgspec import structs

from slsrt.core.wording import counted, rate, seconds, size
from slsrt.load.clock import moment
from slsrt.load.link import LinkConditions
from slsrt.load.outlook import slips
from slsrt.load.prepared import LoadJob, LoadTest
from slsrt.load.project_quota import project_overloads
from slsrt.load.recorder import Recorder
from slsrt.load.report import Baseline, ExpectationCheck, JobReport, Report
from slsrt.load.run import EventCounts, Run
from slsrt.load.scenario import ShardSettings
from slsrt.load.simulator import simulate
from slsrt.load.timeline import Resampler, timeline_of
from slsrt.load.verdict import JobVerdict, shard_findings


def report_on(test: LoadTest, run: Run) -> Report:
    recorder, records = run.recorder, run.recorder.jobs.values()
    slipping = slips(test, recorder)
    verdicts = [JobVerdict(run, record, slipping.get(record.job.name)) for record in records]
    worst, *others = sorted(verdicts, key=_badness, reverse=True)
    checks, baseline = list(_checks(test, recorder)), _baseline(test, recorder)
    troubles = [text for verdict in verdicts for text in verdict.troubles()]
    troubles += project_overloads(test)
    is_sound = recorder.drained_at is not None and not (run.lost or run.duplicated or troubles)
    loss = f"The job lost {counted(run.lost or 0, 'event')} and duplicated {run.duplicated or 0:,}."
    on_shards = list(shard_findings(test, recorder, baseline))
    findings = [*map(worst.about_job, worst.findings), *on_shards]
    for other in others:
        findings += [other.headline(), *map(other.about_job, other.findings)]
    warnings = [*_warnings(test, run), *(text for each in verdicts for text in each.warnings())]
    unsaved_events = sum(
        (crash.unsaved_groups or 0) * record.job.workload.group_events
        for record in records
        for crash in record.crashes
    )
    return Report(
        title=test.scenario.title,
        mode="simulated" if run.kept_pace is None else "real",
        model=run.model,
        passed=is_sound and all(check.passed for check in checks),
        verdict=loss if run.lost or run.duplicated else worst.headline(),
        troubles=troubles,
        findings=findings,
        shard_findings=on_shards,
        warnings=list(dict.fromkeys(warnings)),
        checks=checks,
        peak_lag_seconds=recorder.peak_lag,
        drained_at_seconds=recorder.drained_at,
        producer_wait_seconds=max(source.peak_wait for source in recorder.sources.values()),
        passes_limit_at_seconds=min(
            filter(None, (v.passes_limit_at for v in verdicts)), default=None
        ),
        lost=run.lost,
        duplicated=run.duplicated,
        could_repeat=round(unsaved_events),
        kept_pace=run.kept_pace,
        late_seconds=run.late_seconds,
        events=_all_events(run),
        write_retries=dict(sum((record.retries for record in records), Counter[str]())),
        setup=dict(_setup(test, run)),
        sample_errors=[error for job in test.jobs for error in job.workload.errors],
        without_splits=baseline,
        jobs=[_job_report(run, verdict) for verdict in verdicts],
        timeline=timeline_of(test, recorder, worst.record),
    )


def _badness(verdict: JobVerdict) -> tuple[bool, bool, float]:
    record = verdict.record
    limit = record.job.scenario.expect.peak_lag or math.inf
    misses = record.peak_lag > limit or verdict.passes_limit_at is not None
    return record.gave_up, misses, record.peak_lag


def _job_report(run: Run, verdict: JobVerdict) -> JobReport:
    record = verdict.record
    return JobReport(
        name=record.job.name,
        source=record.job.source,
        verdict=verdict.headline(),
        findings=verdict.findings,
        peak_lag_seconds=record.peak_lag,
        drained_at_seconds=record.drained_at,
        events=run.events[record.job.name],
        lag_seconds=Resampler(run.recorder).peaks(record.worst_lags()),
    )


def _all_events(run: Run) -> EventCounts:
    counts = [structs.asdict(each) for each in run.events.values()]
    return EventCounts(**{name: sum(each[name] for each in counts) for name in counts[0]})


def _checks(test: LoadTest, recorder: Recorder) -> Iterator[ExpectationCheck]:
    expect = test.scenario.expect
    for name, limit, value in (
        ("peak lag", expect.peak_lag, recorder.peak_lag),
        ("drained by", expect.drained_by, recorder.drained_at),
    ):
        if limit is not None:
            passed = value is not None and value <= limit
            yield ExpectationCheck(name=name, limit_seconds=limit, seconds=value, passed=passed)


def _warnings(test: LoadTest, run: Run) -> Iterator[str]:
    yield from run.warnings
    reasons = dict(reversed(run.recorder.passed_over))
    for event in filter(reasons.__contains__, test.scenario.timeline):
        at = moment(test.scenario.start, event.at)
        yield f"A {event.action} at {at} was passed over: {reasons[event]}."
    for job in test.jobs:
        yield from job.workload.warnings


def _baseline(test: LoadTest, recorder: Recorder) -> Baseline | None:
    scenario = test.scenario
    has_changed = recorder.auto_splits or any(event.changes_shards for event in scenario.events)
    if not (scenario.compare and has_changed):
        return None
    fixed = simulate(test.varied(scenario.with_fixed_shards())).recorder
    resampler = Resampler(fixed)
    lags = [resampler.peaks(record.worst_lags()) for record in fixed.jobs.values()]
    return Baseline(
        peak_lag_seconds=fixed.peak_lag,
        drained_at_seconds=fixed.drained_at,
        step_seconds=resampler.step_seconds,
        lag_seconds=[max(step) for step in zip(*lags, strict=True)],
    )


def _setup(test: LoadTest, run: Run) -> Iterator[tuple[str, str]]:
    scenario, own = test.scenario, test.jobs[0]
    yield "Rule", f"{scenario.rule.name}, on {scenario.sample.name}"
    yield "Traffic", f"{_traffic(own)} for {seconds(own.traffic.duration)}"
    if curve := scenario.curve:
        yield "Curve", curve.file.name + (f", times {curve.factor:g}" if curve.factor != 1 else "")
    if scenario.backlog:
        yield "Backlog", f"{size(scenario.backlog)}, up to {seconds(scenario.backlog_age)} old"
    hot_keys = "".join(
        f"; {100 * hot.share:.3g}% on {hot.key or hot.value}" for hot in scenario.hot_keys
    )
    yield "Source", f"{_shards(scenario)}, keys {scenario.keys}{hot_keys}"
    yield "Worker", _speed(own)
    if scenario.shard_speed_basis:
        yield "Its basis", scenario.shard_speed_basis
    yield "Fan-out", _fan_out(own)
    for job in test.jobs[1:]:
        source = "the same source"
        if job.source != own.source:
            source = f"its own source, {_traffic(job)} on {_shards(job.scenario)}"
        yield (
            f"Job {job.name}",
            f"{job.scenario.rule.name} at {_speed(job)}, from {source}; {_fan_out(job)}",
        )
        if job.scenario.shard_speed_basis:
            yield f"Speed of {job.name}", job.scenario.shard_speed_basis
    yield "Destination", _shards(scenario.destination)
    if scenario.link:
        conditions = LinkConditions.of(scenario)
        delay, share = conditions.delay_seconds * 1000, conditions.error_share
        yield "Link", f"{scenario.link.profile}: {delay:.0f} ms, {share:.1%} of writes fail"
    if run.model == "flow":
        yield "Model", "traffic as a flow, so single commits and retries are not played"


def _traffic(job: LoadJob) -> str:
    mean, peak = rate(job.traffic.mean_rate), rate(job.traffic.peak_rate)
    return mean if peak == mean else f"{mean} on average, up to {peak},"


def _shards(logstore: ShardSettings) -> str:
    is_limited = math.isfinite(logstore.write_limit)
    limit = f"of {rate(logstore.write_limit)}" if is_limited else "with no write limit"
    growth = f", auto-split up to {logstore.max_split_shards}" if logstore.auto_split else ""
    return f"{counted(logstore.shards, 'shard')} {limit}{growth}"


def _speed(job: LoadJob) -> str:
    if not job.scenario.is_paced:
        return "flat out"
    is_capped = job.bytes_per_second < job.scenario.shard_speed
    return rate(job.bytes_per_second) + (", held to the shard's read limit" if is_capped else "")


def _fan_out(job: LoadJob) -> str:
    workload = job.workload
    events = sum(output.events for output in workload.outputs) / workload.group_events
    volume = sum(output.bytes for output in workload.outputs) / workload.group_bytes
    logstores = counted(len(workload.outputs), "logstore")
    return f"{events:.2f}× events and {volume:.2f}× bytes, to {logstores}"
