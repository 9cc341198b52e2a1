"""Computing with SQL."""

from collections.abc import Container, Sequence

from slsrt.core.events import TIME
from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.codegen.operands import Operand
from slsrt.rules.spl.casts import inline_cast, text_writer, unchanged
from slsrt.rules.spl.errors import ScriptError
from slsrt.rules.spl.expressions import TIME_FIELDS
from slsrt.rules.spl.grammar import parse_expression
from slsrt.rules.spl.instructions.registry import check_distinct, instruction
from slsrt.rules.spl.pipeline import Pipeline
from slsrt.rules.spl.terms import Term
from slsrt.rules.spl.tokens import Cursor, Token
from slsrt.rules.spl.tree import Node, fields_in
from slsrt.rules.spl.types import BIGINT, UNKNOWN, VARCHAR, converts


@instruction(
    "where condition",
    Example("* | where level = 'ERROR'", {"level": "ERROR"}, {"level": "ERROR"}),
    Example("* | where level != 'DEBUG'", [], {"text": "no level"}),
    starts_with_expression=True,
)
def where(pipeline: Pipeline, cursor: Cursor) -> None:
    """Keep the event if the condition is true. Null drops it, and so does a failed condition."""
    if not (tokens := cursor.until()):
        raise cursor.expected("a condition")
    compiler, program = pipeline.compiler, pipeline.program
    condition = compiler.condition(parse_expression(tokens))
    passes = condition.value
    if not condition.is_constant:
        passes = pipeline.evaluate(condition.test, "where dropped the event")
    extent = tokens[0].extent.through(tokens[-1].extent)
    with program.block(f"if not {compiler.watch_branch(passes, extent)}"):
        program.note_drop("event", pipeline.step)
    pipeline.continue_otherwise()


@instruction(
    "extend field = expression, ...",
    Example(
        "* | extend ms = cast(ms as bigint) | extend slow = ms > 900",
        {"ms": "1200", "slow": "true"},
        {"ms": "1200"},
    ),
    Example("* | extend ms = cast(ms as bigint)", {"id": "7"}, {"id": "7", "ms": "-"}),
    Example("* | extend __time__ = '1741523445'", ExpectedFate.REFUSED),
    inferred="Every expression sees the event as it was before this `extend`. One that fails "
    "makes its field null.",
    assigns=True,
)
def extend(pipeline: Pipeline, cursor: Cursor) -> None:
    """Set fields, which keep their types in later stages. Null removes a field.

    Only `extend` can set `__time__` and `__time_ns_part__`, and only to integers.
    """
    compiler = pipeline.compiler
    assignments = cursor.separated(lambda: _assignment(pipeline, cursor))
    check_distinct([target for target, _ in assignments], "set")
    values: dict[str, Term] = {}
    needs: dict[str, Container[str]] = {}
    for target, tokens in assignments:
        try:
            node = parse_expression(tokens)
            _advise_on_siblings(pipeline, node, values)
            term = compiler.term(node)
            values[target.text], needs[target.text] = (
                _evaluated(pipeline, target, term),
                term.guards,
            )
        except ScriptError as fault:
            pipeline.refuse(fault)
        compiler.note_field_set(target.text, assignments[-1][1][-1].extent)
    for name, term in values.items():
        _write(pipeline, name, term, needs[name])


def _assignment(pipeline: Pipeline, cursor: Cursor) -> tuple[Token, Sequence[Token]]:
    target = cursor.field()
    # If the expression is refused, null stands in, so that later stages add no errors of their own.
    pipeline.typed[target.text] = pipeline.base.constant(None, UNKNOWN)
    cursor.expect("=")
    if not (tokens := cursor.until(",")):
        raise cursor.expected("an expression")
    return target, tokens


def _evaluated(pipeline: Pipeline, target: Token, term: Term) -> Term:
    if target.text in TIME_FIELDS and not converts(term.type, BIGINT):
        message = f"{target.text} must be an integer, not {term.type}"
        raise ScriptError("type", message, target.extent, "cast the value to bigint")
    if term.is_constant:
        return term
    with pipeline.program.at(pipeline.line_of(target.extent)):
        variable = pipeline.evaluate(term.value, f"{target.text} became null")
        pipeline.program.report("assigned", str(pipeline.line_of(target.extent)))
    return Term.variable(variable, term.type, is_field=True)


def _write(pipeline: Pipeline, name: str, term: Term, needs: Container[str]) -> None:
    program, write = pipeline.program, text_writer(term.type)
    text = term.code
    if write is not unchanged:
        inline = inline_cast(term.type, VARCHAR)
        text = pipeline.compiler.apply(write, [term], VARCHAR, inline=inline).value
        # A scalar's text cannot fail, so it waits until it is needed. A time's is needed twice.
        if not term.type.is_scalar or name == TIME:
            text = program.assign(text)
    integer = term.code if name == TIME else None
    operand = Operand(text, str, optional=bool(term.guards), integer=integer)
    pipeline.fields.set(name, operand, term.code, needs)
    if term.type in (VARCHAR, UNKNOWN):
        del pipeline.typed[name]
    else:
        pipeline.typed[name] = term


def _advise_on_siblings(pipeline: Pipeline, node: Node, earlier: Container[str]) -> None:
    for field in fields_in(node):
        if field.name in earlier:
            message = f"this reads {field.name} as it was before this extend"
            hint = "to read the new value, start another extend"
            pipeline.advise(ScriptError("same-extend", message, field.extent, hint))
