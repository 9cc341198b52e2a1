"""Sparing the work on short texts that come again and again, as hosts, User-Agents and times do."""

import functools
from collections.abc import Callable
from typing import Final

from slsrt.rules.codegen.code import Code

REMEMBERED_LENGTH: Final = 300
REMEMBERED_TEXTS: Final = 512


class Remembered:
    """Remembers what a function gave at one place in a script, unless its texts seldom come again.

    The function must depend on the text alone, and give a value that nothing changes.
    """

    __slots__ = ("_hits", "_misses", "_plain", "call", "longest")

    def __init__(self, plain: Callable[[str], object]) -> None:
        self.call = functools.lru_cache(REMEMBERED_TEXTS)(self._call_anew)
        self.longest = REMEMBERED_LENGTH
        """The length of text up to which `call` is to be used."""
        self._plain, self._hits, self._misses = plain, 0, 0

    def template(self, code: Code, text: str, otherwise: str) -> str:
        """Return a template that puts `{0}` in the variable `text`, and calls a function of it."""
        this = code.constant(self)
        return f"({this}.call if len({text} := {{0}}) <= {this}.longest else {otherwise})({text})"

    def template_or(self, code: Code, text: str, otherwise: str) -> str:
        """As `template`, but `otherwise` is a template for the result, and not for a function."""
        this = code.constant(self)
        return f"({this}.call({text}) if len({text} := {{0}}) <= {this}.longest else {otherwise})"

    def _call_anew(self, text: str) -> object:
        self._misses += 1
        if self._misses == REMEMBERED_TEXTS:
            hits = self.call.cache_info().hits
            if hits - self._hits < 2 * self._misses:  # A miss costs what two hits save.
                self.longest = -1
                self.call.cache_clear()
            self._hits, self._misses = hits, 0
        return self._plain(text)
