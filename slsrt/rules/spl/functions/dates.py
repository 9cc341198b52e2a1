"""Dates and times."""

import calendar
import functools
import math
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, TypeAlias

from slsrt.core.declaring import Convert
from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.context import Context
from slsrt.rules.spl import times
from slsrt.rules.spl.casts import round_half_away
from slsrt.rules.spl.errors import EvaluationError
from slsrt.rules.spl.expressions import Compiler
from slsrt.rules.spl.registry import function
from slsrt.rules.spl.remembering import Remembered
from slsrt.rules.spl.terms import Inline, Term
from slsrt.rules.spl.time_formats import TimeReader, TimeWriter, joda, mysql, reader, writer
from slsrt.rules.spl.times import DAY, MILLISECOND, MINUTE, SECOND

_LENGTHS = {
    "millisecond": MILLISECOND,
    "second": SECOND,
    "minute": MINUTE,
    "hour": 3600 * SECOND,
    "day": DAY,
    "week": 7 * DAY,
}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_A_MONDAY = 4 * DAY
_SUNDAY = "timestamp '2025-03-09 12:30:45.678'"


def _unit(text: str) -> str:
    if text.lower() not in _LENGTHS | _MONTHS:
        raise EvaluationError(f"the units of time are {', '.join(_LENGTHS | _MONTHS)}")
    return text.lower()


def _date_unit(text: str) -> str:
    if _LENGTHS.get(_unit(text), DAY) < DAY:
        raise EvaluationError("the unit for a date must be a day or more")
    return text.lower()


def _inline_format(_compiler: Compiler, _value: Term, format: Term) -> Inline | None:
    return Inline("{1}({0})") if format.is_constant else None


def _inline_parse(compiler: Compiler, _text: Term, format: Term) -> Inline | None:
    if not format.is_constant:
        return None
    program = compiler.program
    return Inline(Remembered(format.constant).template(program, program.name(), "{1}"))


TimeUnit: TypeAlias = Annotated[str, Convert(_unit)]
DateUnit: TypeAlias = Annotated[str, Convert(_date_unit)]
MysqlWriter: TypeAlias = Annotated[TimeWriter, Convert(functools.partial(writer, mysql))]


@function(
    "(varchar, varchar) -> timestamp",
    Example("date_parse('09/Mar/2025:12:30:45', '%d/%b/%Y:%H:%i:%s')", "2025-03-09 12:30:45.000"),
    Example("date_parse('noon', '%H:%i')", None),
    inline=_inline_parse,
)
def date_parse(
    text: str, format: Annotated[TimeReader, Convert(functools.partial(reader, mysql))]
) -> int:
    """Read a time in UTC, in MySQL's notation. Minutes are `%i`, and `%M` is the month's name.

    The codes are `%Y %y %m %c %b %M %d %e %j %a %W %H %k %h %I %l %p %i %s %S %f %T %r`.
    """
    return format(text)


@function(
    "(timestamp, varchar) -> varchar",
    Example(f"date_format({_SUNDAY}, '%W %e %M, %l:%i %p')", "Sunday 9 March, 12:30 PM"),
    Example(f"date_format({_SUNDAY}, '%U')", ExpectedFate.REFUSED),
    inline=_inline_format,
)
def date_format(time: int, format: MysqlWriter) -> str:
    """Write a time with the codes of `date_parse`, and `%x` and `%v` for the ISO year and week."""
    return format(time)


@function(
    "(varchar, varchar) -> timestamp",
    Example(
        "parse_datetime('2025-03-09 20:30 +0800', 'yyyy-MM-dd HH:mm Z')", "2025-03-09 12:30:00.000"
    ),
    inline=_inline_parse,
    inferred="The result is a plain timestamp in UTC, which forgets the offset.",
)
def parse_datetime(
    text: str, format: Annotated[TimeReader, Convert(functools.partial(reader, joda))]
) -> int:
    """Read a time in Joda's notation, whose letters here are `y Y M d D E e a H h m s S Z`."""
    return format(text)


@function(
    "(timestamp, varchar) -> varchar",
    Example(
        f"format_datetime({_SUNDAY}, 'yyyy-MM-dd''T''HH:mm:ss.SSSZZ')",
        "2025-03-09T12:30:45.678+00:00",
    ),
    inline=_inline_format,
)
def format_datetime(
    time: int, format: Annotated[TimeWriter, Convert(functools.partial(writer, joda))]
) -> str:
    """Write a time with the letters of `parse_datetime`, and also `x w k K z`."""
    return format(time)


@function(
    "(double) -> timestamp",
    Example("from_unixtime(1741523445.5)", "2025-03-09 12:30:45.500"),
    inline=Inline(f"int({{0}} * 1000 + 0.5) * {MILLISECOND}", "1.0 <= {0} < 1e10"),
)
def from_unixtime(seconds: float) -> int:
    """Make a timestamp of seconds since the epoch, to the millisecond."""
    if math.isnan(seconds):
        raise EvaluationError("NaN is not a time")
    return times.checked(round_half_away(seconds * 1000) * MILLISECOND)


@function(
    "(timestamp) -> double",
    Example(f"to_unixtime({_SUNDAY})", "1741523445.678"),
    inline=f"({{0}} / {SECOND})",
)
def to_unixtime(time: int) -> float:
    """Give the seconds since the epoch."""
    return time / SECOND


@function(
    "() -> timestamp",
    Example("current_timestamp", "2025-03-09 12:30:45.000"),
    names=("current_timestamp", "now"),
)
def current_timestamp(*, context: Context) -> int:
    """Give the present time."""
    return from_unixtime(context.clock())


@function("() -> date", Example("current_date", "2025-03-09"))
def current_date(*, context: Context) -> int:
    """Give today's date in UTC."""
    return current_timestamp(context=context) // DAY


@function(
    "(timestamp) -> date",
    "(varchar) -> date",
    Example(f"date({_SUNDAY})", "2025-03-09"),
    Example("date('2025-3-9')", "2025-03-09"),
)
def date(time: int | str) -> int:
    """Give the date, as a cast does."""
    return (times.parse_timestamp(time) if isinstance(time, str) else time) // DAY


# Those for dates come first, since a date would also fit as a timestamp.
@function(
    "(varchar, date) -> date",
    Example("date_trunc('week', date '2025-03-09')", "2025-03-03"),
    names=("date_trunc",),
)
def truncate_date(unit: DateUnit, date: int) -> int:
    """Go back to the start of the `day`, `week` (a Monday), `month`, `quarter` or `year`."""
    return date_trunc(unit, date * DAY) // DAY


@function(
    "(varchar, timestamp) -> timestamp",
    Example(f"date_trunc('hour', {_SUNDAY})", "2025-03-09 12:00:00.000"),
)
def date_trunc(unit: TimeUnit, time: int) -> int:
    """For a timestamp, the unit may also be `millisecond`, `second`, `minute` or `hour`."""
    if unit in _LENGTHS:
        return time - (time - _A_MONDAY) % _LENGTHS[unit]
    moment = times.to_datetime(time)
    month = moment.month - (moment.month - 1) % _MONTHS[unit]
    return times.from_datetime(datetime(moment.year, month, 1))


@function(
    "(varchar, bigint, date) -> date",
    Example("date_add('month', 1, date '2025-01-31')", "2025-02-28"),
    names=("date_add",),
)
def add_to_date(unit: DateUnit, count: int, date: int) -> int:
    """Add units of time, as named for `date_trunc`."""
    return date_add(unit, count, date * DAY) // DAY


@function(
    "(varchar, bigint, timestamp) -> timestamp",
    Example(f"date_add('hour', 8, {_SUNDAY})", "2025-03-09 20:30:45.678"),
)
def date_add(unit: TimeUnit, count: int, time: int) -> int:
    """A day that the new month lacks becomes its last."""
    if unit in _LENGTHS:
        return times.checked(time + count * _LENGTHS[unit])
    moment = times.to_datetime(time)
    year, month = divmod(_month_number(moment) + count * _MONTHS[unit], 12)
    if not 1 <= year <= 9999:
        raise EvaluationError(times.OUT_OF_RANGE)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return times.from_datetime(datetime(year, month + 1, day)) + time % DAY


@function(
    "(varchar, timestamp, timestamp) -> bigint",
    Example(f"date_diff('day', date '2025-03-01', {_SUNDAY})", "8"),
)
def date_diff(unit: TimeUnit, start: int, end: int) -> int:
    """Count the whole units from `start` to `end`."""
    if end < start:
        return -date_diff(unit, end, start)
    if unit in _LENGTHS:
        return (end - start) // _LENGTHS[unit]
    months = _month_number(times.to_datetime(end)) - _month_number(times.to_datetime(start))
    return (months - (date_add("month", months, start) > end)) // _MONTHS[unit]


def _month_number(moment: datetime) -> int:
    return moment.year * 12 + moment.month - 1


def _declare_part(names: str, get: Callable[[datetime], int], gives: str, result: str) -> None:
    def body(time: int) -> int:
        return get(times.to_datetime(time))

    body.__doc__ = f"Give {gives}."
    example = Example(f"{names.split()[0]}({_SUNDAY})", result)
    function("(timestamp) -> bigint", example, names=names.split())(body)


def _declare_clock_part(unit: str, count: int, result: str) -> None:
    length = _LENGTHS[unit]

    def body(time: int) -> int:
        return time // length % count

    body.__doc__ = f"Give the {unit}."
    example, inline = Example(f"{unit}({_SUNDAY})", result), f"({{0}} // {length} % {count})"
    function("(timestamp) -> bigint", example, names=(unit,), inline=inline)(body)


_declare_part("year", lambda t: t.year, "the year", "2025")
_declare_part("quarter", lambda t: (t.month + 2) // 3, "the quarter, from 1", "1")
_declare_part("month", lambda t: t.month, "the month, from 1", "3")
_declare_part("week week_of_year", lambda t: t.isocalendar().week, "the ISO week", "10")
_declare_part("year_of_week yow", lambda t: t.isocalendar().year, "the ISO week's year", "2025")
_declare_part("day day_of_month", lambda t: t.day, "the day of the month", "9")
_declare_part("day_of_week dow", datetime.isoweekday, "the day of the week; Monday is 1", "7")
_declare_part("day_of_year doy", lambda t: t.timetuple().tm_yday, "the day of the year", "68")
_declare_clock_part("hour", 24, "12")
_declare_clock_part("minute", 60, "30")
_declare_clock_part("second", 60, "45")
_declare_clock_part("millisecond", 1000, "678")
