"""Date and time functions. A time without a zone counts as UTC."""

import math
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import partial
from operator import attrgetter
from typing import Annotated, Any, TypeAlias

from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.codegen.operands import Operand
from slsrt.rules.codegen.time_formats import time_parser, timestamp_parser
from slsrt.rules.codegen.timestamps import parse_with_format, since_epoch, to_timestamp
from slsrt.rules.context import Context
from slsrt.rules.dsl.declarations.parameters import one_of
from slsrt.rules.dsl.declarations.registry import Convert, function
from slsrt.rules.dsl.declarations.values import Number, Text
from slsrt.rules.dsl.generate.expressions import ExpressionWriter
from slsrt.rules.dsl.support.times import (
    Datetime,
    TimeFormat,
    Zone,
    from_timestamp,
    read_time,
    timestamp_reader,
    with_zone,
)
from slsrt.rules.dsl.tree import Call, Converted, Expression, fixed_values

_UTC_DEFAULT = "The example without a zone is in UTC+8, but the stated default, UTC, is followed."

_ROUNDINGS: dict[str, Callable[[Any], int]] = {
    "floor": math.floor,
    "int": math.trunc,
    "round": round,
    "ceil": math.ceil,
}
Rounding: TypeAlias = Annotated[str, one_of(*_ROUNDINGS)]

_PROPERTIES: dict[str, Callable[[datetime], int | str | None]] = {
    **{
        name: attrgetter(name)
        for name in ("year", "month", "day", "hour", "minute", "second", "microsecond")
    },
    "weekday": datetime.weekday,
    "dayofweek": datetime.weekday,
    "weekdayname": lambda moment: f"{moment:%A}",
    "weekdayshortname": lambda moment: f"{moment:%a}",
    "monthname": lambda moment: f"{moment:%B}",
    "monthshortname": lambda moment: f"{moment:%b}",
    "dayofyear": lambda moment: moment.timetuple().tm_yday,
    "weekofyear": lambda moment: int(f"{moment:%U}"),
    "weekofyear_m": lambda moment: int(f"{moment:%W}"),
    "weekofmonth": lambda moment: (moment.day - 1 + moment.replace(day=1).weekday()) // 7 + 1,
    "tzname": datetime.tzname,
}

_UNITS = ("microsecond", "millisecond", "second", "minute", "hour", "day", "week")

_NO_CLOCK = 'SPL has no clock, so work from v("__time__")'


def _to_duration(unit: object) -> timedelta:
    name = str(unit).removesuffix("s")
    if name not in _UNITS:
        raise ValueError(f"unknown unit {unit!r}; the units are {', '.join(_UNITS)}")
    return timedelta(**{f"{name}s": 1})


_SECOND: Any = "second"


@function(
    Example('dt_parse("9 March 2025, 8:05 pm")', "2025-03-09 20:05:00"),
    Example('dt_parse("1741523445", tz="Asia/Kolkata")', "2025-03-09 18:00:45+05:30"),
    Example('dt_parse("2025-07-01 09:00", tz="Europe/Paris")', "2025-07-01 09:00:00+02:00"),
    Example('dt_parse("Feb 14 06:00:01")', "2025-02-14 06:00:01"),
    Example('dt_parse(v("millis"))', ExpectedFate.FAILS, {"millis": "1741523445000"}),
    spl="times.parse",
    recurs=True,
    volatile=True,
    inferred="Text is read as dateutil reads it: 03/04 is in March, today supplies what the date "
    "lacks, and zone abbreviations other than UTC, GMT and Z are ignored. GMT+8 is east of "
    "Greenwich. A number is seconds since the epoch, unless it has 8 or 14 digits and starts "
    "with 19 or 20.",
    disputed="Given a timestamp and `tz`, one example converts it and another only labels its "
    "UTC time. It is converted.",
)
def dt_parse(value: Any, tz: Zone = None, *, context: Context) -> datetime:
    """A datetime from text, a timestamp or a datetime.

    `tz` is the zone of a time that has none. Any other time is converted to it.
    """
    return read_time(value, context.clock, tz)


@function(
    Example('dt_str("2025-03-09T23:30:00Z", "%d %b %H:%M", tz="Asia/Seoul")', "10 Mar 08:30"),
    Example("dt_str(86400)", "1970-01-02 00:00:00"),
    spl="times.to_text",
    recurs=True,
    volatile=True,
)
def dt_str(
    value: Any,
    fmt: TimeFormat | None = None,
    tz: Zone = None,
    *,
    context: Context,
) -> str:
    """Anything that dt_parse reads, as text in a strftime format."""
    return (fmt or str)(read_time(value, context.clock, tz))


def _inline_timestamp(
    writer: ExpressionWriter, value: Expression, *zone: Expression
) -> Operand | None:
    """The timestamp of a `dt_strptime` is worked out with no datetime in between."""
    inner = value.operand if isinstance(value, Converted) else value
    if not (isinstance(inner, Call) and inner.builtin.body is dt_strptime):
        return None
    formats = fixed_values(inner.args[1])
    if formats is None or fixed_values(*zone) not in ([], [None]):
        return None
    with writer.code.at(function=inner.builtin.name):
        parse = writer.code.constant(timestamp_parser(formats[0]))
        return writer.result(f"{parse}({writer.operand(inner.args[0])})", int)


def _inline_parse_timestamp(
    writer: ExpressionWriter, value: Expression, zone: Expression, *, context: Expression
) -> Operand | None:
    if direct := _inline_timestamp(writer, value, zone):
        return direct
    if (fixed := fixed_values(context, zone)) is None:
        return None
    new_reader = writer.code.constant(partial(timestamp_reader, fixed[0].clock, fixed[1]))
    read = writer.code.for_each_batch(f"{new_reader}()")
    return writer.result(f"{read}({writer.operand(value)})", int)


@function(
    Example('dt_parsetimestamp("2025-03-09T12:30:45.900Z")', "1741523445"),
    Example('dt_parsetimestamp("2025-03-09 20:30:45", tz="Asia/Shanghai")', "1741523445"),
    spl="times.parse_timestamp",
    recurs=True,
    inline=_inline_parse_timestamp,
    volatile=True,
    disputed="The example for Tokyo shows the result for Shanghai. The tutorial is followed: "
    "`tz` is the zone of the input.",
)
def dt_parsetimestamp(value: Any, tz: Zone = None, *, context: Context) -> int:
    """Anything that dt_parse reads, as whole seconds since the epoch."""
    return to_timestamp(read_time(value, context.clock, tz))


@function(
    Example('dt_prop("2025-03-09", "weekdayname")', "Sunday"),
    Example('dt_prop("2025-03-09", "dayofyear")', "68"),
    Example('dt_prop("2025-03-09", "weekofmonth")', "2"),
    spl="times.part",
    recurs=True,
    volatile=True,
    inferred="`weekday` and `dayofweek` count from Monday as 0. `weekofyear` is strftime's %U "
    "and `weekofyear_m` its %W. `weekofmonth` counts from 1, with weeks that start on Monday.",
    disputed="The examples of `weekdayname` and `weekofyear` do not fit their date. The "
    "calendar is followed.",
)
def dt_prop(
    value: Any, props: Annotated[str, one_of(*_PROPERTIES)], *, context: Context
) -> int | str | None:
    """One property of a time.

    It is one of year, month, day, hour, minute, second, microsecond, weekday, weekdayname,
    weekdayshortname, monthname, monthshortname, dayofyear, dayofweek, weekofyear, weekofyear_m,
    weekofmonth and tzname.
    """
    return _PROPERTIES[props](read_time(value, context.clock))


@function(
    Example('dt_now("America/Lima")', "2025-03-09 07:30:45-05:00"),
    spl_instead=_NO_CLOCK,
    volatile=True,
    disputed="The example shows no offset although it gives `tz`. The offset is kept, as in "
    "every other function.",
)
def dt_now(tz: Zone = None, *, context: Context) -> datetime:
    """The present time."""
    return from_timestamp(context.clock(), tz)


@function(
    Example('dt_today("Pacific/Auckland")', "2025-03-10"), spl_instead=_NO_CLOCK, volatile=True
)
def dt_today(tz: Zone = None, *, context: Context) -> date:
    """Today's date."""
    return from_timestamp(context.clock(), tz).date()


@function(Example("dt_utcnow()", "2025-03-09 12:30:45"), spl_instead=_NO_CLOCK, volatile=True)
def dt_utcnow(*, context: Context) -> datetime:
    """The present time in UTC, without a zone."""
    return from_timestamp(context.clock())


@function(
    Example("dt_currentstamp()", "1741523445"),
    spl_instead=_NO_CLOCK,
    volatile=True,
    disputed="The page lists a required value that its example leaves out. None is taken.",
)
def dt_currentstamp(normalize: Rounding = "floor", *, context: Context) -> int:
    """Seconds since the epoch, made whole by floor, int, round or ceil."""
    return _ROUNDINGS[normalize](context.clock())


@function(
    Example('dt_fromtimestamp("1741523445.25")', "2025-03-09 12:30:45.250000"),
    Example('dt_fromtimestamp(0, tz="Asia/Dubai")', "1970-01-01 04:00:00+04:00"),
    spl="times.from_timestamp",
    recurs=True,
    disputed=_UTC_DEFAULT,
)
def dt_fromtimestamp(value: Number, tz: Zone = None) -> datetime:
    """A datetime from seconds since the epoch."""
    return from_timestamp(value, tz)


@function(
    Example("dt_utcfromtimestamp(1000000000)", "2001-09-09 01:46:40"),
    spl="times.from_timestamp",
    recurs=True,
)
def dt_utcfromtimestamp(value: Number) -> datetime:
    """A datetime in UTC, without a zone, from seconds since the epoch."""
    return from_timestamp(value)


def _inline_strptime(
    writer: ExpressionWriter, value: Expression, fmt: Expression
) -> Operand | None:
    if (formats := fixed_values(fmt)) is None:
        return None
    parse = writer.code.constant(time_parser(formats[0]))
    return writer.result(f"{parse}({writer.operand(value)})")


@function(
    Example('dt_strptime("09.03.25 7h +0100", "%d.%m.%y %Hh %z")', "2025-03-09 07:00:00+01:00"),
    spl="times.with_format",
    recurs=True,
    inline=_inline_strptime,
    inferred="%Z accepts UTC, GMT and CST and, as in Python, attaches no zone.",
)
def dt_strptime(value: Text, fmt: Text) -> datetime:
    """A datetime from text in a strptime format."""
    return parse_with_format(value, fmt)


@function(
    Example('dt_totimestamp(dt_strptime("1970-01-02", "%Y-%m-%d"))', "86400"),
    Example('dt_totimestamp(v("day"))', ExpectedFate.FAILS, {"day": "1970-01-02"}),
    spl="times.to_timestamp",
    recurs=True,
    inline=_inline_timestamp,
    disputed=_UTC_DEFAULT,
)
def dt_totimestamp(value: Datetime) -> int:
    """A datetime as whole seconds since the epoch. For text, use dt_parsetimestamp."""
    return to_timestamp(value)


@function(
    Example('dt_strftime(dt_parse("2025-03-09"), "%A, week %V")', "Sunday, week 10"),
    spl="times.formatted",
    recurs=True,
)
def dt_strftime(value: Datetime, fmt: TimeFormat) -> str:
    """A datetime as text in a strftime format, with English names."""
    return fmt(value)


@function(
    Example('dt_strftimestamp("1741523445", "%H:%M %Z", "Europe/Berlin")', "13:30 CET"),
    spl="times.formatted_timestamp",
    recurs=True,
    disputed=_UTC_DEFAULT,
)
def dt_strftimestamp(value: Number, fmt: TimeFormat, tz: Zone = None) -> str:
    """Seconds since the epoch as text in a strftime format."""
    return fmt(from_timestamp(value, tz))


@function(
    Example('dt_astimezone("2025-03-09 12:00Z", "Asia/Dubai")', "2025-03-09 16:00:00+04:00"),
    Example(
        'dt_astimezone("2025-03-09 12:00Z", "Asia/Dubai", reset=True)', "2025-03-09 12:00:00+04:00"
    ),
    spl="times.in_zone",
    recurs=True,
    volatile=True,
    inferred="A time without a zone is converted from UTC.",
)
def dt_astimezone(
    value: Any, tz: Zone = None, reset: bool = False, *, context: Context
) -> datetime:
    """The same instant in another zone or, with `reset`, the same clock time."""
    moment = read_time(value, context.clock)
    if reset:
        return with_zone(moment, tz)
    if moment.tzinfo is None:
        moment = with_zone(moment, UTC)
    return moment.astimezone(tz or UTC)


@function(
    Example('dt_diff("2025-03-09 12:00", "2025-03-09 10:20", "hour", "ceil")', "2"),
    Example('dt_diff("2025-03-09", "2025-03-10", unit="day")', "-1"),
    spl="times.difference",
    recurs=True,
    volatile=True,
    disputed="One example gives a positive result for an earlier time minus a later one. The "
    "sign is kept.",
)
def dt_diff(
    value1: Any,
    value2: Any,
    unit: Annotated[timedelta, Convert(_to_duration, _UNITS)] = _SECOND,
    normalize: Rounding = "floor",
    *,
    context: Context,
) -> int:
    """The first time minus the second, made whole by floor, int, round or ceil.

    The unit is microsecond, millisecond, second, minute, hour, day or week, or a plural.
    """
    first, second = read_time(value1, context.clock), read_time(value2, context.clock)
    whole, rest = divmod(since_epoch(first) - since_epoch(second), unit)
    return _ROUNDINGS[normalize](whole + rest / unit) if rest else whole
