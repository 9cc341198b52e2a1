"""Making one event for each item of a field."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slsrt.core.events import Event
from slsrt.rules.dsl.support.json_layouts import with_spaces
from slsrt.rules.dsl.support.json_paths import (
    MatchedItem,
    json_text,
    only_selects,
    parse_json,
)
from slsrt.rules.dsl.support.selectors import Selector
from slsrt.rules.limits import SPLIT_FIELDS, SPLIT_PIECES, VALUE_BYTES

# No part of so short a document can pass the limit on a value when it is written anew.
SHORT_JSON = VALUE_BYTES // 8


def item_text(item: Any) -> str:
    """The text of an object that a split gave in place of its text."""
    return with_spaces(item.text) if type(item) is MatchedItem else json_text(item)


def are_too_many(items: list[Any], event: Event) -> bool:
    return len(items) > SPLIT_PIECES or len(items) * len(event) > SPLIT_FIELDS


@dataclass(frozen=True, slots=True)
class FieldSplit:
    """The splitter of `e_split`."""

    source: str
    target: str
    select: Selector | None
    read_row: Callable[[str], list[str]]

    def __call__(self, event: Event, keeps_parsed: bool = False) -> list[Event] | str:
        """With `keeps_parsed`, an item that is a JSON object may be given as a dict."""
        text = event.get(self.source)
        if text is None:
            return "the field to split is absent"
        items = self.items_of(text)
        if isinstance(items, str):
            return items
        if are_too_many(items, event):
            raise ValueError(
                f"{len(items):,} pieces of {len(event):,} fields are over the limit for a split, "
                f"of {SPLIT_PIECES:,} pieces and {SPLIT_FIELDS:,} fields in all"
            )
        select = self.select
        waits = keeps_parsed and len(text) <= SHORT_JSON and (not select or only_selects(select))
        return self.pieces(event, items, waits) or "there is nothing to split"

    def pieces(self, event: Event, items: list[Any], keeps_parsed: bool) -> list[Event]:
        pieces = []
        for item in items:
            is_ready = type(item) is str or (keeps_parsed and type(item) is dict and item)
            piece = event.copy()
            piece[self.target] = item if is_ready else json_text(item)
            pieces.append(piece)
        return pieces

    def items_of(self, value: Any) -> list[Any] | str:
        """Return the items of a field's text, or the reason for a WARNING."""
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
