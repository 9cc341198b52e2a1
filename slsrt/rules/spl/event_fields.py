"""The event as generated code holds it, with changes put off until the whole of it is needed."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from slsrt.rules.codegen.code import Code
from slsrt.rules.codegen.fields import Fields, Sweep
from slsrt.rules.codegen.operands import NONE, Operand
from slsrt.rules.spl.json_members import text_of
from slsrt.rules.spl.json_paths import PathReader
from slsrt.rules.spl.jsontext import JsonPath


class _Nullable(NamedTuple):
    text: Operand
    value: str
    """Code that gives None if the text does, and may be cheaper."""


class EventFields(Fields):
    """Adds what SPL does and the DSL does not: setting a field to null removes it."""

    def __init__(self, code: Code) -> None:
        super().__init__(code)
        self._nullable: dict[str, _Nullable] = {}
        self._json_readers: dict[str, tuple[tuple[str, PathReader], ...]] = {}
        self._apart: dict[str, Operand] = {}
        """Fields that are in variables alone. One without a type may be `Decoded`."""
        self._decoded: dict[str, Operand] = {}
        """What has been read of the fields in the dict that may be `Decoded`."""
        self._removed_early: dict[str, Operand] = {}

    def names_elsewhere(self) -> str:
        if not (held := (self._removed_early | self._apart).items()):
            return super().names_elsewhere()
        entries = ", ".join(f"{self._code.constant(name)}: {value}" for name, value in held)
        return f"{super().names_elsewhere()} + {self._code.constant(_present)}({{{entries}}})"

    def json_reader(self, document: str, path: JsonPath) -> tuple[str, PathReader]:
        """Return a variable for some values of a document, at first empty, and what reads them."""
        readers = self._json_readers.get(document, ())
        for values, reader in readers:
            if reader.has_room_for(path):
                return values, reader
        new = self._code.assign("[]"), PathReader()
        self._json_readers[document] = (*readers, new)
        return new

    def share_json_reader(self, name: str) -> None:
        """Before a split, see that the pieces read this field's JSON once between them."""
        if (document := self.read_parsed(name).code) not in self._json_readers:
            self._json_readers[document] = ((self._code.assign("[]"), PathReader()),)

    def read(self, name: str) -> Operand:
        if name in self._apart:
            return self._apart[name]
        return self._nullable[name].text if name in self._nullable else super().read(name)

    def read_parsed(self, name: str) -> Operand:
        if not self._is_parsed(name):
            return self.read(name)
        if name not in self._decoded:
            self._decoded[name] = super().read_parsed(name)
        return self._decoded[name]

    def may_be_decoded(self, name: str) -> bool:
        """Whether the field may hold `Decoded` JSON in place of its text."""
        return self._apart[name].type is None if name in self._apart else self._is_parsed(name)

    def assume_decoded(self, name: str) -> None:
        self.assume_parsed(name, text_of)

    def hold_apart(self, name: str, value: Operand) -> None:
        """Keep out of the dict a field that will be removed, unchanged and read at most as JSON."""
        self._apart[name] = value

    def take_apart(self, name: str) -> None:
        """As `hold_apart`, for a field that is in the dict."""
        value = self.read_parsed(name)
        self.remove(name)
        self.hold_apart(name, value)

    def forget(self, may_change: Callable[[str], bool] = lambda _: True) -> None:
        self._decoded = {n: value for n, value in self._decoded.items() if not may_change(n)}
        super().forget(may_change)

    def assume_text(self, name: str) -> None:
        self._state.parsed.pop(name, None)

    def peek(self, name: str) -> str:
        """Return code that reads a field here and now, for a value that is seldom needed."""
        state = self._state
        if (
            name in state.written
            or name in state.stored
            or name in state.parsed
            or state.hides(name)
        ):
            return self.read(name).code
        return f"event.get({self._code.constant(name)})"

    def set(
        self, name: str, text: Operand, value: str | None = None, needs: Container[str] = ()
    ) -> None:
        """If the text is written from a value of another type, `value` holds that.

        The value is null unless all the tests that it `needs` are true.
        """
        if (old := self._nullable.get(name)) and f"{old.value} is not None" not in needs:
            self.flush(keeps_parsed=True)  # Where the field goes depends on whether it is there.
        self.write(name, Operand(text.code, str, integer=text.integer))
        if text.optional:
            self._nullable[name] = _Nullable(text, value or text.code)

    def remove(self, name: str) -> None:
        self._removed_early.pop(name, None)
        if self._apart.pop(name, None):
            return
        self._nullable.pop(name, None)
        super().remove(name)

    def withdraw(self, name: str) -> Operand:
        """Return the text that a field waits to be set to, and leave the field as it was."""
        text = self.read(name)
        self._nullable.pop(name, None)
        del self._state.written[name]
        return text

    def may_hold(self, name: str) -> bool:
        """Whether the event may have a field, once the waiting changes are made."""
        return name in self._state.written or not self._state.hides(name)

    def remove_early(self, name: str) -> None:
        """Remove a field that a later stage would. It is still offered for a misspelt name."""
        if (value := self.read_parsed(name)) != NONE:
            self.remove(name)
            self._removed_early[name] = value

    def keep_only(self, names: frozenset[str]) -> None:
        self._nullable = {name: held for name, held in self._nullable.items() if name in names}
        self._apart = {name: held for name, held in self._apart.items() if name in names}
        super().keep_only(names)

    def sweep(self, sweep: Sweep) -> None:
        self._nullable = {n: held for n, held in self._nullable.items() if not sweep.removes(n)}
        super().sweep(sweep)

    def flush_for(self, is_read: Callable[[str], bool]) -> None:
        """See that the dict in `event` is right about these fields, if about no others."""
        state = self._state
        if (
            state.sweeps
            or state.kept is not None
            or any(map(is_read, (*state.written, *state.removed)))
        ):
            self.flush()
        self.write_out_parsed()

    @contextmanager
    def aside(self) -> Iterator[None]:
        known = self._nullable.copy(), self._json_readers.copy(), self._removed_early.copy()
        held = self._apart.copy(), self._decoded.copy()
        with super().aside():
            yield
        self._nullable, self._json_readers, self._removed_early = known
        self._apart, self._decoded = held

    @property
    def is_borrowed(self) -> bool:
        return not self._state.owned

    def borrow(self, shared: str) -> None:
        """Go back to the dict that was last flushed, which is in `shared` and which others read."""
        self._code.line(f"event = {shared}")
        self._state.owned = False

    def flush(self, *wanted: str, keeps_parsed: bool = False) -> None:
        super().flush(*wanted, keeps_parsed=keeps_parsed)
        for name, (text, value) in self._nullable.items():
            self._code.line(f"if {value} is None: del event[{self._code.constant(name)}]")
            if name in self._state.stored:
                self._state.stored[name] = text
        self._nullable = {}


def _present(values: dict[str, object]) -> tuple[str, ...]:
    return tuple(name for name, value in values.items() if value is not None)
