"""Reading a curve's file."""

import re
import unicodedata
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from slsrt.captures.options import ReadOptions
from slsrt.captures.reading import Unreadable, read_events
from slsrt.core.errors import InputError
from slsrt.core.events import Event
from slsrt.core.wording import counted
from slsrt.load.clock import Clock
from slsrt.load.curve.cells import BadCell, Cell
from slsrt.load.curve.rates import DecimalMark, RateUnit, find_unit, is_quantity, read_rates
from slsrt.load.curve.times import read_times

MOST_POINTS = 100_000

_TIME_NAMES = ("time", "timestamp", "datetime", "__time__", "时间")
_GRAFANA_TIME = ["Time"]
_DATE_NAMES = ("date", "day", "日期")
_NO_VALUE = frozenset({"", "-", "null", "nan", "n/a", "#n/a", "na", "none", "undefined", "no data"})
_DATE_AND_TIME = re.compile(r"\d:\d\d|^\d{4}-\d\d|^[\d.,]+$")


class CurveSettings(Struct, frozen=True, kw_only=True):
    file: Path
    factor: Annotated[float, Meta(gt=0, le=1e9)] = 1.0
    """Every rate is multiplied by it, as for a year's growth."""
    column: str | tuple[str, ...] = ()
    """It names the column of rates, or several to add up."""
    time_column: str | None = None
    unit: str | None = None
    decimal: DecimalMark | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.unit is not None and find_unit(self.unit) is None:
            raise ValueError(f'unit: expected such as "MB/s" or "events/s", got {self.unit!r}')

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if isinstance(self.column, str) else self.column


@dataclass(frozen=True, slots=True)
class Curve:
    points: list[tuple[float, float]]
    """Each has its seconds from the start and its rate, which runs straight to the next."""
    counts_events: bool
    start: Clock | None
    warnings: list[str]

    @property
    def seconds(self) -> float:
        return self.points[-1][0]

    def starting_at(self, start: Clock | None) -> "Curve":
        """Leave out what comes before a clock time. A curve without a clock just takes it."""
        skipped = self.start.seconds_until(start) if self.start and start else 0.0
        if skipped >= self.seconds:
            raise ValueError("the curve has ended by then")
        clock = self.start.after(skipped) if self.start else start
        return replace(self, points=[(at - skipped, n) for at, n in self.points], start=clock)


def read_curve(settings: CurveSettings) -> Curve:
    try:
        return _CurveTable(settings).curve()
    except BadCell as error:
        raise InputError(f"{settings.file}:{error.line}: {error}") from None


class _CurveTable:
    def __init__(self, settings: CurveSettings) -> None:
        self._settings = settings
        self._rows = self._read_rows()
        self._names = {name.lower(): name for _, row in self._rows for name in row if name}

    def curve(self) -> Curve:
        time_columns = self._time_columns()
        columns = self._rate_columns(time_columns)
        rows = [(line, row) for line, row in self._rows if any(_has(row, c) for c in columns)]
        if len(rows) < 2:
            raise self._error("a curve needs at least two rows, each with a time and a rate")
        cells = [Cell(n, " ".join(row.get(c, "") for c in time_columns).strip()) for n, row in rows]
        times = read_times(cells)
        by_line, kinds = dict.fromkeys((line for line, _ in rows), 0.0), set()
        for column in columns:
            filled = [Cell(line, row[column]) for line, row in rows if _has(row, column)]
            rates, counts_events = read_rates(
                filled,
                self._unit(column),
                self._settings.decimal,
                is_grafanas=time_columns == _GRAFANA_TIME,
            )
            kinds.add(counts_events)
            for cell, rate in zip(filled, rates, strict=True):
                by_line[cell.line] += rate * self._settings.factor
        if len(kinds) > 1:
            raise self._error("columns of bytes and of events cannot be added up")
        points: dict[float, float] = {}
        for cell, at in zip(cells, times.seconds, strict=True):
            if points.setdefault(at, by_line[cell.line]) != by_line[cell.line]:
                raise BadCell(cell, "comes twice, with different rates; a curve has one for a time")
        if len(points) < 2:
            raise self._error("every row has the same time")
        warnings = []
        if gaps := [line for line, _ in self._rows if line not in by_line]:
            warnings.append(
                f"The curve passes over {counted(len(gaps), 'row')} without a rate. "
                f"The first is at {self._settings.file}:{gaps[0]}."
            )
        return Curve(sorted(points.items()), kinds.pop(), times.start, warnings)

    def _read_rows(self) -> list[tuple[int, Event]]:
        settings = self._settings
        named = filter(None, (settings.time_column, *settings.columns))
        expected = frozenset((*_TIME_NAMES, *_DATE_NAMES, *named))
        options = ReadOptions(encoding=settings.encoding, expected_columns=expected)
        rows = []
        for file, line, row in islice(read_events([str(settings.file)], options), MOST_POINTS + 1):
            if isinstance(row, Unreadable):
                raise InputError(f"{file}:{line}: {row.reason}")
            rows.append((line, {name: _plain(text) for name, text in row.items()}))
        if len(rows) > MOST_POINTS:
            raise self._error(f"a curve has at most {MOST_POINTS:,} rows; export a coarser one")
        if not rows:
            raise self._error("there are no rows below the header")
        return rows

    def _time_columns(self) -> list[str]:
        """A spreadsheet may have the date and the time of day apart."""
        if self._settings.time_column:
            return [self._column(self._settings.time_column)]
        found = [
            next((self._names[name] for name in names if name in self._names), None)
            for names in (_DATE_NAMES, _TIME_NAMES)
        ]
        first = next(iter(self._names.values()), "")
        if not any(found) and _DATE_AND_TIME.search(first):
            raise self._error('the first row holds data; add a header, such as "time,MB/s"')
        return [name for name in found if name] or [first]

    def _rate_columns(self, time_columns: list[str]) -> list[str]:
        if self._settings.columns:
            return [self._column(name) for name in self._settings.columns]
        others = [name for name in self._names.values() if name not in time_columns]
        found = [c for c in others if any(is_quantity(row.get(c, "")) for _, row in self._rows)]
        if len(found) > 1:
            raise self._error(
                f"{_listed(found)} may each hold the rates; name one with column in [curve], "
                "or a list of those to add up"
            )
        if not found:
            raise self._error(
                f"no column holds rates; there are {_listed([*self._names.values()])}"
            )
        return found

    def _column(self, name: str) -> str:
        if found := self._names.get(name.strip().lower()):
            return found
        raise self._error(
            f"no column is named {name!r}; there are {_listed([*self._names.values()])}"
        )

    def _unit(self, column: str) -> RateUnit | None:
        try:
            return find_unit(self._settings.unit or column)
        except ValueError as error:
            raise self._error(f"{column!r} {error}; if it does not, give unit in [curve]") from None

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self._settings.file}: {problem}")


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _has(row: Event, column: str) -> bool:
    return row.get(column, "").lower() not in _NO_VALUE


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:10])) + (" and more" if len(names) > 10 else "")
