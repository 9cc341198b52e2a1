"""The loop over a batch, and the ways in which an event leaves it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

from slsrt.captures.results import encode_events
from slsrt.core.diagnostics import Span
from slsrt.core.event_times import TIME_BITS, nanoseconds, whole_seconds
from slsrt.core.events import DEFAULT_ROUTE, TIME, TIME_NS, Event
from slsrt.core.outcome import EventTimeout, Failure, Outcome
from slsrt.core.resources import Live, LiveValueCache
from slsrt.core.units import MB
from slsrt.rules.codegen.alternatives import Alternatives
from slsrt.rules.codegen.code import Code, CodeOrigin
from slsrt.rules.codegen.field_reads import WatchedFields
from slsrt.rules.codegen.fields import Fields
from slsrt.rules.codegen.operands import NONE, Operand
from slsrt.rules.limits import (
    FIELD_BYTES,
    GROUP_OUTPUT_BYTES,
    OUTPUT_BYTES,
    SMALL_OUTPUT_BYTES,
    SMALL_OUTPUTS,
    SPLIT_PIECES,
    UNMEASURED_OUTPUTS,
)
from slsrt.rules.probe import FieldRead, Probe, Site, SiteKind

_REASON_CHARACTERS = 500
_BETWEEN_EVENTS = "the loop"


class Sites:
    """The sites of a probed rule. Without a probe there are none."""

    def __init__(self, probe: Probe | None, lines: Sequence[str]) -> None:
        self.probe = probe
        self.alternatives = Alternatives(probe, lines)
        self._lines = lines
        self._sites: dict[tuple[Span, SiteKind], Site] = {}
        self.fields = WatchedFields(is_watched=bool(probe and probe.watches_fields))

    def __iter__(self) -> Iterator[Site]:
        return (self._sites[key] for key in sorted(self._sites))

    def at(self, kind: SiteKind, span: Span, **details: Any) -> Site | None:
        """Return the site here, if the probe watches it. `details` are further fields of `Site`."""
        if not (self.probe and self.probe.watches(kind, span)):
            return None
        if (span, kind) not in self._sites:
            self._sites[span, kind] = Site(kind, span, span.text_in(self._lines), **details)
        return self._sites[span, kind]

    def has_within(self, kind: SiteKind, outer: Span) -> bool:
        return any(each is kind and outer.contains(span) for span, each in self._sites)

    def match_reporter(self, site: Site) -> Callable[[bool, str], None]:
        """Return a function that takes whether a regex matched, and the text that it was given."""
        probe = self.probe
        assert probe
        words = self.alternatives.words(site) if self.alternatives.are_watched(site.span) else None

        def report(matched: bool, text: str) -> None:
            if words:
                words(text)
            probe.match(site, matched)
            if not matched:
                probe.mismatch(site, text)

        return report

    def lookup_reporter(self, site: Site) -> Callable[[Hashable, bool], None]:
        """Return a function that takes a key, and whether it was found."""
        probe, wanted = self.probe, site.wanted
        assert probe

        def report(key: Hashable, hit: bool) -> None:
            if hit in wanted:
                probe.lookup(site, key, hit)

        return report

    def watched_get(self, site: Site) -> Callable[..., Any]:
        """Return a function like `dict.get`, which reports each look-up."""
        probe, wanted = self.probe, site.wanted
        assert probe

        def get(entries: Mapping[Any, Any], key: Hashable, default: object = None) -> Any:
            if (hit := key in entries) in wanted:
                probe.lookup(site, key, hit)
            return entries[key] if hit else default

        return get

    def find(self, quoted: str, span: Span) -> Span:
        """Narrow a span to where it spells some text in double quotes, if it does so as is."""
        at = span.text_in(self._lines).partition("\n")[0].find(f'"{quoted}"')
        return span if at < 0 else Span.at(span.line, span.column + at + 1, len(quoted))


class Program(Code):
    """Generates a rule's `apply`. A front end writes what happens to one event.

    That code finds the input event in `event` and in `source`. It may rebind `event`, but must
    not change the input. If the program `fans_out`, a part of it may run several times for one
    event, and the code goes in functions.
    """

    def __init__(
        self, probe: Probe | None, *, fans_out: bool, hide_secrets: Callable[[str], str] = str
    ) -> None:
        """`hide_secrets` takes the secrets out of a failure's reason."""
        super().__init__()
        self.hide_secrets = hide_secrets
        self._any_probe = probe
        self._watching: dict[str, str] = {}
        self.probe = probe if probe and probe.is_stepwise else None
        """The probe, if it follows every step."""
        self._fans_out = fans_out
        self._counts_drops = not fans_out
        self._output_sites = 0
        self._batch_starts: list[str] = []
        self._hoisted: list[tuple[str, CodeOrigin]] = []

    def build(self, write_body: Callable[[], None]) -> Callable[[Iterable[Event], Outcome], None]:
        """`write_body` must end every path with an output, a drop or `leave`."""
        with self.block("def apply(events, outcome)"):
            self.line("outputs, routes, warn = outcome.events, outcome.routes, outcome.warn")
            self.line("events, source, mark, dropped = iter(events), None, 0, 0")
            self.line("pieces, size, sound_times = 0, 0, {None}")
            self.line(f"live_values = {self.constant(LiveValueCache)}()")
            start = len(self._lines)
            if self._fans_out:
                with self.function("transform"):
                    write_body()
                self._lines += self._hoisted
            # The `try` is outside the loop, so that it also catches a timer between two events.
            with self.block("while True"):
                with self.block("try"):
                    self._write_loop(write_body)
                    self.line("outcome.dropped += dropped")
                    self.line("return")
                with self.block(f"except {self.constant((Exception, EventTimeout))} as error"):
                    self.line(f"{self.constant(self._fail)}(outcome, source, mark, size, error)")
        self._lines[start:start] = [(f" {line}", CodeOrigin()) for line in self._batch_starts]
        return cast(Callable[[Iterable[Event], Outcome], None], self.run()["apply"])

    def _write_loop(self, write_body: Callable[[], None]) -> None:
        with self.at(function=_BETWEEN_EVENTS), self.block("for event in events"), self.at():
            self.line("source = event")
            self.line("mark = len(outputs)")
            self.report("begin", "event")
            if self._fans_out:
                self.line("pieces = 0")
                self.line("transform(event)")
                self.line("if len(outputs) == mark: dropped += 1")
            else:
                write_body()

    @contextmanager
    def function(self, name: str, parameters: str = "event") -> Iterator[None]:
        """Define a function, for a part of a program that fans out."""
        with self.block(f"def {name}({parameters})"):
            self.line("nonlocal pieces, size")
            yield

    @contextmanager
    def hoisted_function(self, name: str, parameters: str = "event") -> Iterator[None]:
        """As `function`, but defined once for the batch, apart from the code around it."""
        outer = self._lines, self._depth
        self._lines, self._depth = [], 1
        with self.function(name, parameters):
            yield
        self._hoisted += self._lines
        self._lines, self._depth = outer

    @contextmanager
    def each_piece(self, variable: str, pieces: str) -> Iterator[None]:
        """Loop over the pieces of a split, which count towards the input event's limit."""
        too_many = f"the event was split into more than {SPLIT_PIECES:,} pieces"
        with self.block(f"for {variable} in {pieces}"):
            self.line("pieces += 1")
            self.line(f"if pieces > {SPLIT_PIECES}: raise ValueError({too_many!r})")
            yield

    def for_each_batch(self, expression: str) -> str:
        """Return a variable that is set to `expression` as each batch starts."""
        name = self.name()
        self._batch_starts.append(f"{name} = {expression}")
        return name

    def current(self, live: Live[object]) -> str:
        """Return code for the value of a `Live`. A refresh shows from the next batch on."""
        return f"live_values[{self.constant(live)}]"

    def output(
        self,
        event: str,
        route: str | None = None,
        site: Site | None = None,
        time: Operand | None = None,
        part: Operand | None = None,
    ) -> None:
        """Output a dict, which must not change afterwards. No route means the default.

        `time` is the dict's `__time__` and `part` its `__time_ns_part__`, where those are known.
        """
        with self.at():
            self._check_time(time or Operand(self.assign(f"{event}.get({TIME!r})")))
            self._check_nanoseconds(event, part)
            self._output_sites += 1
            if self._fans_out or self._output_sites > UNMEASURED_OUTPUTS:
                grown = f"{self.constant(_size_with)}({event}, outcome, mark, size)"
                self.line(f"if len(outputs) - mark >= {UNMEASURED_OUTPUTS}: size = {grown}")
        self.report("output", self.constant(site), event, route or self.constant(DEFAULT_ROUTE))
        if route:
            self.line(f"routes[len(outputs)] = {route}")
        self.line(f"outputs.append({event})")

    def drop(self, event: str, site: Site | None) -> None:
        """Drop the event and leave."""
        self.note_drop(event, site)
        self.leave()

    def note_drop(self, event: str, site: Site | None) -> None:
        """End a path that drops the event. `event` is evaluated only for a probe."""
        self.report("drop", self.constant(site), event)
        self._count_drop()

    @contextmanager
    def paths_in_turn(self) -> Iterator[None]:
        """Write paths that the event takes one after another, so none of them may `leave`."""
        counts_drops, self._counts_drops = self._counts_drops, False
        yield
        self._counts_drops = counts_drops
        self._count_drop()

    def leave(self) -> None:
        self.line("return" if self._fans_out else "continue")

    def warn(self, reason: str) -> None:
        """Count a WARNING on the current line. The reason must hold no event data."""
        self.report("warn", str(self.origin.line), reason)
        self.line(f"warn({self.origin.line}, {reason}, source)")

    def report(self, method: str, *arguments: str) -> None:
        """Call a method of a stepwise probe, if there is one."""
        if self.probe:
            self.line(f"{self.constant(self.probe)}.{method}({', '.join(arguments)})")

    def may_want(self, wanted: set[bool]) -> str:
        """Return a variable that is false if a site was muted before the batch began."""
        if (name := self.constant(wanted)) not in self._watching:
            self._watching[name] = self.for_each_batch(f"bool({name})")
        return self._watching[name]

    def report_if_wanted(self, site: Site, result: str, method: str, *arguments: str) -> None:
        """Call a method of the probe with the site, unless it has heard enough of this result."""
        wanted, passed = self.constant(site.wanted), ", ".join((self.constant(site), *arguments))
        call = f"{self.constant(self._any_probe)}.{method}({passed})"
        self.line(f"if {self.may_want(site.wanted)} and ({result}) in {wanted}: {call}")

    def _count_drop(self) -> None:
        if self._counts_drops:
            self.line(f"{'if len(outputs) == mark: ' if self._output_sites else ''}dropped += 1")

    def _check_time(self, time: Operand) -> None:
        """A quick test passes the usual times, and the rest are looked at with care."""
        if time == NONE:
            return
        check = self.constant(whole_seconds)
        if time.integer:
            is_absent = "" if time.is_always(str) else f"{time} is None or "
            self.line(f"if not ({is_absent}not {time.integer} >> {TIME_BITS}): {check}({time})")
            return
        text = time.code if time.code.isidentifier() else self.assign(time.code)
        with self.block(f"if {text} not in sound_times"):  # Many logs share each second.
            is_usual = f"len({text}) == 10 and {text} < '4' and {_is_digits(text)}"
            self.line(f"if not ({is_usual}): {check}({text})")
            self.line(f"sound_times.add({text})")

    def _check_nanoseconds(self, event: str, part: Operand | None) -> None:
        if part == NONE:
            return
        with self.block(f"if {part} is not None" if part else f"if {TIME_NS!r} in {event}"):
            text = self.assign(part.code if part else f"{event}[{TIME_NS!r}]")
            is_usual = f"len({text}) < 10 and {_is_digits(text)}"
            self.line(f"if not ({is_usual}): {self.constant(nanoseconds)}({text})")

    def report_read(self, read: FieldRead, fields: Fields) -> None:
        """Tell the probe of a read. The value is kept for the code that goes on to use it."""
        wanted = self.constant(read.wanted)
        is_there = f"{fields.read_parsed(read.name)} is not None"
        passed = f"{self.constant(read)}, {is_there}, event, {fields.names_elsewhere()}"
        call = f"{self.constant(self._any_probe)}.field({passed})"
        is_wanted = f"({wanted} if {is_there} else False in {wanted})"
        self.line(f"if {self.may_want(read.wanted)} and {is_wanted}: {call}")

    def _fail(
        self, outcome: Outcome, event: Event, mark: int, size: int, error: BaseException
    ) -> None:
        line, function = self.blame(error.__traceback__)
        if function == _BETWEEN_EVENTS:
            if isinstance(error, EventTimeout):
                return
            raise error
        if len(outcome.events) - mark > UNMEASURED_OUTPUTS:  # They took of the log group's room.
            outcome.room_bytes += size
        outcome.truncate(mark)
        reason = self.hide_secrets(describe(error))
        if function:
            reason = f"error when calling : {function}\nDetail: {reason}"
        # A constant that fails raises the same object each time, whose traceback would grow.
        error.__traceback__ = None
        failure = Failure(event, line or None, reason, mark)
        outcome.failures.append(failure)
        if self.probe:
            self.probe.fail(failure)


def _is_digits(text: str) -> str:
    return f"{text}.isdecimal() and {text}.isascii()"


def _size_with(output: Event, outcome: Outcome, mark: int, size: int) -> int:
    """Add an output to the size of those that its input event has given, from `mark` on.

    That size is 0 until they are first measured.
    """
    earlier_outputs, added = len(outcome.events) - mark, _size_of(output)
    if earlier_outputs == UNMEASURED_OUTPUTS or not size:
        if added <= SMALL_OUTPUT_BYTES and earlier_outputs < SMALL_OUTPUTS:
            return 0
        size, added = 0, added + sum(map(_size_of, outcome.events[mark:]))
    if size + added > OUTPUT_BYTES:
        whose, limit = "the event's outputs", OUTPUT_BYTES
    elif added > outcome.room_bytes:
        whose, limit = "the outputs of the event and its log group", GROUP_OUTPUT_BYTES
    else:
        outcome.room_bytes -= added
        return size + added
    raise ValueError(
        f"{whose} are over the limit of {limit // MB:,} MB in all, after {earlier_outputs:,} of "
        "them; drop large fields before they are copied"
    )


def _size_of(output: Event) -> int:
    """Encoding is quicker than adding up lengths, and a character may take six bytes."""
    return len(encode_events((output,))) + FIELD_BYTES * len(output)


def describe(error: BaseException) -> str:
    """Say briefly, in text that any encoder takes, what an exception means."""
    if isinstance(error, EventTimeout):
        return str(error) or "the event ran past its time limit"
    if isinstance(error, RecursionError):
        return "a value is nested too deeply"
    text = str(error) or type(error).__name__
    if isinstance(error, KeyError):
        text = f"there is no key {text}"
    if len(text) > _REASON_CHARACTERS:
        text = f"{text[:_REASON_CHARACTERS]}..."
    return text.encode(errors="backslashreplace").decode()
