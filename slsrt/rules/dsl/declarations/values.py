"""How the DSL's values become text, and the parameter types that built-ins share."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, TypeAlias, TypeVar

import msgspec
import orjson

from slsrt.core.event_times import time_fault
from slsrt.rules.dsl.declarations.registry import Convert
from slsrt.rules.limits import INTEGER_DIGITS, TOO_MANY_DIGITS, check_size

T = TypeVar("T")

_is_seconds = re.compile(r"-?\d+(?:\.\d*)?", re.ASCII).fullmatch
# MessagePack is the quickest way to find floats, and those that orjson writes as null.
_pack = msgspec.msgpack.Encoder().encode
_FLOAT_MARK = 0xCB
_not_finite = re.compile(rb"\xcb[\x7f\xff][\xf0-\xff]").search
_exponent = re.compile(rb"e[-+0-9][0-9]{1,3}[,\]}]").search
# Decoding more UTF-8 than this can cost more than orjson saves.
_LONGEST_TO_DECODE = 1500
_ONLY_JSON_TYPES = (
    orjson.OPT_PASSTHROUGH_DATACLASS
    | orjson.OPT_PASSTHROUGH_DATETIME
    | orjson.OPT_PASSTHROUGH_SUBCLASS
)


def to_text(value: object) -> str:
    """Return the text that a field holds once `value` is assigned to it."""
    if isinstance(value, str):
        return value
    if type(value) is int or type(value) is float:
        return str(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, bytes):
        return value.decode(errors="ignore")
    if isinstance(value, (dict, list, tuple)):
        text = _to_json(value)
        check_size(len(text), "the JSON text")
        return text
    if isinstance(value, int | float | None) or type(value).__str__ is not object.__str__:
        return str(value)
    raise TypeError("this value has no text; give it to a function that takes it")


_encode = json.JSONEncoder(ensure_ascii=False, default=to_text).encode


def compact_json(value: object) -> bytes | None:
    """Return orjson's text of a value, if that has only the types of JSON, and tuples."""
    try:
        return orjson.dumps(value, option=_ONLY_JSON_TYPES)
    except TypeError:
        return None


def _to_json(value: object) -> str:
    """Give what `_encode` does. orjson is far quicker, but spells some floats in another way."""
    data = compact_json(value)
    if data is None or (len(data) > _LONGEST_TO_DECODE and not data.isascii()):
        return _encode(value)
    packed = _pack(value)
    if _FLOAT_MARK in packed and (_not_finite(packed) or b"0.0000" in data or _exponent(data)):
        return _encode(value)
    return msgspec.json.format(data, indent=0).decode()


def to_number(value: object) -> int | float:
    if isinstance(value, (int, float)):
        return value
    if not isinstance(value, str):
        raise TypeError(f"expected a number, not {value!r:.80}")
    try:
        # An exception costs more than the whole conversion.
        return float(value) if "." in value else int(value)
    except ValueError:
        if value.strip().lstrip("+-").isdecimal() and len(value) > INTEGER_DIGITS:
            raise ValueError(TOO_MANY_DIGITS) from None
    try:
        return float(value)
    except ValueError:
        raise ValueError(f"expected a number, not {value!r:.80}") from None


def to_field_name(value: object) -> str:
    if value is None:
        raise TypeError("a field name is text, not None; is a field missing?")
    return to_text(value)


def to_event_time(value: object) -> str | None:
    if value is None:
        return None
    text = to_text(value)
    # A later step may yet bring a number into range, so that is checked only on output.
    if not _is_seconds(text):
        raise ValueError(time_fault(text))
    return text


def paired(items: Sequence[T], meaning: str) -> list[tuple[T, T]]:
    if not items or len(items) % 2:
        raise ValueError(f"the arguments come in pairs: {meaning}")
    return list(zip(items[::2], items[1::2], strict=True))


Text: TypeAlias = Annotated[str, Convert(to_text)]
FieldName: TypeAlias = Annotated[str, Convert(to_field_name)]
Number: TypeAlias = Annotated[int | float, Convert(to_number)]
