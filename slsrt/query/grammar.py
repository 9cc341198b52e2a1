"""From the text of a query to the tree of its search, and the statement that follows the pipe.

or    := and ("or" and)*
and   := unary ("and"? unary)*
unary := "not" unary | "(" or ")" | term
term  := value | name ":" value | name (">" | ">=" | "=" | "<=" | "<") value | name "in" range
value := word | '"' text '"' | '#"' text '"'
range := ("[" | "(") number number ("]" | ")")

The DSL's `e_search` only looks alike: there, adjacent terms are alternatives, and a value matches
a substring.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Final, Literal, NamedTuple, TypeAlias

from slsrt.core.events import TAG_PREFIX
from slsrt.query.hits import BadQueryError

MAX_TERMS: Final = 128
MAX_NESTING: Final = 50

_QUOTED: Final = r'"(?:[^"\\]|\\.)*+"'
_SEARCH: Final = re.compile(rf'(?:[^"\\|]|\\.?|{_QUOTED}|".*)*+', re.DOTALL)
_SPACE: Final = re.compile(r"\s*")
_TEXT: Final = re.compile(rf"#?{_QUOTED}", re.DOTALL)
_NAME: Final = re.compile(r'(?:\\"|[^\s():"<>=])++')
_WORD: Final = re.compile(r'(?:\\"|[^\s():"])++')
_ESCAPE: Final = re.compile(r'\\(["\\])')
_COMPARISON: Final = re.compile(r"[<>]=?|=")
_RANGE: Final = re.compile(r"in\s*(?=\[|\(\s*[-+.\d]+\s+[-+.\d])")
_BOUNDS: Final = re.compile(r"([\[(])\s*([-+.\w]+)\s+([-+.\w]+)\s*([\])])")
_TAG: Final = re.compile(r"__tag__\s*:")
_AND, _OR, _NOT = (re.compile(rf'(?i){word}(?![^\s()"])') for word in ("and", "or", "not"))
_OPEN, _CLOSE, _COLON = map(re.compile, (r"\(", r"\)", ":"))
_END: Final = re.compile(r"\)|\Z")
_RESERVED: Final = re.compile(
    r'(?i)(?:and|or|not|sort|asc|desc|group\s+by|avg|sum|min|max|limit)(?![^\s():"<>=])'
)


@dataclass(frozen=True)
class Text:
    """Words to find in a field, or with no name, in the full text."""

    name: str | None
    text: str
    form: Literal["bare", "quoted", "phrase"]


@dataclass(frozen=True)
class Comparison:
    name: str
    bounds: tuple[tuple[str, str], ...]
    """Each is an operator and its operand, and all must hold."""


@dataclass(frozen=True)
class Not:
    operand: "Search"


@dataclass(frozen=True)
class And:
    operands: tuple["Search", ...]


@dataclass(frozen=True)
class Or:
    operands: tuple["Search", ...]


Search: TypeAlias = Text | Comparison | Not | And | Or

EVERYTHING: Final = And(())


class ParsedQuery(NamedTuple):
    search: Search
    search_text: str
    statement: str
    """It is the text after the pipe, which may be none."""


def parse_query(query: str) -> ParsedQuery:
    search_text = _SEARCH.match(query)[0]  # type: ignore[index]
    statement = query[len(search_text) + 1 :]
    if search_text != query and not statement.strip():
        raise BadQueryError("nothing follows the pipe: add a SELECT or SPL, or take it away")
    return ParsedQuery(_Parser(search_text).search(), search_text, statement)


def terms(search: Search) -> Iterator[Text | Comparison]:
    match search:
        case Not(operand):
            yield from terms(operand)
        case And(operands) | Or(operands):
            for operand in operands:
                yield from terms(operand)
        case _:
            yield search


def has_phrase(search: Search) -> bool:
    return any(isinstance(term, Text) and term.form == "phrase" for term in terms(search))


def map_terms(search: Search, change: Callable[[Text | Comparison], Search]) -> Search:
    match search:
        case Not(operand):
            return Not(map_terms(operand, change))
        case And(operands) | Or(operands):
            return type(search)(tuple(map_terms(operand, change) for operand in operands))
    return change(search)


def without_phrases(search: Search) -> Search:
    """Let the words of each phrase come in any order."""
    return map_terms(
        search,
        lambda t: (
            Text(t.name, t.text, "quoted") if isinstance(t, Text) and t.form == "phrase" else t
        ),
    )


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text.rstrip()
        self._at = self._terms = 0
        self._accept(_SPACE)

    def search(self) -> Search:
        search = self._or(0) if self._text else EVERYTHING
        if self._at < len(self._text):
            raise self._error("this ')' closes nothing")
        return search

    def _or(self, depth: int) -> Search:
        operands = [self._and(depth)]
        while self._accept(_OR):
            operands.append(self._and(depth))
        return Or(tuple(operands)) if len(operands) > 1 else operands[0]

    def _and(self, depth: int) -> Search:
        operands = [self._unary(depth)]
        while not (self._sees(_END) or self._sees(_OR)):
            self._accept(_AND)
            operands.append(self._unary(depth))
        return And(tuple(operands)) if len(operands) > 1 else operands[0]

    def _unary(self, depth: int) -> Search:
        if depth > MAX_NESTING:
            raise self._error(f"the search is nested over {MAX_NESTING} deep")
        if self._accept(_NOT):
            if has_phrase(operand := self._unary(depth + 1)):
                raise BadQueryError("cannot use a phrase under not")
            return Not(operand)
        if not self._accept(_OPEN):
            return self._term()
        search = self._or(depth + 1)
        if not self._accept(_CLOSE):
            raise self._error("expected ')'")
        return search

    def _term(self) -> Search:
        self._terms += 1
        if self._terms > MAX_TERMS:
            raise self._error(f"a search has at most {MAX_TERMS} conditions")
        prefix = TAG_PREFIX if self._accept(_TAG) else ""
        first = self._value(None, _NAME)
        name = prefix + first.text
        if self._accept(_COLON):
            term = self._value(name, _WORD)
            if self._sees(_COLON):
                raise self._error("a name or value that holds ':' needs double quotes")
            return term
        if operator := self._accept(_COMPARISON):
            return Comparison(name, ((operator[0], self._value(name, _NAME).text),))
        if self._accept(_RANGE):
            if not (bounds := self._accept(_BOUNDS)):
                raise self._error("expected a range such as [200 300), with a space and no comma")
            opening, low, high, closing = bounds.groups()
            above, below = ">=" if opening == "[" else ">", "<=" if closing == "]" else "<"
            return Comparison(name, ((above, low), (below, high)))
        if prefix:
            raise self._error("a tag is searched as __tag__:NAME:VALUE")
        return EVERYTHING if first == Text(None, "*", "bare") else first

    def _value(self, name: str | None, word: re.Pattern[str]) -> Text:
        if quoted := self._accept(_TEXT):
            text = _ESCAPE.sub(r"\1", quoted[0].removeprefix("#")[1:-1])
            return Text(name, text, "phrase" if quoted[0].startswith("#") else "quoted")
        if self._text.startswith(('"', '#"'), self._at):
            raise self._error("this quote is never closed")
        if reserved := self._sees(_RESERVED):
            raise self._error(
                f'expected a word; to search for {reserved[0]}, write "{reserved[0]}"'
            )
        if not (bare := self._accept(word)):
            hint = "; name the field in each condition" if name and self._sees(_OPEN) else ""
            raise self._error(f"expected a word{hint}")
        return Text(name, bare[0].replace('\\"', '"'), "bare")

    def _sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self._text, self._at)

    def _accept(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Pass over what matches, and over the space after it."""
        if found := self._sees(pattern):
            self._at = _SPACE.match(self._text, found.end()).end()  # type: ignore[union-attr]
        return found

    def _error(self, problem: str) -> BadQueryError:
        rest = self._text[self._at : self._at + 20]
        place = f"character {self._at + 1}, near `{rest}`" if rest else "its end"
        return BadQueryError(f"cannot read the search at {place}: {problem}", "InvalidQueryString")
