"""Runs a replay from start to summary."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct, field, structs

from slsrt.captures.chunks import Chunk, plan_chunks
from slsrt.captures.files import list_files, regular_files, total_bytes
from slsrt.captures.options import ReadOptions
from slsrt.captures.partial_inputs import PartialInput, find_partial_inputs
from slsrt.core.events import DEFAULT_DESTINATION
from slsrt.engine.metrics.model import Publish
from slsrt.engine.metrics.replay import ReplayMeter, ReplayReadings
from slsrt.engine.policy import ShardView
from slsrt.engine.replay import parts
from slsrt.engine.replay.collector import Collector
from slsrt.engine.replay.outlets import Outlet, open_outlet
from slsrt.engine.replay.summary import ReplaySummary, TargetSummary, WorkersSummary
from slsrt.engine.supervisor import Supervisor
from slsrt.engine.worker import WorkerSpec
from slsrt.processes import event_loop as loop
from slsrt.processes.interface import Launcher, SharedPaths
from slsrt.processes.slots import ProcessCount, just_one
from slsrt.runtime.prepare import CheckedRule, PreparedRule
from slsrt.runtime.routing import DestinationQuota
from slsrt.runtime.slips import find_slips
from slsrt.runtime.summary import summarise
from slsrt.runtime.tally import Tally


class Replay(Struct, frozen=True, kw_only=True):
    rule: CheckedRule
    inputs: Sequence[str]
    reading: ReadOptions = field(default_factory=ReadOptions)
    out: Path | None = None
    overwrite: bool = False
    shards: ProcessCount = just_one


def run_replay(
    replay: Replay,
    launcher: Launcher,
    *,
    on_chunk: Callable[[Chunk, Tally], None] = lambda *_: None,
    on_notice: Callable[[str], None] = lambda _: None,
    publish: Publish | None = None,
) -> ReplaySummary:
    """`on_chunk` hears of each chunk that is done, with the totals so far."""
    began_at = time.monotonic()
    with (
        open_outlet(replay.out, overwrite=replay.overwrite, inputs=replay.inputs) as outlet,
        ExitStack() as tables,
    ):
        # A mistyped input is reported first, since tables may take minutes to load.
        chunks = plan_chunks(replay.inputs, replay.reading, outlet.scratch)
        partial_inputs = find_partial_inputs(list_files(replay.inputs))
        ready = tables.enter_context(replay.rule.prepared(outlet.scratch))
        plan, rule = ready.plan, ready.checked
        quota = DestinationQuota(plan.limits, plan.router, rule.destinations)
        collector = Collector(
            outlet,
            quota,
            chunks_in_work=lambda: replay.shards() + 1,
            on_chunk=on_chunk,
            on_notice=on_notice,
        )
        connect = functools.partial(
            parts.connect, outlet.scratch, quota.assured, interleaved=outlet.interleaved
        )
        meter = ReplayMeter(lambda: supervisor.snapshot())
        observers = (collector, meter) if publish else (collector,)
        supervisor: Supervisor[Chunk, parts.Part] = Supervisor(
            WorkerSpec(plan, connect, surveys=True), launcher, *observers
        )
        if publish:
            size = total_bytes(replay.inputs)
            readings = ReplayReadings(plan, replay.shards, size, meter, collector, ready.tables)
            publish(readings, readings.samples)
        with launcher.sharing(SharedPaths(outlet.scratch, regular_files(replay.inputs))):
            feed = _feed(chunks, supervisor, collector, replay.shards)
            loop.run(loop.all_of(feed, supervisor.run(), collector.collect()))

        seconds = time.monotonic() - began_at
        summary = _summarise(ready, collector, supervisor, outlet, partial_inputs, seconds)
        outlet.publish(summary)
        return summary


async def _feed(
    chunks: Iterator[Chunk],
    supervisor: Supervisor[Chunk, parts.Part],
    collector: Collector,
    shards: ProcessCount,
) -> None:
    while chunk := await loop.in_thread(next, chunks, None):
        await collector.expect(chunk)
        supervisor.offer([ShardView(chunk.number, 0, chunk.groups, True, chunk)], shards())
    supervisor.offer([], shards(), last=True)
    await collector.expect(None)


def _summarise(
    ready: PreparedRule,
    collector: Collector,
    supervisor: Supervisor[Chunk, parts.Part],
    outlet: Outlet,
    partial_inputs: list[PartialInput],
    seconds: float,
) -> ReplaySummary:
    tally, usages = collector.tally, supervisor.snapshot().workers.values()
    destinations = sorted(tally.delivered, key=lambda key: (key != DEFAULT_DESTINATION, str(key)))
    router = ready.plan.router
    return ReplaySummary(
        **structs.asdict(summarise(tally, ready.checked.lines, ready.tables, router)),
        slips=find_slips(ready.plan, ready.checked, tally),
        unrouted=tally.delivered[DEFAULT_DESTINATION],
        discarded=tally.discarded.total(),
        discarded_destinations=len(tally.discarded),
        targets=[
            TargetSummary(
                target=str(destination),
                **destination._asdict(),
                delivered=tally.delivered[destination],
                sinks=[sink.name for sink in router.sinks_for(destination.name)] if router else [],
                file=outlet.file_of(destination),
            )
            for destination in destinations
        ],
        workers=WorkersSummary(
            started=len(usages),
            restarts=sum(usage.restarts for usage in usages),
            over_budget=len(collector.workers_over_budget),
            peak_private_bytes=max((usage.peak_private_bytes for usage in usages), default=0),
        ),
        partial_inputs=partial_inputs,
        seconds=round(seconds, 3),
        failed_file=str(outlet.failed_file) if outlet.failed_file else None,
    )
