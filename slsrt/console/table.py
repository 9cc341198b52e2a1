"""A table of log text. The browser gets only the cells in view, and shows markup as text."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Final

from nicegui import ui

from slsrt.console.widgets import sendable
from slsrt.core.wording import cut

_Row = Mapping[str, str | None]

_CELL_CHARACTERS: Final = 300
_MEASURED_ROWS: Final = 10
_ROW_PIXELS: Final = 26
_NARROWEST_PIXELS: Final = 46
# This much is drawn beyond each edge of the view, so that scrolling shows no gap.
_SPARE_PIXELS: Final = 300
# These would break a copied cell into several.
_SEPARATOR_SIGNS: Final = str.maketrans("\t\r\n", "⇥␍↵")


class LogTable(ui.element, component="table.js"):
    """It fills its pane. `on_choose` gets the index of the row that a click or an arrow reaches."""

    def __init__(self, on_choose: Callable[[int], object] | None = None) -> None:
        super().__init__()
        self._on_choose = on_choose
        self._edges: tuple[int, ...] = ()
        self._dragged: dict[str, int] = {}
        self._sorted_by: dict[str, str] = {}
        self.show([])
        self.on("look", lambda event: self._look(*event.args))
        self.on("choose", lambda event: self._choose(event.args))
        self.on("step", lambda event: self.step(event.args))
        self.on("sort", lambda event: self._turn_sort(event.args))
        self.on("resize", lambda event: self._resize(*event.args), throttle=0.03)

    def show(
        self,
        rows: Sequence[_Row],
        columns: Sequence[str] | None = None,
        marks: Sequence[Mapping[str, str]] | None = None,
        selected: int | None = None,
    ) -> None:
        """By default each name in the rows has a column. `marks` gives cells their CSS classes."""
        self._rows, self._marks, self._selected = rows, marks, selected
        self._names = columns or list(dict.fromkeys(name for row in rows for name in row))
        self._sort()

    def select(self, row: int | None, *, scroll: bool = False) -> None:
        """Highlight a row, or none, without calling `on_choose`."""
        if row != self._selected:
            self._selected = row
            self._draw()
        if scroll and self._edges:
            top = 0 if row is None else self._order.index(row) * _ROW_PIXELS
            self.run_method("reveal", top, _ROW_PIXELS)

    def step(self, direction: int, is_wanted: Callable[[int], bool] = lambda _: True) -> None:
        """Choose the next row in the order shown, or with -1 the one before."""
        order = self._order[::direction]
        start = 0 if self._selected is None else order.index(self._selected) + 1
        if (row := next(filter(is_wanted, order[start:]), None)) is not None:
            self._choose(row, scroll=True)

    def _choose(self, row: int, *, scroll: bool = False) -> None:
        if row < len(self._rows):  # A click may be on rows that have just been replaced.
            self.select(row, scroll=scroll)
            if self._on_choose:
                self._on_choose(row)

    def _look(self, *edges: int) -> None:
        self._edges = edges
        self._draw()

    def _resize(self, column: int, width: float) -> None:
        if column < len(self._names):
            width = max(round(width), _NARROWEST_PIXELS)
            self._widths[column] = self._dragged[self._names[column]] = width
            self._draw()

    def _turn_sort(self, column: int) -> None:
        for name in self._names[column : column + 1]:
            way = {None: "ascending", "ascending": "descending"}.get(self._sorted_by.get(name))
            self._sorted_by = {name: way} if way else {}
            self._sort()

    def _sort(self) -> None:
        self._order = list(range(len(self._rows)))
        for name, way in self._sorted_by.items():
            ranks = [_rank(row.get(name)) for row in self._rows]
            self._order.sort(key=ranks.__getitem__, reverse=way == "descending")
            self._order.sort(key=lambda row: ranks[row] == _rank(None))
        self._widths = [self._dragged.get(name) or self._fit(name) for name in self._names]
        self._draw()

    def _fit(self, name: str) -> int:
        """Numbers often grow down a table, so the rows measured are spread back from its end."""
        rows = self._rows
        measured = [*rows[:_MEASURED_ROWS], *rows[:: -(len(rows) // _MEASURED_ROWS + 1)]]
        if name in self._sorted_by:
            measured += (rows[row] for row in self._order[:_MEASURED_ROWS])
        return min(_width(name, measured), 900 if len(self._names) <= 4 else 340)

    def _draw(self) -> None:
        if not self._edges:
            return
        left, top, right, bottom = self._edges
        starts = [0, *accumulate(self._widths)]
        first_column = max(bisect_right(starts, left - _SPARE_PIXELS) - 1, 0)
        columns = slice(first_column, bisect_left(starts, right + _SPARE_PIXELS))
        names, widths = self._names[columns], self._widths[columns]
        first_row = max(top - _SPARE_PIXELS, 0) // _ROW_PIXELS
        rows = self._order[first_row : (bottom + _SPARE_PIXELS) // _ROW_PIXELS]
        # A name is only ever a value here, since NiceGUI gives some keys a meaning.
        view = {
            "count": len(self._rows),
            "left": first_column,
            "top": first_row,
            "selected": self._selected,
            "columns": [
                [sendable(cut(name, _CELL_CHARACTERS)), width, self._sorted_by.get(name)]
                for name, width in zip(names, widths, strict=True)
            ],
            "rows": [self._cells(row, names) for row in rows],
            "style": {
                "width": f"{starts[-1]}px",
                "height": f"{(len(self._rows) + 1) * _ROW_PIXELS}px",
                "--row": f"{_ROW_PIXELS}px",
                "--left": f"{starts[first_column]}px",
                "--top": f"{first_row * _ROW_PIXELS}px",
                "--columns": " ".join(f"{width}px" for width in widths),
            },
        }
        self.run_method("draw", view)

    def _cells(self, row: int, names: Sequence[str]) -> list[object]:
        values, marks = map(self._rows[row].get, names), self._marks[row] if self._marks else {}
        return [row, list(map(_cell, values)), list(map(marks.get, names))]


def _cell(value: str | None) -> str | None:
    return value and sendable(cut(value, _CELL_CHARACTERS)).translate(_SEPARATOR_SIGNS)


def _width(name: str, rows: Sequence[_Row]) -> int:
    characters = max(map(_characters, [f"{name} ", *(row.get(name) or "" for row in rows)]))
    return max(round(characters * 7.3) + 22, _NARROWEST_PIXELS)


def _characters(value: str) -> int:
    """A Chinese character is as wide as two others."""
    return len(value) if value.isascii() else len(value[:200].encode("gb18030", "replace"))


def _rank(value: str | None) -> tuple[float, str]:
    """Numbers come before text. An empty cell comes last, whichever way a column is sorted."""
    try:
        number = float(value or "nan")
    except ValueError:
        number = math.nan
    return math.inf if math.isnan(number) else number, (value or "").casefold()
