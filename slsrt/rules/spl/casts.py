"""Converting values between types, and into the text that a field holds."""

import functools
import math
import re
import struct
from collections.abc import Callable
from decimal import Decimal
from types import GenericAlias
from typing import Annotated, Any, TypeAlias

import msgspec

from slsrt.core.signatures import Type
from slsrt.rules.limits import VALUE_BYTES, check_size
from slsrt.rules.spl import jsontext, times
from slsrt.rules.spl.errors import EvaluationError
from slsrt.rules.spl.terms import Inline
from slsrt.rules.spl.types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOATS,
    INTEGER,
    INTEGER_BITS,
    JSON,
    NUMBERS,
    REAL,
    TIMESTAMP,
    UNKNOWN,
    VARBINARY,
    VARCHAR,
    converts,
)

Converter: TypeAlias = Callable[[Any], Any]
"""Takes a value that is not null. Only those from JSON may give null."""

_INTEGER = re.compile(r"\s*([+-]?)0*(\d{1,39})\s*", re.ASCII)
_FLOAT = re.compile(
    r"\s*[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|inf|infinity|nan)\s*", re.ASCII | re.I
)
_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class CastError(TypeError):
    """No value of the one type can be cast to the other."""


def unchanged(value: Any) -> Any:
    return value


@functools.cache
def converter(source: Type, target: Type) -> Converter:
    if source in (target, UNKNOWN):
        return unchanged
    if target == JSON:
        return _to_json(source)
    if source == JSON:
        return _from_json(target)
    if source.parameters and source.name == target.name:
        return _each(source.name, list(map(converter, source.parameters, target.parameters)))
    if target == VARCHAR and source.is_scalar:
        return text_writer(source)
    if source == VARCHAR and target in _PARSERS:
        return _PARSERS[target]
    if source in (BOOLEAN, *NUMBERS):
        if target in INTEGER_BITS:
            return unchanged if converts(source, target) else _to_integer(target)
        if target in (BOOLEAN, *FLOATS):
            return bool if target == BOOLEAN else float if target == DOUBLE else _to_real
    if (source, target) == (DATE, TIMESTAMP):
        return lambda days: days * times.DAY
    if (source, target) == (TIMESTAMP, DATE):
        return lambda timestamp: timestamp // times.DAY
    raise CastError


def inline_cast(source: Type, target: Type) -> Inline | None:
    """Return what converts the usual values without a call, and cannot fail."""
    return _INLINE_CASTS.get((source, target))


def text_writer(source: Type) -> Converter:
    """Return what writes a value into a field. Arrays and maps are written as JSON."""
    if source in (VARCHAR, JSON, UNKNOWN):
        return unchanged
    return _WRITERS.get(source) or _to_json(source)


def text_reader(target: Type) -> Converter:
    """Return what undoes `text_writer`."""
    return converter(VARCHAR if target.is_scalar else JSON, target)


def round_half_away(number: float) -> int:
    whole = math.trunc(number)
    return whole + math.trunc((number - whole) * 2)


def _to_integer(target: Type) -> Converter:
    high = 2 ** (INTEGER_BITS[target] - 1)
    low = -high

    def convert(number: float) -> int:
        # The first test keeps out NaN and the infinities.
        if -1e39 < number < 1e39:
            whole = math.floor(number)
            if whole != number:
                whole = round_half_away(number)
            if low <= whole < high:
                return whole
        raise EvaluationError(f"the number does not fit in {target}")

    return convert


def _integer_parser(target: Type) -> Converter:
    narrow = _to_integer(target)
    safe_digits = len(str(2 ** (INTEGER_BITS[target] - 1))) - 1

    def parse(text: str) -> Any:
        if len(text) <= safe_digits and text.isdigit() and text.isascii():
            return int(text)
        if found := _INTEGER.fullmatch(text):
            return narrow(int(found[1] + found[2]))
        raise EvaluationError(f"the text cannot be cast to {target}")

    return parse


def _parse_double(text: str) -> float:
    if _FLOAT.fullmatch(text):
        return float(text)
    raise EvaluationError("the text is not a number")


def _parse_boolean(text: str) -> bool:
    if (value := _BOOLEANS.get(text.lower())) is None:
        raise EvaluationError("the text cannot be cast to boolean")
    return value


def _to_real(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])


def _double_text(number: float) -> str:
    text = repr(number)
    if "e" in text:
        text = format(Decimal(text), "f")
        return text if "." in text else f"{text}.0"
    return {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}.get(text, text)


def _real_text(number: float) -> str:
    roundings = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return _double_text(next((short for short in roundings if _to_real(short) == number), number))


_PARSERS: dict[Type, Converter] = {
    **{integer: _integer_parser(integer) for integer in INTEGER_BITS},
    BOOLEAN: _parse_boolean,
    REAL: lambda text: _to_real(_parse_double(text)),
    DOUBLE: _parse_double,
    TIMESTAMP: times.parse_timestamp,
    DATE: lambda text: times.parse_timestamp(text) // times.DAY,
    VARBINARY: str.encode,
}
_WRITERS: dict[Type, Converter] = {
    **dict.fromkeys(INTEGER_BITS, str),
    BOOLEAN: lambda value: "true" if value else "false",
    REAL: _real_text,
    DOUBLE: _double_text,
    TIMESTAMP: times.timestamp_text,
    DATE: times.date_text,
    VARBINARY: lambda data: data.decode(errors="replace"),
}
_INLINE_CASTS = {
    (VARCHAR, BIGINT): Inline("int({0})", "{0}.isdigit() and len({0}) < 19 and {0}.isascii()"),
    (VARCHAR, INTEGER): Inline("int({0})", "{0}.isdigit() and len({0}) < 10 and {0}.isascii()"),
    (VARCHAR, DOUBLE): Inline("float({0})", "{0}.replace('.', '', 1).isdigit() and {0}.isascii()"),
    (JSON, VARCHAR): Inline("{0}[1:-1]", r"""{0}[0] == '"' and '\\' not in {0}"""),
    # Within these bounds, adding a half cannot round up to the next whole number.
    (DOUBLE, BIGINT): Inline(
        "int({0} + 0.5 if {0} > 0 else {0} - 0.5)", "1.0 <= abs({0}) < 1e15 or not {0}"
    ),
    (DOUBLE, VARCHAR): Inline("repr({0})", "1e-4 <= {0} < 1e16"),
    (BOOLEAN, VARCHAR): Inline("('true' if {0} else 'false')"),
}
_INLINE_CASTS |= {(JSON, kind): _INLINE_CASTS[VARCHAR, kind] for kind in (BIGINT, INTEGER, DOUBLE)}
# A container of mixed types is read twice, so this many after it go straight to the second way.
_PAUSE_AFTER_MIXED = 7
# msgspec reads a value of these types just as a cast does.
_NATIVE: dict[Type, Any] = {
    VARCHAR: str,
    BOOLEAN: bool,
    BIGINT: Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)],
}


def _each(container: str, parts: list[Converter]) -> Converter:
    if all(part is unchanged for part in parts):
        return unchanged
    parts = [or_null(part) for part in parts]
    if container == "array":
        return lambda items: list(map(parts[0], items))
    if container == "row":
        return lambda items: tuple(part(item) for part, item in zip(parts, items, strict=True))
    return lambda entries: {parts[0](key): parts[1](value) for key, value in entries.items()}


def or_null(convert: Converter, null: str | None = None) -> Converter:
    return lambda value: null if value is None else convert(value)


def _to_json(source: Type) -> Converter:
    write = _json_writer(source)
    if source.name == "array" and source.parameters[0] in (BOOLEAN, *INTEGER_BITS):
        # No integer takes forty characters.
        return lambda items: (jsontext.encode if len(items) < VALUE_BYTES // 50 else write)(items)
    if set(source.parameters) != {VARCHAR} or source.name == "row":
        return write

    def write_texts(value: Any) -> Any:
        texts = [*value, *value.values()] if isinstance(value, dict) else value
        # Escaping makes a character six at most, so a small value is safely within the limit.
        is_small = len(texts) + sum(map(len, filter(None, texts))) < VALUE_BYTES // 6
        return jsontext.encode(value) if is_small else write(value)

    return write_texts


def _json_writer(source: Type) -> Converter:
    if source in (JSON, UNKNOWN):
        return unchanged
    if source.is_scalar:
        write = text_writer(source)
        if source in FLOATS:
            return lambda number: write(number) if math.isfinite(number) else f'"{write(number)}"'
        if source == BOOLEAN or source in INTEGER_BITS:
            return write
        return lambda value: jsontext.encode(write(value))
    parts = [or_null(_to_json(part), "null") for part in source.parameters]
    if source.name == "array":
        return lambda items: f"[{join(',', list(map(parts[0], items)))}]"
    if source.name == "row":
        write_parts = _each("row", parts)
        return lambda items: f"[{join(',', [part or 'null' for part in write_parts(items)])}]"
    write_key = text_writer(source.parameters[0])

    def write_map(entries: dict[Any, Any]) -> str:
        pairs = [f"{jsontext.encode(write_key(k))}:{parts[1](v)}" for k, v in entries.items()]
        return f"{{{join(',', pairs)}}}"

    return write_map


def join(separator: str, texts: list[str]) -> str:
    check_size(sum(map(len, texts)) + len(separator) * len(texts), "the joined text")
    return separator.join(texts)


def _from_json(target: Type) -> Converter:
    mismatch = f"the JSON value cannot be cast to {target}"
    if target == UNKNOWN:
        return lambda _: None
    if target.is_scalar:
        parse = converter(VARCHAR, target)
        is_numeric = target == BOOLEAN or target in NUMBERS

        def read_scalar(value: str) -> Any:
            if value[0] in "[{":
                raise EvaluationError(mismatch)
            text = jsontext.unquoted(value)
            if text is None:
                return None
            if value[0] == '"' or not is_numeric:
                return parse(text)
            if text in ("true", "false"):
                return converter(BOOLEAN, target)(text == "true")
            if target != BOOLEAN and text.lstrip("-").isdigit():
                return parse(text)
            return converter(DOUBLE, target)(float(text))

        return read_scalar

    if target.name == "row":  # No script can name this type, so the text is slsrt's own.
        items = converter(JSON, Type("array", (JSON,)))
        members = _each("row", [converter(JSON, part) for part in target.parameters])
        return lambda value: None if value == "null" else tuple(members(items(value)))
    return _container_reader(target, mismatch)


def _container_reader(target: Type, mismatch: str) -> Converter:
    read = converter(JSON, target.parameters[-1])
    read_key = converter(VARCHAR, target.parameters[0]) if target.name == "map" else None

    def read_container(value: str) -> Any:
        level = jsontext.children(value)
        if isinstance(level, dict) and read_key:
            return {read_key(key): read(jsontext.compact(item)) for key, item in level.items()}
        if isinstance(level, list) and not read_key:
            return [read(jsontext.compact(item)) for item in level]
        if value == "null":
            return None
        raise EvaluationError(mismatch)

    element = _NATIVE.get(target.parameters[-1])
    if element is None or (read_key and target.parameters[0] != VARCHAR):
        return read_container
    container = (
        GenericAlias(dict, (str, element | None))
        if read_key
        else GenericAlias(list, element | None)
    )
    decode = msgspec.json.Decoder(container).decode
    pause = 0

    def read_alike(value: str) -> Any:
        nonlocal pause
        if pause > 0:
            pause -= 1
            return read_container(value)
        try:
            return decode(value)
        except msgspec.DecodeError:
            pause = _PAUSE_AFTER_MIXED
            return read_container(value)

    return read_alike
