"""Working out a time once for each batch, since many logs share each second.

Nothing is kept from one batch to the next, so a time that lacks its date follows the clock.
"""

from collections.abc import Callable
from dataclasses import replace

from slsrt.rules.codegen.operands import Operand
from slsrt.rules.codegen.program import Program
from slsrt.rules.dsl import tree

_MOST_ANSWERS = 1024
_LONGEST_TEXT = 100


def recurring_input(node: tree.Expression) -> tree.Call | None:
    """Return the one call that a chain of built-ins that `recur` depends on, if there is one."""
    if not (isinstance(node, tree.Call) and node.builtin.recurs):
        return None
    arguments = (*node.args, *node.kwargs.values())
    varying = [each for each in arguments if tree.fixed_values(each) is None]
    if len(varying) != 1:
        return None
    given = varying[0].operand if isinstance(varying[0], tree.Converted) else varying[0]
    return (recurring_input(given) or given) if isinstance(given, tree.Call) else None


def write_once_for_each(code: Program, key: Operand, write: Callable[[], Operand]) -> Operand:
    """`write` writes code whose result depends only on `key`, and is never changed."""
    answers = code.for_each_batch("{}")
    # Values of other types may be equal and yet differ, as one instant in two zones does.
    is_key = f"type({key}) is str and len({key}) <= {_LONGEST_TEXT} or type({key}) is int"
    is_typed = key.type in (str, int)
    if key.is_always(str):
        is_key = f"len({key}) <= {_LONGEST_TEXT}"
    answer = code.assign(f"{answers}.get({key})" + ("" if is_typed else f" if {is_key} else None"))
    with code.block(f"if {answer} is None"):
        value = write()
        code.line(f"{answer} = {value}")
        code.line(
            f"if len({answers}) < {_MOST_ANSWERS} and ({is_key}): {answers}[{key}] = {answer}"
        )
    return replace(value, code=answer, group=None, integer=None)
