"""Commits the workers' parts in input order, whatever order they were made in."""

import asyncio
import io
import json
import time
from collections import Counter
from collections.abc import Callable
from typing import BinaryIO

from msgspec import Struct, field

from slsrt.captures.chunks import Chunk
from slsrt.captures.results import encode_events
from slsrt.core.events import DEFAULT_DESTINATION, Destination
from slsrt.core.units import MB
from slsrt.engine.messages import Committed, Lease
from slsrt.engine.replay.outlets import Outlet
from slsrt.engine.replay.parts import Part
from slsrt.engine.supervisor import Observer
from slsrt.processes.interface import Death
from slsrt.processes.slots import Slots
from slsrt.runtime.accounting import count_failure
from slsrt.runtime.captured import TARGET_FIELD
from slsrt.runtime.records import FailedRecord
from slsrt.runtime.routing import DestinationQuota
from slsrt.runtime.summary import count_delivered
from slsrt.runtime.tally import Tally

# How far the other workers may run ahead of a slow chunk, or of a slow reader of the output.
CHUNKS_AHEAD = 64


class _Pending(Struct):
    chunk: Chunk
    cut_at: float = field(default_factory=time.monotonic)
    commits: asyncio.Queue[tuple[int, Committed[Part]] | None] = field(
        default_factory=asyncio.Queue
    )
    """Each comes with its worker."""


class Collector(Observer[Chunk, Part]):
    def __init__(
        self,
        outlet: Outlet,
        quota: DestinationQuota,
        *,
        chunks_in_work: Callable[[], int],
        on_chunk: Callable[[Chunk, Tally], None],
        on_notice: Callable[[str], None],
    ) -> None:
        self.tally = Tally()
        self.delivered_by_worker: Counter[int] = Counter()
        self.workers_over_budget: set[int] = set()
        self._outlet = outlet
        self._quota = quota
        self._discards = outlet.scratch / "discards.jsonl"
        self._on_chunk = on_chunk
        self._on_notice = on_notice
        self._in_work: dict[int, _Pending] = {}
        self._room_to_work = Slots(chunks_in_work)
        self._room_to_wait = Slots(lambda: chunks_in_work() + CHUNKS_AHEAD)
        self._in_order: asyncio.Queue[_Pending | None] = asyncio.Queue()

    async def expect(self, chunk: Chunk | None) -> None:
        """Wait until there is room for the next chunk. None says that there are no more."""
        pending = None
        if chunk:
            await self._room_to_wait.acquire()
            await self._room_to_work.acquire()
            pending = self._in_work[chunk.number] = _Pending(chunk)
        await self._in_order.put(pending)

    def age_seconds(self, chunk: int) -> float:
        """Return how long a chunk has been waiting, or in work."""
        pending = self._in_work.get(chunk)
        return time.monotonic() - pending.cut_at if pending else 0.0

    async def collect(self) -> None:
        while pending := await self._in_order.get():
            while done := await pending.commits.get():
                worker, commit = done
                self.tally.add(commit.tally)
                await self._deliver(worker, commit.receipt, commit.tally.delivered)
            self._on_chunk(pending.chunk, self.tally)
            self._room_to_wait.release()
        # Discards come last, so that their place does not depend on how the parts were cut.
        if self.tally.discarded:
            with self._discards.open("rb") as file:
                while lines := file.read(MB):
                    self._outlet.keep_failed(lines)

    def committed(self, worker: int, lease: Lease, commit: Committed[Part]) -> None:
        self._in_work[lease.shard].commits.put_nowait((worker, commit))

    def retired(self, shard: int) -> None:
        pending = self._in_work.pop(shard)
        pending.commits.put_nowait(None)
        pending.chunk.release()
        self._room_to_work.release()

    def worker_died(self, worker: int, lease: Lease | None, death: Death) -> None:
        self._on_notice(f"worker {worker} {death}; restarting it")

    def over_budget(self, worker: int, private_bytes: int) -> None:
        if worker not in self.workers_over_budget:
            self.workers_over_budget.add(worker)
            self._on_notice(f"worker {worker} is over its memory budget; slowing it")

    async def _deliver(self, worker: int, part: Part, outputs: Counter[Destination]) -> None:
        refusals = {key: why for key in outputs if (why := self._quota.refusal(key))}
        with part.reading() as file:
            if part.failed_bytes:
                self._outlet.keep_failed(file.read(part.failed_bytes))
            source, sizes = file, part.section_bytes
            if refusals:
                source, sizes = self._discard_refused(part, file, refusals)
            for destination, size in sizes.items():
                if size:
                    await self._outlet.copy(destination, source, size)
        admitted = {key: count for key, count in outputs.items() if key not in refusals}
        self.delivered_by_worker[worker] += count_delivered(admitted, self._quota.router)

    def _discard_refused(
        self, part: Part, file: BinaryIO, refusals: dict[Destination, str]
    ) -> tuple[BinaryIO, dict[Destination, int]]:
        """Set aside the lines for refused destinations. Return the rest, with its sizes."""
        lines = {key: io.BytesIO(file.read(size)) for key, size in part.section_bytes.items()}
        kept = {key: bytearray() for key in lines}
        records = []
        for destination in part.destinations:
            section = DEFAULT_DESTINATION if self._outlet.interleaved else destination
            line = lines[section].readline()
            if reason := refusals.get(destination):
                event = json.loads(line)
                if self._outlet.interleaved:
                    del event[TARGET_FIELD]
                records.append(FailedRecord(reason=reason, target=str(destination), event=event))
                count_failure(records[-1], self.tally)
                self.tally.discarded[str(destination)] += 1
                self.tally.delivered.pop(destination, None)
            else:
                kept[section] += line
        with self._discards.open("ab") as discards:
            discards.write(encode_events(records))
        return io.BytesIO(b"".join(kept.values())), {key: len(rest) for key, rest in kept.items()}
