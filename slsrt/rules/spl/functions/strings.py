"""Text."""

import re
import uuid
from typing import Any

from slsrt.core.examples import Example, Matching
from slsrt.rules.context import Context
from slsrt.rules.limits import VALUE_BYTES, check_size
from slsrt.rules.spl.errors import EvaluationError
from slsrt.rules.spl.expressions import Compiler
from slsrt.rules.spl.registry import function
from slsrt.rules.spl.terms import Inline, Term

_TRIM = "(varchar, varchar?) -> varchar"
_PAD = "(varchar, bigint, varchar) -> varchar"
_PADS_SIMPLY = f"len({{0}}) <= {{1}} <= {VALUE_BYTES} and len({{2}}) == 1"
_FIND = "(varchar, varchar, bigint?) -> bigint"
_CANNOT_PASS_LIMIT = f"(len({{0}}) + 1) * (len({{2}}) + 1) <= {VALUE_BYTES}"
_CONTROLS = dict(zip("abfnrtv\\\"'", "\a\b\f\n\r\t\v\\\"'", strict=True))
_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(32), 127)} | {
    ord(character): f"\\{letter}" for letter, character in _CONTROLS.items() if letter not in "\"'"
}


@function("(bigint) -> varchar", Example("chr(26085)", "日"))
def chr_(code: int) -> str:
    """Give the character with a code point."""
    if not 0 <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise EvaluationError("the number is not a code point")
    return chr(code)


@function("(varchar) -> integer", Example("codepoint('A')", "65"))
def codepoint(character: str) -> int:
    """Give the code point of a single character."""
    if len(character) != 1:
        raise EvaluationError("codepoint needs exactly one character")
    return ord(character)


def _inline_concat(_compiler: Compiler, *parts: Term) -> Inline | None:
    """The text is measured only once it is built, so it must be of few parts."""
    joined = " + ".join(f"{{{number}}}" for number in range(len(parts)))
    return Inline("{t}", f"len({{t}} := {joined}) <= {VALUE_BYTES}") if len(parts) <= 8 else None


@function(
    "(varchar...) -> varchar",
    "(varbinary...) -> varbinary",
    Example("concat(host, ':', port)", "db:3306", {"host": "db", "port": "3306"}),
    Example("'user-' || id", None),
    names=("concat", "||"),
    inline=_inline_concat,
)
def concat(*parts: Any) -> object:
    """Join texts. If one is null, so is the result."""
    check_size(sum(map(len, parts)), "the joined text")
    return parts[0][:0].join(parts)


@function(
    "(varchar) -> bigint",
    "(varbinary) -> bigint",
    Example("length('日志')", "2"),
    inline="len({0})",
)
def length(text: str | bytes) -> int:
    """Count characters, or bytes."""
    return len(text)


@function("(varchar) -> varchar", Example("lower('WARN')", "warn"), inline="{0}.lower()")
def lower(text: str) -> str:
    """Change to lower case."""
    return text.lower()


@function("(varchar) -> varchar", Example("upper('get')", "GET"), inline="{0}.upper()")
def upper(text: str) -> str:
    """Change to upper case."""
    return text.upper()


@function(
    _TRIM,
    Example("trim('  ok ')", "ok"),
    Example("trim('[ok]', '[]')", "ok"),
    inline={1: "{0}.strip()", 2: "{0}.strip({1})"},
)
def trim(text: str, characters: str | None = None) -> str:
    """Remove white space, or the given characters, from both ends."""
    return text.strip(characters)


@function(
    _TRIM, Example("ltrim('007', '0')", "7"), inline={1: "{0}.lstrip()", 2: "{0}.lstrip({1})"}
)
def ltrim(text: str, characters: str | None = None) -> str:
    """Remove white space, or the given characters, from the start."""
    return text.lstrip(characters)


@function(
    _TRIM,
    Example("rtrim('/cart//', '/')", "/cart"),
    inline={1: "{0}.rstrip()", 2: "{0}.rstrip({1})"},
)
def rtrim(text: str, characters: str | None = None) -> str:
    """Remove white space, or the given characters, from the end."""
    return text.rstrip(characters)


@function(
    _PAD, Example("lpad('7', 3, '0')", "007"), inline=Inline("{0}.rjust({1}, {2})", _PADS_SIMPLY)
)
def lpad(text: str, size: int, padding: str) -> str:
    """Pad at the start, or cut at the end, to `size` characters."""
    return _padding(text, size, padding) + text[:size]


@function(
    _PAD,
    Example("rpad('ab', 5, '.-')", "ab.-."),
    inline=Inline("{0}.ljust({1}, {2})", _PADS_SIMPLY),
)
def rpad(text: str, size: int, padding: str) -> str:
    """Pad or cut at the end, to `size` characters."""
    return text[:size] + _padding(text, size, padding)


def _padding(text: str, size: int, padding: str) -> str:
    if size < 0 or not padding:
        raise EvaluationError("padding needs a size of 0 or more, and text to pad with")
    check_size(size, "the padded text")
    missing = max(0, size - len(text))
    return (padding * (missing // len(padding) + 1))[:missing]


def _inline_replace(_compiler: Compiler, _text: Term, old: Term, new: Term) -> Inline:
    cannot_grow = old.is_constant and new.is_constant and len(new.constant) <= len(old.constant)
    return Inline("{0}.replace({1}, {2})", None if cannot_grow else _CANNOT_PASS_LIMIT)


@function(
    "(varchar, varchar, varchar?) -> varchar",
    Example("replace('a-b-c', '-', '/')", "a/b/c"),
    inline={2: "{0}.replace({1}, '')", 3: _inline_replace},
)
def replace(text: str, old: str, new: str = "") -> str:
    """Replace, or remove, every occurrence of `old`."""
    if len(new) > len(old):
        check_size(len(text) + text.count(old) * (len(new) - len(old)), "the new text")
    return text.replace(old, new)


@function("(varchar) -> varchar", "(array(T)) -> array(T)", Example("reverse('live')", "evil"))
def reverse(value: str | list[Any]) -> object:
    """Reverse a text or an array."""
    return value[::-1]


@function(
    "(varchar, varchar, bigint?) -> array(varchar)",
    Example("split('a/b/c', '/', 2)", '["a","b/c"]'),
    inline={2: Inline("{0}.split({1})", "{1}")},
)
def split(text: str, separator: str, limit: int | None = None) -> list[str]:
    """Split into at most `limit` pieces. An empty separator splits between characters."""
    if limit is None:
        return text.split(separator) if separator else list(text)
    if limit <= 0:
        raise EvaluationError("split needs a positive limit")
    if separator:
        return text.split(separator, limit - 1)
    return [*text[: limit - 1], *filter(None, [text[limit - 1 :]])]


def _inline_split_part(_compiler: Compiler, _text: Term, separator: Term, index: Term) -> Inline:
    if (
        not (separator.is_constant and separator.constant and index.is_constant)
        or index.constant < 1
    ):
        return Inline("{t}[{2} - 1]", "{1} and 0 < {2} <= len({t} := {0}.split({1}, {2}))")
    if index.constant == 1:
        return Inline("{0}.partition({1})[0]")
    return Inline("{t}[{2} - 1]", "len({t} := {0}.split({1}, {2})) >= {2}")


@function(
    "(varchar, varchar, bigint) -> varchar",
    Example("split_part('a/b/c', '/', 2)", "b"),
    inline=_inline_split_part,
)
def split_part(text: str, separator: str, index: int) -> str | None:
    """Give one piece, counting from 1, or null if there are too few."""
    if index <= 0:
        raise EvaluationError("split_part needs a positive index")
    pieces = text.split(separator, index) if separator else text
    return pieces[index - 1] if index <= len(pieces) else None


@function(
    "(varchar, varchar, varchar) -> map(varchar, varchar)",
    Example("split_to_map('a:1;b:2', ';', ':')['b']", "2"),
)
def split_to_map(text: str, between_entries: str, after_key: str) -> dict[str, str]:
    """Split into entries. It fails if a key repeats, or an entry is not one key and one value."""
    if not between_entries or not after_key or between_entries == after_key:
        raise EvaluationError("split_to_map needs two different separators")
    entries = text.removesuffix(between_entries).split(between_entries) if text else []
    result = {}
    try:
        for entry in entries:
            key, value = entry.split(after_key)
            result[key] = value
    except ValueError:
        raise EvaluationError(
            "split_to_map met an entry that is not one key and one value"
        ) from None
    if len(result) < len(entries):
        raise EvaluationError("split_to_map met a key twice")
    return result


@function(
    _FIND,
    Example("strpos('a/b/c', '/', 2)", "4"),
    Example("strpos('a', '/')", "0"),
    inline={2: "({0}.find({1}) + 1)"},
)
def strpos(text: str, part: str, occurrence: int = 1) -> int:
    """Give the position of `part`, counting from 1, or 0."""
    if occurrence <= 0:
        raise EvaluationError("the occurrence must be positive")
    position = 0
    for _ in range(occurrence if part else 1):
        if not (position := text.find(part, position) + 1):
            break
    return position


@function(_FIND, Example("strrpos('a/b/c', '/')", "4"))
def strrpos(text: str, part: str, occurrence: int = 1) -> int:
    """Give the position of `part`, searching from the end, or 0."""
    mirrored = strpos(text[::-1], part[::-1], occurrence)
    return len(text) - len(part) - mirrored + 2 if mirrored and part else mirrored


def _inline_substr(_compiler: Compiler, _text: Term, *bounds: Term) -> Inline:
    if not all(bound.is_constant and bound.constant > 0 for bound in bounds):
        if bounds[1:]:
            return Inline("{0}[{1} - 1:{1} - 1 + {2}]", "{1} > 0 and {2} > 0")
        return Inline("{0}[{1} - ({1} > 0):]", "{1} and {1} >= -len({0})")
    first = bounds[0].constant - 1
    return Inline(f"{{0}}[{first}:{first + bounds[1].constant if bounds[1:] else ''}]")


@function(
    "(varchar, bigint, bigint?) -> varchar",
    Example("substr('checkout', 6)", "out"),
    Example("substr('checkout', -3, 2)", "ou"),
    inline=_inline_substr,
    names=("substr", "substring"),
)
def substr(text: str, start: int, length: int | None = None) -> str:
    """Give the characters from `start`, which counts from 1, or back from the end if negative."""
    first = start - 1 if start >= 0 else len(text) + start
    if first < 0:
        return ""
    if length is None:
        return text[first:]
    return text[first : first + length] if length > 0 else ""


@function("(varchar) -> varbinary", Example("length(to_utf8('日志'))", "6"), inline="{0}.encode()")
def to_utf8(text: str) -> bytes:
    """Encode as UTF-8."""
    return text.encode()


@function("(varbinary, varchar?) -> varchar", Example("from_utf8(from_hex('6FFF6B'), '?')", "o?k"))
def from_utf8(data: bytes, replacement: str | None = None) -> str:
    """Decode UTF-8. Invalid bytes become U+FFFD, or `replacement`."""
    if replacement is None:
        return data.decode(errors="replace")
    if len(replacement) > 1:
        raise EvaluationError("the replacement must be one character, or empty")
    return re.sub("[\udc80-\udcff]", lambda _: replacement, data.decode(errors="surrogateescape"))


@function("() -> varchar", Example("str_uuid()", Matching("[0-9a-f-]{36}")))
def str_uuid(*, context: Context) -> str:
    """Make a random UUID."""
    return str(uuid.UUID(int=context.random.getrandbits(128), version=4))


@function(
    "(varchar) -> varchar",
    Example("ascii_escape('a' || chr(9) || 'b')", r"a\tb"),
    inferred="Backslashes and control characters are escaped as in C, and nothing else.",
)
def ascii_escape(text: str) -> str:
    """Write control characters as backslash escapes."""
    escaped = text.translate(_ESCAPES)
    check_size(len(escaped), "the escaped text")
    return escaped


@function(
    "(varchar) -> varchar",
    Example(r"ascii_unescape('say \x22hi\x22')", 'say "hi"'),
    inferred="It reads C's escapes, and leaves any other backslash alone.",
)
def ascii_unescape(text: str) -> str:
    r"""Read backslash escapes such as `\n` and `\x22`, which a string literal leaves as written."""

    def unescape(found: re.Match[bytes]) -> bytes:
        if found[1]:
            return bytes([int(found[1], 16)])
        return _CONTROLS[found[2].decode()].encode()

    pattern = rb"""\\(?:x([0-9A-Fa-f]{2})|([abfnrtv\\"']))"""
    return re.sub(pattern, unescape, text.encode()).decode(errors="replace")


@function("(varchar) -> varchar", Example(r"unicode_unescape('\u65e5\u5fd7')", "日志"))
def unicode_unescape(text: str) -> str:
    r"""Read `\uXXXX` escapes."""
    return re.sub(r"(?:\\u[0-9A-Fa-f]{4})+", lambda found: _from_utf16(found[0]), text)


def _from_utf16(escapes: str) -> str:
    return bytes.fromhex(escapes.replace("\\u", "")).decode("utf-16-be", errors="replace")
