"""Where search meets analysis: what a search found, and the answer that is made of it."""

from collections.abc import Collection, Iterator, Sequence
from typing import Final, Literal, NamedTuple, Protocol, TypeAlias

import msgspec

from slsrt.core.errors import SlsrtError
from slsrt.core.events import Event
from slsrt.core.units import MB

QUERY_SECONDS: Final = 55
"""A query's process is killed after this long, which is also the service's limit."""
QUERY_MEMORY_BYTES: Final = 1024 * MB
"""A query's process is killed once it holds this much. DuckDB's own limit must be lower."""

SqlType: TypeAlias = Literal["varchar", "bigint", "double"]


class BadQueryError(SlsrtError):
    """A query is refused. The code is the service's."""

    def __init__(self, message: str, code: str = "ParameterInvalid") -> None:
        super().__init__(message)
        self.code = code


class TimeRange(NamedTuple):
    """Log times in Unix seconds, from `start` up to but not including `end`."""

    start: int
    end: int


class Paging(NamedTuple):
    """The part of a list of logs that the caller asked for. SQL ignores it."""

    offset: int = 0
    line: int = 100


class IndexColumn(NamedTuple):
    """A column of the table `log`. A JSON leaf's name is its path, as in `progress.accept`."""

    name: str
    type: SqlType
    alias: str = ""


class ColumnBatch(NamedTuple):
    rows: int
    columns: list[list[str | None] | list[int | None] | list[float | None]]
    """There is one list for each name that was asked for, in that order."""


class Hits(Protocol):
    """The logs that a search finds. Each method scans anew, and holds one batch at a time."""

    @property
    def columns(self) -> Sequence[IndexColumn]:
        """The index's keys with `doc_value`, and `__time__`, `__topic__` and `__source__`."""

    @property
    def takes_any_column(self) -> bool:
        """In scan mode a name that no log has is a column too, of null text."""

    @property
    def time_range(self) -> TimeRange: ...

    @property
    def page(self) -> Paging: ...

    def batches(self, names: Sequence[str]) -> Iterator[ColumnBatch]:
        """Yield the named columns, in no set order of rows. No batch is empty.

        Each name is the `name` of one of `columns`. A value has its column's type, or is None
        where it is missing or of another type. Text is cut at the index's `max_text_len`.
        """

    def events(self, needed: Collection[str] | None = None) -> Iterator[list[Event]]:
        """Yield logs in no set order, with their fields, indexed or not. They may be changed.

        If `needed` holds some names in lower case, the other fields may be left out.
        """

    def events_in_order(self) -> Iterator[list[Event]]:
        """Yield whole logs by time, in the direction that was asked for. `page` is not applied."""

    def earlier(self, seconds: int, end: int | None = None) -> "Hits":
        """The same search, over a time range that lies so much earlier.

        If `end` is given, it is moved back in place of the range's own end.
        """


class Answer(msgspec.Struct, frozen=True, kw_only=True):
    rows: list[dict[str, str]]
    """Every value is text, as it goes on the wire. SQL's null is `null`."""
    keys: list[str] = []
    """The names of the columns, in order. Rows that are logs need none."""
    column_types: list[str] = []
    """The type of each key, as the wire names it: `long`, `double`, or else as SQL does."""
    is_sql: bool = False
    is_scan: bool = False
    """SPL made the rows. Whoever wants the next page adds `processed_rows` to the offset."""
    limited: int = 0
    """The limit on rows that applied because the statement has none of its own, or 0."""
    processed_rows: int = 0
    """How many hits were read. A scan does not count those before its page's offset."""
    scanned_all: bool = True
    """It is false if a scan filled its page before the hits ran out."""
