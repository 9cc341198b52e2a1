"""Learning the layout of a log's JSON objects, and giving it up when it does not pay."""

import re
import threading
from collections.abc import Collection, Iterator
from typing import Any

from slsrt.rules.dsl.support.flattening import Container
from slsrt.rules.dsl.support.json_layouts import PLAIN_CHARACTER, Layout, Part, layout_of
from slsrt.rules.dsl.support.modes import WriteMode

# A round of learning studies a few misses. Ever more of them are ignored between the rounds.
_FIRST_WAIT = 500
_SAMPLES = 64
_WAIT_GROWTH = 4
# A match earns one credit, and a regex that runs out is given up until the next round.
_MOST_CREDIT = 200
_MISS_COST = 4
# These keep a regex quick to compile.
_MOST_PARTS = 200
_DEEPEST = 8
# The unit is what a part of a regex costs, whether or not an object has it. A match saves less on
# a string than on another value, and the parser is the quicker over a long one.
_SAVING = 4
_TEXT_SAVING = 2
_CHARACTER_COST = 0.04

_PLAIN_KEY = rf"{PLAIN_CHARACTER}{{0,100}}"
# This is the place of whatever lies inside JSON that is left unexpanded.
_UNNAMED = Container(())


class LayoutLearner:
    """Its user keeps the two counts, since a call for each event would cost too much."""

    def __init__(self, mode: WriteMode) -> None:
        self.layout: Layout | None = None
        self.credit = 0
        """Each match of the layout adds 1."""
        self.misses_to_ignore = _FIRST_WAIT
        """Each other document takes 1. It goes to `miss` if none is left, or there is a layout."""
        self.last_text = ""
        """Some recent JSON, which shows whether it has spaces."""
        self._mode = mode
        self._wait = _FIRST_WAIT
        self._study = _Study()
        self._lock = threading.Lock()

    def miss(self, document: Any, place: Container) -> None:
        """`document` has just been flattened, so `place` knows the names of its leaves."""
        with self._lock:
            self.credit = min(self.credit, _MOST_CREDIT) - _MISS_COST
            if self.layout and self.credit < 0:
                self.layout, self._study = None, _Study()
            if self.misses_to_ignore < 0:
                self._study.add(document, place)
            if self.misses_to_ignore <= -_SAMPLES:
                self._end_round()

    def _end_round(self) -> None:
        if self._study.is_promising():
            is_spaced = '": ' in self.last_text
            self.layout = layout_of(self._study.root, self._mode, is_spaced=is_spaced)
            self.credit = _MOST_CREDIT
        else:
            self._study = _Study()
        self.misses_to_ignore = self._wait = self._wait * _WAIT_GROWTH


class _Study:
    """Merges objects into one tree of parts, and estimates what a regex for it would save."""

    def __init__(self) -> None:
        self.root = Part()
        self._parts = 0
        self._documents = 0
        self._saving = 0.0

    def add(self, document: Any, place: Container) -> None:
        self._documents += 1
        if type(document) is dict:
            self._merge(self.root, document, place, _DEEPEST)

    def is_promising(self) -> bool:
        return self._parts < _MOST_PARTS and self._saving > self._parts * self._documents

    def _merge(self, whole: Part, container: Any, place: Container, levels: int) -> None:
        name = None
        if type(container) not in place.expands:
            place, name = _UNNAMED, place.names.get(None)
        parts = self._members if type(container) is dict else self._items
        for key, part in parts(whole, container):
            value = container[key]
            if type(value) is not dict and type(value) is not list:
                part.names[type(value)] = place.names.get(key)
            elif levels:
                self._merge(part, value, place.children.get(key, _UNNAMED), levels - 1)
            if type(value) is str:
                part.longest_text = max(part.longest_text, len(value))
                self._saving += _TEXT_SAVING - len(value) * _CHARACTER_COST
            else:
                self._saving += _SAVING
        whole.names[type(container)] = name

    def _members(self, whole: Part, keys: Collection[str]) -> Iterator[tuple[str, Part]]:
        for key, part in whole.members.items():
            part.is_optional |= key not in keys
        previous: dict[str, None] = {}
        for key in keys:
            if key not in whole.members:
                if self._parts >= _MOST_PARTS or not re.fullmatch(_PLAIN_KEY, key):
                    return
                whole.members[key] = Part(is_optional=dict in whole.names)
                self._parts += 1
            whole.members[key].follows |= previous
            previous = {key: None}
            yield key, whole.members[key]

    def _items(self, whole: Part, items: Collection[Any]) -> Iterator[tuple[int, Part]]:
        while len(whole.items) < len(items) and self._parts < _MOST_PARTS:
            whole.items.append(Part())
            self._parts += 1
        return enumerate(whole.items[: len(items)])
