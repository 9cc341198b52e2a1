"""Making one event for each item of a field."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slsrt.core.events import Event
from slsrt.rules.dsl.support.expansion import Expansion
from slsrt.rules.dsl.support.json_layouts import with_spaces
from slsrt.rules.dsl.support.json_paths import (
    Selector,
    is_path,
    json_text,
    only_selects,
    parse_json,
)
from slsrt.rules.limits import SPLIT_FIELDS, SPLIT_PIECES, VALUE_BYTES

# No part of so short a document can pass the limit on a value when it is written anew.
_SHORT_JSON = VALUE_BYTES // 8
_READY = frozenset((str, re.Match))


def item_text(item: Any) -> str:
    """The text of an object that a split gave in place of its text."""
    return json_text(item) if type(item) is dict else with_spaces(item[0])


@dataclass(frozen=True, slots=True)
class FieldSplit:
    """The splitter of `e_split`."""

    source: str
    target: str
    select: Selector | None
    read_row: Callable[[str], list[str]]

    def __call__(
        self, event: Event, keeps_parsed: bool = False, expansion: Expansion | None = None
    ) -> list[Event] | str:
        """With `keeps_parsed`, an item that is a JSON object may be given in place of its text.

        It is a dict, or else a match of the layout that `expansion` has learnt.
        """
        text = event.get(self.source)
        if text is None:
            return "the field to split is absent"
        select = self.select
        waits = keeps_parsed and len(text) <= _SHORT_JSON and (not select or only_selects(select))
        matched = self._matched_items(text, expansion) if waits and expansion else None
        items = matched or self._items_of(text)
        if isinstance(items, str):
            return items
        if len(items) > SPLIT_PIECES or len(items) * len(event) > SPLIT_FIELDS:
            raise ValueError(
                f"{len(items):,} pieces of {len(event):,} fields are over the limit for a split, "
                f"of {SPLIT_PIECES:,} pieces and {SPLIT_FIELDS:,} fields in all"
            )
        pieces = []
        for item in items:
            is_ready = type(item) in _READY or (waits and type(item) is dict and item)
            piece = event.copy()
            piece[self.target] = item if is_ready else json_text(item)
            pieces.append(piece)
        return pieces or "there is nothing to split"

    def _matched_items(self, text: str, expansion: Expansion) -> list[Any] | None:
        """Put a mark in the place of each object of the layout, and parse only what is left.

        A mark is a string with an escape, which the text has none of. If each mark comes back as an
        item, each match was an item.
        """
        expansion.split_text, layout = text, expansion.learner.layout
        if not layout or "\\" in text or (self.select and not is_path(self.select)):
            return None
        matches: dict[str, re.Match[str]] = {}

        def mark(found: re.Match[str]) -> str:
            number = f"{len(matches)}"
            matches["\b" + number] = found
            return f'"\\b{number}"'

        items = self._items_of(layout.regex.sub(mark, text))
        if isinstance(items, str):
            return None
        items = [matches.pop(item, item) if type(item) is str else item for item in items]
        return None if matches else items

    def _items_of(self, value: Any) -> list[Any] | str:
        if self.select:
            try:
                document = parse_json(value)
            except ValueError:
                return "the field to split is not JSON"
            value = self.select(document)
        if isinstance(value, str) and value.lstrip().startswith("["):
            try:
                value = parse_json(value)
            except ValueError:
                return self.read_row(value)
        if isinstance(value, str):
            return self.read_row(value) if value else []
        return value if isinstance(value, list) else [] if value is None else [value]
