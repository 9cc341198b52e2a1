"""Compiling a call: choosing the signature that fits, and passing the arguments."""

import inspect
import typing
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from slsrt.core.declaring import Convert
from slsrt.core.diagnostics import did_you_mean, nearest
from slsrt.core.signatures import Type, in_words, parse_signature
from slsrt.core.tables import lookup_in
from slsrt.rules.probe import LookupTable, SiteKind
from slsrt.rules.spl.errors import EvaluationError, Extent, ScriptError
from slsrt.rules.spl.regexes import Regex, compile_regex
from slsrt.rules.spl.registry import UNSUPPORTED, Function, functions
from slsrt.rules.spl.signatures import Bindings, bind, substitute
from slsrt.rules.spl.terms import Inline, Term
from slsrt.rules.spl.tree import Call, Lambda, Node, fields_in
from slsrt.rules.spl.types import VARCHAR

if TYPE_CHECKING:
    from slsrt.rules.spl.expressions import Compiler

CAST_HINT = "fields are varchar until they are cast, as in cast(status as bigint)"


def compile_call(compiler: "Compiler", call: Call) -> Term:
    candidates = compiler.functions().get(call.name)
    if candidates is None:
        raise _unknown(call)
    if candidates[0].is_form:
        return typing.cast(Term, candidates[0].body(compiler, call))

    # A lambda is compiled last, once the other arguments have settled its parameters' types.
    given = [node if isinstance(node, Lambda) else compiler.term(node) for node in call.arguments]
    for function in candidates:
        for signature in map(parse_signature, function.signatures):
            parameters = signature.parameters_for(len(given))
            bindings: Bindings = {}
            if parameters is None or not all(
                _fits(parameter, argument, bindings)
                for parameter, argument in zip(parameters, given, strict=True)
            ):
                continue
            arguments = [
                _compile_lambda(compiler, argument, parameter, bindings)
                if isinstance(argument, Lambda)
                else compiler.convert(argument, substitute(parameter, bindings))
                for parameter, argument in zip(parameters, given, strict=True)
            ]
            result = substitute(signature.result, bindings)
            if function.looks_up and (term := _watched_lookup(compiler, call, arguments, result)):
                return term
            return _write_call(compiler, function, call.arguments, arguments, result)
    raise _mismatch(call, given, candidates)


def _fits(parameter: Type, argument: Term | Lambda, bindings: Bindings) -> bool:
    if isinstance(argument, Lambda):
        wanted = len(parameter.parameters) - 1
        return parameter.name == "function" and len(argument.parameters) == wanted
    return parameter.name != "function" and bind(parameter, argument.type, bindings)


def _compile_lambda(compiler: "Compiler", node: Lambda, shape: Type, bindings: Bindings) -> Term:
    *inputs, output = shape.parameters
    variables = {
        name: Term.variable(compiler.program.name(), substitute(wanted, bindings))
        for name, wanted in zip(node.parameters, inputs, strict=True)
    }
    if len(variables) < len(inputs):
        raise ScriptError("syntax", "the lambda names a parameter twice", node.extent)
    body = compiler.within(variables).term(node.body)
    settled = dict(bindings)
    if not bind(output, body.type, bindings) or not settled.items() <= bindings.items():
        is_open = output.name.isupper() and output.name not in settled
        wanted = "a scalar" if is_open else substitute(output, settled)
        message = f"the lambda gives {body.type}, where {wanted} is needed"
        raise ScriptError("type", message, node.body.extent)
    body = compiler.convert(body, substitute(output, bindings))
    names = ", ".join(variable.code for variable in variables.values())
    return Term(f"(lambda {names}: {body.value})", shape)


def _watched_lookup(
    compiler: "Compiler", call: Call, arguments: Sequence[Term], result: Type
) -> Term | None:
    """A map is a table only if the script spells it out."""
    entries, key = arguments
    if any(fields_in(call.arguments[0])) or key.constant is None:
        return None
    table = None
    if entries.is_constant and entries.constant is not None:
        table = LookupTable(
            repr(entries.constant), lambda: (lookup_in(entries.constant, ignore_case=False), None)
        )
    if not (site := compiler.site(SiteKind.LOOKUP, call.extent, table=table)):
        return None
    constant = compiler.program.constant
    watched, plain = constant(compiler.sites.watched_get(site)), constant(dict.get)
    is_wanted = compiler.program.may_want(site.wanted)
    code = f"({watched} if {is_wanted} else {plain})({entries.code}, {key.code})"
    return compiler.nullable(compiler.strict(code, result, arguments).value, result)


def _write_call(
    compiler: "Compiler",
    function: Function,
    nodes: Sequence[Node],
    arguments: Sequence[Term],
    result: Type,
) -> Term:
    signature = inspect.signature(function.body)
    slots = [slot for slot in signature.parameters.values() if slot.kind != slot.KEYWORD_ONLY]
    passed = []
    for index, (node, argument) in enumerate(zip(nodes, arguments, strict=True)):
        slot = slots[min(index, len(slots) - 1)]
        for mark in getattr(slot.annotation, "__metadata__", ()):
            if isinstance(mark, Convert):
                argument = _prepare(compiler, mark, argument, node)
        if slot.default is slot.empty and _admits_none(slot.annotation):
            argument = Term(argument.value, argument.type)
        passed.append(argument)

    extras = {"context": compiler.context, "types": [argument.type for argument in arguments]}
    keywords = {name: value for name, value in extras.items() if name in signature.parameters}
    returns = signature.return_annotation
    nullable = returns is Any or _admits_none(returns)
    inline = _inline(compiler, function, passed)
    return compiler.apply(
        function.body, passed, result, nullable=nullable, keywords=keywords, inline=inline
    )


def _inline(compiler: "Compiler", function: Function, arguments: list[Term]) -> Inline | None:
    inline = function.inline
    if compiler.program.probe or any(term.constant is None for term in arguments):
        return None
    if isinstance(inline, Mapping):
        inline = inline.get(len(arguments))
    if callable(inline):
        return inline(compiler, *arguments)
    return Inline(inline) if isinstance(inline, str) else inline


def _admits_none(annotation: object) -> bool:
    return type(None) in typing.get_args(annotation)


def _prepare(compiler: "Compiler", mark: Convert, argument: Term, node: Node) -> Term:
    if not argument.is_constant or argument.constant is None:
        return compiler.apply(mark.function, [argument], argument.type)
    try:
        prepared = mark.function(argument.constant)
    except EvaluationError as error:
        raise ScriptError("invalid-argument", str(error), node.extent) from None
    if isinstance(prepared, Regex):
        prepared = compiler.watch_regex(compile_regex(prepared.pattern), node.extent)
    return compiler.constant(prepared, argument.type)


def _unknown(call: Call) -> ScriptError:
    if call.name in UNSUPPORTED:
        message = f"{call.name} is a function of the service's SQL, which SPL lacks"
        return ScriptError("unsupported", message, call.extent)
    message = f"slsrt has no SPL function {call.name}"
    meant, start = nearest(call.name, functions()), call.extent.start
    fault = ScriptError("unknown-function", message, call.extent, did_you_mean(meant))
    return fault.fixed_by(meant, Extent(start, start + len(call.name)))


def _mismatch(
    call: Call, given: list[Term | Lambda], candidates: Sequence[Function]
) -> ScriptError:
    types = ["a lambda" if isinstance(argument, Lambda) else argument.type for argument in given]
    hint = f"it takes {' or '.join(in_words(text) for f in candidates for text in f.signatures)}"
    if VARCHAR in types and not call.name.isidentifier():
        hint = CAST_HINT
    message = f"'{call.name}' does not take ({', '.join(map(str, types))})"
    return ScriptError("type", message, call.extent, hint)
