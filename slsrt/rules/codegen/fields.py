"""The event as generated code holds it: a dict, and changes that have yet to be made to it.

Changes wait until something needs the whole event. So one that is dropped is never built, a field
that is removed is never stored, and the rest are stored at once.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from slsrt.core.events import Event
from slsrt.rules.codegen.code import Code, CodeOrigin
from slsrt.rules.codegen.operands import NONE, Operand

# From here on, one call of `groups()` is quicker than taking each group.
_GROUPS_TO_UNPACK = 3
# Each branch copies what is known and may write out what waits, so both are kept small.
MOST_TRACKED = 64


class Sweep(Protocol):
    """An action that removes fields by some test of their names."""

    def __call__(self, event: Event) -> None: ...
    def removes(self, name: str) -> bool: ...


@dataclass(slots=True)
class _State:
    owned: bool = False
    """Whether the dict is ours to change."""
    kept: frozenset[str] | None = None
    """First, all other names are to go from the dict."""
    removed: list[str] = field(default_factory=list)
    """Then these are to go."""
    sweeps: tuple[tuple[Sweep, CodeOrigin], ...] = ()
    """And so are the names that these remove. Each has its step, to blame if a regex runs away."""
    written: dict[str, Operand] = field(default_factory=dict)
    """Then these are to be set. An optional one was extracted, and is left out if empty."""
    stored: dict[str, Operand] = field(default_factory=dict)
    """What the dict itself is known to hold."""
    parsed: dict[str, Callable[[Any], str]] = field(default_factory=dict)
    """Fields that may hold an object in place of their text, and the functions that give that."""

    def copy(self) -> "_State":
        return replace(
            self,
            removed=self.removed.copy(),
            written=self.written.copy(),
            stored=self.stored.copy(),
            parsed=self.parsed.copy(),
        )

    def hides(self, name: str) -> bool:
        is_removed = name in self.removed or any(sweep.removes(name) for sweep, _ in self.sweeps)
        return is_removed or (self.kept is not None and name not in self.kept)


class Fields:
    """Keeps track of the variable `event`."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._state = _State()
        self._group_counts: dict[str, int] = {}

    @property
    def pending(self) -> tuple[str, ...]:
        """The names of the fields that wait to be set."""
        return tuple(self._state.written)

    def names_elsewhere(self) -> str:
        """Return code for the names of the event's fields that are not in the dict."""
        return self._code.constant(self.pending)

    def read(self, name: str) -> Operand:
        """The field's text, or None if it is absent."""
        state = self._state
        if name in state.written:
            return state.written[name]
        if state.hides(name):
            return NONE
        if name not in state.stored:
            if self._is_parsed(name):
                self._write_out(name)
            variable = self._code.assign(f"event.get({self._code.constant(name)})")
            if len(state.stored) >= MOST_TRACKED:
                del state.stored[next(iter(state.stored))]
            state.stored[name] = Operand(variable, str, optional=True)
        return state.stored[name]

    def read_parsed(self, name: str) -> Operand:
        """As `read`, but an object that stands for the field's text is given as it is."""
        if self._is_parsed(name):
            return Operand(self._code.assign(f"event.get({self._code.constant(name)})"))
        return self.read(name)

    def assume_parsed(self, name: str, text_of: Callable[[Any], str]) -> None:
        """Note that a field of our dict may hold an object, whose text is made only if needed."""
        self._state.parsed[name] = text_of

    def write_parsed(self, name: str, value: Operand, text_of: Callable[[Any], str]) -> None:
        """As `write`, but the value may be an object, as for `assume_parsed`."""
        self.flush(keeps_parsed=len(self._state.parsed) < MOST_TRACKED)
        self.write(name, replace(value, optional=True))
        self.assume_parsed(name, text_of)

    def write_out_parsed(self) -> None:
        """Leave nothing but text in the dict."""
        for name in list(self._state.parsed):
            self._write_out(name)

    def write(self, name: str, text: Operand) -> None:
        """Set a field, or leave it alone if `text` is None."""
        if text.optional:
            self.own(keeps_parsed=True)
            self._code.line(f"if {text} is not None: event[{self._code.constant(name)}] = {text}")
            self._state.stored.pop(name, None)
            return
        if self._state.written.get(name, text).optional:
            self.flush()  # Where the field goes depends on whether it is there.
        self._state.written[name] = text
        self._bound()

    def remove(self, name: str) -> None:
        state = self._state
        state.written.pop(name, None)
        if not state.hides(name) and state.stored.get(name) != NONE:
            state.removed.append(name)
            self._bound()

    def keep_only(self, names: frozenset[str]) -> None:
        state = self._state
        state.kept = names if state.kept is None else state.kept & names
        state.written = {name: text for name, text in state.written.items() if name in names}

    def sweep(self, sweep: Sweep) -> None:
        state = self._state
        state.sweeps += ((sweep, self._code.origin),)
        state.written = {n: text for n, text in state.written.items() if not sweep.removes(n)}
        self._bound()

    def lacks(self, names: list[str], present: str) -> str | None:
        """Return a test that the event has none of `names`, given that it has `present`."""
        state = self._state
        if present in names or any(name in state.written for name in names):
            return None
        test = f"{self._code.constant(frozenset(names))}.isdisjoint(event)"
        return test if present in state.written else f"(len(event) == 1 or {test})"

    def assume_present(self, name: str) -> None:
        """Note that a field just read is there."""
        state = self._state
        known = state.written if name in state.written else state.stored
        known[name] = replace(known[name], optional=False)

    def note_document(self, name: str, document: str) -> None:
        """Note what the text of a field just read gives as JSON."""
        for known in self._state.written, self._state.stored:
            if name in known:
                known[name] = replace(known[name], document=document)
                return

    def add(self, name: str, text: Operand) -> None:
        """Add a field that the event `lacks`. Optional text is left out if it is empty."""
        self._state.stored[name] = NONE
        self._state.written[name] = text

    def add_groups(self, match: str, count: int, groups: dict[str, Operand]) -> None:
        """Add fields that the event `lacks`, from a match with `count` groups."""
        self._group_counts[match] = count
        for name, text in groups.items():
            self.add(name, text)

    def flush(self, *wanted: str, keeps_parsed: bool = False) -> None:
        """Make the waiting changes, so that `event` can be read as a whole.

        The `wanted` fields are read next, and a dict that is built anew is known to lack them.
        With `keeps_parsed`, a field may go on holding an object in place of its text.
        """
        state = self._state
        # The others are about to be removed or replaced.
        state.parsed = {name: of for name, of in state.parsed.items() if self._is_parsed(name)}
        if not keeps_parsed:
            self.write_out_parsed()
        if not (state.written or state.removed or state.sweeps or state.kept is not None):
            return
        gone = {name: NONE for name in wanted if state.hides(name)}
        texts = self._unpack_groups()
        hidden = [name for name, text in state.stored.items() if state.hides(name)]
        if len(texts) > 1 and (all_known := self._all_known(hidden)):
            test, staying = all_known
            known = state.stored | gone | state.written
            unknown = {name: self._code.name() for name in wanted if name not in known}
            with self._code.block(f"if {test}"):
                pairs = (staying | texts).items()
                entries = (f"{self._code.constant(name)}: {text}" for name, text in pairs)
                self._code.line(f"event = {{{', '.join(entries)}}}")
                for variable in unknown.values():
                    self._code.line(f"{variable} = None")
            with self._code.block("else"):
                self._change_dict(texts)
                for name, variable in unknown.items():
                    self._code.line(f"{variable} = event.get({name!r})")
                    state.stored[name] = Operand(variable, str, optional=True)
        else:
            self._change_dict(texts)
        for name, text in state.written.items():
            if text.optional:
                self._code.line(f"if not {texts[name]}: del event[{self._code.constant(name)}]")
        stored = {name: text for name, text in state.stored.items() if name not in hidden}
        stored |= dict.fromkeys(state.removed, NONE) | gone | state.written
        latest = dict(list(stored.items())[-MOST_TRACKED:])
        self._state = _State(owned=True, stored=latest, parsed=state.parsed)

    def own(self, *, keeps_parsed: bool = False) -> None:
        """Make the waiting changes, in a dict that may be changed further."""
        self.flush(keeps_parsed=keeps_parsed)
        if not self._state.owned:
            self._code.line("event = event.copy()")
            self._state.owned = True

    def forget(self, may_change: Callable[[str], bool] = lambda _: True) -> None:
        """Note that `event` is now a dict of ours, in which nothing is known of these fields."""
        stored = {name: text for name, text in self._state.stored.items() if not may_change(name)}
        self._state = _State(owned=True, stored=stored, parsed=self._state.parsed)

    def reset(self) -> None:
        """Note that `event` is now another dict of ours, which holds only text."""
        self._state = _State(owned=True)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Write code that either changes nothing or does not come back."""
        state = self._state
        self._state = state.copy()
        yield
        self._state = state

    @contextmanager
    def branch(self) -> Iterator[None]:
        """Write code that may not run, and that comes back. Call `own` before its condition."""
        before = self._state
        self._state = before.copy()
        yield
        self.own(keeps_parsed=True)
        stored = self._state.stored
        agreed = {name: text for name, text in before.stored.items() if stored.get(name) == text}
        self._state = _State(owned=True, stored=agreed, parsed=before.parsed | self._state.parsed)

    def _is_parsed(self, name: str) -> bool:
        state = self._state
        is_changed = name in state.written or state.hides(name)
        return name in state.parsed and not is_changed

    def _write_out(self, name: str) -> None:
        key, text_of = map(self._code.constant, (name, self._state.parsed.pop(name)))
        value = self._code.assign(f"event.get({key})")
        is_parsed = f"type({value}) is not str and {value} is not None"
        self._code.line(f"if {is_parsed}: event[{key}] = {text_of}({value})")

    def _bound(self) -> None:
        state = self._state
        if len(state.written) + len(state.removed) + len(state.sweeps) > MOST_TRACKED:
            self.flush()

    def _all_known(self, hidden: list[str]) -> tuple[str, dict[str, str]] | None:
        """Return a test that the dict holds only fields that were read, and those that stay.

        That is usual for a line of text, and its event is quicker to build than to copy and change.
        """
        state = self._state
        if leaving := sum(state.stored[name].is_always(str) for name in hidden):
            return f"len(event) == {leaving}", {}
        held = {name: text for name, text in state.stored.items() if text != NONE}
        if state.owned or not held:
            return None
        name, text = next(iter(held.items()))
        is_there = "" if text.is_always(str) else f" and {text} is not None"
        return f"len(event) == 1{is_there}", {} if name in hidden else {name: text.code}

    def _unpack_groups(self) -> dict[str, str]:
        written = self._state.written
        uses = Counter(text.group[0] for text in written.values() if text.group)
        variables: dict[object, str] = {}
        for match, count in uses.items():
            if count >= _GROUPS_TO_UNPACK:
                texts = self._code.unpack(f"{match}.groups()", self._group_counts[match])
                variables |= {(match, number): text for number, text in enumerate(texts, 1)}
        return {name: variables.get(text.group, text.code) for name, text in written.items()}

    def _change_dict(self, texts: dict[str, str]) -> None:
        state, code = self._state, self._code
        if state.kept is not None:
            kept = code.constant(state.kept.difference(state.removed))
            whole = code.assign("event")
            code.line("event = {}")
            with code.block(f"for name in {whole}"):  # A comprehension would cost a call.
                code.line(f"if name in {kept}: event[name] = {whole}[name]")
        else:
            if not state.owned:
                code.line("event = event.copy()")
            for name in state.removed:
                held = state.stored.get(name, NONE)
                if held.is_always(str):
                    code.line(f"del event[{code.constant(name)}]")
                elif held.type is str and held.code.isidentifier():
                    code.line(f"if {held} is not None: del event[{code.constant(name)}]")
                else:
                    code.line(f"event.pop({code.constant(name)}, None)")
        for sweep, origin in state.sweeps:
            with code.at(*origin):
                code.line(f"{code.constant(sweep.__call__)}(event)")
        for name, text in texts.items():
            code.line(f"event[{code.constant(name)}] = {text}")
