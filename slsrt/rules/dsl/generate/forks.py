"""The fast paths of the steps that cut a line into fields.

Such a path is taken if the line fits and none of the fields exist yet. There the modes all agree,
and a field is just a variable until the event is built. The rest of the rule is written inside
the path, and again after it. Each function returns False if it wrote nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from slsrt.rules.codegen.fields import MOST_TRACKED
from slsrt.rules.codegen.operands import NONE, Operand
from slsrt.rules.codegen.program import Program
from slsrt.rules.dsl import tree
from slsrt.rules.dsl.generate.expressions import ExpressionWriter
from slsrt.rules.dsl.generate.regexes import regex_call
from slsrt.rules.dsl.support.ascii_regexes import filled_groups
from slsrt.rules.dsl.support.extraction import (
    NO_MATCH,
    ByPosition,
    ByRow,
    groups_by_field,
    regex_for,
)
from slsrt.rules.dsl.tree import fixed_values

# Each use of a group copies it anew. So a few are taken at once, while many wait until they are
# needed, since the event may be dropped first.
_GROUPS_TAKEN_AT_ONCE = range(3, 9)


def fork_on_match(
    program: Program, expressions: ExpressionWriter, call: tree.Call, write_rest: Callable[[], None]
) -> bool:
    if (arguments := fixed_values(*call.args)) is None:
        return False
    key, regex, fields_info, mode, pack_json = arguments
    regex = regex_for(regex, fields_info)
    named = None if pack_json else groups_by_field(regex, fields_info)
    if not named or regex.groups > MOST_TRACKED or len(groups := dict(named)) < len(named):
        return False
    filled = filled_groups(regex)
    if not (mode.skips_empty_value or filled.issuperset(groups.values())):
        return False
    if (is_open := _is_open(expressions, key, list(groups))) is None:
        return False

    with _fast_path(expressions, call, key, is_open) as text:
        match = program.assign(regex_call(program, regex, "search", text))
        with program.block(f"if {match}"), expressions.fields.aside():
            if regex.groups in _GROUPS_TAKEN_AT_ONCE and 0 not in groups.values():
                texts = program.unpack(f"{match}.groups()", regex.groups)
                captured = {
                    name: _cell(texts[n - 1], is_kept=n in filled) for name, n in groups.items()
                }
            else:
                captured = {name: _group(match, n, n in filled) for name, n in groups.items()}
            expressions.fields.add_groups(match, regex.groups, captured)
            write_rest()
        program.warn(program.constant(NO_MATCH))
    return True


def fork_on_cells(
    program: Program, expressions: ExpressionWriter, call: tree.Call, write_rest: Callable[[], None]
) -> bool:
    if not isinstance(step := call.prepared, ByPosition):
        return False
    names = list(filter(None, step.names))
    if not names or len(step.names) > MOST_TRACKED or len(set(names)) < len(names):
        return False
    if (is_open := _is_open(expressions, step.key, names)) is None:
        return False

    with _fast_path(expressions, call, step.key, is_open) as text:
        cells = program.assign(f"{program.constant(step.cut)}({text})")
        with (
            program.block(f"if {cells} and len({cells}) == {len(step.names)}"),
            expressions.fields.aside(),
        ):
            variables = program.unpack(cells, len(step.names))
            for name, variable in zip(step.names, variables, strict=True):
                if name:
                    cell = _cell(variable, is_kept=not step.mode.skips_empty_value)
                    expressions.fields.add(name, cell)
            write_rest()
        expressions.act(f"{program.constant(step.write)}(event, {cells})")
    return True


def fork_on_row(
    program: Program, expressions: ExpressionWriter, call: tree.Call, write_rest: Callable[[], None]
) -> bool:
    if not isinstance(step := call.prepared, ByRow):
        return False
    fields = expressions.fields
    if step.mode.replaces_filled:
        is_open, put = "", fields.write
    elif len(set(step.names)) == len(step.names) and (
        test := _is_open(expressions, step.key, step.names)
    ):
        is_open, put = f"{test} and ", fields.add
    else:
        return False

    row = program.assign(f"{is_open}{program.constant(step.rows.get)}({fields.read(step.key)})")
    with program.block(f"if {row}"), fields.aside():
        for place, name in enumerate(step.names):
            put(name, Operand(f"{row}[{place}]", str))
        write_rest()
    expressions.act(f"{expressions.closure(call)}(event)")
    return True


def _is_open(expressions: ExpressionWriter, key: str, names: list[str]) -> str | None:
    """Return a test that the event has the field `key` and none of `names`, if it may."""
    text, is_new = expressions.fields.read(key), expressions.fields.lacks(names, present=key)
    return None if text == NONE or is_new is None else f"{text} is not None and {is_new}"


@contextmanager
def _fast_path(
    expressions: ExpressionWriter, call: tree.Call, key: str, is_open: str
) -> Iterator[Operand]:
    """The code inside does the step, given the field's text. Other events get the plain one."""
    program, fields = expressions.code, expressions.fields
    text = fields.read(key)
    with program.block(f"if {is_open}"), fields.aside():
        fields.assume_present(key)
        yield text
        fields.own()
    with program.block("else"):
        expressions.act(f"{expressions.closure(call)}(event)")


def _group(match: str, number: int, is_filled: bool) -> Operand:
    return replace(_cell(f"{match}[{number}]", is_kept=is_filled), group=(match, number))


def _cell(variable: str, *, is_kept: bool) -> Operand:
    return Operand(variable if is_kept else f"({variable} or None)", str, optional=not is_kept)
