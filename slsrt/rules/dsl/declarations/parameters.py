"""Parameter types of the expression functions, beside the basic ones in `values`."""

import binascii
import codecs
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeAlias

from slsrt.core.diagnostics import MisspeltName
from slsrt.rules.dsl.declarations.registry import Convert
from slsrt.rules.dsl.declarations.values import to_number, to_text
from slsrt.rules.dsl.support.json_paths import parse_json
from slsrt.rules.limits import check_size

_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/=]+")
# This matches whole groups of four digits, and then the first group that padding completes.
_THROUGH_PADDING = re.compile(rb"(?:=*+[^=]=*+[^=]=?[^=]{2})*+=*+[^=]=*+[^=](?:==|=?[^=]=)")


def one_of(*choices: str) -> Convert:
    """Accept the choices in any letter case. None stands for the first."""
    spellings = {choice.lower(): choice for choice in choices}

    def choose(value: object) -> str:
        choice = choices[0] if value is None else spellings.get(str(value).lower())
        if choice is None:
            message = f"expected one of {', '.join(choices)}, not {value!r:.80}"
            raise MisspeltName.of(message, str(value), choices)
        return choice

    return Convert(choose, choices)


def to_integer(value: object) -> int:
    number = to_number(value)
    if isinstance(number, float) and not number.is_integer():
        raise ValueError(f"expected a whole number, not {value!r:.80}")
    return int(number)


def to_bytes(value: object, encoding: str = "utf-8") -> bytes:
    if value is None:
        raise TypeError("expected text or bytes, not None; is a field missing?")
    return value if isinstance(value, bytes) else to_text(value).encode(encoding)


def require_bytes(value: object) -> bytes:
    if not isinstance(value, bytes):
        raise TypeError(f"expected bytes, not {type(value).__name__}; str_encode makes them")
    return value


def to_present_text(value: object) -> str:
    if value is None:
        raise TypeError("expected text, not None; is a field missing?")
    return to_text(value)


def to_list(value: object) -> Sequence[Any]:
    items = parse_json(value) if isinstance(value, (str, bytes)) else value
    if not isinstance(items, (list, tuple)):
        raise TypeError(f"expected a list or a JSON array, not {value!r:.80}")
    return items


def one_or_list(value: object) -> Sequence[Any]:
    """Return the items of a list or a JSON array, or else the value as the only item."""
    is_list = isinstance(value, list | tuple) or str(value).startswith("[")
    return to_list(value) if is_list else [value]


def to_dictionary(value: object) -> Mapping[Any, Any]:
    entries = parse_json(value) if isinstance(value, (str, bytes)) else value
    if not isinstance(entries, (dict, Mapping)):
        raise TypeError(f"expected a dictionary or a JSON object, not {value!r:.80}")
    return entries


def decode_base64(text: bytes) -> bytes:
    """Stop at the padding, which newer releases of Python read past."""
    has_inner_padding = b"=" in text.rstrip(b"=")
    if has_inner_padding and (padded := _THROUGH_PADDING.match(_NOT_BASE64.sub(b"", text))):
        text = padded[0]
    return binascii.a2b_base64(text)


def read_bytes(data: object, layout: str, encoding: str = "utf-8") -> bytes:
    """Return the bytes that `data` spells in hex or base64, or that it is."""
    if layout == "hex":
        return binascii.a2b_hex(to_bytes(data))
    if layout == "base64":
        return decode_base64(to_bytes(data))
    return to_bytes(data, encoding)


def write_bytes(data: bytes, layout: str) -> str | bytes:
    if layout == "hex":
        check_size(len(data) * 2, "the encoded text")
        return data.hex()
    if layout == "base64":
        check_size(len(data) * 4 // 3, "the encoded text")
        return binascii.b2a_base64(data, newline=False).decode()
    return data


def decode_text(data: bytes, encoding: str, errors: str = "strict") -> str:
    text = data.decode(encoding, errors)
    text.encode()  # Some codecs give lone surrogates, which no field can hold.
    return text


def to_encoding(name: str) -> str:
    return codecs.lookup(name).name


Integer: TypeAlias = Annotated[int, Convert(to_integer)]
PresentText: TypeAlias = Annotated[str, Convert(to_present_text)]
"""As `Text`, but None fails instead of reading "None"."""
Binary: TypeAlias = Annotated[bytes, Convert(to_bytes)]
List: TypeAlias = Annotated[Sequence[Any], Convert(to_list)]
Dictionary: TypeAlias = Annotated[Mapping[Any, Any], Convert(to_dictionary)]
CodecName: TypeAlias = Annotated[str, Convert(to_encoding)]
Errors: TypeAlias = Annotated[
    str, one_of("ignore", "strict", "replace", "xmlcharrefreplace", "backslashreplace")
]
BinaryFormat: TypeAlias = Annotated[str, one_of("raw", "bytes", "hex", "base64")]
"""How bytes are spelt, for `read_bytes` and `write_bytes`."""
