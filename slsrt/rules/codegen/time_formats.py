"""Quick parsers for constant time formats.

Each takes only the strict, padded spelling of its format. All other text, and so every error, is
left to the plain parser.
"""

import functools
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple, TypeVar

from slsrt.rules.codegen.timestamps import (
    TIME_TEXT_LENGTH,
    parse_with_format,
    since_epoch,
    to_timestamp,
)

_MONTHS = "January February March April May June July August September October November December"
_LONG_MONTHS = {name: number for number, name in enumerate(_MONTHS.split(), 1)}
_SHORT_MONTHS = {name[:3]: number for name, number in _LONG_MONTHS.items()}
_CLOCK = "%H:%M:%S"
_CLOCK_WITH_FRACTION = re.compile(f"((?:%[^f]|[^%])*{_CLOCK})([.,])%f((?:%[^f]|[^%])*)")
_MILLISECOND = timedelta(milliseconds=1)
_REMEMBERED = 4096

_T = TypeVar("_T")


class _Directive(NamedTuple):
    part: str
    """Which argument of `datetime` it gives."""
    regex: str
    width: int | None
    read: Callable[[str], Any] = int


@functools.cache
def _zone(text: str) -> timezone:
    if text == "Z":
        return UTC
    offset = timedelta(hours=int(text[1:3]), minutes=int(text[-2:]))
    return timezone(-offset if text[0] == "-" else offset)


_DIRECTIVES = {
    "%Y": _Directive("year", r"\d{4}", 4),
    "%y": _Directive("year", r"\d\d", 2, lambda text: (int(text) + 31) % 100 + 1969),
    "%m": _Directive("month", "0[1-9]|1[0-2]", 2),
    "%b": _Directive("month", "|".join(_SHORT_MONTHS), 3, _SHORT_MONTHS.__getitem__),
    "%B": _Directive("month", "|".join(_LONG_MONTHS), None, _LONG_MONTHS.__getitem__),
    "%d": _Directive("day", r"0[1-9]|[12]\d|3[01]| [1-9](?!\d)", 2),
    "%a": _Directive("weekday", "Mon|Tue|Wed|Thu|Fri|Sat|Sun", 3, str),
    "%H": _Directive("hour", r"[01]\d|2[0-3]", 2),
    "%M": _Directive("minute", r"[0-5]\d", 2),
    "%S": _Directive("second", r"[0-5]\d", 2),
    # `strptime` would read on into any digits after these two.
    "%f": _Directive("microsecond", r"\d{1,6}(?!\d)", None, lambda text: int(f"{text:0<6.6}")),
    "%z": _Directive("tzinfo", r"Z|[+-](?:[01]\d|2[0-3]):?[0-5]\d(?![\d:])", None, _zone),
}
_WITH_LONG_FRACTIONS = _DIRECTIVES | {"%f": _DIRECTIVES["%f"]._replace(regex=r"\d{1,9}(?!\d)")}
_DEFAULTS = {
    "year": 1900,
    "month": 1,
    "day": 1,
    "hour": 0,
    "minute": 0,
    "second": 0,
    "microsecond": 0,
    "tzinfo": None,
    "weekday": None,
}


def time_parser(fmt: str, *, long_fractions: bool = False) -> Callable[[str], datetime]:
    """Return `parse_with_format` for one format."""
    strict = _strict_parser(fmt, _WITH_LONG_FRACTIONS if long_fractions else _DIRECTIVES)
    return lambda text: strict(text) or parse_with_format(text, fmt, long_fractions=long_fractions)


def timestamp_parser(fmt: str) -> Callable[[str], int]:
    """Return `dt_totimestamp` of `dt_strptime` for one format."""
    return _seconds_parser(fmt, lambda text: to_timestamp(parse_with_format(text, fmt)))


def millisecond_parser(fmt: str) -> Callable[[str], int]:
    """As `timestamp_parser`, but in milliseconds, and with up to nine digits for %f."""
    parse_moment = time_parser(fmt, long_fractions=True)

    def parse_whole(text: str) -> int:
        return since_epoch(parse_moment(text)) // _MILLISECOND

    start, parts = _clock_start(fmt), _CLOCK_WITH_FRACTION.fullmatch(fmt)
    if start is None or parts is None:
        return parse_whole
    before, point, after = parts.groups()
    end = start + len("00:00:00")
    fraction_at = re.compile(rf"[{point}](\d{{1,3}})\d{{0,6}}(?!\d)", re.ASCII).match
    parse_seconds = _seconds_parser(before + after, lambda _: None)

    def parse(text: str) -> int:
        if fraction := fraction_at(text, end):
            seconds = parse_seconds(text[:end] + text[fraction.end() :])
            if seconds is not None:
                return seconds * 1000 + int(fraction[1].ljust(3, "0"))
        return parse_whole(text)

    milliseconds = {f"{point}{number:03}": number for number in range(1000)}

    def parse_ending_in_fraction(text: str) -> int:
        fraction, finer = milliseconds.get(text[end : end + 4]), text[end + 4 :]
        is_usual = not finer or (len(finer) <= 6 and finer.isdigit() and finer.isascii())
        if fraction is not None and is_usual and (seconds := parse_seconds(text[:end])) is not None:
            return seconds * 1000 + fraction
        return parse(text)

    return parse if after else parse_ending_in_fraction


def _clock_start(fmt: str) -> int | None:
    """Return where the clock is in the text, if it has a fixed place."""
    before, clock, _ = fmt.partition(_CLOCK)
    widths = [_DIRECTIVES[t].width if t in _DIRECTIVES else len(t) for t in _tokens(before)]
    return sum(filter(None, widths)) if clock and None not in widths else None


def _seconds_parser(fmt: str, otherwise: Callable[[str], _T]) -> Callable[[str], int | _T]:
    """Read the strict spelling, and pass any other text to `otherwise`.

    Where the clock has a fixed place in the text, the rest is parsed once for each day, and the
    hour and minute are added once for each minute.
    """
    strict, start = _strict_parser(fmt, _DIRECTIVES), _clock_start(fmt)
    if start is None or "%f" in fmt:
        return lambda text: to_timestamp(moment) if (moment := strict(text)) else otherwise(text)

    middle, end = start + len("00:00"), start + len("00:00:00")
    # No time in this format is so long, so what lies beyond need not be copied.
    too_far = end + len(fmt) + len(_MONTHS)
    minutes = {f"{h:02}:{m:02}": h * 3600 + m * 60 for h in range(24) for m in range(60)}
    seconds = {f":{s:02}": s for s in range(60)}
    midnights: dict[str, int] = {}
    minute_starts: dict[str, int] = {}

    def parse(text: str) -> int | _T:
        minute = text[:middle] + text[end:too_far]
        try:
            if (minute_start := minute_starts.get(minute)) is None:
                day = minute[:start] + minute[middle:]
                minute_start = midnights[day] + minutes[text[start:middle]]
                if len(minute_starts) >= _REMEMBERED:
                    minute_starts.clear()
                minute_starts[minute] = minute_start
            return minute_start + seconds[text[middle:end]]
        except KeyError:
            moment = strict(text)
        if moment is None:
            return otherwise(text)
        if len(midnights) >= _REMEMBERED:
            midnights.clear()
        day = minute[:start] + minute[middle:]
        midnights[day] = to_timestamp(moment.replace(hour=0, minute=0, second=0))
        return to_timestamp(moment)

    return parse


def _tokens(fmt: str) -> list[str]:
    return re.findall("%.?|[^%]+", fmt, re.DOTALL)


def _strict_parser(fmt: str, known: dict[str, _Directive]) -> Callable[[str], datetime | None]:
    tokens = _tokens(fmt)
    directives = [known[token] for token in tokens if token in known]
    is_known = all(token in known or not token.startswith("%") for token in tokens)
    is_repeated = len({directive.part for directive in directives}) < len(directives)
    if not is_known or is_repeated or len(fmt) > TIME_TEXT_LENGTH:
        return lambda text: None
    pattern = (f"({known[t].regex})" if t in known else re.escape(t) for t in tokens)
    match = re.compile("".join(pattern), re.ASCII).fullmatch
    defaults: list[Any] = list(_DEFAULTS.values())
    readers = [(list(_DEFAULTS).index(each.part), each.read) for each in directives]

    def parse(text: str) -> datetime | None:
        if (found := match(text)) is None:
            return None
        parts = defaults.copy()
        for (index, read), spelt in zip(readers, found.groups(), strict=False):
            parts[index] = read(spelt)
        try:
            return datetime(*parts[:-1])
        except ValueError:
            return None

    return parse
