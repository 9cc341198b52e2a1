"""Generating expressions. Each call becomes a statement, so that a failure can name it."""

import itertools
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass, replace
from typing import Any, TypeAlias

from slsrt.core.diagnostics import Span
from slsrt.core.resources import Live
from slsrt.rules.alternatives import Subexpression
from slsrt.rules.codegen.alternatives import Reporter
from slsrt.rules.codegen.fields import Fields
from slsrt.rules.codegen.operands import NONE, Operand, either
from slsrt.rules.codegen.program import Program, Sites
from slsrt.rules.dsl import tree
from slsrt.rules.dsl.declarations.parameters import (
    to_bytes,
    to_integer,
    to_present_text,
)
from slsrt.rules.dsl.declarations.registry import BuiltinKind
from slsrt.rules.dsl.declarations.signatures import signature_of, unless_none
from slsrt.rules.dsl.declarations.values import to_event_time, to_field_name, to_number, to_text
from slsrt.rules.dsl.generate.held_objects import CONTAINERS, field_given_by, object_or_text
from slsrt.rules.dsl.generate.recurring import recurring_input, write_once_for_each
from slsrt.rules.dsl.outline import meaning_of
from slsrt.rules.dsl.support.splitting import item_text
from slsrt.rules.dsl.tree import fixed_values, unwrap
from slsrt.rules.probe import FieldRead, SiteKind

FieldReads: TypeAlias = Mapping[tree.Call, Sequence[FieldRead]]

# Conversions that give this type, and leave it as it is.
_CONVERSIONS: dict[Callable[[Any], Any], type] = {
    to_text: str,
    to_present_text: str,
    to_field_name: str,
    to_integer: int,
}


class ExpressionWriter:
    def __init__(self, code: Program, fields: Fields, sites: Sites, reads: FieldReads) -> None:
        self.code = code
        self.fields = fields
        self.sites = sites
        self.alternatives = sites.alternatives
        self._reads = reads
        self._evaluated: dict[tree.Node, Operand] = {}

    def report_reads(self, call: tree.Call) -> None:
        for read in self._reads.get(call, ()):
            self.code.report_read(read, self.fields)

    def report_branch(self, condition: tree.Expression, test: Operand) -> None:
        is_constant = isinstance(condition, tree.Constant)
        if site := self.sites.at(SiteKind.BRANCH, condition.span, is_constant=is_constant):
            taken = f"bool({test})"
            self.code.report_if_wanted(site, taken, "branch", taken)

    def report_members(self, container: tree.Expression, sought: Operand) -> None:
        values = fixed_values(container) if self.alternatives.are_watched(container.span) else None
        if values and isinstance(values[0], list | tuple | dict):
            members = (
                (Subexpression(container.span, (at,)), value, self.code.hide_secrets(repr(value)))
                for at, value in enumerate(values[0])
            )
            answers = values[0] if isinstance(values[0], dict) else None
            self.report(self.alternatives.members(members, answers), sought.code)

    def fallback_reporters(self, values: Sequence[tree.Expression]) -> dict[int, Reporter]:
        """The keys are the places of those values that are watched."""
        if len(values) < 2 or not self.alternatives.are_watched(values[0].span):
            return {}
        meanings = itertools.accumulate(map(meaning_of, values), lambda *both: hash(both))
        return {
            at: self.alternatives.fallback(value.span, meaning)
            for at, (value, meaning) in enumerate(zip(values, meanings, strict=True))
            if fixed_values(value) != [None]
        }

    def report(self, reporter: Reporter | None, value: str) -> None:
        if reporter:
            self.code.line(f"{self.code.constant(reporter)}({value})")

    def write(self, expression: tree.Expression) -> Operand:
        """Write a whole expression. Use `operand` for a part of one."""
        self._flush_for(expression)
        return self.operand(expression)

    def _flush_for(self, *expressions: tree.Node) -> None:
        """Build the event first if need be, since a part of an expression may be skipped."""
        if any(self._reads_whole_event(node) for each in expressions for node in tree.walk(each)):
            self.fields.flush()

    def operand(self, node: tree.Expression) -> Operand:
        if node in self._evaluated:
            return self._evaluated[node]
        if (given := recurring_input(node)) and given not in self._evaluated:
            key = self._evaluated[given] = self.variable(given)
            answer = write_once_for_each(self.code, key, lambda: self.operand(node))
            del self._evaluated[given]
            return answer
        match node:
            case tree.Constant(value=Live() as live):
                return self.result(self.code.current(live))
            case tree.Constant():
                value = unwrap(node.value)
                return Operand(self.code.constant(value), type(value))
            case tree.ConstantError():
                with self.code.at(function=node.function):
                    self.code.line(f"raise {self.code.constant(node.error)}")
                return Operand("None")
            case tree.Converted() if node.function in CONTAINERS:
                return self._container(node.function, node.operand)
            case tree.Converted():
                return self._converted(node.function, self.operand(node.operand))
            case tree.Call():
                with self.code.at(function=node.builtin.name):
                    self.report_reads(node)
                    return self._call(node)
            case tree.Collection():
                return self._collection(node.type, [self.operand(item) for item in node.items])
            case tree.Comparison():
                left, right = self.operand(node.left), self.operand(node.right)
                if node.operator in ("in", "not in"):
                    self.report_members(node.right, left)
                return self.result(f"{left} {node.operator} {right}", bool)
            case tree.Logic(operator="not"):
                return Operand(f"(not {self.operand(node.operands[0])})", bool)
            case tree.Logic():
                return self.connect(node.operands, is_or=node.operator == "or")
        raise AssertionError("a refused rule reached the generator")

    def result(self, expression: str, kind: type | None = None, optional: bool = False) -> Operand:
        return Operand(self.code.assign(expression), kind, optional)

    def variable(self, expression: tree.Expression) -> Operand:
        """Write an operand that is to be used several times."""
        value = self.operand(expression)
        return (
            replace(value, code=self.code.assign(value.code), group=None) if value.group else value
        )

    def json_source(self, expression: tree.Expression) -> Operand:
        """As `operand`, but an object that stands for a field's text is given as it is."""
        if isinstance(expression, tree.Call) and (name := field_given_by(expression)) is not None:
            self.report_reads(expression)
            return self.fields.read_parsed(name)
        return self.operand(expression)

    def object_or_text(self, value: Operand) -> Operand:
        """As `text`, but a dictionary or a list may stand for its text."""
        convert = f"{self.code.constant(object_or_text)}({value})"
        return self.result(f"{value} if type({value}) is str or {value} is None else {convert}")

    def text(self, value: Operand) -> Operand:
        """The text that a field set to this holds, or None for no field."""
        if value.type is str:
            return value
        if value.is_always(int, float):
            integer = value.code if value.type is int else None
            text = f"f'{{{value}}}'" if value.code.isidentifier() else f"str({value})"
            return Operand(self.code.assign(text), str, integer=integer)
        convert = f"{self.code.constant(to_text)}({value})"
        if value.type is not None and value != NONE and not value.optional:
            return self.result(convert, str)
        test = f"type({value}) is str or {value} is None"
        return self.result(f"{value} if {test} else {convert}", str, optional=True)

    def closure(self, call: tree.Call) -> str:
        """Return code for what the body of a reader or step gives."""
        if is_dataclass(call.prepared) and callable(call.prepared):
            return self.code.constant(call.prepared.__call__)  # A method is the quicker to call.
        if call.prepared is not None:
            return self.operand(tree.Constant(call.prepared)).code
        self._flush_for(*tree.children(call))
        return self.code.assign(self._invocation(call))

    def act(self, action: str, *, takes_parsed: bool = False) -> None:
        """Write code that changes `event` in place, and gives None or the reason for a WARNING."""
        self.fields.own(keeps_parsed=takes_parsed)
        reason = self.code.assign(action)
        self.fields.forget()
        with self.code.block(f"if {reason} is not None"):
            self.code.warn(reason)

    def _invocation(self, call: tree.Call) -> str:
        arguments = [self.operand(argument).code for argument in call.args]
        arguments += [f"{name}={self.operand(value)}" for name, value in call.kwargs.items()]
        return f"{self.code.constant(call.builtin.body)}({', '.join(arguments)})"

    def inline(self, call: tree.Call) -> Operand | None:
        """Write a call out in place, if its declaration has a way to."""
        builtin = call.builtin
        if builtin.compares:
            return self.operand(tree.Comparison(builtin.compares, call.args[0], call.args[1]))
        if isinstance(builtin.inline, str):
            returns = signature_of(builtin.body).returns
            kind = typing.cast(type, typing.get_origin(returns) or returns)
            return self.result(builtin.inline.format(*map(self.operand, call.args)), kind)
        return builtin.inline(self, *call.args, **call.kwargs) if builtin.inline else None

    def _call(self, call: tree.Call) -> Operand:
        if inlined := self.inline(call):
            return inlined
        returns = signature_of(call.builtin.body).returns
        if call.builtin.kind is BuiltinKind.READER:
            return self.result(f"{self.closure(call)}(event)")
        members = typing.get_args(returns) if isinstance(returns, types.UnionType) else (returns,)
        # Only text is taken on trust: a declared int may be a bool, and a float an int.
        is_text = set(members) - {types.NoneType} == {str}
        return self.result(self._invocation(call), str if is_text else None, len(members) > 1)

    def _reads_whole_event(self, node: tree.Node) -> bool:
        if not isinstance(node, tree.Call) or node.builtin.kind is not BuiltinKind.READER:
            return False
        if node.builtin.inline_if:
            return not node.builtin.inline_if(self, *node.args)
        return not node.builtin.inline or fixed_values(*node.args) is None

    def _converted(self, function: Callable[[Any], Any], value: Operand) -> Operand:
        if value.is_always(int, float) and function is to_number:
            return value
        if value.type is str and function is unless_none(to_text):
            return value
        if value.is_always(int) and function in (to_text, to_event_time):
            return self.text(value)
        convert = f"{self.code.constant(function)}({value})"
        if function is to_event_time:
            if value.type is str:
                is_whole = f"{value} and {value}.isdecimal() and {value}.isascii()"
                convert = f"{value} if {is_whole} else {convert}"
            return self.result(convert, str, optional=not value.is_always(str))
        if function is to_bytes and value.is_always(str):
            return self.result(f"{value}.encode()", bytes)
        kind = _CONVERSIONS.get(function)
        if kind is None:
            return self.result(convert)
        if value.is_always(kind):
            return value
        test = f"{value} is not None" if value.type is kind else f"type({value}) is {kind.__name__}"
        return self.result(f"{value} if {test} else {convert}", kind)

    def _container(self, function: Callable[[Any], Any], source: tree.Expression) -> Operand:
        value, kind = self.json_source(source), CONTAINERS[function]
        if value.is_always(kind):
            return value
        given = value.code
        if value.type is None and field_given_by(source) is not None:
            # An error quotes the field's text, whatever the field holds.
            is_ready = f"type({value}) is str or {value} is None"
            given += f" if {is_ready} else {self.code.constant(item_text)}({value})"
        convert = f"{self.code.constant(function)}({given})"
        return self.result(f"{value} if type({value}) is {kind.__name__} else {convert}")

    def _collection(self, kind: type, items: list[Operand]) -> Operand:
        if kind is dict:
            entries = (
                f"{key}: {value}" for key, value in zip(items[::2], items[1::2], strict=True)
            )
            return self.result(f"{{{', '.join(entries)}}}", dict)
        listed = "".join(f"{item}, " for item in items)
        return self.result(f"[{listed}]" if kind is list else f"({listed})", kind)

    def connect(self, operands: Sequence[tree.Expression], *, is_or: bool) -> Operand:
        """Write an `and` or an `or`, whose value is that of the operand that settles it."""
        reporters = {}
        whole = Subexpression(Span(*operands[0].span[:2], *operands[-1].span[2:]))
        if len(operands) > 1 and self.alternatives.are_watched(whole.span):
            for at, operand in enumerate(operands):
                if fixed_values(operand) is None:
                    # The links of a chain of comparisons all have the span of the whole.
                    piece = Subexpression(operand.span, (at,) if operand.span == whole.span else ())
                    meaning = meaning_of(operand)
                    reporters[at] = self.alternatives.operand(piece, meaning, whole, is_or=is_or)
        return self._short_circuit(operands, "not {}" if is_or else "{}", reporters)

    def first_present(self, values: Sequence[tree.Expression]) -> Operand:
        return self._short_circuit(values, "{} is None", self.fallback_reporters(values))

    def _short_circuit(
        self, operands: Sequence[tree.Expression], goes_on_if: str, reporters: dict[int, Reporter]
    ) -> Operand:
        """Evaluate operands in turn until one settles the result."""
        values = [self.operand(operands[0])]
        variable = self.code.assign(values[0].code)
        self.report(reporters.get(0), variable)
        for at, operand in enumerate(operands[1:], start=1):
            with self.code.block(f"if {goes_on_if.format(variable)}"), self.fields.aside():
                values.append(self.operand(operand))
                self.code.line(f"{variable} = {values[-1]}")
                self.report(reporters.get(at), variable)
        return either(variable, *values)
