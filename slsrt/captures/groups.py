"""Cutting a stream into log groups, on record boundaries."""

import zlib
from collections.abc import Iterator
from itertools import takewhile
from typing import Final, NamedTuple

from msgspec.structs import replace

from slsrt.captures.formats.choice import choose_layout, is_enough
from slsrt.captures.formats.layout import BadFile
from slsrt.captures.options import Format, ReadOptions
from slsrt.captures.streams import Stream
from slsrt.core.errors import InputError
from slsrt.core.units import KB, MB

OVERSIZED: Final = "the record is over the limit"
_PREVIEW_BYTES: Final = KB
_HEAD_BYTES: Final = MB


class GroupSpan(NamedTuple):
    """Where a log group lies."""

    offset: int
    size_bytes: int
    line: int
    checksum: int
    """This tells whether the file still holds these bytes."""
    fault: str | None = None
    """If set, the bytes are not records, but a sample of what could not be read."""
    added_line_ends: tuple[int, ...] = ()
    """For each line end that the file does not have, the group's lines before it."""

    def halves(self, data: bytes, at: int) -> tuple["GroupSpan", "GroupSpan"]:
        """Cut the group, whose bytes are `data`, at a boundary between its records."""
        lines = data.count(b"\n", 0, at)
        early = tuple(each for each in self.added_line_ends if each < lines)
        late = tuple(each - lines for each in self.added_line_ends if each >= lines)
        line = self.line + lines - len(early)
        return (
            GroupSpan(self.offset, at, self.line, checksum_of(data[:at]), None, early),
            GroupSpan(self.offset + at, len(data) - at, line, checksum_of(data[at:]), None, late),
        )


def checksum_of(data: bytes) -> int:
    return zlib.crc32(data[:_PREVIEW_BYTES])


class GroupCutter:
    """Settles a stream's layout, and then cuts it. It holds about one block at a time."""

    def __init__(self, name: str, stream: Stream, options: ReadOptions) -> None:
        if stream.is_parquet:
            options = replace(options, format=Format.JSONL, record_start=None, skip_lines=0)
        self.name = name
        self.options = options
        self._stream = stream
        self._buffer = b""
        self._start = 0  # The buffer has been dealt with up to here.
        self._offset = stream.first_offset  # This is the same place, counted in the stream.
        self._line = 1
        self._pass_preamble(options.skip_lines)
        try:
            self.layout, data = choose_layout(name, self._buffer[self._start :], options)
        except BadFile as error:
            self._advance(self._start + error.offset)
            raise InputError(f"{name}:{self._line}: {error}") from None
        self._advance(self._start + data)

    def groups(self, group_bytes: int) -> Iterator[tuple[GroupSpan, bytes] | None]:
        """Yield each group with its bytes, and None whenever a slow pipe has run dry."""
        last = b""
        while self._start < len(self._buffer) or not self._stream.ended:
            start, limit = self._start, self._start + self.options.record_bytes
            end = min(len(self._buffer), limit)
            is_short = len(self._buffer) < min(start + group_bytes, limit)
            if is_short and not self._stream.stalled and self._fill():
                continue
            cut = self.layout.cut(self._buffer, start, start + group_bytes, end)
            if cut - start < group_bytes and len(self._buffer) <= limit:
                if self._stream.ended:
                    cut = end
                elif cut == start or not self._stream.stalled:
                    if self._stream.stalled:
                        yield None
                    self._fill_amply()
                    continue
            if (
                cut == start
                and (cut := self.layout.cut_overlong(self._buffer, start, end)) == start
            ):
                yield self._skip_oversized()
                continue
            data = self._buffer[start:cut]
            last = last if data.isspace() else data
            yield self._span(data), data
            self._pass(data)
        if fault := self.layout.fault_at_end(last):
            yield self._span(b"", fault), b""

    def _pass_preamble(self, skip_lines: int) -> None:
        while self._line <= skip_lines and (self._start < len(self._buffer) or self._fill()):
            self._advance(self._buffer.find(b"\n", self._start) + 1 or len(self._buffer))
        while not self._has_head() and self._fill_amply():
            pass

    def _has_head(self) -> bool:
        """Whether there is enough to tell the layout from."""
        head = self._buffer[self._start :]
        if self.options.record_start is not None:
            return len(head) > self.options.record_bytes or is_enough(self.name, head, self.options)
        return len(head) >= _HEAD_BYTES or (
            self._stream.stalled and is_enough(self.name, head, self.options)
        )

    def _span(self, data: bytes, fault: str | None = None) -> GroupSpan:
        added, lines, counted = [], 0, 0
        for place in self._added_line_ends(len(data)):
            lines += data.count(b"\n", counted, place)
            added.append(lines)
            counted = place
        return GroupSpan(self._offset, len(data), self._line, checksum_of(data), fault, (*added,))

    def _added_line_ends(self, size_bytes: int) -> list[int]:
        """Return the places, among the next bytes, of line ends that the file does not have."""
        if not self._stream.seams.added_line_ends:
            return []
        given = self._offset - self._stream.first_offset
        places = (offset - given for offset in self._stream.seams.added_line_ends)
        return list(takewhile(lambda place: place < size_bytes, places))

    def _skip_oversized(self) -> tuple[GroupSpan, bytes]:
        preview = self._buffer[self._start : self._start + _PREVIEW_BYTES]
        fault = f"{OVERSIZED} of {self.options.record_bytes / MB:g} MB{self.layout.oversize_hint}"
        span = self._span(preview, fault)
        skip = self.layout.skipper()
        while True:
            position, done = skip(self._buffer, self._start)
            self._advance(position)
            if done or not self._fill():
                return span, preview

    def _fill(self) -> bool:
        """Read another block, unless the stream has ended."""
        if self._stream.ended:
            return False
        self._buffer = self._buffer[self._start :] + self._stream.read()
        self._start = 0
        return True

    def _fill_amply(self) -> bool:
        """Double what is held, so that a long record is searched only a few times over."""
        goal = min(2 * (len(self._buffer) - self._start), self.options.record_bytes)
        has_read = self._fill()
        while len(self._buffer) < goal and not self._stream.stalled and self._fill():
            pass
        return has_read

    def _advance(self, position: int) -> None:
        self._pass(self._buffer[self._start : position])

    def _pass(self, passed: bytes) -> None:
        for _ in self._added_line_ends(len(passed)):
            self._stream.seams.added_line_ends.popleft()
            self._line -= 1
        # This is several times faster than `count`, which does not use memchr.
        self._line += len(passed) - len(passed.replace(b"\n", b""))
        self._offset += len(passed)
        self._start += len(passed)
