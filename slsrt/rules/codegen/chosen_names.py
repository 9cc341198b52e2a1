"""Choosing an event's fields by a test of their names."""

from collections.abc import Callable
from itertools import filterfalse

from slsrt.core.events import Event

_REMEMBERED_NAMES = 4096
_REMEMBERED_LAYOUTS = 256
_WIDEST_LAYOUT = 100


class ChosenNames(dict[str, bool]):
    """`names[name]` says whether a name is chosen. Answers are kept, since names recur."""

    def __init__(self, test: Callable[[str], bool]) -> None:
        self._test = test

    def __missing__(self, name: str) -> bool:
        if len(self) >= _REMEMBERED_NAMES:
            self.clear()
        chosen = self[name] = self._test(name)
        return chosen


class Removal:
    """The action that removes the fields that are chosen, or else all the others."""

    def __init__(self, names: ChosenNames, *, of_chosen: bool) -> None:
        self.names, self.of_chosen = names, of_chosen
        self._layouts: dict[tuple[str, ...], list[str]] = {}

    def __call__(self, event: Event) -> None:
        for name in self.names_in(event):
            del event[name]

    def removes(self, name: str) -> bool:
        return self.names[name] == self.of_chosen

    def names_in(self, event: Event) -> list[str]:
        """Return the names to remove, in a list that is shared. Whole sets of names recur too."""
        layout = tuple(event)
        if (names := self._layouts.get(layout)) is None:
            select = filter if self.of_chosen else filterfalse
            names = list(select(self.names.__getitem__, layout))
            if len(layout) <= _WIDEST_LAYOUT and len(self._layouts) < _REMEMBERED_LAYOUTS:
                self._layouts[layout] = names
        return names
