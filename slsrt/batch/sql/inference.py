"""Finding the columns of a table that has no schema, and their types, from all of its records.

A column is a number only if that merges no two values: `007` and a 20-digit id stay text, and so
does a column that holds both `1.10` and `1.1`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Final, TypeAlias

from slsrt.batch.schema import Schema
from slsrt.batch.splits import Split
from slsrt.batch.workspace import Workspace
from slsrt.captures.formats.layout import UntypedText
from slsrt.core.events import Event

_SHORT_INTEGER: Final = re.compile(r"0|-?[1-9][0-9]{0,14}")
_LONG_INTEGER: Final = re.compile(r"-?[1-9][0-9]{15,18}")
_FRACTION: Final = re.compile(r"(-?(?:0|[1-9][0-9]{0,14}))\.([0-9]+)")
# With neither a point nor a sign, as in `12e34`, it is more likely part of a hash.
_SCIENTIFIC: Final = re.compile(r"-?[0-9](?:\.[0-9]+[eE][-+]?|[eE][-+])[0-9]{1,3}")
_EXACT_DIGITS: Final = 15
"""A double tells apart any two numbers of this many digits."""
_MOST_WHOLE_NUMBERS: Final = 4096
_PLACEHOLDERS: Final = frozenset({"", "-", "n/a", "null", "none"})


@dataclass(slots=True)
class Spellings:
    """How one column's values are written. It does not depend on how they were split."""

    has_text: bool = False
    has_placeholders: bool = False
    """A value such as `-` stands for none. It does not count as text."""
    is_quoted: bool = False
    """Its source says that a value is text, as a rule's output says of them all."""
    has_signs: bool = False
    """A number is negative, or has an exponent."""
    has_long_integers: bool = False
    has_doubles: bool = False
    has_padding: bool = False
    """A fraction ends in a zero that it does not need, as `1.10` does."""
    has_measures: bool = False
    """A double is written as no version is, such as `0.05`, `-1.5` or `1e-05`."""
    whole_lengths: set[int] = field(default_factory=set)
    fraction_lengths: set[int] = field(default_factory=set)
    integers: set[str] = field(default_factory=set)
    whole_doubles: set[str] = field(default_factory=set)
    """It holds `1` for `1.0`. This set and `integers` stop growing once they are large."""
    booleans: set[str] = field(default_factory=set)

    def add(self, texts: set[str]) -> None:
        integers = set(filter(_SHORT_INTEGER.fullmatch, texts))
        _grow(self.integers, integers)
        self.whole_lengths.update(map(len, integers))
        self.has_signs |= min(integers, default="0").startswith("-")
        self.has_text = self.has_text or not all(map(self._add_other, texts - integers))

    def merge(self, other: "Spellings") -> None:
        self.has_text |= other.has_text
        self.has_placeholders |= other.has_placeholders
        self.is_quoted |= other.is_quoted
        self.has_signs |= other.has_signs
        self.has_long_integers |= other.has_long_integers
        self.has_doubles |= other.has_doubles
        self.has_padding |= other.has_padding
        self.has_measures |= other.has_measures
        self.whole_lengths |= other.whole_lengths
        self.fraction_lengths |= other.fraction_lengths
        self.booleans |= other.booleans
        _grow(self.integers, other.integers)
        _grow(self.whole_doubles, other.whole_doubles)

    @property
    def type(self) -> str:
        has_numbers = self.integers or self.has_long_integers or self.has_doubles
        is_text = self.has_text or self.has_placeholders or self.is_quoted
        if is_text or self.is_ambiguous or bool(self.booleans) == bool(has_numbers):
            return "STRING"
        if self.booleans:
            is_uniform = len({text.lower() for text in self.booleans}) == len(self.booleans)
            return "BOOLEAN" if is_uniform else "STRING"
        return "DOUBLE" if self.has_doubles else "BIGINT"

    @property
    def is_ambiguous(self) -> bool:
        """Whether it holds only numbers, of which two may differ as text and not as doubles."""
        if self.has_text or self.booleans or not self.has_doubles:
            return False
        fewer, more = sorted((self.integers, self.whole_doubles), key=len)
        may_share = bool(fewer) and (len(more) > _MOST_WHOLE_NUMBERS or not fewer.isdisjoint(more))
        return may_share or self.is_unevenly_padded or self.has_long_integers

    @property
    def missorts_as_text(self) -> bool:
        """Whether it holds numbers whose order as text may be wrong, as that of 9 and 10 is."""
        is_uneven = self.has_signs or len(self.whole_lengths) > 1
        return is_uneven and not (self.has_text or self.booleans)

    @property
    def is_unevenly_padded(self) -> bool:
        return self.has_padding and len(self.fraction_lengths) > 1

    @property
    def may_be_versions(self) -> bool:
        """Whether its last zeros may matter, as in `1.10` and `1.11`."""
        return self.has_padding and not (self.has_measures or self.integers)

    def _add_other(self, text: str) -> bool:
        """Note a value that is not a short integer. Return False if it can only be text."""
        if text.lower() in _PLACEHOLDERS:
            self.has_placeholders = True
            return True
        self.has_signs |= text[0] == "-"
        if found := _FRACTION.fullmatch(text):
            whole, fraction = found.groups()
            self.has_doubles = True
            self.has_measures |= whole[0] == "-" or (fraction[0] == "0" and len(fraction) > 1)
            self.whole_lengths.add(len(whole))
            self.fraction_lengths.add(len(fraction))
            if fraction[-1] == "0":
                self.has_padding |= len(fraction) > 1
                if not fraction.strip("0"):
                    _grow(self.whole_doubles, [whole])
            return len(text) <= _EXACT_DIGITS or _is_exact(text)
        if _LONG_INTEGER.fullmatch(text):
            self.has_long_integers = True
            self.whole_lengths.add(len(text))
            return abs(int(text)) < 2**63
        if _SCIENTIFIC.fullmatch(text):
            self.has_doubles = self.has_measures = self.has_signs = True
            return _is_exact(text)
        if is_boolean := text.lower() in ("true", "false"):
            self.booleans.add(text)
        return is_boolean


Findings: TypeAlias = dict[str, Spellings]


@dataclass(frozen=True, slots=True)
class InferenceTask:
    split: Split
    mentioned: frozenset[str] | None
    """The query holds these names, in lower case. It is None if it asks for every column."""

    def run(self, workspace: Workspace) -> Findings:
        findings: Findings = defaultdict(Spellings)
        for segment in self.split.segments:
            for group in workspace.groups(segment):
                self._note(findings, group.events)
        return findings

    def _note(self, findings: Findings, events: list[Event]) -> None:
        values = defaultdict(list)
        for event in events:
            for name, value in event.items():
                values[name].append(value)
        for name, texts in values.items():
            is_wanted = self.mentioned is None or name.lower() in self.mentioned
            spellings = findings[name]
            if spellings.has_text or not is_wanted:
                spellings.has_text = True
            else:
                spellings.is_quoted |= set(map(type, texts)) != {UntypedText}
                # An empty cell is NULL, but a quoted value that is empty is text.
                spellings.add({text for text in texts if text or type(text) is not UntypedText})


def merge_findings(headers: Iterable[str], findings: Iterable[Findings]) -> Findings:
    """Names that differ only in case are one column."""
    names: dict[str, str] = {}
    merged: Findings = defaultdict(Spellings)
    for found in ({name: Spellings() for name in headers}, *findings):
        for name, spellings in found.items():
            if name:  # No column can have an empty one, nor can a field in the service.
                merged[names.setdefault(name.lower(), name)].merge(spellings)
    return merged


def schema_of(findings: Findings, partition_columns: Collection[str]) -> Schema:
    """Partition columns are text, and come last."""
    taken = {name.lower() for name in partition_columns}
    own = {name: found.type for name, found in findings.items() if name.lower() not in taken}
    return Schema(own).with_text_columns(partition_columns)


def _grow(numbers: set[str], more: Iterable[str]) -> None:
    if len(numbers) <= _MOST_WHOLE_NUMBERS:
        numbers.update(more)


def _is_exact(text: str) -> bool:
    """Say whether a double prints as this number, and not as a neighbour."""
    return Decimal(repr(float(text))) == Decimal(text)
