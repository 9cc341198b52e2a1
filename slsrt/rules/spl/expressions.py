"""Compiling an expression to typed Python code."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any

from slsrt.core.diagnostics import Span
from slsrt.core.events import TIME, TIME_NS
from slsrt.core.signatures import Type
from slsrt.rules.codegen.alternatives import Reporter
from slsrt.rules.codegen.program import Program, Sites
from slsrt.rules.context import Context
from slsrt.rules.probe import Site, SiteKind
from slsrt.rules.spl import registry
from slsrt.rules.spl.calls import CAST_HINT, compile_call
from slsrt.rules.spl.casts import CastError, converter, inline_cast, unchanged
from slsrt.rules.spl.errors import EVALUATION_ERRORS, Extent, ScriptError
from slsrt.rules.spl.event_fields import EventFields
from slsrt.rules.spl.json_members import text_of
from slsrt.rules.spl.regexes import Regex
from slsrt.rules.spl.terms import Inline, Term
from slsrt.rules.spl.tree import Call, Cast, Field, Literal, Node
from slsrt.rules.spl.types import BIGINT, BOOLEAN, JSON, VARCHAR, common_type_of, converts

TIME_FIELDS = (TIME, TIME_NS)
_LONGEST_CONSTANT = 10_000
_CONSTANTS = ("True", "False", "None")
_IF_BIGINT = Inline("{0}", "type({0}) is int and -2**63 <= {0} < 2**63")
_parse_bigint = converter(VARCHAR, BIGINT)


@dataclass(frozen=True, slots=True)
class Compiler:
    program: Program
    context: Context
    fields: EventFields
    sites: Sites
    span_of: Callable[[Extent], Span]
    variables: Mapping[str, Term]
    """The fields that are not varchar, and the parameters of the lambdas around."""
    allows_absence: bool = False
    """Whether the expression provides for a field that is null, or may not need its value."""
    functions: Callable[[], Mapping[str, Sequence[registry.Function]]] = registry.functions

    @property
    def lenient(self) -> "Compiler":
        return replace(self, allows_absence=True)

    def within(self, variables: Mapping[str, Term]) -> "Compiler":
        return replace(self, variables={**self.variables, **variables})

    def term(self, node: Node) -> Term:
        match node:
            case Literal():
                return self.constant(node.value, node.type)
            case Field():
                return self.variables.get(node.name) or self._field(node)
            case Cast():
                return self._cast(node)
            case Call():
                return compile_call(self, node)
        message = "a lambda can only be passed to a function such as filter or transform"
        raise ScriptError("type", message, node.extent)

    def condition(self, node: Node) -> Term:
        term = self.term(node)
        if not converts(term.type, BOOLEAN):
            raise ScriptError("type", f"a condition must be boolean, not {term.type}", node.extent)
        return term

    def alike(self, terms: Sequence[Term], extent: Extent) -> list[Term]:
        """Convert terms to the type that they have in common."""
        types = list(dict.fromkeys(term.type for term in terms))
        common = common_type_of(types)
        if common is None:
            message = f"{' and '.join(map(str, types))} do not go together here"
            raise ScriptError("type", message, extent, CAST_HINT if VARCHAR in types else None)
        return [self.convert(term, common) for term in terms]

    def constant(self, value: object, type: Type) -> Term:
        if value is None:
            return Term("None", type, ("False",), None, short_value="None")
        return Term(self.program.constant(value), type, constant=value)

    def nullable(self, code: str, type: Type, test: str | None = None) -> Term:
        return Term.nullable(code, type, self.program.name(), test)

    def convert(self, term: Term, target: Type) -> Term:
        convert = converter(term.type, target)
        if convert is unchanged:
            return replace(term, type=target)
        inline = inline_cast(term.type, target)
        return self.apply(convert, [term], target, nullable=term.type == JSON, inline=inline)

    def apply(
        self,
        body: Callable[..., Any],
        arguments: Sequence[Term],
        result: Type,
        *,
        nullable: bool = False,
        keywords: Mapping[str, object] | None = None,
        inline: Inline | None = None,
    ) -> Term:
        """Call `body` unless an argument is null. With constant arguments, call it now."""
        keywords = keywords or {}
        constants = [argument.constant for argument in arguments if argument.is_constant]
        if any(value is None for value in constants):
            return self.constant(None, result)
        if (
            len(constants) == len(arguments)
            and "context" not in keywords
            and not self.program.probe
        ):
            # A failure matters only if an event reaches it, and a large value is not worth keeping.
            with contextlib.suppress(*EVALUATION_ERRORS, ValueError):
                value = body(*constants, **keywords)
                if not isinstance(value, Sized) or len(value) <= _LONGEST_CONSTANT:
                    return self.constant(value, result)
        if inline and not self.program.probe:
            term = self._result(self._inlined(inline, body, arguments), result, arguments, nullable)
            return replace(term, allow_integer=inline.allow_integer)
        passed = [argument.code for argument in arguments]
        passed += [f"{name}={self.program.constant(value)}" for name, value in keywords.items()]
        code = f"{self.program.constant(body)}({', '.join(passed)})"
        return self._result(code, result, arguments, nullable)

    def strict(self, code: str, result: Type, operands: Sequence[Term]) -> Term:
        """Make a term that is null if an operand is. `code` uses the `code` of each."""
        return Term(code, result, tuple(guard for term in operands for guard in term.guards))

    def attempt(self, term: Term) -> Term:
        """Make a term that is null, and counts no warning, where `term` would fail."""
        if term.is_constant:
            return term
        return self.nullable(f"{self.program.constant(_attempt)}(lambda: {term.value})", term.type)

    def site(self, kind: SiteKind, extent: Extent, **details: Any) -> Site | None:
        return self.sites.at(kind, self.span_of(extent), **details)

    def watch_branch(self, test: str, extent: Extent) -> str:
        """Wrap the code of a test so that a probe learns which way it went."""
        site = self.site(SiteKind.BRANCH, extent, is_constant=test.strip("()") in _CONSTANTS)
        if not (site and (probe := self.sites.probe)):
            return test

        def report(taken: object) -> object:
            if bool(taken) in site.wanted:
                probe.branch(site, bool(taken))
            return taken

        return f"{self.program.constant(report)}({test})"

    def watches_alternatives(self, node: Node) -> bool:
        return self.sites.alternatives.are_watched(self.span_of(node.extent))

    def reported(self, term: Term, reporter: Reporter) -> Term:
        """Make a term that passes its value, null or not, to a reporter."""
        code = f"{self.program.constant(reporter)}({term.value})"
        return self.nullable(code, term.type) if term.guards else Term(code, term.type)

    def watch_regex(self, regex: Regex, extent: Extent) -> Regex:
        site = self.site(SiteKind.REGEX, extent, pattern=regex.pattern)
        return regex.watched(self.sites.match_reporter(site)) if site else regex

    def watch_field(self, name: str, extent: Extent) -> None:
        if read := self.sites.fields.read(
            name, self.span_of(extent), is_optional=self.allows_absence
        ):
            self.program.report_read(read, self.fields)

    def note_field_set(self, name: str, extent: Extent) -> None:
        self.sites.fields.note_set(name, self.span_of(extent))

    def note_fields_removed(self, removes: Callable[[str], bool], extent: Extent) -> None:
        self.sites.fields.note_removal(removes, self.span_of(extent))

    def _result(self, code: str, type: Type, operands: Sequence[Term], nullable: bool) -> Term:
        term = self.strict(code, type, operands)
        if not nullable:
            return term
        last = self.nullable(code, type)
        return replace(last, guards=term.guards + last.guards, short_value=term.value)

    def _inlined(self, inline: Inline, body: Callable[..., Any], arguments: Sequence[Term]) -> str:
        codes = [argument.code for argument in arguments]
        if inline.condition is None:
            return inline.code.format(*codes)
        bindings, spare = "", self.program.name()
        for number, argument in enumerate(arguments):
            if not (argument.is_constant or argument.code.isidentifier()):
                codes[number] = self.program.name()
                bindings += f"({codes[number]} := {argument.code}) is not None and "
        code, condition = (
            template.format(*codes, t=spare) for template in (inline.code, inline.condition)
        )
        call = f"{self.program.constant(body)}({', '.join(codes)})"
        return f"({code} if {bindings}{condition} else {call})"

    def _field(self, field: Field) -> Term:
        name = field.name
        self.watch_field(name, field.extent)
        if self.fields.may_be_decoded(name):
            value = self.fields.read_parsed(name).code
            code = f"{self.program.constant(text_of)}({value})"
            return Term(code, VARCHAR, (f"{value} is not None",), decoded=value)
        held = self.fields.read(name)
        text = Term.variable(held.code, VARCHAR, is_field=True)
        if held.is_always(str):
            text = replace(text, guards=())
        return self.convert(text, BIGINT) if name in TIME_FIELDS else text

    def _cast(self, node: Cast) -> Term:
        operand = self.term(node.operand)
        try:
            convert = converter(operand.type, node.target)
        except CastError:
            message = f"{operand.type} cannot be cast to {node.target}"
            raise ScriptError("type", message, node.extent) from None
        inline = inline_cast(operand.type, node.target)
        if operand.allow_integer and node.target == BIGINT:
            operand.allow_integer()
            convert, inline = _to_bigint, _IF_BIGINT
        elif not node.lenient:
            return self.convert(operand, node.target)
        if node.lenient:  # try_cast forgives the cast alone, and not its operand.
            convert = functools.partial(_attempt, convert)
        return self.apply(convert, [operand], node.target, nullable=node.lenient, inline=inline)


def _to_bigint(value: str | int) -> Any:
    return _parse_bigint(str(value))


def _attempt(compute: Callable[..., Any], *arguments: object) -> Any:
    try:
        return compute(*arguments)
    except EVALUATION_ERRORS:
        return None
