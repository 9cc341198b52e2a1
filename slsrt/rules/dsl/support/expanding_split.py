"""A split that also does the work of the `e_json` after it, for items of the learnt layout.

A mark takes the place of each match in the text, and only what is left is parsed. A mark is a
string that the text cannot hold. If each mark comes back as an item, each match was an item.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from slsrt.core.events import Event
from slsrt.rules.codegen.chosen_names import Removal
from slsrt.rules.codegen.code import Code
from slsrt.rules.dsl.support.expansion import Expansion
from slsrt.rules.dsl.support.json_paths import MatchedItem
from slsrt.rules.dsl.support.layouts import FILENAME, Layout
from slsrt.rules.dsl.support.shared_keys import sharing_copier
from slsrt.rules.dsl.support.splitting import SHORT_JSON, FieldSplit, are_too_many

# A match takes room for every field of its layout, however short it is. Later items are parsed.
_MOST_MARKS = 1000
_MARKS = [f"\b{number}" for number in range(_MOST_MARKS)]
# The gaps are for the texts around the marks.
_OUTLINE = [text for number in range(_MOST_MARKS + 1) for text in ("", f'"\\b{number}"')]

_PieceMaker: TypeAlias = Callable[[Event, list[Any]], list[Event]]
"""It takes an event, and for each match its groups and the text after it."""


class _ItemLayout(NamedTuple):
    layout: Layout
    regex: re.Pattern[str]
    """That of the layout. If the item is kept, there is a first group for the whole."""
    make_pieces: _PieceMaker


class ExpandingSplit:
    """The split must select by a path, if at all.

    An expanded piece holds its item as a `MatchedItem`, unless the next step is to remove that.
    """

    def __init__(self, split: FieldSplit, expansion: Expansion, removal: Removal | None) -> None:
        self._split = split
        self._expansion = expansion
        self._removed = set(
            filter(removal.removes, (split.source, split.target)) if removal else ()
        )
        self._keeps_item = split.target not in self._removed
        self._known: _ItemLayout | None = None

    def pieces(self, event: Event) -> list[Event] | str:
        split, expansion = self._split, self._expansion
        text = event.get(split.source)
        if text and len(text) <= SHORT_JSON:
            expansion.split_text, layout = text, expansion.learner.layout
            # A leaf that replaced the item would hide that the piece has been expanded.
            is_usable = layout and split.target not in layout.names
            if layout and is_usable and (pieces := self._by_layout(event, text, layout)):
                return pieces
        return split(event, True)

    def _by_layout(self, event: Event, text: str, layout: Layout) -> list[Event] | None:
        if "\\" in text or "\b" in text:
            return None
        split, known = self._split, self._known
        if not known or known.layout is not layout:
            known = self._known = self._for_items(layout)
        _, regex, make_pieces = known
        parts = regex.split(text, _MOST_MARKS)
        if len(parts) == 1:
            return None
        around = parts[:: regex.groups + 1]
        outline = _OUTLINE[: 2 * len(around) - 1]
        outline[::2] = around
        items = split.items_of("".join(outline))
        if isinstance(items, str) or are_too_many(items, event):
            return None
        del parts[0]
        matched = make_pieces(event, parts)
        pieces = matched if items == _MARKS[: len(matched)] else self._mixed(event, items, matched)
        if pieces:
            self._expansion.learner.credit += len(matched)
        return pieces

    def _for_items(self, layout: Layout) -> _ItemLayout:
        code, regex = Code(), layout.regex
        target, texts = code.constant(self._split.target), [code.name() for _ in layout.groups]
        variables = [*texts, "_"]
        if self._keeps_item:
            regex, variables = re.compile(f"({regex.pattern})"), ["item", *variables]
        with code.block("def make(whole, parts)"):
            copy = sharing_copier(self._removed - layout.names, len(layout.names))
            code.line(f"pieces, whole = [], {code.constant(copy)}(whole)")
            are_new = code.assign(f"{code.constant(layout.names.isdisjoint)}(whole)")
            each_match = f"zip(*[iter(parts)] * {len(variables)})"
            with code.block(f"for [{', '.join(variables)}] in {each_match}"):
                code.line("event = whole.copy()")
                if self._keeps_item:
                    code.line(f"event[{target}] = {code.constant(MatchedItem)}(item)")
                layout.write_stores(code, texts, are_new)
                code.line("pieces.append(event)")
            code.line("return pieces")
        return _ItemLayout(layout, regex, code.run(FILENAME)["make"])

    def _mixed(self, event: Event, items: list[Any], matched: list[Event]) -> list[Event] | None:
        """Put the pieces of the matches among those of the other items."""
        by_mark, pieces = dict(zip(_MARKS, matched, strict=False)), []
        for item in items:
            if type(item) is str and item in by_mark:
                pieces.append(by_mark.pop(item))
            else:
                pieces += self._split.pieces(event, [item], True)
        return None if by_mark else pieces
