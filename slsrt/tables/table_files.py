"""Makes a table of the events that the capture readers find in a file."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Final

from msgspec.structs import replace

from slsrt.captures.files import InputFile
from slsrt.captures.formats.delimited import DelimitedRows
from slsrt.captures.formats.json import JsonArray
from slsrt.captures.groups import GroupCutter, GroupSpan
from slsrt.captures.options import ReadOptions
from slsrt.captures.reading import Records, with_plain_line_ends
from slsrt.captures.streams import Stream
from slsrt.core.errors import InputError
from slsrt.core.events import Event
from slsrt.core.limits import LOG_GROUP_BYTES
from slsrt.tables.sources import Fetch
from slsrt.tables.sources.cells import cell_text

_ARRAY_OF_OBJECTS: Final = re.compile(r"\[\s*\{")


def read_table(file: io.BufferedReader, name: str, wanted: Collection[str]) -> Fetch:
    """`wanted` are columns that the rule uses. They tell the header, in whatever case it is."""
    size_bytes = file.seek(0, io.SEEK_END)

    def stream(options: ReadOptions) -> Stream:
        file.seek(0)
        return Stream(InputFile(name, size_bytes), file, options)

    def from_start(options: ReadOptions) -> GroupCutter:
        return GroupCutter(name, stream(options), options)

    options = ReadOptions(expected_columns=frozenset(wanted))
    has_json = _holds_brace(stream(options))
    cutter = from_start(options)
    header = cutter.layout.columns if isinstance(cutter.layout, DelimitedRows) else ()
    if header == ("",) or not size_bytes:
        raise InputError(f"{name} is empty; a table needs at least a header")
    if not header:
        if wrapped := _wrapped_rows(cutter, wanted):
            return read_records(wrapped, wanted)
        cutter = from_start(options)
    # Any JSON object may bring a new column, even one that ends a row of CSV.
    braced = (_events(cutter, span, data) for span, data in _groups(cutter) if b"{" in data)
    names = _names_in(chain.from_iterable(braced if has_json else ()), header) or list(wanted)
    # JSON is read for typing so that null is an empty cell, as a database's NULL is.
    rows = _rows(from_start(replace(options, for_typing=not header)), names)
    return Fetch(_respell(names, wanted), chain.from_iterable(rows))


def read_records(records: Sequence[Mapping[str, object]], wanted: Collection[str]) -> Fetch:
    names = _names_in(records) or list(wanted)
    rows = ([cell_text(record.get(name)) for name in names] for record in records)
    return Fetch(_respell(names, wanted), rows)


def _wrapped_rows(cutter: GroupCutter, wanted: Collection[str]) -> list[Event] | None:
    """An export often wraps its rows in one object, as in `{"rows": [...], "count": 2}`."""
    events = chain.from_iterable(_events(cutter, span, data) for span, data in _groups(cutter))
    match list(islice(events, 2)):
        case [only] if not (wanted and only.keys() >= set(wanted)):
            arrays = [value for value in only.values() if _ARRAY_OF_OBJECTS.match(value)]
            if len(arrays) == 1:
                return JsonArray(for_typing=True).parse_all(
                    arrays[0].encode(errors="backslashreplace")
                )
    return None


def _holds_brace(stream: Stream) -> bool:
    while not stream.ended:
        if b"{" in stream.read():
            return True
    return False


def _rows(cutter: GroupCutter, names: list[str]) -> Iterator[list[list[str]]]:
    """Yield the rows of each group."""
    layout, blanks = cutter.layout, [""] * len(names)
    table = layout if isinstance(layout, DelimitedRows) and list(layout.columns) == names else None
    for span, data in _groups(cutter):
        if table and not span.fault and (rows := table.plain_rows(with_plain_line_ends(data))):
            yield rows
        else:
            events = _events(cutter, span, data)
            yield [list(map(str, map(event.get, names, blanks))) for event in events]


def _groups(cutter: GroupCutter) -> Iterator[tuple[GroupSpan, bytes]]:
    return filter(None, cutter.groups(LOG_GROUP_BYTES))


def _events(cutter: GroupCutter, span: GroupSpan, data: bytes) -> list[Event]:
    """A table that lacked a row would give wrong answers, so one bad record refuses the file."""
    records = Records(cutter, span, data)
    for line, reason, _ in records.unreadable:
        raise InputError(f"{cutter.name}:{line}: {reason}")
    return records.events


def _names_in(records: Iterable[Mapping[str, object]], first: Sequence[str] = ()) -> list[str]:
    return list(dict.fromkeys(first) | {name: None for record in records for name in record})


def _respell(columns: Sequence[str], wanted: Collection[str]) -> tuple[str, ...]:
    columns = [column.strip() for column in columns]
    spellings = {name.lower(): name for name in wanted if name not in columns}
    return tuple(c if c in wanted else spellings.get(c.lower(), c) for c in columns)
