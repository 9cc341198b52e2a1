"""Turning a chunk's log groups into events."""

import bisect
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from slsrt.captures.chunks import Chunk
from slsrt.captures.files import list_files
from slsrt.captures.formats.layout import BadFile, BadRecord
from slsrt.captures.groups import GroupCutter, GroupSpan, checksum_of
from slsrt.captures.options import ReadOptions
from slsrt.captures.streams import UNDECODABLE, open_stream
from slsrt.core.errors import InputError
from slsrt.core.events import Event
from slsrt.core.limits import LOG_GROUP_BYTES


class Unreadable(NamedTuple):
    line: int
    reason: str
    raw: str
    """The record's text, with bytes that are not text as backslash escapes."""


class Record(NamedTuple):
    file: str
    line: int
    event: Event | Unreadable


class Records:
    """One log group, read."""

    def __init__(self, source: Chunk | GroupCutter, span: GroupSpan, data: bytes) -> None:
        self._source = source
        self._span = span
        self._data = with_plain_line_ends(data)
        self.unreadable: list[Unreadable] = []
        events = None if span.fault else source.layout.parse_all(self._data)
        self._is_read_at_once = events is not None
        if events is None:
            events = [event for _, event in self._with_lines if isinstance(event, dict)]
            self.unreadable = [bad for _, bad in self._with_lines if isinstance(bad, Unreadable)]
        self.events: list[Event] = events

    def line_of(self, event_index: int) -> int:
        """The line on which an event begins. The first call may read the group again."""
        return self._event_lines[event_index]

    @cached_property
    def in_order(self) -> list[Record]:
        """Events and unreadable records together, each with its place."""
        return [Record(self._source.name, line, event) for line, event in self._with_lines]

    @cached_property
    def _with_lines(self) -> list[tuple[int, Event | Unreadable]]:
        first_line, layout = self._span.line, self._source.layout
        if fault := self._span.fault:
            return [(first_line, self._unreadable(first_line, fault, self._data))]
        records, added_line_ends = [], self._span.added_line_ends
        pieces = list(layout.split(self._data))
        events = layout.parse_each([raw for _, raw in pieces])
        for (lines_before, raw), event in zip(pieces, events, strict=True):
            line = first_line + lines_before
            if added_line_ends:
                line -= bisect.bisect_left(added_line_ends, lines_before)
            if (record := event or self._parse(line, raw)) is not None:
                records.append((line, record))
        return records

    def _parse(self, line: int, raw: bytes) -> Event | Unreadable | None:
        try:
            text = raw.decode()
            return self._source.layout.parse(text) if text.strip() else None
        except UnicodeDecodeError:
            options = self._source.options
            mend = options.advise("name the file's encoding with --encoding")
            return self._unreadable(line, f"not {options.encoding} text; {mend}", raw)
        except BadRecord as error:
            return self._unreadable(line, str(error), raw)
        except BadFile as error:
            raise InputError(f"{self._source.name}:{line}: {error}") from None

    @cached_property
    def _event_lines(self) -> Sequence[int]:
        data, span = self._data, self._span
        lines = data.count(b"\n") + (not data.endswith(b"\n"))
        if (
            self._is_read_at_once
            and len(self.events) == lines
            and not span.added_line_ends
            and self._source.layout.keeps_lines_apart(data)
        ):
            return range(span.line, span.line + lines)
        return [line for line, event in self._with_lines if isinstance(event, dict)]

    def _unreadable(self, line: int, reason: str, raw: bytes) -> Unreadable:
        if not self._source.options.is_utf8:
            raw = raw.replace(UNDECODABLE, b"")
        return Unreadable(line, reason, raw.decode(errors="backslashreplace"))


def with_plain_line_ends(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    data = data.replace(b"\r\n", b"\n").rstrip(b"\r")
    # On Windows, text that has CRLF already is often written with another CR.
    return re.sub(rb"(?<!\r)\r++\n", b"\n", data) if b"\r" in data else data


def read_group(chunk: Chunk, index: int) -> Records:
    return Records(chunk, chunk.spans[index], read_span(chunk, index))


def read_span(chunk: Chunk, index: int) -> bytes:
    (data,) = read_spans(chunk, [chunk.spans[index]])
    return data


def read_spans(chunk: Chunk, spans: Iterable[GroupSpan]) -> Iterator[bytes]:
    with InputError.on_os_error(f"cannot read {chunk.name}"), io.FileIO(chunk.path) as file:
        for span in spans:
            data = os.pread(file.fileno(), span.size_bytes, span.offset)
            if len(data) < span.size_bytes:
                raise InputError(f"{chunk.name} shrank while it was being read; was it rotated?")
            if checksum_of(data) != span.checksum:
                raise InputError(f"{chunk.name} changed while it was being read; was it rotated?")
            yield data


def read_events(inputs: Sequence[str], options: ReadOptions) -> Iterator[Record]:
    """Read captures in this process, one record at a time."""
    for file in list_files(inputs):
        with open_stream(file, options) as stream:
            cutter = GroupCutter(file.name, stream, options)
            for span, data in filter(None, cutter.groups(LOG_GROUP_BYTES)):
                yield from Records(cutter, span, data).in_order
