"""Dimension tables as a rule sees them: the same, whether small and inline or large and shared."""

import csv
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, Final, NamedTuple, TypeAlias

from msgspec import Struct

from slsrt.core.units import MB

Row: TypeAlias = Sequence[str]
Key: TypeAlias = str | tuple[str, ...]
Getter: TypeAlias = Callable[[Any], Any]
"""Gives the value of a key, or None."""
Stars: TypeAlias = tuple[bool, ...]
"""Which cells of a compound key are `*`."""

STAR: Final = "*"
CELL_CHARACTERS: Final = 64 * MB


class Joins(NamedTuple):
    key: str
    value: str


class Index(NamedTuple):
    """A way to look rows up: by which columns, and for which."""

    keys: tuple[str, ...]
    values: tuple[str, ...]
    ignore_case: bool
    joins: Joins | None = None
    """If set, the table is read as a dictionary of text, in which the last row of a key wins.
    Otherwise several key columns make a tuple, a value is a row, and the first row wins."""

    def key_reader(self, columns: Sequence[str]) -> Callable[[Row], Key]:
        if self.joins:
            return _joiner(columns, self.keys, self.joins.key)
        return itemgetter(*positions(columns, self.keys))

    def value_reader(self, columns: Sequence[str]) -> Callable[[Row], Row | str]:
        if self.joins:
            return _joiner(columns, self.values, self.joins.value)
        return cell_reader(columns, self.values)


def _joiner(columns: Sequence[str], names: Sequence[str], join: str) -> Callable[[Row], str]:
    cells = itemgetter(*positions(columns, names))
    return cells if len(names) == 1 else lambda row: join.join(cells(row))


class Lookup:
    """Finds the value of a key: as it is spelled, else in any case, else through a `*`."""

    def __init__(
        self,
        exact: Getter,
        folded: Getter | None,
        stars: Iterable[Stars],
        list_keys: Callable[[], Iterable[Key]],
    ) -> None:
        self.list_keys = list_keys
        self.exact = exact
        self.folded = folded
        """Takes a key in lower case. It is None where that could find nothing more."""
        self.catch_all = exact(STAR)
        self._stars = sorted(stars, key=lambda stars: (sum(stars), stars))

    def named(self, key: Key) -> Any:
        """Return the value of the key itself, in any case that the table allows, or None."""
        found = self.exact(key)
        return self.folded(fold(key)) if found is None and self.folded else found

    def find(self, key: Key) -> Any:
        """As `named`, or else return the value of the row that needs the fewest stars to match."""
        found = self.exact(key)
        return self.inexact(key) if found is None else found

    def inexact(self, key: Key) -> Any:
        """Finish a `find` for a key that `exact` lacks."""
        if self.folded and (found := self.folded(fold(key))) is not None:
            return found
        for stars in self._stars:
            starred = tuple(STAR if star else cell for star, cell in zip(stars, key, strict=True))
            if (found := self.named(starred)) is not None:
                return found
        return self.catch_all


def lookup_in(entries: Mapping[Any, Any], ignore_case: bool) -> Lookup:
    folded: Mapping[Key, Any] = {}
    text = joined_keys(entries) if ignore_case else ""
    if text != text.lower():
        # Of several spellings, one in lower case comes first, and then the earliest.
        earliest = {fold(key): entries[key] for key in reversed(list(entries))}
        folded = earliest | {key: entries[key] for key in earliest.keys() & entries.keys()}
    elif text != text.upper():  # The keys have letters, and all are in lower case already.
        folded = entries
    return Lookup(entries.get, folded.get if folded else None, stars_in(entries), entries.keys)


def fold(key: Key) -> Key:
    return key.lower() if isinstance(key, str) else tuple(map(str.lower, key))


def joined_keys(keys: Iterable[Key]) -> str:
    """Return the text of all the keys, so that one test tells whether any has capitals."""
    return "".join([key if isinstance(key, str) else "".join(key) for key in keys])


def stars_in(keys: Iterable[Key]) -> set[Stars]:
    return {
        tuple(cell == STAR for cell in key)
        for key in keys
        if isinstance(key, tuple) and STAR in key
    }


class Table(ABC):
    """Rows of text under named columns. A table never changes: a refresh makes another."""

    columns: tuple[str, ...]
    ignore_case: bool

    @abstractmethod
    def rows(self) -> Iterable[Row]: ...

    def select(self, names: Sequence[str]) -> Iterator[Row]:
        return map(cell_reader(self.columns, names), self.rows())

    def lookup(self, index: Index) -> Lookup:
        if index not in self._lookups:
            self._lookups[index] = self._make_lookup(index)
        return self._lookups[index]

    @cached_property
    def _lookups(self) -> dict[Index, Lookup]:
        return {}

    def _make_lookup(self, index: Index) -> Lookup:
        return lookup_in(self.entries(index), index.ignore_case)

    def entries(self, index: Index) -> dict[Key, Any]:
        """Return the whole of an index, in this process's own memory."""
        key, value = index.key_reader(self.columns), index.value_reader(self.columns)
        entries: dict[Key, Any] = {}
        put = entries.__setitem__ if index.joins else entries.setdefault
        # Many keys have equal values. One object for them all stays in the CPU's cache.
        values: dict[object, Any] = {}
        for row in self.rows():
            cells = value(row)
            cells = cells if isinstance(cells, str) else tuple(cells)
            put(key(row), values.setdefault(cells, cells))
        return entries

    def __str__(self) -> str:
        raise TypeError("a table is not text; give it to e_table_map or tab_to_dict")

    def __repr__(self) -> str:
        return "<table>"


class MemoryTable(Table):
    def __init__(self, columns: Iterable[str], rows: Iterable[Row], ignore_case: bool) -> None:
        self.columns = tuple(columns)
        self.ignore_case = ignore_case
        self._rows = list(rows)

    def rows(self) -> Iterable[Row]:
        return self._rows


def positions(columns: Sequence[str], names: Iterable[str]) -> list[int]:
    """Return where each named column is, or raise ValueError."""
    places = {column: place for place, column in enumerate(columns)}
    try:
        return [places[name] for name in names]
    except KeyError as missing:
        known = ", ".join(repr(column[:40]) for column in columns[:30]) or "none"
        raise ValueError(f"the table has no column {missing}; its columns are {known}") from None


def cell_reader(columns: Sequence[str], names: Sequence[str]) -> Callable[[Row], Row]:
    """Return a function that takes the named cells from a row."""
    first, *rest = positions(columns, names)
    return itemgetter(first, *rest) if rest else itemgetter(slice(first, first + 1))


class CsvFormat(Struct, frozen=True):
    """How `tab_parse_csv` reads a text."""

    separator: str
    quote: str
    strip_left: bool
    headers: tuple[str, ...] | None
    ignore_case: bool

    def parse(self, text: Iterable[str]) -> tuple[tuple[str, ...], Iterator[Row]]:
        """Return the columns of a text given in lines, and its rows, padded or cut to fit."""
        allow_long_cells()
        lines = iter(text)
        reader = csv.reader(
            chain([next(lines, "").removeprefix("\ufeff")], lines),
            delimiter=self.separator,
            quotechar=self.quote,
            skipinitialspace=self.strip_left,
        )
        rows = filter(any, reader)
        columns = self.headers or tuple(next(rows, ()))
        width = len(columns)
        return columns, (row if len(row) == width else (row + [""] * width)[:width] for row in rows)


def allow_long_cells() -> None:
    csv.field_size_limit(max(csv.field_size_limit(), CELL_CHARACTERS))
