"""What is wrong with a rule or a query, as values. They are rendered only when shown."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from slsrt.core.wording import visible

_SHOWN_CHARACTERS = 160


class Span(NamedTuple):
    """A range of a rule's text. Lines and characters count from 1, and the end is excluded."""

    line: int
    column: int
    end_line: int
    end_column: int

    @classmethod
    def at(cls, line: int, column: int, length: int = 1) -> "Span":
        return cls(line, column, line, column + length)

    def contains(self, other: "Span") -> bool:
        return self[:2] <= other[:2] and other[2:] <= self[2:]

    def overlaps(self, other: "Span") -> bool:
        return self[:2] < other[2:] and other[:2] < self[2:]

    def text_in(self, lines: Sequence[str]) -> str:
        chosen = list(lines[self.line - 1 : self.end_line]) or [""]
        chosen[-1] = chosen[-1][: self.end_column - 1]
        return "\n".join(chosen)[self.column - 1 :]


class Replacement(NamedTuple):
    span: Span
    text: str


def rewrite(span: Span, template: str | None, *kept: Span) -> tuple[Replacement, ...]:
    """Change a range to the template, if there is one. Each `{}` is a part of it that is kept."""
    if template is None:
        return ()
    starts = span[:2], *(part[2:] for part in kept)
    ends = *(part[:2] for part in kept), span[2:]
    gaps = zip(starts, ends, template.split("{}", len(kept)), strict=True)
    return tuple(Replacement(Span(*start, *end), text) for start, end, text in gaps)


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: str
    """A stable name for the kind of fault, such as `unknown-function`."""
    span: Span
    message: str
    mend: str | None = None
    severity: Severity = Severity.ERROR
    service_reason: str | None = None
    """How the service words its refusal, where that is documented."""
    fix: tuple[Replacement, ...] = ()
    """The changes that carry out the mend, in the order of the text, if an editor can make them."""

    @property
    def line(self) -> int:
        return self.span.line

    @property
    def column(self) -> int:
        return self.span.column

    def render(self, filename: str, lines: Sequence[str]) -> str:
        """`lines` is the rule's text, with its secrets masked."""
        place = f"{filename}:{self.line}:{self.column}"
        parts = [f"{place}: {self.severity}[{self.code}]: {self.message}"]
        if 0 < self.line <= len(lines):
            text, caret = _underline(lines[self.line - 1], self.span)
            gutter = f"  {self.line}"
            parts += [f"{gutter} | {text}", f"{' ' * len(gutter)} | {caret}"]
        if self.mend:
            parts.append(f"  mend: {self.mend}")
        if self.service_reason:
            parts.append(f"  the service says: {self.service_reason}")
        return "\n".join(parts)


class MisspeltName(ValueError):
    """A value holds a name that is not among those `known`. An editor can change it."""

    written = ""
    known: Iterable[str] = ()

    @classmethod
    def of(cls, message: str, written: str, known: Iterable[str]) -> "MisspeltName":
        error = cls(message)
        error.written, error.known = written, known
        return error

    def fix(self, span: Span, lines: Sequence[str]) -> tuple[Replacement, ...]:
        """There is one only if the name is written just once in the range."""
        text = span.text_in(lines)
        found = list(re.finditer(rf"(?<![\w-]){re.escape(self.written)}(?![\w-])", text))
        if len(found) != 1:
            return ()
        *above, before = (" " * (span.column - 1) + text[: found[0].start()]).split("\n")
        place = Span.at(span.line + len(above), len(before) + 1, len(self.written))
        return rewrite(place, nearest(self.written, self.known, cutoff=0.6))


def nearest(name: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """Find the nearest of the known names, in any letter case, if one is alike enough."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    found = difflib.get_close_matches(name.lower()[:60], by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[found[0]] if found else None


def suggest(name: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    return did_you_mean(nearest(name, known, cutoff))


def did_you_mean(name: str | None) -> str | None:
    return name and f"did you mean {name}?"


def split_lines(text: str) -> list[str]:
    """Split where editors do. `str.splitlines` also splits at form feeds and the like."""
    return re.split(r"\r\n|\r|\n", text)


def _underline(line: str, span: Span) -> tuple[str, str]:
    start = span.column - 1
    end = span.end_column - 1 if span.end_line == span.line else len(line.rstrip())
    first = max(0, start - _SHOWN_CHARACTERS // 2) if len(line) > _SHOWN_CHARACTERS else 0
    last = first + _SHOWN_CHARACTERS
    before = ("..." if first else "") + _visible(line[first:start])
    marked = _visible(line[start : min(end, last)])
    after = _visible(line[max(start, min(end, last)) : last]) + ("..." if line[last:] else "")
    return (before + marked + after).rstrip(), " " * _width(before) + "^" * max(1, _width(marked))


def _visible(text: str) -> str:
    return visible(text.replace("\t", "    "))


def _width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if not unicodedata.combining(char)
    )
