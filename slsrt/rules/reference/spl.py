"""SPL's page. Each module of instructions or of functions is a family."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from slsrt.core.reference import Entry, render
from slsrt.core.signatures import in_words, parse_signature
from slsrt.rules.spl.instructions.registry import Instruction, instructions
from slsrt.rules.spl.registry import UNSUPPORTED, Function, functions

_INTRODUCTION = f"""\
[SPL](spl.md) describes scripts, types and casts. For an expression, an example shows the text
that `extend` would write. A function gives null if an argument is null, unless it says otherwise.

In a signature, `[x]` is optional and `x...` repeats. `any` is any type, and `scalar` any but an
array, a map or JSON. Where such a word recurs it is the same type, while `any1` and `any2` may
differ. `function(any1, any2)` is a lambda, `x -> y`, whose result has the last of those types.

The vendor says that SPL lacks these functions of its SQL, so slsrt refuses them:
{", ".join(f"`{name}`" for name in sorted(UNSUPPORTED))}."""

CAST = Entry(
    "cast, try_cast",
    ["cast(x AS type)", "try_cast(x AS type)"],
    "Convert a value to another type. A field is `varchar` until it is cast. Where the value does "
    "not convert, `cast` makes the whole expression fail, and `try_cast` gives null.",
    (),
)
"""Casts are part of the grammar, so no function declares them."""


def page() -> str:
    families: dict[str, list[Entry]] = defaultdict(list)
    for each in instructions().values():
        families[f"Instructions: {_family(each.body)}"].append(instruction_entry(each))
    families["Casts"].append(CAST)
    return render(
        "SPL instructions and functions",
        _INTRODUCTION,
        "sql",
        families | function_families(functions()),
    )


def function_families(by_name: Mapping[str, Sequence[Function]]) -> dict[str, list[Entry]]:
    """Bodies that share a name and a family share an entry."""
    families: dict[str, list[Entry]] = defaultdict(list)
    overloads: dict[tuple[str, tuple[str, ...]], list[Function]] = defaultdict(list)
    for name, declared in by_name.items():
        for function in declared:
            if name == function.names[0]:
                overloads[_family(function.body), function.names].append(function)
    for (family, _), group in sorted(overloads.items(), key=lambda item: item[0][0]):
        families[f"Functions: {family}"].append(function_entry(group))
    return families


def _family(body: Callable[..., Any]) -> str:
    title = str(inspect.getdoc(inspect.getmodule(body))).splitlines()[0].rstrip(".")
    return re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), title)


def instruction_entry(declared: Instruction) -> Entry:
    description = inspect.getdoc(declared.body) or ""
    return Entry(declared.name, declared.usages, description, declared.examples, declared.inferred)


def function_entry(group: Sequence[Function]) -> Entry:
    first = group[0]
    words = [name for name in first.names if name[0].isalpha() and "[" not in name]
    return Entry(
        ", ".join(words) or first.body.__name__,
        [usage for function in group for usage in _usages(function)],
        " ".join(inspect.getdoc(function.body) or "" for function in group),
        [example for function in group for example in function.examples],
        first.inferred,
    )


def _usages(function: Function) -> Iterator[str]:
    if function.is_form:
        yield from function.signatures
        return
    names = list(inspect.signature(function.body).parameters)
    for signature in map(parse_signature, function.signatures):
        parts = [
            f"{names[min(index, len(names) - 1)]} {type}" + "..." * signature.repeats
            for index, type in enumerate(signature.parameters)
        ]
        parts[signature.required :] = [f"[{part}]" for part in parts[signature.required :]]
        for name in function.names:
            yield in_words(f"{_call(name, parts)} → {signature.result}")


def _call(name: str, parts: list[str]) -> str:
    if name.isidentifier():
        return f"{name}({', '.join(parts)})"
    if name == "[]":
        return f"({parts[0]})[{parts[1]}]"
    if name.startswith("unary "):
        return f"{name[-1]}({parts[0]})"
    return f"({parts[0].removesuffix('...')}) {name} ({parts[-1].removesuffix('...')})"
