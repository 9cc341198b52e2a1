"""What the generator knows of a value."""

import builtins
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Operand:
    code: str
    """A cheap expression that cannot fail, and that gives the same wherever it is put."""
    type: builtins.type | None = None
    """The exact type, if that is known."""
    optional: bool = False
    """Whether it may be None instead of that type."""
    group: tuple[str, int] | None = None
    """The match and the group that it is, if it is one."""
    integer: str | None = None
    """Code for the int whose text it is, if it is one."""
    document: str | None = None
    """A variable with what it gives as JSON, or with None if it is not JSON."""

    def __str__(self) -> str:
        return self.code

    def is_always(self, *types: builtins.type) -> bool:
        return self.type in types and not self.optional


NONE = Operand("None", type(None))


def either(code: str, *alternatives: Operand) -> Operand:
    """Describe a variable that holds one of these."""
    types = {operand.type for operand in alternatives if operand != NONE}
    optional = any(operand.optional or operand == NONE for operand in alternatives)
    return Operand(code, types.pop(), optional) if len(types) == 1 else Operand(code)
