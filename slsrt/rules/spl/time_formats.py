"""SPL's two notations for times: MySQL's (`%Y-%m-%d`) and Joda's (`yyyy-MM-dd`).

Both become `FormatPart`s. Reading goes through `strptime`'s notation, and so shares the DSL's
quick parsers.
"""

import functools
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple, TypeAlias

from slsrt.rules.codegen.time_formats import millisecond_parser, timestamp_parser
from slsrt.rules.codegen.timestamps import TIME_TEXT_LENGTH
from slsrt.rules.spl import times
from slsrt.rules.spl.errors import EvaluationError
from slsrt.rules.spl.terms import escape_braces

TimeReader: TypeAlias = Callable[[str], int]
TimeWriter: TypeAlias = Callable[[int], str]

_REMEMBERED_MINUTES = 64
_THREE_DIGITS = [f"{number:03}" for number in range(1000)]


class FormatPart(NamedTuple):
    write: Callable[[datetime], str]
    """Gives its template for one minute, in which `{0}` is the second and `{1}` the millisecond."""
    directive: str | None
    """How `strptime` reads it, if it can."""


Notation: TypeAlias = Callable[[str], Iterator[FormatPart]]


def _literal(text: str) -> FormatPart:
    template = escape_braces(text)
    return FormatPart(lambda _: template, text.replace("%", "%%"))


def _number(get: Callable[[datetime], int], width: int, directive: str | None) -> FormatPart:
    return FormatPart(lambda moment: f"{get(moment):0{width}}", directive)


def _name(directive: str) -> FormatPart:
    return FormatPart(lambda moment: moment.strftime(directive), directive)


def _fraction(digits: int) -> FormatPart:
    return FormatPart(lambda _: f"{{1:0<{digits}.{digits}}}", "%f")


_JODA_NUMBERS: dict[str, tuple[Callable[[datetime], int], str | None]] = {
    "y": (lambda t: t.year, "%Y"),
    "Y": (lambda t: t.year, "%Y"),
    "x": (lambda t: t.isocalendar().year, None),
    "w": (lambda t: t.isocalendar().week, None),
    "e": (datetime.isoweekday, "%u"),
    "D": (lambda t: t.timetuple().tm_yday, "%j"),
    "M": (lambda t: t.month, "%m"),
    "d": (lambda t: t.day, "%d"),
    "H": (lambda t: t.hour, "%H"),
    "k": (lambda t: t.hour or 24, None),
    "h": (lambda t: t.hour % 12 or 12, "%I"),
    "K": (lambda t: t.hour % 12, None),
    "m": (lambda t: t.minute, "%M"),
}
_MYSQL_AS_JODA = {
    "Y": "yyyy", "y": "yy", "m": "MM", "c": "M", "b": "MMM", "M": "MMMM", "d": "dd", "e": "d",
    "j": "DDD", "a": "EEE", "W": "EEEE", "v": "ww", "x": "xxxx", "p": "a", "f": "SSSSSS",
    "H": "HH", "k": "H", "h": "hh", "I": "hh", "l": "h", "i": "mm", "s": "ss", "S": "ss",
    "T": "HH:mm:ss", "r": "hh:mm:ss a",
}  # fmt: skip
_MYSQL_UNSUPPORTED = "DUuVwX"


def joda(text: str) -> Iterator[FormatPart]:
    for found in re.finditer(r"([A-Za-z])\1*|'((?:[^']|'')*+)'|(.)", text, re.DOTALL):
        letter, quoted, other = found.groups()
        if other == "'":
            raise EvaluationError("a quote in the time format is never closed")
        if letter:
            yield _joda_field(letter, len(found[0]))
        else:
            yield _literal(other or quoted.replace("''", "'") or "'")


def _joda_field(letter: str, count: int) -> FormatPart:
    match letter, count:
        case "y" | "Y", 2:
            return _number(lambda t: t.year % 100, 2, "%y")
        case "M", _ if count >= 3:
            return _name("%b" if count == 3 else "%B")
        case "E", _:
            return _name("%a" if count <= 3 else "%A")
        case "a", _:
            return _name("%p")
        case "s", _:
            return FormatPart(lambda _: f"{{0:0{count}}}", "%S")
        case "S", _:
            return _fraction(count)
        case "Z", 1 | 2:
            return FormatPart(lambda _: "+0000" if count == 1 else "+00:00", "%z")
        case "Z" | "z", _:
            return FormatPart(lambda _: "UTC", None)
    if letter not in _JODA_NUMBERS:
        raise EvaluationError(f"slsrt does not support {letter} in a time format")
    get, directive = _JODA_NUMBERS[letter]
    return _number(get, count, directive)


def mysql(text: str) -> Iterator[FormatPart]:
    for code, other in re.findall(r"%(.)|(.)", text, re.DOTALL):
        if code in _MYSQL_AS_JODA:
            yield from joda(_MYSQL_AS_JODA[code])
        elif code and code in _MYSQL_UNSUPPORTED:
            raise EvaluationError(f"%{code} is not supported in a time format")
        else:
            yield _literal(code or other)


def _parts(notation: Notation, text: str) -> list[FormatPart]:
    if len(text) > TIME_TEXT_LENGTH // 4:
        raise EvaluationError(f"a time format is limited to {TIME_TEXT_LENGTH // 4} characters")
    return list(notation(text))


@functools.lru_cache(maxsize=256)
def writer(notation: Notation, text: str) -> TimeWriter:
    writers = [part.write for part in _parts(notation, text)]

    @functools.lru_cache(maxsize=_REMEMBERED_MINUTES)
    def template(minute: int) -> str:
        moment = times.to_datetime(minute * times.MINUTE)
        return "".join([write_piece(moment) for write_piece in writers])

    def write(timestamp: int) -> str:
        minute, milliseconds = divmod(timestamp // times.MILLISECOND, 60_000)
        return template(minute).format(milliseconds // 1000, _THREE_DIGITS[milliseconds % 1000])

    return write


@functools.lru_cache(maxsize=256)
def reader(notation: Notation, text: str) -> TimeReader:
    directives = [part.directive for part in _parts(notation, text)]
    fields = [found for found in directives if found and re.fullmatch("%[A-Za-z]", found)]
    if None in directives or len(set(fields)) < len(fields):
        raise EvaluationError("slsrt cannot read a week, a zone's name or a repeated field")
    fmt = "".join(filter(None, directives))
    # Without a year, `strptime` takes 1900 and SPL takes 1970.
    year = "" if {"%Y", "%y"} & set(fields) else "1970 "
    fmt = f"%Y {fmt}" if year else fmt
    parse = millisecond_parser(fmt) if "%f" in fields else timestamp_parser(fmt)
    unit = times.MILLISECOND if "%f" in fields else times.SECOND

    first, last = times.FIRST, times.LAST

    def read(text: str) -> int:
        try:
            timestamp = parse(year + text) * unit
        except ValueError:
            raise EvaluationError("the time does not match its format") from None
        return timestamp if first <= timestamp <= last else times.checked(timestamp)

    return read
