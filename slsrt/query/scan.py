"""The hits of a search, as columns or as events."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Final, Self

from msgspec import structs

from slsrt.core.events import TIME, TOPIC, Event
from slsrt.logstores.index import LogstoreIndex
from slsrt.logstores.loggroups import Encoding
from slsrt.logstores.store import Store
from slsrt.query.blocks import Block, Searcher
from slsrt.query.fields import Field, IndexFields
from slsrt.query.grammar import Search
from slsrt.query.hits import ColumnBatch, IndexColumn, Paging, SqlType, TimeRange
from slsrt.query.matching import resolve
from slsrt.query.ordering import ordered_events
from slsrt.query.request import MAX_LINE, QueryRequest

_SQL_TYPES: Final[dict[str, SqlType]] = {"long": "bigint", "double": "double"}


@dataclass(frozen=True)
class Scan:
    """It is the `Hits` of a local logstore."""

    searcher: Searcher
    fields: IndexFields
    """These are the fields of the present index."""

    @classmethod
    def of(
        cls, store: Store, place: tuple[str, str], search: Search, request: QueryRequest
    ) -> Self:
        fields = IndexFields(LogstoreIndex.of(store.indexes.get(*place).config))
        return cls(Searcher(store, place, resolve(search, fields), request), fields)

    @cached_property
    def columns(self) -> Sequence[IndexColumn]:
        fields = [field for field in self.fields.declared.values() if field.is_column]
        if self.searcher.request.is_scan:
            names = {field.name for field in fields if not field.parent}
            for block in self.searcher.blocks():
                names |= block.reader.logs.names
            fields = [Field(name) for name in sorted(names)]
        return [
            IndexColumn(field.name, _SQL_TYPES.get(field.type, "varchar"), field.alias)
            for field in fields
            if field.name != TIME
        ] + [IndexColumn(TIME, "bigint")]

    @property
    def takes_any_column(self) -> bool:
        return self.searcher.request.is_scan

    @property
    def time_range(self) -> TimeRange:
        return self.searcher.request.time_range

    @property
    def page(self) -> Paging:
        return Paging(self.searcher.request.offset, min(self.searcher.request.line, MAX_LINE))

    def earlier(self, seconds: int, end: int | None = None) -> Self:
        now = self.searcher.request
        then = structs.replace(now, start=now.start - seconds, end=(end or now.end) - seconds)
        return replace(self, searcher=replace(self.searcher, request=then))

    def batches(self, names: Sequence[str]) -> Iterator[ColumnBatch]:
        for block in self.searcher.blocks():
            columns = [list(block.hits(self._column(block, name))) for name in names]
            yield ColumnBatch(block.is_hit.count(1), columns)

    def events(self, needed: Collection[str] | None = None) -> Iterator[list[Event]]:
        for block in self.searcher.blocks():
            # Msgpack tells its names only by being decoded whole.
            if needed is not None and block.groups[0].packed.encoding == Encoding.PROTOBUF:
                yield block.partial_events(needed)
            else:
                yield from block.whole_events()

    def events_in_order(self) -> Iterator[list[Event]]:
        return ordered_events(self.searcher)

    def _column(self, block: Block, name: str) -> Iterable[Any]:
        """Logs have no values in a column that their own index lacked, or gave another type."""
        reader = block.reader
        if name == TIME:
            return reader.logs.times
        if self.searcher.request.is_scan:
            return reader.logs.values(name)
        field = block.fields.declared.get(name)
        if not (field and field.is_column and field.type == self.fields.declared[name].type):
            return repeat(None)
        values, most = reader.values(field), block.fields.text_bytes
        if name == TOPIC:
            return [topic or None for topic in values]
        if field.is_number:
            return map(reader.numbers(field).get, values)  # type: ignore[arg-type]
        if max(map(len, filter(None, values)), default=0) * 4 <= most:  # UTF-8 takes at most 4.
            return values
        return (
            text.encode()[:most].decode(errors="ignore") if text and len(text) * 4 > most else text
            for text in values
        )
