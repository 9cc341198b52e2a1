"""Writes a version of a table: its rows, as far as the job's limits allow, and then its indexes."""

import resource
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import lmdb

from slsrt.core.tables import Row, fold, joined_keys, positions, stars_in
from slsrt.core.units import GB, MB
from slsrt.tables.layout import (
    INLINE_BYTES,
    Header,
    IndexState,
    open_file,
    pack,
    pack_key,
    row_key,
    unpack,
    write_header,
)
from slsrt.tables.sources import Deleted

_BATCH_ROWS = 2000
_MOST_MAP_BYTES = 256 * GB

PlacedRows: TypeAlias = Mapping[Any, Row]
"""The keys are those of the `rows` database."""


class Capacity(NamedTuple):
    """How much a table may hold, given what the job's other tables do."""

    entries: int
    bytes: int


@contextmanager
def writing(path: Path, header: Header) -> Iterator["TableWriter"]:
    """Change the file that `header` describes, or make it. The header is kept up to date."""
    map_bytes = _map_bytes()
    try:
        with (
            open_file(path, map_size=map_bytes, sync=False) as file,
            file.begin(write=True) as change,
        ):
            writer = TableWriter(file, change, header)
            yield writer
            writer.finish()
    except lmdb.MapFullError:
        raise ValueError(
            f"it needs more than the {map_bytes // MB:,} MB of address space that can be spared; "
            "raise ulimit -v"
        ) from None


def _map_bytes() -> int:
    """This is address space only, since the file grows as it fills. But `ulimit -v` counts it."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return _MOST_MAP_BYTES
    import psutil

    unused = limit - psutil.Process().memory_info().vms
    return min(_MOST_MAP_BYTES, max(1, unused // 2 // MB) * MB)


class TableWriter:
    def __init__(self, file: lmdb.Environment, transaction: lmdb.Transaction, header: Header):
        self._transaction = transaction
        self._header = header
        self._rows = transaction.cursor(file.open_db(b"rows", transaction))
        self._primary = transaction.cursor(file.open_db(b"primary", transaction))
        self._indexes = [
            _IndexWriter(file, transaction, number, state, header.columns)
            for number, state in enumerate(header.indexes)
        ]
        self._first_new = header.next_number
        self._outdated: dict[int, Row] = {}
        """The indexed rows that have since been replaced or removed, as they were."""

    def append(self, rows: Iterable[Row], capacity: Capacity) -> None:
        """Add rows until one does not fit, and count the rest as left out."""
        header, status, put = self._header, self._header.status, self._rows.put
        rows = iter(rows)
        for row in rows:
            header.rows_offered += 1
            packed = pack(row)
            if status.entries >= capacity.entries or status.bytes + len(packed) > capacity.bytes:
                rest = sum(1 for _ in rows)
                self._leave_out(1 + rest, capacity)
                header.rows_offered += rest
                return
            put(row_key(header.next_number), packed, append=True)
            header.next_number += 1
            status.entries += 1
            status.bytes += len(packed)

    def upsert(self, rows: Iterable[Row], primary_keys: Sequence[str], capacity: Capacity) -> None:
        """Add, replace and delete rows by key. Once one does not fit, no new key is taken."""
        header, status = self._header, self._header.status
        key_of = itemgetter(*positions(header.columns, primary_keys))
        is_full = False
        for row in rows:
            header.rows_offered += 1
            key = pack_key(key_of(row))
            place = self._primary.get(key)
            if place is not None:
                self._remove(place)
            if type(row) is not Deleted:
                packed = pack(row)
                fits = (
                    status.entries < capacity.entries
                    and status.bytes + len(packed) <= capacity.bytes
                )
                if fits and not (is_full and place is None):
                    if place is None:
                        place = row_key(header.next_number)
                        header.next_number += 1
                        self._primary.put(key, place)
                    self._rows.put(place, packed)
                    status.entries += 1
                    status.bytes += len(packed)
                    continue
                is_full = True
                self._leave_out(1, capacity)
            if self._primary.set_key(key):
                self._primary.delete()

    def expire(self, before: float, primary_keys: Sequence[str]) -> None:
        """Remove the rows whose time has passed."""
        dated = [(int(row[-1]), place) for batch in self._scan(0) for place, row in batch.items()]
        self._header.oldest_time = min((time for time, _ in dated if time >= before), default=None)
        places = positions(self._header.columns, primary_keys)
        for time, place in dated:
            if time < before:
                row = self._remove(place)
                if places and self._primary.set_key(pack_key(itemgetter(*places)(row))):
                    self._primary.delete()

    def finish(self) -> None:
        header = self._header
        replaced = {
            place: unpack(packed)
            for place in map(row_key, self._outdated)
            if (packed := self._rows.get(place)) is not None
        }
        for index in self._indexes:
            index.remove(self._outdated.values())
            index.add(replaced)
        for batch in self._scan(self._first_new):
            for index in self._indexes:
                index.add(batch)
        for index in self._indexes:
            if self._outdated and index.state.has_clashes:
                index.clear()
                for batch in self._scan(0):
                    index.add(batch)
        write_header(self._transaction, header)

    def _remove(self, place: bytes | memoryview) -> Row:
        packed = self._rows.pop(place)
        assert packed is not None
        self._header.status.entries -= 1
        self._header.status.bytes -= len(packed)
        row: Row = unpack(packed)
        if (number := int.from_bytes(place)) < self._first_new:
            self._outdated.setdefault(number, row)
        return row

    def _leave_out(self, count: int, capacity: Capacity) -> None:
        status = self._header.status
        if not status.truncated:
            status.first_left_out = self._header.rows_offered
            status.limit = "table_entries" if status.entries >= capacity.entries else "table_bytes"
        status.truncated += count

    def _scan(self, first: int) -> Iterator[PlacedRows]:
        if not self._rows.set_range(row_key(first)):
            return
        items = iter(self._rows)
        while batch := {place: unpack(packed) for place, packed in islice(items, _BATCH_ROWS)}:
            yield batch


class _IndexWriter:
    def __init__(
        self,
        file: lmdb.Environment,
        transaction: lmdb.Transaction,
        number: int,
        state: IndexState,
        columns: Sequence[str],
    ) -> None:
        self.state = state
        self._transaction = transaction
        self._exact = file.open_db(b"exact-%d" % number, transaction)
        self._folded = file.open_db(b"folded-%d" % number, transaction)
        self._key = state.index.key_reader(columns)
        self._values = state.index.value_reader(columns)

    def add(self, rows: PlacedRows) -> None:
        index = self.state.index
        keys = list(map(self._key, rows.values()))
        found = list(map(pack, map(self._values, rows.values())))
        if max(map(len, found), default=0) > INLINE_BYTES:
            found = [
                packed if len(packed) <= INLINE_BYTES else pack(int.from_bytes(place))
                for place, packed in zip(rows, found, strict=True)
            ]
        entries = list(zip(map(pack_key, keys), found, strict=True))
        self._put(self._exact, entries, overwrite=index.joins is not None)
        if index.ignore_case and (text := joined_keys(keys)) != text.lower():
            spellings = [(pack_key(low), pack(key)) for key in keys if (low := fold(key)) != key]
            self._put(self._folded, spellings, overwrite=False)
        if len(index.keys) > 1:
            self.state.stars |= stars_in(keys)

    def remove(self, rows: Iterable[Row]) -> None:
        for key in map(self._key, rows):
            self._transaction.delete(pack_key(key), db=self._exact)
            if (lower := fold(key)) != key:
                self._transaction.delete(pack_key(lower), db=self._folded)

    def clear(self) -> None:
        self._transaction.drop(self._exact, delete=False)
        self._transaction.drop(self._folded, delete=False)
        self.state.has_clashes = False

    def _put(self, database: Any, entries: list[tuple[bytes, bytes]], overwrite: bool) -> None:
        before = self._transaction.stat(database)["entries"]
        with self._transaction.cursor(database) as cursor:
            cursor.putmulti(entries, overwrite=overwrite)
        if self._transaction.stat(database)["entries"] < before + len(entries):
            self.state.has_clashes = True
