"""Turning the members of a JSON object or array into fields.

A container that later stages only read as JSON stays decoded, so its document is read just once.
"""

import sys
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

import msgspec
from msgspec import Raw

from slsrt.core.events import Event
from slsrt.rules.spl import jsontext
from slsrt.rules.spl.jsontext import JsonPath

Decoded: TypeAlias = tuple[Any, "str | Decoded", Any]
"""A dict or list, the JSON that it is a member of, and its key or index there.

A number with a fraction or an exponent is held as its text.
"""
Json: TypeAlias = str | Decoded

_decode = msgspec.json.Decoder(float_hook=str).decode
_decode_members = msgspec.json.Decoder(dict[str, Raw]).decode
# Decoding a whole document saves time for each member, but wastes it on whatever is nested.
_SHORT_DOCUMENT = 600
# This is the limit where some of what is nested is wanted.
_SHORT_TO_KEEP = 4000
_REMEMBERED_NAMES = 1024
_REMEMBERED_LENGTH = 100


def text_of(value: Json) -> str:
    """Go back to the document, since decoding loses how a container was spelt."""
    return value if isinstance(value, str) else jsontext.compact(_written(value))


def _written(value: Decoded) -> Raw:
    _, parent, key = value
    level: Any = _written_members(parent)
    written: Raw = level[key]
    return written


def _written_members(value: Json) -> jsontext.Children | None:
    return jsontext.children(value if isinstance(value, str) else _written(value))


def _may_hold_negative_zero(value: Json) -> bool:
    while not isinstance(value, str):
        value = value[1]
    return jsontext.has_negative_zero(value) is not None


def scalar_in(container: Decoded, path: JsonPath) -> str | None:
    """As `jsontext.scalar_at`."""
    value = container[0]
    for key in path:
        if type(value) is dict:
            value = value.get(key)
        elif type(value) is list and jsontext.is_index(key, value):
            value = value[int(key)]
        else:
            return None
    if (kind := type(value)) is str or value is None:
        return value  # type: ignore[no-any-return]
    if kind is bool:
        return "true" if value else "false"
    if kind is not int:
        return None
    if value or not _may_hold_negative_zero(container):
        return str(value)
    return jsontext.scalar_at(text_of(container), path)


def part_at(source: Json, path: JsonPath) -> Json | None:
    """Return the JSON at a path. A scalar in what is decoded has no members, so it is null."""
    if isinstance(source, str):
        return jsontext.json_at(source, path)
    for step in path:
        level: Any = source[0]
        key = int(step) if type(level) is list and jsontext.is_index(step, level) else step
        value = level.get(key) if type(level) is dict else type(key) is int and level[key]
        if not isinstance(value, dict | list):
            return None
        source = value, source, key
    return source


def member_setter(
    prefix: str,
    unwanted: Collection[str],
    kept_decoded: Collection[str],
    is_unread: Callable[[str], bool] | None,
) -> Callable[[dict[str, Any], Any], None]:
    """Return what sets a field for each member of an object, apart from the nulls.

    `unwanted` and `kept_decoded` are keys, without the prefix. A container in a field that
    `is_unread` is not worth its text, so the field is left empty.
    """
    longest = _SHORT_TO_KEEP if kept_decoded else _SHORT_DOCUMENT
    names: dict[str, str] = {}

    def set_written(event: Event, source: Json) -> None:
        level = _written_members(source)
        for key, value in level.items() if isinstance(level, dict) else ():
            if key in unwanted:
                continue
            if is_unread and is_unread(prefix + key) and not jsontext.is_scalar(value):
                event[prefix + key] = ""
            elif (text := jsontext.field_text(value)) is not None:
                event[prefix + key] = text

    def set_members(event: dict[str, Any], source: Any) -> None:
        if type(source) is tuple:
            members = source[0]
        elif "{" not in source:
            return None
        elif len(source) > longest and ("[" in source or source.rfind("{")):
            return set_written(event, source)
        else:
            try:
                members = _decode(source)
            except msgspec.ValidationError:  # Python refuses an integer of thousands of digits.
                return set_written(event, source)
            except jsontext.MALFORMED:
                # A long document may be too deep to decode, and yet not to skip.
                return set_written(event, source) if len(source) > _SHORT_DOCUMENT else None
        if type(members) is not dict:
            return None
        written: Any = None
        zeros_are_plain = False
        for key, value in members.items():
            if (name := names.get(key)) is None:
                if key in unwanted:
                    continue
                name = prefix + key
                if len(names) < _REMEMBERED_NAMES and len(key) < _REMEMBERED_LENGTH:
                    names[key] = sys.intern(name)
            if type(value) is str:
                event[name] = value
            elif (kind := type(value)) is int and value:
                event[name] = f"{value}"
            elif kind is bool:
                event[name] = "true" if value else "false"
            elif value is None:
                continue
            elif kind is not int and key in kept_decoded:
                event[name] = value, source, key
            elif is_unread and is_unread(name):
                event[name] = ""
            elif kind is int and (
                zeros_are_plain or not (written or _may_hold_negative_zero(source))
            ):
                event[name], zeros_are_plain = "0", True
            else:  # Decoding loses the sign of zero, and how a container was spelt.
                written = written or (
                    _decode_members(source) if type(source) is str else _written_members(source)
                )
                event[name] = jsontext.compact(written[key])
        return None

    return set_members


def member_values(source: Any, most: int, keeps_decoded: bool) -> list[Json | None]:
    """Return what a field holds for each of the first values of an array or object."""
    level: Any = None
    if type(source) is tuple:
        level = source[0]
    elif keeps_decoded and len(source) <= _SHORT_TO_KEEP:
        try:
            level = _decode(source)
        except jsontext.MALFORMED:
            level = None
    if type(level) is list or type(level) is dict:
        values: list[Json | None] = []
        for key, value in level.items() if isinstance(level, dict) else enumerate(level):
            if (kind := type(value)) is dict or kind is list:
                if not keeps_decoded:
                    break
                values.append((value, source, key))
            elif kind is str or value is None:
                values.append(value)
            elif kind is int and value:
                values.append(f"{value}")
            else:
                break
            if len(values) == most:
                return values
        else:
            return values
    written = _written_members(source) or []
    first = (list(written.values()) if isinstance(written, dict) else written)[:most]
    return list(map(jsontext.field_text, first))
