"""A layout is a regex, learnt from a log's records, whose groups are the texts of their fields.

The records of one log mostly have their keys in one order, though some keys come and go. One match
then does the work of a whole parse. A layout matches only a record of which it gives just the
fields that the parse would. So a poor guess costs time, but never changes a result.
"""

import re
import threading
from collections.abc import Callable, Collection, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple, Protocol

from slsrt.core.events import Event
from slsrt.rules.codegen.code import Code
from slsrt.rules.dsl.support.modes import WriteMode

FILENAME = "<layout>"
MOST_PARTS = 200
"""A layout with more would be slow to compile."""

# A round of learning studies a few misses. Ever more of them are ignored between the rounds.
_FIRST_WAIT = 500
_SAMPLES = 64
_WAIT_GROWTH = 4
# A match earns one credit, and a layout that runs out is given up until the next round.
MOST_CREDIT = 200
MISS_COST = 4
_SPARE_CHARACTERS = 32
_MOST_CHARACTERS = 400


class Group(NamedTuple):
    """A group of a layout. It is None in a match whose record lacks the field."""

    name: str
    finish: Callable[[str], str] | None
    """Gives the field's text, if that is not the group's own."""
    is_sure: bool
    """Whether every match has some text for it."""


class Groups(list[Group]):
    """The groups of a regex that is being written, from left to right."""

    def capture(
        self,
        name: str | None,
        regex: str,
        finish: Callable[[str], str] | None = None,
        *,
        is_sure: bool = False,
    ) -> str:
        """Return `regex` as a group for the field `name`. Without a name, its text is lost."""
        if not name:
            return f"(?:{regex})"
        self.append(Group(name, finish, is_sure))
        return f"({regex})"


class Layout:
    def __init__(self, regex: str, groups: Groups, mode: WriteMode, *, has_rivals: bool) -> None:
        """With `has_rivals`, a record may have two values for a field. The later one counts."""
        self.regex = re.compile(regex)
        self.groups = groups
        self._mode = mode
        self._has_rivals = has_rivals
        self.names = frozenset(group.name for group in groups)
        code = Code()
        with code.block("def write(found, event)"):
            texts = code.unpack("found", len(groups))
            self.write_stores(code, texts, f"{code.constant(self.names.isdisjoint)}(event)")
        self.write: Callable[[Sequence[str | None], Event], None] = code.run(FILENAME)["write"]
        """Sets the fields of a match, given its groups."""

    def write_stores(self, code: Code, texts: Sequence[str], are_new: str) -> None:
        """Write code that sets the fields of `event`, from a variable for each group.

        `are_new` tests that it has none of them yet.
        """
        for group, text in zip(self.groups, texts, strict=True):
            if group.finish:
                code.line(f"{text} = {text} and {code.constant(group.finish)}({text})")
        # The mode matters only to a field that is already there, and perhaps to an empty value.
        all_texts, is_plain = f"[{', '.join(texts)}]", are_new
        if self._has_rivals or not self._mode.skips_empty_value:
            is_plain += f" and '' not in {all_texts}"
        with code.block(f"if {is_plain}"):
            for group, text in zip(self.groups, texts, strict=True):
                store = f"event[{code.constant(group.name)}] = {text}"
                code.line(store if group.is_sure else f"if {text}: {store}")
        code.line(f"else: {code.constant(self._write_by_mode)}({all_texts}, event)")

    def _write_by_mode(self, texts: Sequence[str | None], event: Event) -> None:
        pairs = zip(self.groups, texts, strict=True)
        fields = {group.name: text for group, text in pairs if text is not None}
        self._mode.write_all(event, fields.items())


def repeat_for(longest: int) -> str:
    """A layout is slow over long text, so it takes only somewhat more than was studied."""
    return f"{{0,{min(2 * longest + _SPARE_CHARACTERS, _MOST_CHARACTERS)}}}"


class KeyOrder:
    """Merges the orders in which records have their keys."""

    def __init__(self) -> None:
        self.optional: set[str] = set()
        self._earlier: dict[str, list[str]] = {}
        self._is_empty = True

    def add(self, keys: Collection[str]) -> None:
        if not self._is_empty:
            self.optional |= self._earlier.keys() ^ keys
        self._is_empty, previous = False, None
        for key in keys:
            earlier = self._earlier.setdefault(key, [])
            if previous is not None and previous not in earlier:
                earlier.append(previous)
            previous = key

    def member(self, key: str, regex: str) -> str:
        """Let a record lack what `regex` matches, if some have lacked the key."""
        return f"(?>{regex}|)" if key in self.optional else regex

    def merged(self) -> list[str]:
        """Raise `CycleError` if the records disagree."""
        return list(TopologicalSorter(self._earlier).static_order())


class Study(Protocol):
    def add(self, text: str, parsed: Any) -> None:
        """Take in a record, and whatever else its parse gave."""

    def layout(self) -> Layout | None:
        """Return a layout for the records so far, if it promises to be the quicker."""


class LayoutLearner:
    """Its user keeps the two counts, since a call for each event would cost too much."""

    def __init__(self, new_study: Callable[[], Study]) -> None:
        self.layout: Layout | None = None
        self.credit = 0
        """Each match of the layout adds 1."""
        self.misses_to_ignore = _FIRST_WAIT
        """Each other record takes 1. It goes to `miss` if none is left, or there is a layout."""
        self._wait = _FIRST_WAIT
        self._new_study = new_study
        self._study: Study | None = None
        self._lock = threading.Lock()

    def miss(self, text: str, parsed: object = None) -> None:
        with self._lock:
            self.credit = min(self.credit, MOST_CREDIT) - MISS_COST
            if self.layout and self.credit < 0:
                self.layout = self._study = None
            if self.misses_to_ignore >= 0:
                return
            self._study = study = self._study or self._new_study()
            study.add(text, parsed)
            if self.misses_to_ignore <= -_SAMPLES:
                self.misses_to_ignore = self._wait = self._wait * _WAIT_GROWTH
                self._end_round(study)

    def _end_round(self, study: Study) -> None:
        try:
            layout = study.layout()
        except CycleError:
            layout = None
        if layout:
            self.layout, self.credit = layout, MOST_CREDIT
        else:
            self._study = None
