"""The stages of an SPL script, even where it is half typed."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from slsrt.rules.spl.errors import ScriptError
from slsrt.rules.spl.grammar import depth_change
from slsrt.rules.spl.instructions.registry import Instruction, instructions
from slsrt.rules.spl.tokens import Token, TokenKind, tokenize

_COMMENT = re.compile(r"(?P<line>--[^\r\n]*)|/\*.*?\*/", re.DOTALL)


@dataclass(slots=True)
class LooseStage:
    """The tokens from one `|` or `;` to the next."""

    is_piped: bool
    head: list[Token] = field(default_factory=list)
    """An instruction's name and its options, or `.let`. A name with dashes is one token."""
    operands: list[Token] = field(default_factory=list)

    @property
    def tokens(self) -> list[Token]:
        return self.head + self.operands

    @property
    def instruction(self) -> Instruction | None:
        return instructions().get(self.head[0].key) if self.is_piped and self.head else None

    @property
    def options(self) -> list[Token]:
        return list(filter(_is_option, self.head))

    @property
    def open_option(self) -> str | None:
        """The option that waits for its value."""
        return self.head[-2].key if len(self.head) > 2 and self.head[-1].key == "=" else None

    @property
    def takes_option(self) -> bool:
        """Whether an option may come next."""
        declared = None if self.operands or self.open_option else self.instruction
        return bool(declared and declared.options)

    def add(self, token: Token) -> None:
        last = self.head[-1] if self.head and not self.operands else None
        if last is None:
            is_name = not self.operands and (self.is_piped or token.key == ".")
            (self.head if is_name else self.operands).append(token)
        elif (last is self.head[0] or _is_option(last)) and _continues(last, token):
            extent = last.extent.through(token.extent)
            self.head[-1] = Token(TokenKind.WORD, last.text + token.text, extent)
        elif token.key == "-" and self.takes_option:
            self.head.append(token._replace(kind=TokenKind.WORD))
        elif self.open_option or (token.key == "=" and _is_option(last)):
            self.head.append(token)
        else:
            self.operands.append(token)


def _is_option(token: Token) -> bool:
    return token.kind is TokenKind.WORD and token.text.startswith("-")


def _continues(name: Token, token: Token) -> bool:
    touches = name.extent.end == token.extent.start
    return touches and (token.key == "-" or token.kind is TokenKind.WORD)


def scan(text: str) -> tuple[list[LooseStage], int | None]:
    """Return the stages, and where any string, name or comment starts that is never closed."""
    stages = [LooseStage(is_piped=False)]
    try:
        for token in tokenize(text):
            if token.key in ("|", ";"):
                stages.append(LooseStage(is_piped=token.key == "|"))
            else:
                stages[-1].add(token)
    except ScriptError as fault:
        return stages, fault.extent.start
    return stages, None


def ends_in_comment(text: str, stages: Sequence[LooseStage]) -> bool:
    start = max((token.extent.end for stage in stages for token in stage.tokens), default=0)
    return any(found.end("line") == len(text) for found in _COMMENT.finditer(text, start))


def open_brackets(tokens: Sequence[Token]) -> list[tuple[str, int]]:
    """Return the name before each open bracket, and the number of commas since."""
    opened: list[tuple[str, int]] = []
    for before, token in itertools.pairwise(tokens):
        if token.key in ("(", "["):
            opened.append((before.key if token.key == "(" else "", 0))
        elif opened and token.key in (")", "]"):
            opened.pop()
        elif opened and token.key == ",":
            opened[-1] = opened[-1][0], opened[-1][1] + 1
    return opened


def outside_brackets(tokens: Sequence[Token]) -> list[Token]:
    depths = itertools.accumulate(map(depth_change, tokens))
    return [token for token, depth in zip(tokens, depths, strict=True) if not depth]
