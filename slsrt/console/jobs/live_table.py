"""A table of figures that change every second.

Unlike a `LogTable`, it sends all its rows, so that they can wrap and move as their keys do.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from nicegui import ui


class Column(NamedTuple):
    name: str
    width: str
    """It is a track of a CSS grid."""
    classes: str = ""


class Row(NamedTuple):
    key: int | str
    cells: Sequence[str]
    tone: str = ""
    """With "good", "warn" or "bad", the cells of the class "toned" take that colour."""


class LiveTable(ui.element, component="live_table.js"):
    def __init__(
        self, label: str, columns: Iterable[Column], on_choose: Callable[[Any], object]
    ) -> None:
        super().__init__()
        self.props.update({"aria-label": label, "columns": tuple(map(tuple, columns))})
        self.on("choose", lambda event: on_choose(event.args))

    def show(self, rows: Iterable[Row], chosen: int | str | None) -> None:
        self.props.update(rows=tuple(map(tuple, rows)), chosen=chosen)
