"""What the steps that extract fields share."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

from slsrt.core.events import Event
from slsrt.rules.dsl.declarations.values import to_text
from slsrt.rules.dsl.support.lean_regexes import without_unnamed_groups
from slsrt.rules.dsl.support.modes import WriteMode

NO_MATCH = "the regular expression does not match"

WIDE_LETTERS = r"\u0800-\u9fa5"
"""The service counts this range of a character class as letters, punctuation included."""

_REMEMBERED_KEYS = 4096
_LONGEST_REMEMBERED = 200


class ExtractedNames(dict[str, str]):
    """`names[key]` is the field for a key found in a log, and is empty if the pair is discarded."""

    def __init__(self, prefix: str = "", suffix: str = "") -> None:
        self._prefix, self._suffix = prefix, suffix

    def __missing__(self, key: str) -> str:
        name = f"{self._prefix}{key}{self._suffix}" if is_extractable(key) else ""
        if max(len(key), len(name)) <= _LONGEST_REMEMBERED:
            if len(self) >= _REMEMBERED_KEYS:
                self.clear()
            self[key] = name
        return name


@dataclass(frozen=True, slots=True)
class ByPosition:
    """The action of a step that cuts the field `key` into values, and names them in order."""

    key: str
    cut: Callable[[str], list[str] | None]
    names: list[str]
    """An empty name skips its value."""
    restrict: bool
    mode: WriteMode

    def __call__(self, event: Event) -> str | None:
        return self.write(event, self.cut(event[self.key])) if self.key in event else None

    def write(self, event: Event, values: list[str] | None) -> str | None:
        if values is None:
            return "the template does not match"
        if self.restrict and len(values) != len(self.names):
            return "the number of values differs from the number of names"
        self.mode.write_all(event, filter(itemgetter(0), zip(self.names, values, strict=False)))
        return None


@dataclass(frozen=True, slots=True)
class ByRow:
    """The action of a step that decodes the field `key` by a table, which has no empty cell."""

    key: str
    rows: Mapping[str, Sequence[str]]
    respell: Callable[[str], str]
    """Gives the usual spelling of a text that `rows` lacks."""
    complaint: str
    names: list[str]
    mode: WriteMode

    def __call__(self, event: Event) -> str | None:
        if (text := event.get(self.key)) is None:
            return None
        if not (row := self.rows.get(text) or self.rows.get(self.respell(text))):
            return self.complaint
        self.mode.write_all(event, zip(self.names, row, strict=True))
        return None


def is_extractable(name: str) -> bool:
    """Whether an extraction may give a field this name. The service discards other pairs."""
    # Most names are settled here, sooner than the wide classes below would compile.
    if name.isascii() and name.isidentifier():
        return name.lstrip("_")[:1].isalpha()
    return _extractable().fullmatch(name) is not None


@functools.cache
def _extractable() -> re.Pattern[str]:
    return re.compile(rf"_*+[{WIDE_LETTERS}a-zA-Z][{WIDE_LETTERS}\w.\-]*+")


def regex_for(regex: re.Pattern[str], fields_info: object) -> re.Pattern[str]:
    """Only a list or a dictionary of fields goes by the numbers of groups."""
    return without_unnamed_groups(regex) if isinstance(fields_info, str | None) else regex


def groups_by_field(regex: re.Pattern[str], fields_info: object) -> list[tuple[str, int]] | None:
    """Say which group of the first match each field takes, if the extraction is that simple."""
    if fields_info is None:
        named = sorted(regex.groupindex.items(), key=lambda item: item[1])
    elif isinstance(fields_info, str):
        named = [(fields_info, 0)]
    elif isinstance(fields_info, list | tuple) and regex.groups:
        named = list(zip(map(to_text, fields_info), range(1, regex.groups + 1), strict=False))
    else:
        return None
    # A name that `fields_info` spells out is not extracted, and so may be anything.
    return [(name, group) for name, group in named if fields_info or is_extractable(name)]
