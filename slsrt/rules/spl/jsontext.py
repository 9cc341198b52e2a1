"""Reading JSON a level at a time, so that numbers keep the digits that they were written with."""

import functools
import re
from typing import Any, TypeAlias

import msgspec
from msgspec import Raw

from slsrt.rules.spl.errors import EvaluationError

Children: TypeAlias = dict[str, Raw] | list[Raw]
JsonPath: TypeAlias = tuple[str, ...]

_decode_children = msgspec.json.Decoder(Children).decode
_decode_object = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode
_decode_members = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_any = msgspec.json.Decoder(Raw).decode
_decode_string = msgspec.json.Decoder(str).decode
_MALFORMED = (msgspec.DecodeError, RecursionError)
# Decoding a whole document saves time for each member, but wastes it on whatever is nested.
_SHORT_DOCUMENT = 600
has_negative_zero = re.compile(r"-0(?![\d.eE])").search
_STEP = re.compile(
    r"""\.?\[(?: "((?:[^"\\]|\\.)*)" | '([^']*)' | ([^\]"'*]+) )\] | \.([^.\[\]*]+)""", re.VERBOSE
)


def children(document: str | Raw) -> Children | None:
    """Return the first level of an object or array, or None for anything else."""
    try:
        found: Children = _decode_children(document)
    except _MALFORMED:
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
        except _MALFORMED:
            return None
    for key in path:
        level = _top_level(document) if value is None else children(value)
        if isinstance(level, dict):
            value = level.get(key)
        elif level and key.isdecimal() and len(key) < 10 and int(key) < len(level):
            value = level[int(key)]
        else:
            return None
        if value is None:
            return None
    return value


def json_at(document: str, path: JsonPath) -> str | None:
    value = find(document, path)
    return None if value is None else compact(value)


def scalar_at(document: str, path: JsonPath) -> str | None:
    value = find(document, path)
    return None if value is None else scalar_text(value)


def scalar_text(value: Raw) -> str | None:
    return field_text(value) if is_scalar(value) else None


def is_scalar(value: Raw) -> bool:
    return memoryview(value)[0] not in b"[{"


def member_texts_at(path: JsonPath, document: str) -> dict[str, str]:
    value = find(document, path)
    return {} if value is None else member_texts(str(value, "utf-8"))


def member_texts(document: str) -> dict[str, str]:
    """Return the `field_text` of each member of an object, apart from the nulls."""
    if "{" not in document:
        return {}
    if len(document) > _SHORT_DOCUMENT and ("[" in document or document.rfind("{")):
        return _written_members(document)
    try:
        members = _decode_object(document)
    except msgspec.ValidationError:  # Python refuses to read an integer of thousands of digits.
        return _written_members(document)
    except _MALFORMED:
        return {}
    written, has_null, zeros_are_plain = None, False, False
    for key, value in members.items():
        if (kind := type(value)) is str:
            continue
        if kind is int and value:
            members[key] = str(value)
        elif kind is bool:
            members[key] = "true" if value else "false"
        elif value is None:
            has_null = True
        elif kind is int and not written and (zeros_are_plain or not has_negative_zero(document)):
            members[key], zeros_are_plain = "0", True
        else:  # Decoding loses the sign of zero, and how a container was spelt.
            written = written or _decode_members(document)
            members[key] = compact(written[key])
    return {key: text for key, text in members.items() if text is not None} if has_null else members


def _written_members(document: str) -> dict[str, str]:
    level = children(document)
    pairs = level.items() if isinstance(level, dict) else ()
    return {key: text for key, value in pairs if (text := field_text(value)) is not None}


def children_at(document: str, path: JsonPath) -> Children | None:
    value = find(document, path) if path else document
    return None if value is None else children(value)


def compact(value: Raw) -> str:
    text = str(value, "utf-8")
    if text[0] in "[{" and (" " in text or "\n" in text or "\t" in text or "\r" in text):
        return msgspec.json.format(text, indent=-1)
    return text


def compacted(document: str) -> str | None:
    """Return a document without its white space, or None if it is not JSON."""
    try:
        return msgspec.json.format(document, indent=-1)
    except _MALFORMED:
        return None


def field_text(value: Raw) -> str | None:
    """Return what a field holds for a value: a string without its quotes, and nothing for null."""
    text = str(value, "utf-8")
    first = text[0]
    if first == '"':
        return _decode_string(text) if "\\" in text else text[1:-1]
    if first in "[{":
        return compact(value)
    return None if first == "n" else text


def unquoted(scalar: str) -> str | None:
    """As `field_text`, for the JSON of a scalar."""
    if scalar[0] == '"':
        return _decode_string(scalar) if "\\" in scalar else scalar[1:-1]
    return None if scalar == "null" else scalar


def encode(value: str | list[str] | dict[str, str]) -> str:
    return msgspec.json.encode(value).decode()
