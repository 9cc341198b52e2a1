"""Fitting a call to one of its function's signatures, and writing it out."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final, TypeAlias

from sqlglot import exp

from slsrt.core.signatures import Type, in_words
from slsrt.core.wording import counted
from slsrt.sql.catalog import Declaration, Overload
from slsrt.sql.database import PythonFunction
from slsrt.sql.dialect import Dialect
from slsrt.sql.errors import Refusal
from slsrt.sql.scope import Scope
from slsrt.sql.values import NOT_CONSTANT, NULL, UNKNOWN, Trait, Value, fill, made_of

Argument: TypeAlias = Value | Callable[[Sequence[Type]], Value]
"""A lambda can be checked only once the types of its parameters are known."""

_AGGREGATE_CALL: Final = re.compile(r"@(\w+)\(([^()]*)\)")
_VARIABLE_COST: Final = 3
_ANY: Final = Type("any")


@dataclass(frozen=True, slots=True)
class Modifiers:
    """What is written in and after the brackets of an aggregate or window call, as SQL."""

    is_distinct: bool = False
    inside: str = ""
    after: str = ""
    parts: Sequence[Value] = ()


class _NullArgument(Exception):
    """A form needs a constant, and was given NULL, so the call is NULL."""


@dataclass(frozen=True, slots=True)
class Call:
    """A call whose arguments have been converted to the types of a signature."""

    name: str
    node: exp.Expr
    scope: Scope
    declaration: Declaration
    overload: Overload
    arguments: Sequence[Value]
    result: Type
    modifiers: Modifiers

    def refusal(self, message: str, mend: str | None = None) -> Refusal:
        return Refusal(self.node, "bad-argument", f"{self.name}: {message}", mend)

    def constant(self, place: int, default: Any = None) -> Any:
        if place >= len(self.arguments):
            return default
        if (value := self.arguments[place].constant) is NOT_CONSTANT:
            raise self.refusal(f"argument {place + 1} must be a constant")
        if value is None:
            raise _NullArgument
        return value

    def fill(self, template: str, result: Type | None = None, **more: Any) -> Value:
        named: dict[str, Any] = dict(zip(self.overload.names, self.arguments, strict=False))
        if self.overload.signature.repeats and (names := self.overload.names):
            named[names[-1]] = self.arguments[len(names) - 1 :]
        named |= more

        def aggregate(found: re.Match[str]) -> str:
            name = f"aggregate{len(named)}"
            named[name] = self._aggregate(found[1], found[2], named)
            return f"${name}"

        template = _AGGREGATE_CALL.sub(aggregate, template)
        # DuckDB would read the @ as abs, and the call would lose its FILTER and OVER.
        assert not re.search(r"@\w+\(", template), "an aggregate's arguments hold brackets"
        return fill(template, result or self.result, *self.arguments, **named)

    def python(
        self,
        body: Callable[..., Any],
        arguments: Sequence[Value] | None = None,
        result: Type | None = None,
    ) -> Value:
        """Have `body`, which must pickle, called for each row."""
        arguments = self.arguments if arguments is None else arguments
        result = result or self.result
        storage, functions = self.scope.dialect.storage, self.scope.compilation.functions
        types = tuple(storage(argument.type) for argument in arguments), storage(result)
        name, is_random = self.declaration.names[0], self.declaration.is_random
        # The same call gets the same name in any query, so that queries can share a connection.
        digest = hashlib.sha256(repr((name, body.__module__, body.__qualname__, types)).encode())
        sql_name = f"python_{digest.hexdigest()[:12]}"
        functions[sql_name] = PythonFunction(name, sql_name, body, *types, is_random)
        sql = f"{sql_name}({', '.join(argument.sql for argument in arguments)})"
        return made_of(sql, result, arguments, Trait.PYTHON)

    def written(self) -> Value:
        if self.overload.template:
            return self.fill(self.overload.template)
        if self.overload.body:
            return self.python(self.overload.body)
        assert self.overload.form
        try:
            value: Value = self.overload.form(self)
        except _NullArgument:
            return self.scope.dialect.convert(NULL, self.result)
        return value

    def _aggregate(self, name: str, arguments: str, named: dict[str, Any]) -> Value:
        modifiers = self.modifiers
        if modifiers.is_distinct and not arguments.startswith("DISTINCT"):
            arguments = f"DISTINCT {arguments}"
        inner = fill(arguments, UNKNOWN, *self.arguments, **named)
        sql = f"({name}({inner.sql[1:-1]}{modifiers.inside}){modifiers.after})"
        return made_of(sql, UNKNOWN, [inner, *modifiers.parts])


def write_call(
    name: str,
    declaration: Declaration,
    arguments: Sequence[Argument],
    node: exp.Expr,
    scope: Scope,
    modifiers: Modifiers,
) -> Value:
    dialect = scope.dialect
    fits = [fit for each in declaration.overloads if (fit := _fit(each, arguments, dialect))]
    if not fits:
        raise _mismatch(name, declaration, arguments, node)
    _, overload, values, types, result = min(fits, key=lambda fit: fit[0])
    converted = list(map(dialect.convert, values, types))
    value = Call(name, node, scope, declaration, overload, converted, result, modifiers).written()
    return replace(value, traits=value.traits | Trait.RANDOM) if declaration.is_random else value


def _fit(
    overload: Overload, arguments: Sequence[Argument], dialect: Dialect
) -> tuple[int, Overload, list[Value], list[Type], Type] | None:
    """Return the cost, the arguments with the types that they must take, and the result's type."""
    parameters = overload.signature.parameters_for(len(arguments))
    if parameters is None:
        return None
    given: defaultdict[str, list[Type]] = defaultdict(list)

    def resolved(pattern: Type) -> Type:
        if not pattern.name.isupper():
            return Type(pattern.name, tuple(map(resolved, pattern.parameters)))
        if chosen := dialect.unify(pattern.name, given[pattern.name] or [UNKNOWN]):
            return chosen
        raise LookupError

    values, cost = [], 0
    try:
        for parameter, argument in zip(parameters, arguments, strict=True):
            if isinstance(argument, Value) == (parameter.name == "function"):
                return None
            if not isinstance(argument, Value):
                argument = argument([resolved(each) for each in parameter.parameters[:-1]])
            values.append(argument)
            for wanted, type_ in _leaves(parameter, argument.type):
                if wanted.name.isupper():
                    given[wanted.name].append(type_)
                elif wanted == _ANY:
                    continue
                elif (step := dialect.conversion_cost(type_, wanted)) is None:
                    return None
                else:
                    cost += step
        for variable, types in list(given.items()):
            chosen = resolved(Type(variable))
            cost += _VARIABLE_COST * sum(type_ != chosen for type_ in types)
        # A bare name, such as `decimal`, stands for that type with whatever parameters it has.
        targets = [
            value.type if wanted in (_ANY, Type(value.type.name)) else wanted
            for wanted, value in zip(map(resolved, parameters), values, strict=True)
        ]
        return cost, overload, values, targets, resolved(overload.signature.result)
    except LookupError:
        return None


def _leaves(pattern: Type, type_: Type) -> Iterator[tuple[Type, Type]]:
    """Pair the parts of a parameter's type with those of an argument's."""
    if not pattern.parameters:
        yield pattern, type_
    elif type_ != UNKNOWN:
        if pattern.name != type_.name:
            raise LookupError
        for pair in zip(pattern.parameters, type_.parameters, strict=True):
            yield from _leaves(*pair)


def _mismatch(
    name: str, declaration: Declaration, arguments: Sequence[Argument], node: exp.Expr
) -> Refusal:
    overloads = declaration.overloads
    usages = " or ".join(name + in_words(each.text).partition(" -> ")[0] for each in overloads)
    mend = f"write {usages}" if name.isidentifier() and name.islower() else None
    if all(each.signature.parameters_for(len(arguments)) is None for each in overloads):
        message = f"{name} does not take {counted(len(arguments), 'argument')}"
        return Refusal(node, "argument-count", message, mend)
    types = ", ".join(str(each.type) if isinstance(each, Value) else "lambda" for each in arguments)
    return Refusal(node, "wrong-type", f"{name} does not take ({types})", mend or "add a CAST")
