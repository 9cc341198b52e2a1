"""Running a search over a logstore, a block of log groups at a time."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress, groupby
from typing import Final, NamedTuple, TypeVar

from slsrt.core.events import TIME, TIME_NS, TOPIC, Event
from slsrt.core.units import MB
from slsrt.logstores.columns import GroupColumns
from slsrt.logstores.index import LogstoreIndex
from slsrt.logstores.loggroups import decode
from slsrt.logstores.store import Store
from slsrt.logstores.store.errors import EntityKind, MissingError, StorageError
from slsrt.logstores.store.groups import StoredGroup
from slsrt.logstores.store.log_times import LogSpan
from slsrt.query.fields import FieldReader, IndexFields
from slsrt.query.grammar import Search
from slsrt.query.matching import Mask, Matcher, every_log, mask_of, matcher
from slsrt.query.request import QueryRequest

T = TypeVar("T")

_BLOCK_BYTES: Final = MB
_BLOCK_GROUPS: Final = 1000
# Times are noted this many blocks at a time, so that even a query that is killed leaves some.
_BLOCKS_PER_NOTE: Final = 500


class IndexedSpan(NamedTuple):
    """Logs that are under one index, and the search as that index reads it."""

    span: LogSpan
    fields: IndexFields
    match: Matcher


class Block(NamedTuple):
    shard: int
    groups: list[StoredGroup]
    fields: IndexFields
    reader: FieldReader
    is_hit: bytes

    def hits(self, values: Iterable[T]) -> Iterator[T]:
        return compress(values, self.is_hit)

    def whole_events(self) -> Iterator[list[Event]]:
        end = 0
        for group in self.groups:
            start, end = end, end + group.packed.logs
            if any(is_hit := self.is_hit[start:end]):
                yield list(compress(decode(group.packed), is_hit))

    def partial_events(self, names: Collection[str]) -> list[Event]:
        """Return the hits with only these fields, whose names are given in lower case."""
        logs = self.reader.logs
        events: list[Event] = [{} for _ in range(self.is_hit.count(1))]
        for name in sorted(n for n in {TIME, TIME_NS, *logs.names} if n.lower() in names):
            for event, value in zip(events, self.hits(logs.values(name)), strict=True):
                if value is not None:
                    event[name] = value
        return events


@dataclass
class Gaps:
    """What a search has had to pass over."""

    damage: str = ""
    has_unindexed_logs: bool = False


@dataclass(frozen=True)
class Searcher:
    store: Store
    place: tuple[str, str]
    """It is a project and a logstore."""
    search: Search
    request: QueryRequest
    gaps: Gaps = field(default_factory=Gaps)

    def spans(self) -> list[IndexedSpan]:
        """Return those that may hold a log of the time range."""
        start, end = self.request.time_range
        found = []
        for config, spans in self.store.indexes.indexed_logs(*self.place):
            if config is None:
                self.gaps.has_unindexed_logs = True
                continue
            fields = IndexFields(LogstoreIndex.of(config))
            match = matcher(self.search, fields)
            found += [
                IndexedSpan(span, fields, match)
                for span in spans
                if start <= span.latest and span.earliest < end
                if self.request.shard in (-1, span.shard.number)
            ]
        return found

    def blocks(self, spans: Iterable[IndexedSpan] | None = None) -> Iterator[Block]:
        """Yield the blocks that have hits, and note the times of those that were not known."""
        notes: list[LogSpan] = []
        for span, fields, match in self.spans() if spans is None else spans:
            for groups in self.read(span.shard.number, span.positions):
                times = []
                positions = range(groups[0].position, groups[-1].position + 1)
                # The last block of a shard may yet grow, so it is not noted.
                is_to_note = not span.has_known_times and positions.stop < span.shard.end
                for _, alike in groupby(groups, lambda group: group.packed.encoding):
                    run = list(alike)
                    reader = FieldReader(logs := GroupColumns.of([group.packed for group in run]))
                    times += logs.times if is_to_note else []
                    in_scope = self._in_scope(span, reader)
                    if mask := in_scope and in_scope & match(reader):
                        yield Block(
                            span.shard.number, run, fields, reader, mask.to_bytes(logs.rows)
                        )
                if times:
                    notes.append(LogSpan(span.shard, positions, min(times), max(times)))
                if len(notes) == _BLOCKS_PER_NOTE:
                    self._note(notes)
        self._note(notes)

    def read(self, shard: int, positions: range) -> Iterator[list[StoredGroup]]:
        """Yield the groups that remain. Some, or their whole shard, may have just expired."""
        position, stop = positions.start, positions.stop
        while position < stop:
            start = *self.place, shard, position
            try:
                page = self.store.logs.read(*start, _BLOCK_GROUPS, _BLOCK_BYTES, stop)
            except MissingError as error:
                if error.kind is EntityKind.SHARD:
                    return
                raise
            self.gaps.damage = self.gaps.damage or page.damage
            if page.groups:
                yield page.groups
            position = max(page.next_position, position + 1)

    def _in_scope(self, span: LogSpan, reader: FieldReader) -> Mask:
        request, logs = self.request, reader.logs
        if request.from_ns or request.to_ns:
            start, end = (request.start, request.from_ns), (request.end, request.to_ns)
            moments = zip(logs.times, logs.nanoseconds(), strict=True)
            mask = mask_of(start <= moment < end for moment in moments)
        elif request.start <= span.earliest and span.latest < request.end:
            mask = every_log(reader)
        else:
            mask = mask_of([request.start <= time < request.end for time in logs.times])
        if request.topic:
            mask &= mask_of(topic == request.topic for topic in logs.values(TOPIC))
        return mask

    def _note(self, spans: list[LogSpan]) -> None:
        if spans:
            with suppress(StorageError):  # On a full disk, queries are only slower.
                self.store.log_times.note(*self.place, spans)
        spans.clear()
