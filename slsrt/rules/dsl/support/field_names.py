"""Choosing fields by name, where a name may be a regex."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse

from slsrt.core.events import Event
from slsrt.rules.dsl.declarations.values import to_field_name
from slsrt.rules.dsl.support.regexes import compile_regex, literal_text

_REMEMBERED_NAMES = 4096


class FieldNames(dict[str, bool]):
    """`names[name]` says whether a name is chosen. Answers are kept, since names recur."""

    def __init__(self, given: Sequence[object], *, regex: bool = True) -> None:
        """Each of `given` is a pattern, or a list of them."""
        lists = (item if isinstance(item, list | tuple) else [item] for item in given)
        patterns = [to_field_name(pattern) for items in lists for pattern in items]
        texts = {pattern: literal_text(pattern) if regex else pattern for pattern in patterns}
        self.literals = frozenset(text for text in texts.values() if text is not None)
        self.regexes = [compile_regex(pattern) for pattern, text in texts.items() if text is None]

    def __missing__(self, name: str) -> bool:
        if len(self) >= _REMEMBERED_NAMES:
            self.clear()
        chosen = name in self.literals or any(regex.fullmatch(name) for regex in self.regexes)
        self[name] = chosen
        return chosen


@dataclass(frozen=True, slots=True)
class Removal:
    """The action that removes the fields that are chosen, or else all the others."""

    names: FieldNames
    of_chosen: bool

    def __call__(self, event: Event) -> None:
        select = filter if self.of_chosen else filterfalse
        for name in list(select(self.names.__getitem__, event)):
            del event[name]

    def removes(self, name: str) -> bool:
        return self.names[name] == self.of_chosen
