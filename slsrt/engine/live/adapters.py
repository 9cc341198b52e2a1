"""The worker's side of a live job. The store holds its checkpoints, wherever its logs are."""

import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from slsrt.core.events import Event
from slsrt.core.jobs import Counters
from slsrt.core.limits import JobLimits
from slsrt.engine.live.partitioning import Partitioner
from slsrt.engine.live.sources import JobSource, LeaseReader
from slsrt.engine.messages import Lease
from slsrt.engine.ports import Refused, Source, StaleLease
from slsrt.engine.refusals import as_refusal
from slsrt.engine.remote.directory import Remotes
from slsrt.engine.remote.writer import RemoteWriter
from slsrt.logstores.loggroups import PACKED_GROUP_BYTES, as_utf8, decode, pack_events
from slsrt.logstores.store import Store, leases
from slsrt.logstores.store.delivery import DeliverySettings, Discard, Write
from slsrt.logstores.store.errors import MissingError
from slsrt.logstores.store.jobs import Job
from slsrt.logstores.store.records import DISCARD_LOG
from slsrt.runtime.processors import ProcessorRunner, describe_fate
from slsrt.runtime.records import GroupResult
from slsrt.runtime.routing import Router
from slsrt.runtime.tally import ProblemKey, Tally

_DISCARDED = ProblemKey("WARNING", None, "discarded output")

_TAG_CHARACTERS = 1000
# Outputs are measured only as they are packed. Until then, this stands for the size of each.
_TYPICAL_EVENT_BYTES = 128


@dataclass(frozen=True, slots=True, kw_only=True)
class StoreLink:
    """How a worker reaches its job in the store."""

    folder: Path
    job: Job
    source: JobSource
    router: Router
    delivery: DeliverySettings
    remotes: Remotes
    limits: JobLimits

    def connect(self) -> tuple[Source, "StoreSink"]:
        store = Store(self.folder)
        return LeaseReader(self.source, store, self.job), StoreSink(store, self)


class StoreSink:
    def __init__(self, store: Store, link: StoreLink) -> None:
        self._store = store
        self._link = link
        # For each shard, this holds the supervisor's epoch and the store's lease under it.
        self._held: dict[int, tuple[int, leases.ShardLease]] = {}
        self._remote = RemoteWriter(store, link.job.id, link.remotes, link.delivery)
        self._isolates_events = False
        self._forget()

    def begin(self, lease: Lease) -> None:
        self._forget()
        self._isolates_events = lease.isolates_events
        epoch, held = self._held.pop(lease.shard, (None, None))
        if held is None or epoch != lease.epoch:
            with as_refusal():
                held = self._store.leases.lease(self._link.job, lease.shard)
        if held.position != lease.start:
            raise StaleLease
        self._held[lease.shard] = (lease.epoch, held)

    def add(self, result: GroupResult) -> None:
        if self._isolates_events:
            # If packing is what killed the last worker, it now does so with the event named.
            pack_events(result.outcome.events, time.time())
        self.pending_bytes += len(result.outcome.events) * _TYPICAL_EVENT_BYTES
        with as_refusal():
            self._partitioner.add(result.outcome)
        for record in result.failed:
            place = f"rule line {record.rule_line}: " if record.rule_line else ""
            self._failed[f"{place}{record.reason}", record.target or ""].append(record.event or {})

    def commit(self, lease: Lease, start: int, stop: int, tally: Tally) -> Counters:
        self._pack()
        _, held = self._held[lease.shard]
        try:
            with as_refusal():
                self._writes[:] = map(self._through_processor, self._writes)
                self._remote.send()
                receipt = self._commit_locally(held, stop, tally)
        except Refused as refused:
            refusal = structs.replace(refused.refusal, midway=self._remote.delivered > 0)
            raise Refused(refusal) from None
        except StaleLease:
            del self._held[lease.shard]
            raise
        self._held[lease.shard] = (lease.epoch, receipt.lease)
        for discard in (*self._remote.discards, *receipt.discards):
            reason = f"discarded the data for {discard.destination}: {discard.reason}"
            tally.note(_DISCARDED, reason, decode(discard.groups[0])[0], count=discard.logs)
            tally.discarded[discard.destination] += discard.logs
        self._warn_of_processors(tally)
        self._forget()
        return receipt.counters

    def _through_processor(self, write: Write) -> Write:
        """It is asked at each try, since a destination may be created while the commit waits."""
        if write.processed:
            return write
        try:
            processor = self._store.processors.attached_to(write.project, write.logstore)
        except MissingError:  # The commit deals with that.
            return write
        if not processor:
            return write
        runner = ProcessorRunner(self._link.limits, self._store.limits().write_bytes)
        processed, job = runner.ingest([processor], write.groups), self._link.job
        if (job.project, job.definition.logstore) == (write.project, DISCARD_LOG):
            processed = processed._replace(discarded=())  # They are kept already, and would loop.
        return write._replace(processed=processed)

    def _warn_of_processors(self, tally: Tally) -> None:
        for write in self._writes:
            if processed := write.processed:
                for fate, why in processed.warnings.items():
                    what = describe_fate(write.destination, fate)
                    key = ProblemKey("WARNING", None, what)
                    tally.note(key, f"{what}: {why}", {}, count=processed.counts[fate])

    def _commit_locally(self, held: leases.ShardLease, stop: int, tally: Tally) -> leases.Receipt:
        counters = Counters(
            accept=tally.accept,
            dropped=tally.dropped,
            failed=tally.failed,
            delivered=self._remote.delivered,
            discarded=sum(discard.logs for discard in self._remote.discards),
        )
        discards = [*self._discards, *self._remote.discards]
        return self._store.leases.commit(
            held, stop, self._writes, counters, discards, self._link.delivery
        )

    def _forget(self) -> None:
        self.pending_bytes = 0
        self._remote.clear()
        self._partitioner = self._new_partitioner()
        self._failed: defaultdict[tuple[str, str], list[Event]] = defaultdict(list)
        self._writes: list[Write] = []
        self._discards: list[Discard] = []

    def _pack(self) -> None:
        """Turn what was gathered into log groups: once, however often the commit is tried."""
        now = time.time()
        with as_refusal():
            group_bytes = min(PACKED_GROUP_BYTES, self._store.limits().write_bytes)
        partitioner, self._partitioner = self._partitioner, self._new_partitioner()
        for empty, events in partitioner.batches.items():
            write = empty._replace(groups=pack_events(events, now, group_bytes))
            if write.project in self._link.remotes.write:
                self._remote.add(write)
            else:
                self._writes.append(write)
        for (reason, target), events in self._failed.items():
            groups = pack_events(events, now, group_bytes)
            self._discards.append(Discard(_as_tag(reason), groups, _as_tag(target)))
        self._failed.clear()

    def _new_partitioner(self) -> Partitioner:
        return Partitioner(self._store, self._link.router, self._link.remotes.write)


def _as_tag(text: str) -> str:
    return as_utf8(text[:_TAG_CHARACTERS])
