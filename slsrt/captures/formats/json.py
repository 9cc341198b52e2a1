"""JSON objects, one to a line or laid out freely. Values stay as they were written."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, filterfalse, repeat
from operator import contains
from typing import Any, TypeAlias

import msgspec

from slsrt.captures.formats.json_framing import (
    Nesting,
    array_items,
    next_object,
    past_flat_items,
)
from slsrt.captures.formats.layout import BadRecord, Layout, Skipper, UntypedText
from slsrt.core.events import TIME_NS, Event

_Parser: TypeAlias = Callable[[Iterable[bytes]], Iterator[Event]]
"""It takes one text for each event, so after a fault another can go on with the next."""

_validate = msgspec.json.Decoder(msgspec.Raw).decode
_decode_string = msgspec.json.Decoder(str).decode
_decode_strings = msgspec.json.Decoder(dict[str, str]).decode
_decode_raw = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_values = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode
_parse_strings: _Parser = partial(map, _decode_strings)
_AROUND_TIME_NS = '[]" \n'  # pull_log_dump wraps this number in an array.
_CONSTANTS = {True: "true", False: "false", None: "null"}
_NEGATIVE_ZERO = re.compile(rb"-0(?<=[:\s]-0)[\s,}]")  # A leading literal is found soonest.
_OPENING_BRACE, _CLOSING_BRACE, _BACKSLASH_BYTE = b"{}\\"
_LONG_VALUE_BYTES = 100
_FAULTS = (BadRecord, msgspec.DecodeError, UnicodeDecodeError, RecursionError)

# msgspec refuses two things that real logs hold: the NaN and Infinity that Python writes, and half
# a surrogate pair, left where an emoji was cut. They are hidden from it behind noncharacters.
_BACKSLASH, _UNQUOTED = "\ufdd0", "\ufdd1"
_SURROGATE_ESCAPE = re.compile(r"(?<!\\)((?:\\\\)*+)\\(?=u[dD][89a-fA-F])")
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(NaN|-?Infinity)')

_SURE_BOUNDARY = re.compile(rb"\{[^\n]*\}\r?\n\{")
_FIRST_BRACE = re.compile(rb"[\s,]*+\{")
_BETWEEN_BRACES = re.compile(rb"\}\s*+\{")
_LINE_END = re.compile(rb"[ \t\r]*+\n")


def parse_object(text: str | bytes, *, for_typing: bool) -> Event:
    """Read a JSON object as an event. A value that is not a string keeps its JSON text."""
    try:
        members = _decode_members(text)
    except msgspec.ValidationError:
        raise BadRecord("not a JSON object") from None
    except msgspec.DecodeError as error:
        cause = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")[0]
        raise BadRecord(f"not valid JSON: {cause[:1].lower()}{cause[1:]}") from None
    except RecursionError:
        raise BadRecord("JSON is nested too deeply") from None
    event = {}
    for name, raw in members.items():
        value = str(raw, "utf-8")
        if value[0] == '"':
            event[name] = _unescaped(value) if "\\" in value else value[1:-1]
        elif name == TIME_NS:
            event[name] = value.strip(_AROUND_TIME_NS)
        elif not for_typing:
            event[name] = value
        else:
            event[name] = UntypedText("" if value == "null" else value)
    return event


def _unescaped(string: str) -> str:
    try:
        return _decode_string(string)
    except msgspec.DecodeError:  # It holds half a surrogate pair.
        return str(json.loads(string))


def _parse_objects(texts: list[bytes], for_typing: bool) -> list[Event] | None:
    try:
        try:
            return list(map(_decode_strings, texts))
        except msgspec.ValidationError:
            if texts[0].rfind(b"{") > 0 and not for_typing:
                return _parse_nested(texts)
            return list(_parser_of_any_values(texts, for_typing)(texts))
    except _FAULTS:
        return None


def _parser_of_any_values(texts: list[bytes], for_typing: bool) -> _Parser:
    if for_typing or _NEGATIVE_ZERO.search(b"".join(texts)):
        return partial(map, partial(parse_object, for_typing=for_typing))
    return _parse_flat


def _parse_flat(texts: Iterable[bytes]) -> Iterator[Event]:
    """Do as `parse_object`, but sooner if no object is nested: most values tell their own text.

    An integer does so unless it is `-0`.
    """
    for text in texts:
        if text.rfind(b"{") > 0:
            yield parse_object(text, for_typing=False)
            continue
        event, members = _decode_values(text), None
        for name, value in event.items():
            if type(value) is str:
                continue
            if type(value) is int:
                event[name] = f"{value}"
            elif value is None or type(value) is bool:
                event[name] = _CONSTANTS[value]
            else:
                members = members or _decode_raw(text)
                array = str(members[name], "utf-8")
                event[name] = array.strip(_AROUND_TIME_NS) if name == TIME_NS else array
        yield event


def _parse_nested(texts: list[bytes]) -> list[Event]:
    """Do as `parse_object` for each, but decode all their values at once. JSON holds no NUL."""
    events: list[dict[str, Any]] = list(map(_decode_raw, texts))
    timed = [each for each in events if TIME_NS in each and bytes(each[TIME_NS])[:1] == b"["]
    raws = list(chain.from_iterable(map(dict.values, events)))
    spelt: Iterable[str]
    if sum(map(len, texts)) > _LONG_VALUE_BYTES * len(raws):  # `split` looks at each character.
        spelt = map(str, raws, repeat("utf-8"))
    else:
        spelt = b"\0".join(raws).decode().split("\0")
    values: Iterator[str]
    if any(map(contains, texts, repeat(_BACKSLASH_BYTE))):
        values = (
            _unescaped(value) if "\\" in value and value[0] == '"' else value.strip('"')
            for value in spelt
        )
    else:
        values = map(str.strip, spelt, repeat('"'))
    for event in events:
        event.update(zip(event, values))  # noqa: B905 (each takes only its own values)
    for event in timed:
        event[TIME_NS] = event[TIME_NS].strip(_AROUND_TIME_NS)
    return events


def _decode_members(text: str | bytes) -> Mapping[str, msgspec.Raw]:
    try:
        return _decode_raw(text)
    except msgspec.DecodeError:
        if isinstance(text, bytes) or _BACKSLASH in text or _UNQUOTED in text:
            raise
        if not any(mark in text for mark in ("NaN", "Infinity", "\\u")):
            raise
    text = _SURROGATE_ESCAPE.sub(rf"\1{_BACKSLASH}", text)
    text = _STRING_OR_CONSTANT.sub(
        lambda found: f'"{_UNQUOTED}{found[1]}{_UNQUOTED}"' if found[1] else found[0], text
    )
    return {
        _unmask(name): msgspec.Raw(_unmask(str(raw, "utf-8")))
        for name, raw in _decode_raw(text).items()
    }


def _unmask(text: str) -> str:
    return re.sub(f'"{_UNQUOTED}|{_UNQUOTED}"', "", text).replace(_BACKSLASH, "\\")


@dataclass(frozen=True)
class JsonLines(Layout):
    for_typing: bool

    def parse(self, record: str) -> Event:
        try:
            return _decode_strings(record)
        except (msgspec.DecodeError, RecursionError):
            return parse_object(record, for_typing=self.for_typing)

    def parse_all(self, data: bytes) -> list[Event] | None:
        lines = filterfalse(bytes.isspace, io.BytesIO(data))  # `split` is slower.
        return _parse_objects(list(lines), self.for_typing)

    def parse_each(self, records: list[bytes]) -> Iterator[Event | None]:
        pending = iter(records)
        parse = _parse_strings
        while True:
            try:
                yield from parse(pending)
                return
            except _FAULTS as fault:
                if parse is _parse_strings and isinstance(fault, msgspec.ValidationError):
                    parse = _parser_of_any_values(records, self.for_typing)
            yield None


class JsonSeries(JsonLines):
    """Objects that follow each other: most often one to a line, but laid out in any way."""

    def cut(self, buffer: bytes, start: int, target: int, end: int) -> int:
        # In JSON, no object follows another without a comma. So that is a boundary at any depth.
        line_end = super().cut(buffer, start, target, end)
        line = max(start, buffer.rfind(b"\n", start, max(start, line_end - 1)) + 1)
        if line_end >= target and _SURE_BOUNDARY.match(buffer, line, min(line_end + 1, end)):
            return line_end
        last = max(buffer.rfind(mark, start, min(target, end)) for mark in (b"}\n{", b"}\r\n{"))
        if last >= 0:
            start = buffer.index(b"\n", last) + 1
        while start < target:
            piece = next_object(buffer, start, end, is_whole=False)
            if not piece or piece.end is None:
                return buffer.rfind(b"\n", start, piece.start if piece else end) + 1 or start
            start = piece.end
            is_one_line = buffer.find(b"\n", piece.start, start) < 0
            if is_one_line and (rest := _LINE_END.match(buffer, start, end)):
                start = rest.end()
        return start

    def skipper(self) -> Skipper:
        skip_line = super().skipper()
        chosen: Skipper | None = None

        def skip(buffer: bytes, start: int) -> tuple[int, bool]:
            nonlocal chosen
            if chosen is None:
                brace = _FIRST_BRACE.match(buffer, start)
                chosen = Nesting(len(brace[0]) - 1).close if brace else skip_line
            return chosen(buffer, start)

        return skip

    def split(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        position = line = counted = 0
        while True:
            line += data.count(b"\n", counted, position)
            sound = list(_sound_lines(data, position))
            yield from enumerate(map(bytes.rstrip, sound), line)
            position, line = position + sum(map(len, sound)), line + len(sound)
            if not (piece := next_object(data, position, len(data), is_whole=True)):
                return
            line += data.count(b"\n", position, piece.start)
            counted, position = piece.start, piece.end or len(data)
            position += data.startswith(b"\n", position)
            record = data[piece.start : position].rstrip()
            if b"\n" in record and _are_cut_off_lines(record):
                yield from enumerate(record.split(b"\n"), line)
            else:
                yield line, record

    def parse_all(self, data: bytes) -> list[Event] | None:
        if self.keeps_lines_apart(data):
            return super().parse_all(data)
        text = data.strip()
        if not (text.startswith(b"{") and text.endswith(b"}")):
            return None
        # A cut inside a string would leave a piece that is not valid.
        objects = [b"{%b}" % members for members in _BETWEEN_BRACES.split(text[1:-1])]
        return _parse_objects(objects, self.for_typing)

    def keeps_lines_apart(self, data: bytes) -> bool:
        return any(_sound_lines(data, int(data.startswith(b"\n"))))


def _sound_lines(data: bytes, start: int) -> Iterator[bytes]:
    """Yield lines for as long as each is one object, sooner than by following their brackets."""
    if not (data.startswith(b"{", start) and (not start or data.startswith(b"\n", start - 1))):
        return
    lines = io.BytesIO(data)
    lines.seek(start)
    for line in lines:
        if line[0] != _OPENING_BRACE or _CLOSING_BRACE not in line:
            return
        try:
            _validate(line)
        except _FAULTS:
            return
        yield line


def _is_object(text: bytes) -> bool:
    try:
        _decode_members(text.decode())
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return False
    return True


def _are_cut_off_lines(record: bytes) -> bool:
    """Whether each line began an object of its own, and none is whole."""
    lines = [line.strip() for line in record.split(b"\n")]
    return all(line[:1] in b"{" for line in lines) and not any(map(_is_object, [record, *lines]))


@dataclass(frozen=True)
class JsonArray(Layout):
    for_typing: bool

    def cut(self, buffer: bytes, start: int, target: int, end: int) -> int:
        start = past_flat_items(buffer, start, min(target - 1, end))
        for first, after in array_items(buffer, start, end):
            if after is None:
                return first
            start = after
            if start >= target:
                break
        return start

    def skipper(self) -> Skipper:
        return Nesting(indent=None).close

    def fault_at_end(self, last: bytes) -> str | None:
        # An array that is cut off inside an object is reported with that object.
        items = array_items(last, 0, len(last))
        whole = all(after for first, after in items if last.startswith(b"{", first))
        if whole and not last.rstrip().endswith(b"]"):
            return "the JSON array is cut off: its closing ] is missing"
        return None

    def split(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        line = counted = 0
        for first, after in array_items(data, 0, len(data)):
            line += data.count(b"\n", counted, first)
            counted = first
            yield line, data[first:after]

    def parse(self, record: str) -> Event:
        return parse_object(record, for_typing=self.for_typing)

    def parse_all(self, data: bytes) -> list[Event] | None:
        try:
            items = _decode_items(b"[%b]" % data.strip(b"[], \t\n"))
        except (msgspec.DecodeError, RecursionError):
            return None
        return _parse_objects(list(map(bytes, items)), self.for_typing)

    def keeps_lines_apart(self, data: bytes) -> bool:
        return False
