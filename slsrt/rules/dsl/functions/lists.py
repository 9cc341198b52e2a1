"""List functions. Each takes a list or JSON text, and leaves it unchanged."""

from typing import Any

from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.codegen.operands import Operand
from slsrt.rules.dsl.declarations.parameters import Integer, List
from slsrt.rules.dsl.declarations.registry import function
from slsrt.rules.dsl.generate.expressions import ExpressionWriter
from slsrt.rules.dsl.tree import Expression


@function(
    Example('lst_make(v("host"), 443)', '["edge-1", 443]', {"host": "edge-1"}),
    spl="structured.make_list",
)
def lst_make(*values: Any) -> list[Any]:
    """A list of the values."""
    return list(values)


@function(Example('lst_insert("[1, 4]", 1, 2, 3)', "[1, 2, 3, 4]"))
def lst_insert(list_string: List, location: Integer, *values: Any) -> list[Any]:
    """The list with values put in before an index."""
    return [*list_string[:location], *values, *list_string[location:]]


@function(
    Example('lst_append(v("hops"), "db")', '["lb", "db"]', {"hops": '["lb"]'}),
    spl="structured.append",
)
def lst_append(list_string: List, *values: Any) -> list[Any]:
    """The list with values added at its end."""
    return [*list_string, *values]


@function(Example("lst_delete_at([7, 8, 9], op_neg(1))", "[7, 8]"))
def lst_delete_at(list_string: List, location: Integer) -> list[Any]:
    """The list without the item at an index."""
    items = list(list_string)
    del items[location]
    return items


@function(Example('lst_reverse("[1, 2, 3]")', "[3, 2, 1]"), spl="structured.reverse")
def lst_reverse(list_string: List) -> list[Any]:
    """The list in reverse order."""
    return list(reversed(list_string))


def _inline_lst_get(writer: ExpressionWriter, items: Expression, location: Expression) -> Operand:
    return writer.result(f"{writer.operand(items)}[{writer.operand(location)}]")


@function(
    Example('lst_get(v("hops"), 1)', "db", {"hops": '["lb", "db"]'}),
    Example('lst_get(v("hops"), 2)', ExpectedFate.FAILS, {"hops": '["lb", "db"]'}),
    spl="structured.list_item",
    inline=_inline_lst_get,
    inferred="An index past the end fails.",
)
def lst_get(list_string: List, location: Integer) -> Any:
    """The item at an index, counted from 0."""
    return list_string[location]


@function(
    Example('lst_sort("[20, 3, 100]", reverse=True)', "[100, 20, 3]"),
    inferred="The parameter `reverse` is modelled on str_sort.",
)
def lst_sort(list_string: List, reverse: bool = False) -> list[Any]:
    """The list in ascending order, or descending with `reverse`."""
    return sorted(list_string, reverse=bool(reverse))
