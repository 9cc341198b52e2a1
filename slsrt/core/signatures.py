"""The types and function signatures of SPL and of SQL.

A signature reads `(array(T), bigint?, varchar...) -> T`. A capital letter stands for a type that
the call decides, and users see it only `in_words`. `?` marks an optional parameter, `...` one that
repeats, and `function(A, B, R)` a lambda of A and B that gives R.
"""

import functools
import re
from dataclasses import dataclass
from typing import Final

_VARIABLE: Final = re.compile(r"\b[A-Z]\b")
_VARIABLE_WORDS: Final = {
    "C": "comparable",
    "E": "scalar",
    "I": "integer",
    "K": "scalar",
    "N": "number",
    "W": "whole number",
}


@dataclass(frozen=True, slots=True)
class Type:
    name: str
    parameters: tuple["Type", ...] = ()

    def __str__(self) -> str:
        if not self.parameters:
            return self.name
        return f"{self.name}({', '.join(map(str, self.parameters))})"

    @property
    def is_scalar(self) -> bool:
        """Whether values have an order, and can be the keys of a map."""
        return not self.parameters and self.name != "json"


@dataclass(frozen=True, slots=True)
class TypeSignature:
    parameters: tuple[Type, ...]
    required: int
    repeats: bool
    result: Type

    def parameters_for(self, count: int) -> tuple[Type, ...] | None:
        """Return the type of each of `count` arguments, or None if that is too few or many."""
        surplus = count - len(self.parameters)
        if count < self.required or (surplus > 0 and not self.repeats):
            return None
        return self.parameters[:count] + self.parameters[-1:] * surplus


@functools.cache
def parse_signature(text: str) -> TypeSignature:
    left, right = text.split(" -> ")
    parameters = _parse_type(f"call{left}").parameters
    return TypeSignature(
        parameters, len(parameters) - left.count("?"), "..." in left, _parse_type(right)
    )


def in_words(signature: str) -> str:
    """Put a word for each capital letter. Letters that would share a word are numbered."""
    words = {letter: _VARIABLE_WORDS.get(letter, "any") for letter in _VARIABLE.findall(signature)}

    def word(found: re.Match[str]) -> str:
        letter = found[0]
        alike = [each for each in words if words[each] == words[letter]]
        return words[letter] + (str(alike.index(letter) + 1) if len(alike) > 1 else "")

    return _VARIABLE.sub(word, signature)


def _parse_type(text: str) -> Type:
    levels: list[list[Type]] = [[]]
    for piece in re.findall(r"\w+|[()]", text):
        if piece == "(":
            levels.append([])
        elif piece == ")":
            parameters = tuple(levels.pop())
            levels[-1][-1] = Type(levels[-1][-1].name, parameters)
        else:
            levels[-1].append(Type(piece))
    return levels[0][0]
