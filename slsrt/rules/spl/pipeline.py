"""What an instruction writes its code with, and what is known of the event at each stage."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from slsrt.core.signatures import Type
from slsrt.rules.codegen.program import Program
from slsrt.rules.probe import Site
from slsrt.rules.spl.casts import text_reader
from slsrt.rules.spl.errors import EVALUATION_ERRORS, Extent, ScriptError
from slsrt.rules.spl.event_fields import EventFields
from slsrt.rules.spl.expressions import TIME_FIELDS, Compiler
from slsrt.rules.spl.script import Stage
from slsrt.rules.spl.terms import Term
from slsrt.rules.spl.tokens import Token
from slsrt.rules.spl.types import VARCHAR


@dataclass(slots=True)
class Pipeline:
    """One path from the input to an output.

    The event holds only text. A field of another type is also kept, as its value, in a variable of
    its own, which is what expressions read.
    """

    base: Compiler
    line_of: Callable[[Extent], int]
    refuse: Callable[[ScriptError], None]
    """Takes a fault after which an instruction can go on to look for more."""
    advise: Callable[[ScriptError], None]
    """Takes a fault that the script can run with, for `slsrt check` to show."""
    blocks: ExitStack
    """The blocks that stay open for the rest of the pipeline."""
    typed: dict[str, Term] = field(default_factory=dict)
    step: Site | None = None
    """The stage being written, until the probe has been told how it ends."""
    write_rest: Callable[[], None] | None = None
    """Writes all that follows this stage as a fast path, unless there already is one."""
    ahead: Sequence[Stage] = ()
    """The later stages of this dataset."""

    @property
    def program(self) -> Program:
        return self.base.program

    @property
    def fields(self) -> EventFields:
        return self.base.fields

    @property
    def compiler(self) -> Compiler:
        return self.base.within(self.typed)

    @property
    def protected(self) -> frozenset[str]:
        """The fields that extracted text may not overwrite, since they are of another type."""
        return frozenset((*TIME_FIELDS, *self.typed))

    def fork(self, blocks: ExitStack) -> "Pipeline":
        return replace(self, blocks=blocks, typed=dict(self.typed))

    def keep_typed(self, keeps: Callable[[str], object]) -> None:
        self.typed = {name: term for name, term in self.typed.items() if keeps(name)}

    def read_as(self, name: str, type: Type) -> None:
        """Give a field of the input the type that its text was written from."""
        text = Term.variable(self.fields.read(name).code, VARCHAR)
        value = self.base.apply(text_reader(type), [text], type).value
        self.typed[name] = Term.variable(self.program.assign(value), type)

    def evaluate(self, code: str, consequence: str) -> str:
        """Evaluate code into a variable. If it fails, that is None, and a warning is counted."""
        program = self.program
        if self.compiler.context.is_strict:
            return program.assign(code)
        with program.block("try"):
            variable = program.assign(code)
        with program.block(f"except {program.constant(EVALUATION_ERRORS)} as error"):
            program.line(f"{variable} = None")
            program.warn(f"{program.constant(f'{consequence}: ')} + str(error)")
        return variable

    def source_text(self, source: Token, *, or_decoded: bool = False) -> str:
        """Return a variable with the text of a field to extract from, or None if it has none."""
        if source.text in self.protected:
            message = f"{source.text} is not varchar here, so nothing is extracted from it"
            self.advise(
                ScriptError("not-varchar", message, source.extent, "cast it to varchar first")
            )
            return self.program.assign("None")
        self.base.watch_field(source.text, source.extent)
        read = self.fields.read_parsed if or_decoded else self.fields.read
        return self.program.assign(read(source.text).code)

    @contextmanager
    def changing_event(self, may_change: Callable[[str], bool]) -> Iterator[None]:
        """Write code that may set or remove these fields of the dict in `event`."""
        self.fields.own()
        yield
        self.fields.forget(may_change)

    def continue_otherwise(self) -> None:
        """Run the rest of the pipeline only if the `if` just written was not taken."""
        self.blocks.enter_context(self.program.block("else"))

    def split_into(self, values: str, target: str | None) -> str:
        """Run the rest of the pipeline on a copy of the event for each of some values.

        Return the variable that holds the value. Unless it is None, `target` is set to it.
        """
        program = self.program
        # A dict without gaps is quicker to copy.
        shared, value = program.assign("event.copy()"), program.name()
        with program.at():
            self.blocks.enter_context(program.each_piece(value, values))
        program.line(f"event = {shared}.copy()")
        if target is not None:
            program.line(f"if {value} is not None: event[{program.constant(target)}] = {value}")
        program.report("copy", program.constant(self.step), "event")
        self.step = None
        return value
