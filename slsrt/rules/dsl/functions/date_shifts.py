"""Functions that shift a date or time."""

import functools
import re
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Annotated, Any, TypeAlias

from slsrt.core.examples import Example
from slsrt.rules.context import Context
from slsrt.rules.dsl.declarations.parameters import Integer
from slsrt.rules.dsl.declarations.registry import Convert, function
from slsrt.rules.dsl.declarations.values import Number
from slsrt.rules.dsl.support.times import read_time, with_zone

Truncation: TypeAlias = Callable[[datetime], datetime]

_DAY: Any = "day"
_MONTHS = {"month": 1, "quarter": 3, "half_year": 6, "year": 12}
_UNITS = ("second", "minute", "hour", "day", "week", *_MONTHS)


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)


def _to_truncation(unit: str) -> Truncation:
    if unit == "second":
        return lambda t: t.replace(microsecond=0)
    if found := re.fullmatch(r"hour|(?:([1-9]\d?)_)?minute", str(unit)):
        minutes = 60 if unit == "hour" else int(found[1] or 1)
        return lambda t: t.replace(minute=t.minute - t.minute % minutes, second=0, microsecond=0)
    if unit == "day":
        return _midnight
    if unit == "week":
        return lambda t: _midnight(t) - timedelta(days=t.weekday())
    if months := _MONTHS.get(unit):
        return lambda t: _midnight(t).replace(month=t.month - (t.month - 1) % months, day=1)
    raise ValueError(f"unknown unit {unit!r}; the units are {', '.join(_UNITS)} and N_minute")


@function(
    Example('dt_truncate("2025-03-09 12:44:59", "15_minute")', "2025-03-09 12:30:00"),
    Example('dt_truncate("2025-03-09 12:44:59", "week")', "2025-03-03 00:00:00"),
    Example('dt_truncate("2025-08-20", "quarter")', "2025-07-01 00:00:00"),
    spl="times.truncate",
    recurs=True,
    volatile=True,
    inferred="A week starts on Monday, and spans of minutes start again each hour.",
)
def dt_truncate(
    value: Any,
    unit: Annotated[Truncation, Convert(_to_truncation, _UNITS)] = _DAY,
    *,
    context: Context,
) -> datetime:
    """The start of the period that holds a time.

    The unit is second, minute, N_minute, hour, day, week, month, quarter, half_year or year.
    """
    return unit(read_time(value, context.clock))


@function(
    Example('dt_add("2025-01-31", months=1, hour=6)', "2025-02-28 06:00:00"),
    Example('dt_add("2025-03-09", days=op_neg(9))', "2025-02-28 00:00:00"),
    Example('dt_add("2025-03-09", dt1="2020-01-03", dt2="2020-01-01")', "2025-03-11 00:00:00"),
    spl="times.shift",
    recurs=True,
    volatile=True,
    inferred="`week` adds, as `weeks` does. A time keeps its offset from UTC across a change to "
    "or from summer time.",
)
def dt_add(
    value: Any,
    dt1: Any = None,
    dt2: Any = None,
    *,
    year: Integer | None = None,
    years: Integer | None = None,
    month: Integer | None = None,
    months: Integer | None = None,
    day: Integer | None = None,
    days: Number | None = None,
    hour: Integer | None = None,
    hours: Number | None = None,
    minute: Integer | None = None,
    minutes: Number | None = None,
    second: Integer | None = None,
    seconds: Number | None = None,
    microsecond: Integer | None = None,
    microseconds: Number | None = None,
    week: Number | None = None,
    weeks: Number | None = None,
    weekday: Any = None,
    context: Context,
) -> datetime:
    """Change a time. A singular such as `day` replaces that part, and a plural adds to it.

    `dt1` and `dt2` add the span from `dt2` to `dt1`. `weekday` takes dt_MO and its kin.
    """
    moment = read_time(value, context.clock)
    if type(moment.tzinfo) is not timezone and (offset := moment.utcoffset()) is not None:
        moment = with_zone(moment, timezone(offset, moment.tzname() or ""))
    span = _span(days, seconds, microseconds, None, minutes, hours, (week or 0) + (weeks or 0))
    others = (dt1, dt2, years, months, year, month, day, weekday, hour, minute, second, microsecond)
    if others.count(None) == len(others):
        return moment + span

    from dateutil.relativedelta import relativedelta

    if dt1 is not None or dt2 is not None:
        moment += relativedelta(read_time(dt1, context.clock), read_time(dt2, context.clock))
    change = relativedelta(
        years=years or 0,
        months=months or 0,
        year=year,
        month=month,
        day=day,
        hour=hour,
        minute=minute,
        second=second,
        microsecond=microsecond,
        weekday=weekday,
    )
    return moment + (change + span)


@functools.lru_cache(maxsize=256)
def _span(*amounts: float | None) -> timedelta:
    """The amounts are in the order of `timedelta`'s parameters."""
    return timedelta(*(amount or 0 for amount in amounts))


def _declare_weekday(day: int, name: str, example_n: str, gives: str) -> None:
    def nth(n: Integer = 1) -> object:
        from dateutil.relativedelta import weekday

        return weekday(day, n)

    nth.__name__ = f"dt_{name[:2].upper()}"
    nth.__doc__ = f"As dt_MO, for {name}." if day else _MONDAY
    call = f'dt_add("2025-03-12", weekday={nth.__name__}({example_n}))'
    function(Example(call, f"{gives} 00:00:00"))(nth)


_MONDAY = "For dt_add: the nth Monday on or after the date or, if n is negative, on or before it."

# The examples start from a Wednesday.
_declare_weekday(0, "Monday", "1", "2025-03-17")
_declare_weekday(1, "Tuesday", "op_neg(1)", "2025-03-11")
_declare_weekday(2, "Wednesday", "1", "2025-03-12")
_declare_weekday(3, "Thursday", "2", "2025-03-20")
_declare_weekday(4, "Friday", "1", "2025-03-14")
_declare_weekday(5, "Saturday", "op_neg(2)", "2025-03-01")
_declare_weekday(6, "Sunday", "1", "2025-03-16")
