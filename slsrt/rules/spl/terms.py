"""A typed expression as Python code, which keeps the tests for null apart from the work.

Most functions give null if any argument is null. Keeping the tests in a list lets a nest of calls
share one conditional, and lets `where` skip the value and ask only whether it is true.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

from slsrt.core.signatures import Type

_VARIES: Final = object()


class Inline(NamedTuple):
    """Python that stands in for a call, as templates in which `{0}` is the first argument.

    Without a condition, `code` must use each argument once, in order. With one, both templates may
    use them freely, and also a spare variable `{t}`.
    """

    code: str
    condition: str | None = None
    """Where this is false, the call is made after all."""
    allow_integer: Callable[[], None] | None = None
    """See `Term`."""


def escape_braces(text: str) -> str:
    """Make text stand for itself in a template for `str.format`."""
    return text.replace("{", "{{").replace("}", "}}")


@dataclass(frozen=True, slots=True)
class Term:
    code: str
    """The value, which is not null once all the guards have been evaluated, in order, as true."""
    type: Type
    guards: tuple[str, ...] = ()
    constant: Any = _VARIES
    short_value: str | None = None
    short_test: str | None = None
    is_field: bool = False
    """Whether `code` only reads a field's value, which is then fixed for the rest of the event."""
    allow_integer: Callable[[], None] | None = None
    """Once this is called, the value may be an int in place of the text that spells it."""
    decoded: str | None = None
    """A variable that holds the text, or else the `Decoded` JSON that `code` makes it from."""

    @classmethod
    def nullable(cls, code: str, type: Type, variable: str, test: str | None = None) -> "Term":
        """Make a term of code that may give None. `variable` is a new name to keep it in."""
        guard = f"({variable} := {code}) is not None"
        return cls(variable, type, (guard,), short_value=code, short_test=test)

    @classmethod
    def variable(cls, name: str, type: Type, *, is_field: bool = False) -> "Term":
        return cls(name, type, (f"{name} is not None",), short_value=name, is_field=is_field)

    @property
    def is_constant(self) -> bool:
        return self.constant is not _VARIES

    @property
    def is_present(self) -> str:
        """Code that is true if the value is not null, and may then be followed by `code`."""
        return " and ".join(self.guards) or "True"

    @property
    def value(self) -> str:
        """Code for the value, or None."""
        if not self.guards:
            return self.code
        return self.short_value or f"({self.code} if {self.is_present} else None)"

    @property
    def test(self) -> str:
        """Code that is truthy if the value is true, and falsy if it is false or null."""
        return self.short_test or f"({' and '.join((*self.guards, self.code))})"
