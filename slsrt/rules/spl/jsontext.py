"""Reading JSON a level at a time, so that numbers keep the digits that they were written with."""

import functools
import re
from collections.abc import Sized
from typing import TypeAlias

import msgspec
from msgspec import Raw

from slsrt.rules.spl.errors import EvaluationError

Children: TypeAlias = dict[str, Raw] | list[Raw]
JsonPath: TypeAlias = tuple[str, ...]

_decode_children = msgspec.json.Decoder(Children).decode
_decode_any = msgspec.json.Decoder(Raw).decode
_decode_string = msgspec.json.Decoder(str).decode
_bytes_of = msgspec.json.Encoder().encode  # On a `Raw`, it is quicker than `bytes`.
MALFORMED = (msgspec.DecodeError, RecursionError)
_SPACE, _LINE_FEED, _TAB, _RETURN = b" \n\t\r"
has_negative_zero = re.compile(r"-0(?![\d.eE])").search
_STEP = re.compile(
    r"""\.?\[(?: "((?:[^"\\]|\\.)*)" | '([^']*)' | ([^\]"'*]+) )\] | \.([^.\[\]*]+)""", re.VERBOSE
)


def children(document: str | Raw) -> Children | None:
    """Return the first level of an object or array, or None for anything else."""
    try:
        found: Children = _decode_children(document)
    except MALFORMED:
        return None
    return found


# A script tends to take several values from one field.
_top_level = functools.lru_cache(maxsize=2)(children)


def parse_path(text: str) -> JsonPath:
    steps = []
    position = 1
    while step := _STEP.match(text, position):
        key = step[step.lastindex or 0]
        steps.append(re.sub(r"\\(.)", r"\1", key) if step.lastindex == 1 else key)
        position = step.end()
    if not text.startswith("$") or position < len(text):
        raise EvaluationError("""invalid JSON path; write it like $.a[0].b or $["a.b"]""")
    return tuple(steps)


def find(document: str, path: JsonPath) -> Raw | None:
    """Return the value at `path`, or None if there is none or the document is not JSON."""
    value: Raw | None = None
    if not path:
        try:
            value = _decode_any(document)
        except MALFORMED:
            return None
    for key in path:
        level = _top_level(document) if value is None else children(value)
        if isinstance(level, dict):
            value = level.get(key)
        elif level and is_index(key, level):
            value = level[int(key)]
        else:
            return None
        if value is None:
            return None
    return value


def is_index(key: str, items: Sized) -> bool:
    return key.isdecimal() and len(key) < 10 and int(key) < len(items)


def json_at(document: str, path: JsonPath) -> str | None:
    value = find(document, path)
    return None if value is None else compact(value)


def scalar_at(document: str, path: JsonPath) -> str | None:
    value = find(document, path)
    return None if value is None else scalar_text(value)


def scalar_text(value: Raw) -> str | None:
    return field_text(value) if is_scalar(value) else None


def size(value: Raw) -> int:
    return len(children(value) or ())


def is_scalar(value: Raw) -> bool:
    return memoryview(value)[0] not in b"[{"


def compact(value: Raw) -> str:
    data = _bytes_of(value)
    if data[0] in b"[{" and (
        _SPACE in data or _LINE_FEED in data or _TAB in data or _RETURN in data
    ):
        data = msgspec.json.format(data, indent=-1)
    return data.decode()


def compacted(document: str) -> str | None:
    """Return a document without its white space, or None if it is not JSON."""
    try:
        return msgspec.json.format(document, indent=-1)
    except MALFORMED:
        return None


def field_text(value: Raw) -> str | None:
    """Return what a field holds for a value: a string without its quotes, and nothing for null."""
    data = _bytes_of(value)
    if data[0] in b"[{":
        return compact(value)
    text = data.decode()
    if text[0] == '"':
        return _decode_string(data) if "\\" in text else text[1:-1]
    return None if text == "null" else text


def unquoted(scalar: str) -> str | None:
    """As `field_text`, for the JSON of a scalar."""
    if scalar[0] == '"':
        return _decode_string(scalar) if "\\" in scalar else scalar[1:-1]
    return None if scalar == "null" else scalar


def encode(value: str | list[str] | dict[str, str]) -> str:
    return msgspec.json.encode(value).decode()
