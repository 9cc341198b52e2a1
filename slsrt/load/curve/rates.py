"""A curve's column of rates, and the units in which people write them."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from slsrt.core.units import GB, KB, MB
from slsrt.load.curve.cells import BadCell, Cell

DecimalMark: TypeAlias = Literal[".", ","]

_PERIODS = {
    "s": 1,
    "sec": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
}
_UNIT = re.compile(
    r"(?<![a-z])(?P<prefix>[kmg]i?)? ?"
    r"(?:(?P<bytes>b|bytes?)|events?|lines?|logs?|rows?|records?|ops|req|c|(?P<bare>))"
    rf"(?: ?/ ?|[ _]per[ _])(?P<period>{'|'.join(_PERIODS)})(?![a-z])"
    r"|(?<![a-z])(?P<short_prefix>k)? ?(?:eps|qps|rps)(?![a-z])",
    re.IGNORECASE,
)
_BITS = re.compile(r"(?<![A-Za-z])(?:[KMG]i?b/s|(?i:[kmg]?i?(?:bits?/s|bps)))(?![A-Za-z])")
_QUANTITY = re.compile(r"\+?(\.?\d(?:[\d.,'\s]*\d)?)([eE][-+]?\d{1,2})?\s*(.*)", re.DOTALL)
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+") for mark in ".,"}
_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6, "mil": 1e6, "g": 1e9}
_SIZES = {"": 1, "k": KB, "m": MB, "g": GB}


class RateUnit(NamedTuple):
    per_second: float
    counts_events: bool


def find_unit(text: str, *, in_thousands: bool = False) -> RateUnit | None:
    """Find a unit anywhere in a heading, such as "Ingest (MB/s)"."""
    if _BITS.search(text):
        raise ValueError("counts bits, and a curve is in bytes or events")
    if not (match := _UNIT.search(text)):
        return None
    if match["bare"] is not None and match.start() and not match["prefix"]:
        return None  # It is some unknown thing a second.
    prefix = (match["prefix"] or match["short_prefix"] or "").lower()
    is_binary = match["bytes"] and (prefix.endswith("i") or not in_thousands)
    amount = (_SIZES if is_binary else _MULTIPLES)[prefix[:1]]
    return RateUnit(amount / _PERIODS[(match["period"] or "s").lower()], not match["bytes"])


def is_quantity(text: str) -> bool:
    return bool((match := _QUANTITY.fullmatch(text)) and not match[3].startswith((":", "-", "/")))


def read_rates(
    cells: Sequence[Cell], usual: RateUnit | None, decimal: DecimalMark | None, *, is_grafanas: bool
) -> tuple[list[float], bool]:
    """Return the rates by the second, and whether they count events. A cell may have its unit."""
    parts = []
    for cell in cells:
        if not (match := _QUANTITY.fullmatch(cell.text)):
            raise BadCell(cell, "is not a rate: a number that is not negative")
        parts.append((cell, re.sub(r"['\s]", "", match[1]), match[2] or "", match[3]))
    decimal = decimal or _decimal_mark([(cell, digits) for cell, digits, *_ in parts])
    # Grafana writes kB and MB for thousands, and KiB and MiB for 1,024s.
    in_thousands = is_grafanas or any(suffix.startswith("kB") for *_, suffix in parts)
    units = [_own_unit(cell, suffix, in_thousands=in_thousands) for cell, _, _, suffix in parts]
    stated = next(filter(None, units), usual)
    rates = []
    for (cell, digits, exponent, suffix), own in zip(parts, units, strict=True):
        number = _number(cell, digits, exponent, decimal)
        unit = own or usual or (None if number else stated)
        if unit is None or stated is None:
            raise BadCell(cell, 'has no unit; add unit = "MB/s", "B/s" or "events/s" to [curve]')
        if unit.counts_events != stated.counts_events:
            raise BadCell(cell, "mixes bytes with events")
        rates.append(number * unit.per_second * (1 if own else _MULTIPLES[suffix.lower()]))
    return rates, bool(stated and stated.counts_events)


def _own_unit(cell: Cell, suffix: str, *, in_thousands: bool) -> RateUnit | None:
    if suffix.lower() in _MULTIPLES:
        return None
    try:
        unit = find_unit(suffix, in_thousands=in_thousands)
    except ValueError as error:
        raise BadCell(cell, str(error)) from None
    if unit is None or not _UNIT.fullmatch(suffix):
        raise BadCell(cell, 'is not a rate such as "2.31", "2.31 MB/s" or "900 events/s"')
    return unit


def _decimal_mark(numbers: Sequence[tuple[Cell, str]]) -> DecimalMark:
    """Any number that can be read in only one way settles it for the column."""
    for _, digits in numbers:
        if "," in digits and "." in digits:
            return "," if digits.rindex(",") > digits.rindex(".") else "."
        for mark, other in (",", "."), (".", ","):
            if digits.count(mark) > 1 or (mark in digits and not _GROUPED[mark].fullmatch(digits)):
                return "," if (other if digits.count(mark) > 1 else mark) == "," else "."
    for cell, digits in numbers:
        if "," in digits:
            raise BadCell(cell, 'can be read in two ways; add decimal = "." or "," to [curve]')
    return "."


def _number(cell: Cell, digits: str, exponent: str, decimal: DecimalMark) -> float:
    grouping = "." if decimal == "," else ","
    whole, _, fraction = digits.partition(decimal)
    is_whole = whole.isdigit() or not whole or _GROUPED[grouping].fullmatch(whole)
    if not is_whole or (fraction and not fraction.isdigit()):
        raise BadCell(cell, f"is not a number whose decimal mark is {decimal!r}, as others are")
    return float(f"{whole.replace(grouping, '')}.{fraction}{exponent}")
