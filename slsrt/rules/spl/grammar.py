"""Parsing an expression. The grammar is Presto's, but few words are reserved."""

import itertools
import re
from collections.abc import Sequence
from enum import IntEnum, auto

from slsrt.core.diagnostics import nearest
from slsrt.core.signatures import Type
from slsrt.rules.spl import types
from slsrt.rules.spl.errors import Extent, ScriptError
from slsrt.rules.spl.tokens import KEYWORDS, SOFT_KEYWORDS, Cursor, Token, TokenKind
from slsrt.rules.spl.tree import (
    EXPRESSION_DEPTH,
    Call,
    Cast,
    Field,
    Lambda,
    Literal,
    Node,
    children,
)


class _Precedence(IntEnum):
    NONE = 0
    OR = auto()
    AND = auto()
    EQUALITY = auto()
    ORDER = auto()
    PREDICATE = auto()
    CONCATENATION = auto()
    SUM = auto()
    PRODUCT = auto()
    SUBSCRIPT = auto()


_NEGATABLE = ("between", "in", "like", "ilike")
_OPERATORS = {
    "or": _Precedence.OR,
    "and": _Precedence.AND,
    **dict.fromkeys(("=", "<>", "!="), _Precedence.EQUALITY),
    **dict.fromkeys(("<", "<=", ">", ">="), _Precedence.ORDER),
    **dict.fromkeys(("is", "not", *_NEGATABLE), _Precedence.PREDICATE),
    "||": _Precedence.CONCATENATION,
    **dict.fromkeys("+-", _Precedence.SUM),
    **dict.fromkeys("*/%", _Precedence.PRODUCT),
    "[": _Precedence.SUBSCRIPT,
}
# A run of one of these is a single call, however long it is.
_CHAINS = ("or", "and", "||")
_CONSTANTS = {
    "null": (None, types.UNKNOWN),
    "true": (True, types.BOOLEAN),
    "false": (False, types.BOOLEAN),
}
_CALLS_WITHOUT_BRACKETS = ("current_date", "current_timestamp")
_RESERVED = KEYWORDS - SOFT_KEYWORDS
_ATOMS = (TokenKind.STRING, TokenKind.NUMBER, TokenKind.WORD, TokenKind.QUOTED)
_SCALARS = {known.name: known for known in types.SCALARS} | {"int": types.INTEGER}
TYPE_WORDS = {*_SCALARS, "array", "map"}
_has_zone = re.compile(r"[^:]*+:.*[A-Za-z+-]").match


def parse_expression(tokens: Sequence[Token]) -> Node:
    """Parse tokens whose brackets are known to pair up."""
    depths = itertools.accumulate(depth_change(token) for token in tokens)
    for token, depth in zip(tokens, depths, strict=True):
        if depth > EXPRESSION_DEPTH:
            raise _too_deep(token.extent)
    parser = _Parser(tokens, tokens[-1].extent)
    try:
        tree = parser.expression()
    except RecursionError:
        raise _too_deep(tokens[0].extent) from None
    if parser.peek():
        raise parser.expected("an operator")
    _check_depth(tree, 0)
    return tree


def depth_change(token: Token) -> int:
    return (token.key in ("(", "[")) - (token.key in (")", "]"))


def number_literal(text: str, extent: Extent) -> Literal:
    if not text.lstrip("-").isdigit():
        return Literal(float(text), types.DOUBLE, extent)
    if len(text) > 40 or not -(2**63) <= int(text) < 2**63:
        raise ScriptError("type", "this integer does not fit in a bigint", extent)
    return Literal(int(text), types.BIGINT, extent)


def named_type(name: str, parts: tuple[Type, ...], extent: Extent) -> Type:
    if name in _SCALARS and not parts:
        return _SCALARS[name]
    if (name, len(parts)) == ("array", 1) or (
        (name, len(parts)) == ("map", 2) and parts[0].is_scalar
    ):
        return Type(name, parts)
    raise _no_such_type(extent)


class _Parser(Cursor):
    def expression(self, above: _Precedence = _Precedence.NONE) -> Node:
        """Read an operand, and then the operators that bind more tightly than `above`."""
        start = self._index
        node = self._operand()
        while (precedence := _OPERATORS.get(key := self._key(), _Precedence.NONE)) > above:
            self._index += 1
            is_negated = key == "not" or (key == "is" and self.accept("not"))
            if key == "not":
                if (key := self._key()) not in _NEGATABLE:
                    raise self.expected("a keyword such as IN or LIKE")
                self._index += 1
            operands = self._further_operands(key, precedence)
            name = {"!=": "<>", "is": "is null", "[": "[]"}.get(key, key)
            node = Call(name, (node, *operands), self._since(start))
            if is_negated:
                node = Call("not", (node,), node.extent)
        if (
            (token := self.peek())
            and token.kind is not TokenKind.SYMBOL
            and token.key not in KEYWORDS
        ):
            raise self.expected("an operator or a keyword")
        return node

    def _further_operands(self, operator: str, precedence: _Precedence) -> list[Node]:
        match operator:
            case "is":
                if (token := self.peek()) and token.key == "distinct":
                    raise ScriptError("unsupported", "SPL has no IS DISTINCT FROM", token.extent)
                self.expect("null")
                return []
            case "in":
                self.expect("(")
                members = self.separated(self.expression)
                self.expect(")")
                return members
            case "[":
                index = self.expression()
                self.expect("]")
                return [index]
            case "=" if token := self.accept("="):
                fault = ScriptError("syntax", "SPL compares with a single '='", token.extent)
                raise fault.fixed_by("")
        operands = [self.expression(precedence)]
        while operator in _CHAINS and self.accept(operator):
            operands.append(self.expression(precedence))
        if operator == "between":
            self.expect("and")
            operands.append(self.expression(precedence))
        elif operator in ("like", "ilike") and self.accept("escape"):
            operands.append(self.expression(precedence))
        return operands

    def _operand(self) -> Node:
        start, token = self._index, self.peek()
        if token is None or token.key not in ("(", "+", "-", "not", "case"):
            return self._atom()
        self._index += 1
        match token.key:
            case "(":
                inner = self.expression()
                self.expect(")")
                return inner
            case "+":
                return self._operand()
            case "-" if self._kind() is TokenKind.NUMBER:
                digits = self.take("a number", TokenKind.NUMBER).text
                return number_literal(f"-{digits}", self._since(start))
            case "-":
                return Call("unary -", (self.expression(_Precedence.PRODUCT),), self._since(start))
            case "not":
                return Call("not", (self.expression(_Precedence.AND),), self._since(start))
        return self._case(start)

    def _atom(self) -> Node:
        start, key = self._index, self._key()
        if key in _RESERVED and key not in _CONSTANTS:
            raise self.expected("a value")
        token = self.take("a value", *_ATOMS)
        if token.kind is TokenKind.STRING:
            return Literal(token.text, types.VARCHAR, token.extent)
        if token.kind is TokenKind.NUMBER:
            return number_literal(token.text, token.extent)
        if key in _CONSTANTS:
            return Literal(*_CONSTANTS[key], token.extent)
        if key == "select" and any(later.key == "from" for later in self._tokens[start:]):
            raise ScriptError("unsupported", "SPL has no subqueries", token.extent)
        if key == "interval" and self._kind() is TokenKind.STRING:
            hint = "use date_add('day', 1, time)"
            raise ScriptError("unsupported", "INTERVAL is not supported", token.extent, hint)
        if key in ("date", "timestamp") and self._kind() is TokenKind.STRING:
            return self._time_literal(key, start)
        if key == "array" and self.accept("["):
            items = [] if self._key() == "]" else self.separated(self.expression)
            self.expect("]")
            return Call("array[]", tuple(items), self._since(start))
        if key and self.accept("("):
            return self._call(key, start)
        if key in _CALLS_WITHOUT_BRACKETS:
            return Call(key, (), token.extent)
        return Field(token.text, token.extent)

    def _time_literal(self, name: str, start: int) -> Node:
        text = self.string("a time")
        extent = self._since(start)
        if name == "timestamp" and _has_zone(text.text):
            hint = "cast the text to timestamp, which gives the time in UTC"
            raise ScriptError("type", "SPL has no timestamp with a time zone", extent, hint)
        return Cast(Literal(text.text, types.VARCHAR, text.extent), _SCALARS[name], False, extent)

    def _call(self, name: str, start: int) -> Node:
        if name in ("cast", "try_cast"):
            operand = self.expression()
            self.expect("as")
            target = self._type()
            self.expect(")")
            return Cast(operand, target, name == "try_cast", self._since(start))
        arguments = [] if self._key() == ")" else self.separated(self._argument)
        self.expect(")")
        return Call(name, tuple(arguments), self._since(start))

    def _argument(self) -> Node:
        start, is_bracketed = self._index, self._key() == "("
        length = 1
        while is_bracketed and self._key(length + 1) == ",":
            length += 2
        if self._key(length + 2 * is_bracketed) != "->":
            return self.expression()
        self.accept("(")
        parameters = tuple(name.text for name in self.separated(self.field))
        if is_bracketed:
            self.expect(")")
        self.expect("->")
        return Lambda(parameters, self.expression(), self._since(start))

    def _case(self, start: int) -> Node:
        name, parts = ("case", []) if self._key() == "when" else ("case of", [self.expression()])
        self.expect("when")
        while True:
            parts.append(self.expression())
            self.expect("then")
            parts.append(self.expression())
            if not self.accept("when"):
                break
        default = self.expression() if self.accept("else") else None
        self.expect("end")
        extent = self._since(start)
        return Call(name, (*parts, default or Literal(None, types.UNKNOWN, extent)), extent)

    def _type(self) -> Type:
        start, name = self._index, self.take("a type", TokenKind.WORD)
        if name.key not in TYPE_WORDS:
            hint = f"the types are {', '.join(sorted(TYPE_WORDS))}"
            fault = ScriptError("unsupported", f"SPL has no type '{name.text}'", name.extent, hint)
            raise fault.fixed_by(nearest(name.key, TYPE_WORDS))
        parts = []
        if opening := self.accept("(") or self.accept("<"):
            if name.key in _SCALARS:
                raise _no_such_type(self._since(start))
            parts = self.separated(self._type)
            self.expect(")" if opening.key == "(" else ">")
        return named_type(name.key, tuple(parts), self._since(start))

    def expected(self, what: str, hint: str | None = None) -> ScriptError:
        if self._key() in ("$", ".", "["):
            hint = 'an array is ARRAY[1, 2], and a field with a dot in its name is "a.b"'
        return super().expected(what, hint)

    def _key(self, ahead: int = 0) -> str:
        index = self._index + ahead
        return self._tokens[index].key if index < len(self._tokens) else ""

    def _kind(self) -> TokenKind | None:
        return token.kind if (token := self.peek()) else None

    def _since(self, start: int) -> Extent:
        return Extent(self._tokens[start].extent.start, self._tokens[self._index - 1].extent.end)


def _check_depth(node: Node, depth: int) -> None:
    if depth > EXPRESSION_DEPTH:
        raise _too_deep(node.extent)
    for child in children(node):
        _check_depth(child, depth + 1)


def _too_deep(extent: Extent) -> ScriptError:
    message = f"the expression nests over {EXPRESSION_DEPTH} levels deep"
    return ScriptError("too-large", message, extent)


def _no_such_type(extent: Extent) -> ScriptError:
    hint = "only array(T) and map(K, V) take parameters, and K is a scalar type"
    return ScriptError("type", "SPL has no such type", extent, hint)
