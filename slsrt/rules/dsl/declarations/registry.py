"""Declaring built-ins. The compiler, the tests and the reference all read these declarations.

A built-in's Python signature is its signature in the DSL, and its docstring is its description.

- A parameter annotated `Annotated[T, Convert(f)]` receives `f(argument)`, its default included.
  The compiler calls `f` once for a constant, and refuses the rule if `f` raises.
  With `Annotated[T, Convert(f)] | None`, None is passed as it is.
- A `Live` argument is replaced by its current value, unless the parameter is annotated
  `Annotated[T, ReceivesLive]`. What depends only on constants and Lives is redone after a refresh.
- A function whose body raises on constants fails the events that reach it. It refuses the rule
  instead if it raises `SlsrtError`, or if its result was to set up a step or a regex.
- A keyword-only parameter called `context` receives the rule's `Context`, in a built-in or in
  a `Convert` function. The latter may return a `Live`.
- A built-in never changes its arguments, and fails the event by raising any `Exception`.
"""

import functools
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from typing import Any, TypeAlias, TypeVar

from msgspec import Struct

from slsrt.core.declaring import Body, import_families
from slsrt.core.declaring import Convert as Convert
from slsrt.core.events import Event, Route
from slsrt.core.examples import Example
from slsrt.rules.codegen.operands import Operand

T = TypeVar("T")

Reader: TypeAlias = Callable[[Event], T]
Action: TypeAlias = Callable[[Event], str | None]
"""Changes an event in place. It returns None, or the reason for a WARNING if it did nothing."""
Splitter: TypeAlias = Callable[[Event], Iterable[Event] | str]
"""Gives the new events that take an event's place, or the reason for a WARNING."""
RoutePicker: TypeAlias = Callable[[Event], Route]
"""Readies an event for output, in place, and says where it goes."""
Inliner: TypeAlias = Callable[..., Operand | None]
"""Takes an `ExpressionWriter` and a call's arguments, and writes the call out in place.

It must agree with the body, errors included. To decline, it writes nothing and returns None.
"""


class BuiltinKind(Enum):
    FUNCTION = auto()
    """Values in, value out. With constant arguments it runs at compile time, unless volatile."""
    READER = auto()
    """An expression on the event. The body returns a `Reader`."""
    STEP = auto()
    """A change to the event. The body returns an `Action`."""


class ControlFlow(Enum):
    """What becomes of an event after a step."""

    ON = auto()
    """It goes on to the next step."""
    SPLIT = auto()
    """The body returns a `Splitter`, whose events go on."""
    OUTPUT = auto()
    """The body returns a `RoutePicker`, and the event leaves the rule."""
    COPY = auto()
    """The body returns a `RoutePicker`, which a copy of the event follows."""
    FORM = auto()
    """The body takes its arguments unevaluated, and returns the tree that the step stands for."""


class Alternate(Struct, frozen=True):
    """On `*pairs`, takes the place of its `Convert` for the second of each pair."""

    function: Callable[[Any], Any]


class ReceivesLive:
    """Marks a parameter that receives a `Live` itself, rather than its current value."""


class Builtin(Struct, frozen=True):
    """A declaration. Each field that has a default is a keyword of the decorators below."""

    name: str
    kind: BuiltinKind
    flow: ControlFlow
    body: Callable[..., Any]
    examples: tuple[Example, ...]
    inferred: str | None = None
    """What the vendor leaves undocumented, and the choice made here."""
    disputed: str | None = None
    """Where the vendor contradicts itself, and the side taken here."""

    # These say how a call is evaluated.
    volatile: bool = False
    """Whether equal arguments may give another result, as with the clock."""
    at_start: bool = False
    """Whether its arguments are evaluated once, as the job starts, even those that are volatile."""
    lazy: bool = False
    """Whether it evaluates only the arguments that it needs, which takes an `inline`."""
    reads_parameter: bool = False
    """Whether it gives the job parameter that its first argument names."""

    # These let the generator write quicker code than a call of the body.
    compares: str | None = None
    """The Python comparison of two arguments that it stands for."""
    inline: Inliner | str | None = None
    """Text is a template of Python, whose result has exactly the body's return type."""
    inline_if: Callable[..., bool] | None = None
    """Foretells whether a reader's inliner will accept. By default, constants are enough."""
    fork: Callable[..., bool] | None = None
    """Writes a step with a path of its own for its usual outcome, as `fork_on_match` does."""
    recurs: bool = False
    """Whether its argument tends to come again within a batch, and its result can be shared."""
    takes_parsed: bool = False
    """Whether its action, or its first parameter, takes parsed JSON in place of its text."""

    looks_up: bool = False
    """Whether its action also takes a function, to call with the key and whether it was found."""

    steps: slice | None = None
    """The arguments that are steps. If there are any, so is each that can only be named."""

    # These tell the lints and editors what it does with fields.
    reads: slice | None = None
    """The arguments that name the fields that it reads. Of a pair, the first is the field."""
    allows_absence: bool = False
    """Whether it is there to be used on fields that may be absent."""
    gives_field: bool = False
    """Whether it gives a field's text, or else its argument `default`."""
    name_patterns: slice | None = None
    """The arguments that choose fields by name: as regexes, unless `regex=False` is passed."""
    new_names: slice | None = None
    """The arguments that name the fields that it sets."""
    drops_others: bool = False
    """Whether it removes each field that its `name_patterns` do not choose."""
    sets_time: bool = False
    """Whether the events that it gives have a time of their own."""

    # These tell `slsrt translate` how a call that is not constant moves to SPL.
    spl: str | None = None
    """A template of SPL, or the name of a function; `translate/expressions.py` describes both."""
    spl_may_fail: bool = False
    """Whether it can fail on arguments for which its template gives null."""
    spl_instead: str | None = None
    """The nearest way round, if it has no translation."""


_declared: dict[str, Builtin] = {}


def declare(
    kind: BuiltinKind, flow: ControlFlow, *examples: Example, **traits: Any
) -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        _declared[body.__name__] = Builtin(body.__name__, kind, flow, body, examples, **traits)
        return body

    return register


# The body of a reader or step runs once, at compile time, if all its arguments are constants,
# and otherwise for each event. So checks and preparation go before the closure that it returns.
function = functools.partial(declare, BuiltinKind.FUNCTION, ControlFlow.ON)
reader = functools.partial(declare, BuiltinKind.READER, ControlFlow.ON)
step = functools.partial(declare, BuiltinKind.STEP, ControlFlow.ON)
splitter = functools.partial(declare, BuiltinKind.STEP, ControlFlow.SPLIT)
form = functools.partial(declare, BuiltinKind.STEP, ControlFlow.FORM)


@functools.cache
def builtins() -> Mapping[str, Builtin]:
    """Every built-in, by name."""
    import_families("slsrt.rules.dsl.functions")
    return _declared
