"""Calling RE2. Most of a call's cost is in turning byte offsets into those of characters.

So ASCII text, in which the two are the same, is passed as bytes.
"""

import functools
import time
import timeit
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from slsrt.rules.spl.errors import EvaluationError


class Match(Protocol):
    """What slsrt uses of a match, from either `re` or RE2."""

    def __getitem__(self, group: int, /) -> str | None: ...
    def groups(self, default: str, /) -> tuple[str | None, ...]: ...
    def span(self) -> tuple[int, int]: ...


class _AsciiMatch:
    __slots__ = ("_found",)

    def __init__(self, found: Any) -> None:
        self._found = found

    def __getitem__(self, group: int, /) -> str | None:
        data: bytes | None = self._found[group]
        return None if data is None else data.decode()

    def groups(self, default: str | None = None, /) -> tuple[str | None, ...]:
        return tuple([default if data is None else data.decode() for data in self._found.groups()])

    def span(self) -> tuple[int, int]:
        span: tuple[int, int] = self._found.span()
        return span


class Re2Pattern:
    def __init__(self, pattern: str) -> None:
        import re2

        options = re2.Options()
        options.log_errors = False
        try:
            self._compiled = re2.compile(pattern, options)
        except re2.error as error:
            # RE2 quotes the pattern after a colon, and the pattern may come from an event.
            cause = error.args[0].decode(errors="replace").partition(":")[0]
            raise EvaluationError(f"invalid regular expression: {cause}") from None
        self.size: int = self._compiled.programsize
        self.groups: int = self._compiled.groups
        self.group_names: dict[str, int] = self._compiled.groupindex

    def search(self, text: str) -> Match | None:
        is_ascii = text.isascii()
        found: Match | None = self._compiled.search(text.encode() if is_ascii else text)
        return _AsciiMatch(found) if found and is_ascii else found

    def find_all(self, text: str) -> Iterator[Match]:
        if text.isascii():
            return map(_AsciiMatch, advancing(self._compiled.finditer(text.encode())))
        return advancing(self._compiled.finditer(text))


def advancing(matches: Iterable[Any]) -> Iterator[Match]:
    """As in RE2's own replacing, an empty match may not touch the match before it."""
    end = -1
    for found in matches:
        if (new_end := found.end()) > end:
            end = new_end
            yield found


@functools.cache
def call_nanoseconds() -> float:
    """Measure the least that a search of a `str` costs on this machine."""
    import re2

    search = functools.partial(re2.compile("a").search, "b")
    return min(timeit.repeat(search, timer=time.perf_counter_ns, number=1, repeat=50))
