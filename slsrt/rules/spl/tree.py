"""An expression, as parsed. Operators are calls too."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from slsrt.core.signatures import Type
from slsrt.rules.spl.errors import Extent

EXPRESSION_DEPTH = 64


@dataclass(frozen=True, slots=True)
class Literal:
    value: object
    type: Type
    extent: Extent


@dataclass(frozen=True, slots=True)
class Field:
    """A field of the event, or a parameter of a lambda."""

    name: str
    extent: Extent


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: tuple["Node", ...]
    extent: Extent


@dataclass(frozen=True, slots=True)
class Cast:
    operand: "Node"
    target: Type
    lenient: bool
    extent: Extent


@dataclass(frozen=True, slots=True)
class Lambda:
    parameters: tuple[str, ...]
    body: "Node"
    extent: Extent


Node: TypeAlias = Literal | Field | Call | Cast | Lambda


def meaning_of(node: Node) -> Hashable:
    """It is equal for two expressions that differ only in layout."""
    match node:
        case Literal():
            return repr(node.value), node.type
        case Field():
            return node.name
        case Cast():
            return meaning_of(node.operand), node.target, node.lenient
        case Lambda():
            return node.parameters, meaning_of(node.body)
    return node.name, *map(meaning_of, node.arguments)


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Call():
            return node.arguments
        case Cast():
            return (node.operand,)
        case Lambda():
            return (node.body,)
    return ()


def fields_in(node: Node) -> Iterator[Field]:
    if isinstance(node, Field):
        yield node
    bound = node.parameters if isinstance(node, Lambda) else ()
    for child in children(node):
        yield from (field for field in fields_in(child) if field.name not in bound)
