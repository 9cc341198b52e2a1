"""Running a SELECT: the hits stream into DuckDB, and its rows come back as text."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

import pyarrow as pa

from slsrt.core.events import TIME, Event
from slsrt.core.signatures import Type
from slsrt.query.analysis.answers import NULL_TEXT, bounded, wire_type
from slsrt.query.analysis.dialect import GRAMMAR, LogDialect
from slsrt.query.analysis.functions.series import order_after_padding
from slsrt.query.analysis.periods import Period, repeat_sources
from slsrt.query.analysis.rewriting import TABLE, fields_read, limit_rows, normalise
from slsrt.query.analysis.storage import arrow_type, from_arrow, to_arrow
from slsrt.query.hits import (
    QUERY_MEMORY_BYTES,
    Answer,
    BadQueryError,
    ColumnBatch,
    Hits,
    IndexColumn,
)
from slsrt.rules.context import Context
from slsrt.rules.spl.casts import text_writer
from slsrt.sql.checker import check
from slsrt.sql.database import Session, connect, failure, identifier
from slsrt.sql.errors import QueryError
from slsrt.sql.parsing import Query, parse_query
from slsrt.sql.scope import Table

_BATCH_ROWS: Final = 2048
_NO_END_SECONDS: Final = 2 * 366 * 86_400
_UNRESOLVED: Final = "A field cannot be resolved unless the index has it as a key, with doc_value."


def select(statement: str, hits: Hits, logstore: str, context: Context) -> Answer:
    parsed = parse_query(statement, GRAMMAR)
    sources = {column.name: column for column in hits.columns}
    if hits.takes_any_column:
        absent = fields_read(parsed.tree) - set(map(str.lower, sources))
        sources |= {name: IndexColumn(name, "varchar") for name in sorted(absent)}
    taken = {"", *map(str.lower, sources)}
    sources |= {each.alias: each for each in sources.values() if each.alias.lower() not in taken}
    types = {name: Type(column.type) for name, column in sources.items()}
    processed: dict[int, int] = {}
    # A range with no end would reach the present in every period, so it counts as ending now.
    now, time_range = int(context.clock()), hits.time_range
    if end := now + 1 if time_range.end > now + _NO_END_SECONDS else None:
        time_range = time_range._replace(end=end)

    def read(names: Sequence[str], period: Period) -> Iterator[ColumnBatch]:
        rows, source = 0, hits.earlier(period.earlier, end) if period.earlier else hits
        for batch in source.batches([sources[name].name for name in names]):
            rows += batch.rows
            processed[period.earlier] = max(rows, processed.get(period.earlier, 0))
            if period.moved and TIME in names:
                times: Any = batch.columns[names.index(TIME)]
                times[:] = [each + period.moved for each in times]
            yield batch

    with parsed.refusing():
        limited = limit_rows(parsed.tree)
    try:
        query = CheckedSelect(parsed, types, LogDialect(context, time_range), logstore)
    except QueryError as error:
        if error.code != "unknown-column":
            raise
        raise BadQueryError(f"{error}\n{_UNRESOLVED}") from None
    nulls = dict.fromkeys(query.columns, NULL_TEXT)
    rows = bounded([nulls | row for row in batch] for batch in query.run(read))
    return Answer(
        rows=rows,
        keys=list(query.columns),
        column_types=list(map(wire_type, query.columns.values())),
        is_sql=True,
        limited=limited,
        processed_rows=sum(processed.values()),
    )


ColumnReader: TypeAlias = Callable[[Sequence[str], Period], Iterator[ColumnBatch]]
"""It yields the named columns of the table, as SPL holds their values."""


class CheckedSelect:
    """A checked query of one table, which has the columns `types` and is `log` or `name`."""

    def __init__(
        self, query: Query, types: Mapping[str, Type], dialect: LogDialect, name: str = TABLE
    ) -> None:
        self._types, self._dialect = types, dialect
        with query.refusing():
            normalise(query.tree, name)
            self._periods = repeat_sources(query.tree)
            query = Query(query.text, query.name, order_after_padding(query.tree))
        tables = {name: Table(identifier(name), types) for name in self._periods}
        self._checked = check(query, self._dialect, tables)
        self.columns = dict(self._checked.columns)
        for twice in _repeated(own for own, _ in self._checked.columns):
            raise BadQueryError(f"two columns of the result are named {twice}; give one an alias")
        for twice in _repeated(map(str.lower, set().union(*self._checked.used.values()))):
            raise BadQueryError(f"two fields differ from {twice} only in case; give one an alias")

    def run(self, read: ColumnReader) -> Iterator[list[Event]]:
        """Yield the rows as text, in batches. A row lacks the columns that are null."""
        sql, faults = self._checked.sql, list[Exception]()
        called = (each for name, each in self._dialect.scalars.functions.items() if name in sql)
        session = Session(functions=(*self._checked.functions, *called))
        try:
            with connect(QUERY_MEMORY_BYTES, session) as database:
                for name, period in self._periods.items():
                    types = {own: self._types[own] for own in sorted(self._checked.used[name])}
                    database.register(name, _Stream(read, types, period, faults))
                yield from map(self._as_text, _fetched(database.sql(sql)))
        except Exception:
            if faults:
                raise faults[0] from None
            raise

    def _as_text(self, batch: Any) -> list[Event]:
        rows: list[Event] = [{} for _ in range(batch.num_rows)]
        for (name, type_), vector in zip(self.columns.items(), batch.columns, strict=True):
            write = text_writer(type_)
            for row, value in zip(rows, from_arrow(vector, type_), strict=True):
                if value is not None:
                    row[name] = write(value)
        return rows


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _fetched(result: Any) -> Iterator[Any]:
    try:
        yield from result.to_arrow_reader(_BATCH_ROWS)
    except (OSError, pa.ArrowException) as error:  # Arrow passes on DuckDB's errors as its own.
        raise failure(error) from None


@dataclass(frozen=True, slots=True)
class _Stream:
    """A table for DuckDB that holds one batch at a time. Each scan of it reads the hits anew."""

    read: ColumnReader
    types: Mapping[str, Type]
    period: Period
    faults: list[Exception]
    """DuckDB passes on only the text of what a scan raises, so the error is kept here."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        fields = [(name.lower(), arrow_type(type_)) for name, type_ in self.types.items()]
        # A batch with no column would have no length.
        schema = pa.schema([*fields, ("", pa.null())])
        return pa.RecordBatchReader.from_batches(schema, self._batches(schema)).__arrow_c_stream__()

    def _batches(self, schema: Any) -> Iterator[Any]:
        try:
            for batch in self.read(list(self.types), self.period):
                vectors = map(to_arrow, batch.columns, self.types.values())
                yield pa.record_batch([*vectors, pa.nulls(batch.rows)], schema=schema)
        except Exception as fault:
            self.faults.append(fault)
            raise
