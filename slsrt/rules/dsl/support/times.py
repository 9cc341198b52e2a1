"""Reading and writing times. Nothing here depends on the host's zone, zone files or clock."""

import functools
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo
from operator import attrgetter
from string import digits
from typing import Annotated, TypeAlias, TypeVar

from slsrt.rules.codegen.timestamps import EPOCH, check_length, to_timestamp
from slsrt.rules.dsl.declarations.registry import Convert
from slsrt.rules.dsl.declarations.values import to_number

# The hour 24 is left out, because `fromisoformat` reads it only from Python 3.14 on.
_is_iso = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ](?!24)\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?[0-5]\d)?)?",
    re.ASCII,
).fullmatch
# Any number but 20250309 and 20250309123045, which are dates.
_is_timestamp = re.compile(r"(?!(?:19|20)\d{6}(?:\d{6})?$)-?\d+(?:\.\d+)?", re.ASCII).fullmatch
_compact = re.compile(r"((?:19|20)\d{6})(?:T|(?=\d{6}$))((?!24)\d{6}Z?)", re.ASCII).fullmatch
# What follows the clock has no fraction or long number, which dateutil could take for seconds.
_around_seconds = re.compile(
    r"([^:]{0,60}\d:\d\d:)([0-5]\d)(?:[.,](\d{1,9}))?((?:[ A-Za-z()+:-]\d{0,4}){0,30})", re.ASCII
).fullmatch
_DIRECTIVE = r"(?s)%[-_0^#+]*\d*[EO]?(.)"
_SECONDS = {f":{second:02}": second for second in range(60)}
_SECONDS_WITH_POINT = {f"{second:02}{point}": second for second in range(60) for point in ".,"}
_FRACTION_STARTS = frozenset(f"{point}{digit}" for point in ".," for digit in range(10))
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)
_REMEMBERED = 4096
_LONGEST_REMEMBERED = 100
# Before 1980, some zones changed their offsets in the middle of a minute.
_WHOLE_MINUTE_ZONES = to_timestamp(datetime(1980, 1, 1))
_NUMBERS = {"Y": "year", "m": "month", "d": "day", "H": "hour", "M": "minute", "S": "second"}

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

_minute_starts: dict[tuple[str, str, date], datetime] = {}
_layouts_read: dict[str, bool] = {}
"""Whether times so laid out may go by their minute. The first that cannot ends it."""


@functools.lru_cache(maxsize=1024)
def find_zone(name: str | None) -> tzinfo | None:
    """Return the IANA zone of that name, in any letter case, from the `tzdata` package."""
    if name is None:
        return None
    from importlib.resources import files
    from zoneinfo import ZoneInfo

    package = files("tzdata")
    for key in (package / "zones").read_text("ascii").split():
        if key.lower() == str(name).lower():
            with (package / "zoneinfo" / key).open("rb") as file:
                return ZoneInfo.from_file(file, key)
    raise ValueError(f"unknown time zone {name!r}; use a name such as 'Asia/Shanghai' or 'UTC'")


def to_datetime(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    raise TypeError(f"expected a datetime, not {value!r:.80}; dt_parse makes one")


def from_timestamp(seconds: float, zone: tzinfo | None = None) -> datetime:
    """Return the time in `zone`, or else in UTC with no zone attached."""
    try:
        if zone is None:
            return EPOCH + timedelta(0, seconds)
        return datetime.fromtimestamp(seconds, zone)
    except (OverflowError, OSError, ValueError):
        raise ValueError(f"timestamp {seconds} is out of range; it must be in seconds") from None


def read_time(value: object, clock: Callable[[], float], zone: tzinfo | None = None) -> datetime:
    """Read text, a timestamp or a datetime. `zone` labels a time without one, and converts others.

    The clock supplies the date for text that lacks some of it.
    """
    if isinstance(value, str):
        if _is_iso(value):
            moment = datetime.fromisoformat(value)
        elif _is_timestamp(text := value.strip()):
            return from_timestamp(to_number(text), zone)
        else:
            moment = _read_free_form(text, from_timestamp(clock(), zone).date())
    elif isinstance(value, (int, float)):
        return from_timestamp(value, zone)
    elif isinstance(value, date):
        moment = to_datetime(value)
    else:
        raise TypeError(f"expected text, a timestamp or a datetime, not {value!r:.80}")
    if zone is None:
        return moment
    if moment.tzinfo is None:
        return with_zone(moment, zone)
    return moment.astimezone(zone)


def with_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    return datetime.combine(moment, moment.time(), zone)  # `replace` takes thrice as long.


def timestamp_reader(clock: Callable[[], float], zone: tzinfo | None) -> Callable[[object], int]:
    """Return `to_timestamp` of `read_time`, which reads a text only once for each minute.

    It is for one batch, since it keeps the dates that the clock supplied.
    """
    starts: dict[str, int] = {}
    # The latest time with a fraction had this text before its seconds, and this after the fraction.
    opening, closing, latest_start = "", "", 0

    def read(value: object) -> int:
        nonlocal opening, closing, latest_start
        if type(value) is not str or len(value) > _LONGEST_REMEMBERED:
            return to_timestamp(read_time(value, clock, zone))
        if opening and (rest := value.removeprefix(opening)) != value:
            second = _SECONDS_WITH_POINT.get(rest[:3])
            if second is not None and (after := rest[3:]).lstrip(digits) == closing != after:
                return latest_start + second
        at = value.find(":") + 3
        if (second := _SECONDS.get(value[at : at + 3])) is None:
            return to_timestamp(read_time(value, clock, zone))
        after = value[at + 3 :]
        if has_fraction := after[:2] in _FRACTION_STARTS:
            after = after[1:].lstrip(digits)
        minute = value[:at] + after
        if (start := starts.get(minute)) is not None:
            if has_fraction:
                opening, closing, latest_start = value[: at + 1], after, start
            return start + second
        seconds = to_timestamp(read_time(value, clock, zone))
        if seconds >= _WHOLE_MINUTE_ZONES and _goes_by_minute(value, clock, zone):
            _remember(starts, minute, seconds - second)
        return seconds

    return read


def _goes_by_minute(text: str, clock: Callable[[], float], zone: tzinfo | None) -> bool:
    if _is_iso(text):
        return True
    found = _around_seconds(text)
    return bool(
        found and (found[1], found[4], from_timestamp(clock(), zone).date()) in _minute_starts
    )


def _read_free_form(text: str, today: date) -> datetime:
    """As `parse_free_form`, which is slow, and so is asked only once for each minute of a log."""
    if not (found := _around_seconds(text)):
        if compact := _compact(text):
            with suppress(ValueError):
                return datetime.fromisoformat("T".join(compact.groups()))
        return parse_free_form(text, today)
    before, seconds, fraction, after = found.groups()
    minute = before, after, today
    if (start := _minute_starts.get(minute)) is None:
        # A text that cannot be read would be parsed twice, so a new layout must prove itself.
        layout = f"{before}{after}".translate(_DIGITS_TO_ZERO)
        if not (_layouts_read.get(layout) and (start := _start_of_minute(*minute))):
            moment = parse_free_form(text, today)
            _remember(_layouts_read, layout, layout not in _layouts_read)
            return moment
        _remember(_minute_starts, minute, start)
    return start + timedelta(0, int(seconds), int(f"{fraction:0<6.6}") if fraction else 0)


def _remember(answers: dict[_Key, _Value], key: _Key, value: _Value) -> None:
    if len(answers) >= _REMEMBERED:
        answers.clear()
    answers[key] = value


def _start_of_minute(before: str, after: str, today: date) -> datetime | None:
    """Return None unless dateutil reads what stands between the two as the seconds."""
    try:
        moment = parse_free_form(f"{before}59.999999{after}", today)
    except Exception:  # The error is to come from the real text.
        return None
    is_read = (moment.second, moment.microsecond) == (59, 999_999)
    return moment.replace(second=0, microsecond=0) if is_read else None


@functools.lru_cache(maxsize=256)
def parse_free_form(text: str, today: date) -> datetime:
    check_length(text)
    # dateutil reads GMT+8 as POSIX does, to the west. Logs mean the east.
    return _free_form_parser(today)(re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text))


@functools.lru_cache(maxsize=4)
def _free_form_parser(today: date) -> Callable[[str], datetime]:
    from dateutil.parser import parser, parserinfo

    class Calendar(parserinfo):
        def convertyear(self, year: int, century_specified: bool = False) -> int:
            if year >= 100 or century_specified:
                return year
            earliest = today.year - 50
            return earliest + (year - earliest) % 100

    def stated_zone(_name: str | None, offset: int | None) -> tzinfo | None:
        return None if offset is None else timezone(timedelta(seconds=offset))

    parse = parser(Calendar()).parse
    return lambda text: parse(text, default=to_datetime(today), tzinfos=stated_zone)


@functools.lru_cache(maxsize=256)
def time_formatter(fmt: str) -> Callable[[datetime], str]:
    """Return `strftime` for a format, without the directives that C would answer from the host."""
    if not isinstance(fmt, str):
        raise TypeError(f"a time format is text, not {fmt!r:.80}")
    check_length(fmt)
    portable = re.sub(_DIRECTIVE, lambda m: f"%{m[1]}" if m[1] in "szZ%" else m[0], fmt)
    has_timestamp = "%s" in portable
    if re.fullmatch("(?:[^%]|%[YmdHMS])+", fmt) and "%" in fmt and fmt.isprintable():
        # `strftime` takes three times as long to write these.
        numbers = attrgetter(*(_NUMBERS[letter] for letter in re.findall("%(.)", fmt)))
        template = re.sub("%(.)", lambda found: "%04d" if found[1] == "Y" else "%02d", fmt)
        return lambda moment: template % numbers(moment)

    def write(moment: datetime) -> str:
        if has_timestamp or moment.year < 1000:
            ours = {"%s": str(to_timestamp(moment)), "%Y": f"{moment.year:04}"}
            return moment.strftime(re.sub("%.", lambda m: ours.get(m[0], m[0]), portable))
        return moment.strftime(portable)

    return write


Datetime: TypeAlias = Annotated[datetime, Convert(to_datetime)]
Zone: TypeAlias = Annotated[tzinfo | None, Convert(find_zone)]
TimeFormat: TypeAlias = Annotated[Callable[[datetime], str], Convert(time_formatter)]
