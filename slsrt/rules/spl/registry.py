"""Declaring functions. The compiler, the tests and the reference all read these declarations.

The decorator gives the SQL signatures (see `signatures`), and the docstring the description.

- A call with a null argument is null, unless the parameter is annotated `X | None`.
- A body that may give null has `X | None` or `Any` as its return annotation.
- A parameter annotated `Annotated[T, Convert(f)]` receives `f(argument)`. The compiler calls `f`
  once for a constant, and refuses the script if `f` raises.
- A keyword-only parameter `context` receives the rule's `Context`, and `types` the types of the
  arguments. A call with constant arguments and no `context` is made at compile time.
- A body that has no value to give raises `EvaluationError` or an `ArithmeticError`.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from slsrt.core.declaring import Body, import_families
from slsrt.core.examples import Example
from slsrt.rules.spl.terms import Inline

_Inlining: TypeAlias = Inline | str | Callable[..., Inline | None]

# The vendor says that SPL lacks these, which its SQL has.
UNSUPPORTED = frozenset(
    """
    array_union csv_extract_map flatten from_base64url from_big_endian_64 from_iso8601_date
    from_iso8601_timestamp json_array_get json_extract_bool json_extract_double json_extract_long
    json_object_flatten levenshtein_distance log normalize position regexp_extract_bool
    regexp_extract_double regexp_extract_long regexp_extract_map regexp_split to_base64url
    to_big_endian_64 typeof
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Function:
    names: tuple[str, ...]
    """The name, and then its synonyms."""
    signatures: tuple[str, ...]
    body: Callable[..., Any]
    examples: tuple[Example, ...]
    is_form: bool = False
    """Whether the body writes code, as `if` must. The signatures are then only for reading."""
    inferred: str | None = None
    """What the vendor leaves undocumented, and the choice made here."""
    looks_up: bool = False
    """Whether it gives the value that its second argument has in its first, a map."""
    inline: _Inlining | Mapping[int, _Inlining] | None = None
    """Writes a call out in place. It is an `Inline`, just its code, or a function of the compiler
    and the prepared arguments, which may give one. There may be one for each count of arguments.

    It must agree with the body. A rule with a probe uses none, so the tests can compare the two.
    """


_declared: dict[str, list[Function]] = {}


def function(
    *parts: str | Example,
    names: Sequence[str] = (),
    into: dict[str, list[Function]] = _declared,
    **traits: Any,
) -> Callable[[Body], Body]:
    """Take signatures, examples, and by keyword any further field of `Function`.

    Several bodies may share a name, for different types. `into` is for those that only SQL has.
    """

    def register(body: Body) -> Body:
        declared = Function(
            tuple(names) or (body.__name__.rstrip("_"),),
            tuple(part for part in parts if isinstance(part, str)),
            body,
            tuple(part for part in parts if isinstance(part, Example)),
            **traits,
        )
        for name in declared.names:
            into.setdefault(name, []).append(declared)
        return body

    return register


form = functools.partial(function, is_form=True)


@functools.cache
def functions() -> Mapping[str, Sequence[Function]]:
    """Every function and operator, by name."""
    import_families("slsrt.rules.spl.functions")
    return _declared
