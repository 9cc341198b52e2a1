"""Carries out the engine's own policy in virtual time. Only workers and the store are modelled."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from slsrt.engine.messages import Lease, Retry
from slsrt.engine.pace import Pacer
from slsrt.engine.policy import GiveUp, Policy, SendOrder, ShardView, StartWorker, StopWorker
from slsrt.engine.quota_queue import QuotaQueue
from slsrt.engine.supervisor import JobFailed
from slsrt.engine.worker import COMMIT_BYTES, COMMIT_SECONDS
from slsrt.load.events import ScenarioEvent
from slsrt.load.job_record import JobRecord
from slsrt.load.link import WorkerLink
from slsrt.load.prepared import LoadTest, Tick
from slsrt.load.recorder import Recorder
from slsrt.load.run import Run, estimated_events
from slsrt.load.virtual_store import VirtualLogstore, VirtualSinks
from slsrt.processes.interface import Death

WORKER_START_SECONDS = 0.1
# A real retry is never on the dot. This also keeps rounding from refusing it for ever.
_RETRY_SECONDS = 0.002


@dataclass(slots=True)
class _Worker:
    id: int
    pacer: Pacer
    link: WorkerLink
    shard: int = 0
    position: int = 0
    part_stop: int = 0
    turn_stop: int = 0


class _Agenda:
    """The virtual clock, and what the workers of all jobs are next to do."""

    def __init__(self) -> None:
        self.now = 0.0
        self.entries: list[tuple[float, int, _Job, Callable[[_Worker], None], _Worker]] = []
        self._order = itertools.count()

    def add(self, at: float, job: "_Job", action: Callable[[_Worker], None], on: _Worker) -> None:
        heapq.heappush(self.entries, (at, next(self._order), job, action, on))


class _Job:
    """A supervisor and its workers."""

    def __init__(self, record: JobRecord, sinks: VirtualSinks, agenda: _Agenda) -> None:
        self.record = record
        self.sinks = sinks
        self.policy: Policy[None] | None = None
        self.workers: dict[int, _Worker] = {}
        self.peak_lag = 0.0
        self.skipped_groups = self.repeated_groups = 0.0
        self._agenda = agenda
        self._link = record.job.link
        self._group_bytes = max(round(record.job.workload.group_bytes), 1)
        self._group_seconds = self._group_bytes / record.job.bytes_per_second
        self._groups_per_part = math.ceil(COMMIT_BYTES / self._group_bytes)

    def start(self, quota_queue: QuotaQueue, warm_workers: int = 0) -> None:
        job = self.record.job
        self.policy = Policy(
            groups_per_pull=job.workload.plan.groups_per_pull,
            worker_memory_bytes=job.scenario.limits.worker_memory_bytes,
            quota_queue=quota_queue,
        )
        self.policy.warm_up(warm_workers)
        self.record.follow(self.policy.account.totals, self._agenda.now)
        self.offer(range(len(self.record.producer.shards.all)))

    def stop(self) -> None:
        self.record.follow(None, self._agenda.now)
        self.policy = None
        self.workers.clear()

    def crash(self, shard: int) -> None:
        number = self.policy.worker_on(shard) if self.policy else None
        self.record.crashed(shard, self._agenda.now, had_worker=number is not None)
        if self.policy and number is not None:
            del self.workers[number]
            self.policy.worker_died(number, Death("was killed"), self._agenda.now)

    def offer(self, shards: Iterable[int]) -> None:
        if not self.policy:
            return
        producer, histories = self.record.producer, self.record.histories
        views = [
            ShardView(
                shard,
                int(histories[shard].position),
                int(producer.written[shard]),
                producer.shards.all[shard].closed_at is not None,
                None,
            )
            for shard in shards
        ]
        self.policy.shards_seen(views, self.record.concurrency)

    def decide(self) -> None:
        policy, agenda = self.policy, self._agenda
        while policy and (commands := policy.decide(agenda.now)):
            is_settled = True
            for command in commands:
                match command:
                    case SendOrder(number, Lease() as lease):
                        worker = self.workers[number]
                        worker.shard, worker.position = lease.shard, lease.start
                        worker.turn_stop = lease.stop
                        self._begin_part(worker)
                    case SendOrder(number, Retry()):
                        retry_at = agenda.now + _RETRY_SECONDS + self._link.delay_seconds
                        agenda.add(retry_at, self, self._commit, self.workers[number])
                    case SendOrder(number, _):
                        policy.worker_ready(number)
                        is_settled = False
                    case StartWorker(number):
                        pacer = Pacer(self.record.job.bytes_per_second)
                        worker = self.workers[number] = _Worker(
                            number, pacer, WorkerLink(self._link)
                        )
                        agenda.add(agenda.now + WORKER_START_SECONDS, self, self._ready, worker)
                    case StopWorker(number):
                        del self.workers[number]
                    case GiveUp(reason):
                        raise JobFailed(reason)
            if is_settled:
                return

    def _ready(self, worker: _Worker) -> None:
        assert self.policy, "a stopped job has no workers"
        self.policy.worker_ready(worker.id)

    def _begin_part(self, worker: _Worker) -> None:
        """Work out at one stroke which group the worker's loop would commit after, and when."""
        now = self._agenda.now
        first_done_at = worker.pacer.done_at(self._group_bytes, now)
        in_time = 1 + max(
            math.ceil((now + COMMIT_SECONDS - first_done_at) / self._group_seconds), 0
        )
        groups = min(worker.turn_stop - worker.position, self._groups_per_part, in_time)
        done_at = worker.pacer.done_at((groups - 1) * self._group_bytes, now)
        worker.part_stop = worker.position + groups
        self._agenda.add(max(done_at, now) + self._link.delay_seconds, self, self._commit, worker)

    def _commit(self, worker: _Worker) -> None:
        now, policy, record = self._agenda.now, self.policy, self.record
        assert policy, "a stopped job has no workers"
        groups = worker.part_stop - worker.position
        if refusal := worker.link.refusal(now) or self.sinks.write(groups, now):
            policy.refused(worker.id, refusal, now)
            record.retries[refusal.code] += 1
            return
        history = record.histories[worker.shard]
        if gap := worker.position - history.position:
            self.skipped_groups += max(gap, 0)
            self.repeated_groups += max(-gap, 0)
        worker.position = worker.part_stop
        policy.committed(worker.id, worker.position, self._link.delay_seconds)
        record.committed(worker.shard, worker.position, now)
        self.peak_lag = max(self.peak_lag, history.peak_lag)
        if policy.concurrency > len(record.producer.shards.writable):
            policy.shards_seen((), record.concurrency)  # Old data may just have run out.
        if worker.position < worker.turn_stop:
            self._begin_part(worker)
        else:
            policy.worker_ready(worker.id)


class EngineModel:
    def __init__(self, test: LoadTest) -> None:
        self._test = test
        self._recorder = recorder = Recorder(test)
        self._agenda = _Agenda()
        self._quota_queue = QuotaQueue()
        self._logstores = {
            place: VirtualLogstore(
                recorder.shards[place], each.quota, test.scenario.auto_split_rule(each)
            )
            for place, each in test.logstores.items()
        }
        self._splitting = [place for place, each in test.logstores.items() if each.auto_split]
        self._jobs = {
            name: _Job(
                record, VirtualSinks(record.job.workload.outputs, self._logstores), self._agenda
            )
            for name, record in recorder.jobs.items()
        }

    def run(self, give_up_past_lag: float) -> Run:
        recorder, jobs = self._recorder, self._jobs.values()
        recorder.write_backlog()
        for job in jobs:
            job.start(self._quota_queue, job.record.job.first_workers)
        ended_at = self._play(give_up_past_lag)
        for record in recorder.jobs.values():
            record.finish(ended_at)
        recorder.finish(ended_at)
        sizes = [(job, job.record.job.workload.group_events) for job in jobs]
        return Run(
            recorder=recorder,
            events=estimated_events(recorder),
            lost=round(sum(job.skipped_groups * events for job, events in sizes)) or None,
            duplicated=round(sum(job.repeated_groups * events for job, events in sizes)) or None,
        )

    def _play(self, give_up_past_lag: float) -> float:
        """Return the time at which the run ended."""
        test, jobs = self._test, self._jobs.values()
        played_out_at = round(test.played_out_at, 9)
        for step in test.script():
            self._run_until(step.at)
            if step.at > played_out_at and not self._recorder.has_unread:
                return max(self._agenda.now, played_out_at)
            self._agenda.now = step.at
            if isinstance(step, Tick):
                self._tick(step)
            else:
                self._apply(step)
            if any(job.peak_lag > give_up_past_lag for job in jobs):
                return step.at
        return test.give_up_at

    def _run_until(self, time: float) -> None:
        agenda, entries = self._agenda, self._agenda.entries
        running = [(job, job.policy) for job in self._jobs.values() if job.policy]
        for job, _ in running:
            job.decide()
        while True:
            due_at, woken = entries[0][0] if entries else math.inf, None
            for job, policy in running:
                if (wake_at := policy.wake_at) is not None and wake_at < due_at:
                    due_at, woken = wake_at, job
            if due_at >= time:
                return
            agenda.now = due_at
            if woken is None:
                _, _, woken, action, worker = heapq.heappop(entries)
                if woken.workers.get(worker.id) is worker:
                    action(worker)
            woken.decide()

    def _tick(self, tick: Tick) -> None:
        recorder = self._recorder
        recorder.sample(tick.at)
        recorder.produce(tick.sizes, tick.at, tick.at)
        for place, source in recorder.sources.items():
            if source.producer.waiting:
                sent = source.producer.send(partial(self._write, place))
                recorder.wrote(place, sent, tick.at)
                for record in source.jobs:
                    self._jobs[record.job.name].offer(sent)
        for place in self._splitting:
            if due := self._logstores[place].due_to_split(tick.at):
                recorder.auto_split(place, due, tick.at)
                self._follow(place)

    def _write(self, place: str, shard: int, groups: int) -> bool:
        size = groups * self._test.sources[place].workload.group_bytes
        return self._logstores[place].write(shard, size, self._agenda.now)

    def _apply(self, event: ScenarioEvent) -> None:
        job = self._jobs[self._test.job_of(event).name]
        if event.changes_shards:
            for place in self._recorder.change_shards(event):
                self._follow(place)
        elif event.crash is not None:
            job.crash(event.crash)
        elif event.stop:
            job.stop()
        elif event.start:
            job.start(self._quota_queue)

    def _follow(self, place: str) -> None:
        self._logstores[place].follow()
        for job in self._jobs.values():
            job.sinks.follow(place)
            if job.record.job.source == place:
                job.offer(job.record.unread_at_close)
