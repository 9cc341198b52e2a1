"""Timestamps and dates, which are ints of nanoseconds and of days since the epoch, in UTC."""

import re
from datetime import date, datetime, timedelta
from typing import Final

from slsrt.rules.codegen.timestamps import EPOCH, since_epoch
from slsrt.rules.spl.errors import EvaluationError

MILLISECOND: Final = 10**6
SECOND: Final = 10**9
MINUTE: Final = 60 * SECOND
DAY: Final = 86_400 * SECOND

_MICROSECOND = timedelta(microseconds=1)
_EPOCH_DAY = EPOCH.toordinal()
FIRST = (date.min.toordinal() - _EPOCH_DAY) * DAY
LAST = (date.max.toordinal() + 1 - _EPOCH_DAY) * DAY - 1
OUT_OF_RANGE = "the time is outside the years 1 to 9999"
_LITERAL = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:[ T](\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d+))?)?"
    r" ?(Z|UTC|([+-])(\d\d)(?::?([0-5]\d))?)?)?",
    re.ASCII,
)
# Every release of Python reads this much of ISO 8601 in the same way, and drops the nanoseconds.
_match_iso = re.compile(
    r"\d{4}-\d\d-\d\d[ T](?!24)\d\d:\d\d:\d\d(?:\.\d{1,6}(\d{1,3})?)?(?:Z|[+-]\d\d:[0-5]\d)?",
    re.ASCII,
).fullmatch


def checked(timestamp: int) -> int:
    if FIRST <= timestamp <= LAST:
        return timestamp
    raise EvaluationError(OUT_OF_RANGE)


def to_datetime(timestamp: int) -> datetime:
    """Return the naive time in UTC, to the microsecond."""
    return EPOCH + _MICROSECOND * (timestamp // 1000)


def from_datetime(moment: datetime) -> int:
    elapsed = since_epoch(moment)
    return (elapsed.days * 86_400 + elapsed.seconds) * SECOND + elapsed.microseconds * 1000


def timestamp_text(timestamp: int) -> str:
    return to_datetime(timestamp).isoformat(" ", "milliseconds")


def date_text(days: int) -> str:
    return date.fromordinal(days + _EPOCH_DAY).isoformat()


def parse_timestamp(text: str, utc_offset: int = 0) -> int:
    """A time that names its zone is moved to the clock that is `utc_offset` seconds ahead."""
    if found := _match_iso(text):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            pass
        else:
            timestamp = from_datetime(moment) + (int(found[1].ljust(3, "0")) if found[1] else 0)
            return checked(timestamp + utc_offset * SECOND if moment.tzinfo else timestamp)
    found = _LITERAL.fullmatch(text.strip())
    if found is None:
        raise EvaluationError("the text is not a time such as 2025-03-09 12:30:45")
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    fraction, _, sign, zone_hours, zone_minutes = found.groups("0")[6:]
    try:
        moment = datetime(year, month, day, hour, minute, second)
    except ValueError:
        raise EvaluationError("there is no such date or time") from None
    offset = (int(zone_hours) * 60 + int(zone_minutes)) * (-60 if sign == "-" else 60)
    offset -= utc_offset if found[8] else 0
    return checked(from_datetime(moment) + int(fraction[:9].ljust(9, "0")) - offset * SECOND)
