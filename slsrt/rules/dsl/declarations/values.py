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
# MessagePack is the quickest way to find floats. One starts with 0xCB, which other values may hold.
_pack = msgspec.msgpack.Encoder().encode
# This passes over zero, and sizes from about 0.0001 to 5e14.
_extreme = re.compile(rb"\xcb(?![\x40-\x42\xc0-\xc2]|[\x3f\xbf][\x1b-\xff]|[\0\x80]\0{7})").search
_not_finite = re.compile(rb"\xcb[\x7f\xff][\xf0-\xff]").search
_exponent = re.compile(rb"e[-+0-9][0-9]{1,3}[,\]}]").search
# Text whose UTF-8 has more bytes than this beyond one for each character is slow to convert.
_MOST_EXTRA_BYTES = 200
_PLAIN_TURNS = 50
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
    """Return the text of a value, if that has only the types of JSON, and tuples.

    msgspec cannot tell that, as it has its own spelling for bytes, times and other keys than text.
    """
    try:
        return orjson.dumps(value, option=_ONLY_JSON_TYPES)
    except TypeError:
        return None


class _JsonWriter:
    """Gives what `_encode` does, by way of orjson while that is the quicker.

    A value that does not suit orjson is likely to be followed by others of its kind.
    """

    def __init__(self) -> None:
        self._plain_turns_left = 0

    def write(self, value: object) -> str:
        if self._plain_turns_left > 0:
            self._plain_turns_left -= 1
            return _encode(value)
        data = compact_json(value)
        if data is None or _has_odd_float(_pack(value), data):
            self._plain_turns_left = _PLAIN_TURNS
            return _encode(value)
        spaced = msgspec.json.format(data, indent=0)
        text = spaced.decode()
        if len(spaced) - len(text) > _MOST_EXTRA_BYTES:
            self._plain_turns_left = _PLAIN_TURNS
        return text


def _has_odd_float(packed: bytes, data: bytes) -> bool:
    """Whether orjson may have spelt a float in another way than Python does."""
    return bool(_extreme(packed) and (_not_finite(packed) or b"0.0000" in data or _exponent(data)))


_to_json = _JsonWriter().write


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
