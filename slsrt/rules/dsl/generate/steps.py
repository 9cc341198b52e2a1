"""Generating steps: the order in which they run, and where each event ends up."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeAlias

from slsrt.core.events import TIME, TIME_NS, Destination
from slsrt.rules.codegen.chosen_names import Removal
from slsrt.rules.codegen.fields import Fields
from slsrt.rules.codegen.operands import Operand
from slsrt.rules.codegen.program import Program, Sites
from slsrt.rules.dsl import tree
from slsrt.rules.dsl.declarations.registry import ControlFlow
from slsrt.rules.dsl.generate.expressions import ExpressionWriter, FieldReads
from slsrt.rules.dsl.generate.held_objects import fields_read_as_objects
from slsrt.rules.dsl.generate.key_maps import write_key_map, write_search_map, write_with_mode
from slsrt.rules.dsl.generate.lookup_tables import table_of_step
from slsrt.rules.dsl.support.expanding_split import ExpandingSplit
from slsrt.rules.dsl.support.expansion import Expansion
from slsrt.rules.dsl.support.json_paths import MatchedItem, is_path
from slsrt.rules.dsl.support.lookups import KeyMap, SearchMap
from slsrt.rules.dsl.support.modes import MODES, WriteMode, assign
from slsrt.rules.dsl.support.splitting import FieldSplit, item_text
from slsrt.rules.dsl.tree import fixed_values
from slsrt.rules.probe import Site, SiteKind

_Ending: TypeAlias = str | None
"""The generated function that follows a run of steps, or None for the end of the rule."""

# Each fork writes the rest of the rule once more.
_MOST_FORKS = 3
_REMEMBERED_PLACES = 1024
# So many of an output's first arguments say where it goes.
_PLACE = len(Destination())


class StepWriter:
    def __init__(self, program: Program, sites: Sites, reads: FieldReads | None = None) -> None:
        self._program = program
        self._sites = sites
        self._fields = Fields(program)
        self._expressions = ExpressionWriter(program, self._fields, sites, reads or {})
        self._forks_left = 0 if program.probe else _MOST_FORKS
        self._declined_fork: tree.Step | None = None
        """This step was announced for a fork, and is now to be written plainly."""
        self._expanding_splits: dict[str, ExpandingSplit] = {}
        """The key is the function that follows the split."""
        self._may_hold_objects: frozenset[str] = frozenset()

    def write_rule(self, rule: tree.Block) -> None:
        if not self._program.probe:
            self._may_hold_objects = fields_read_as_objects(rule)
        self._to_the_end(_flatten(rule), None)

    def _to_the_end(self, steps: Sequence[tree.Step], ending: _Ending) -> None:
        """What follows a split is a function, which each piece is passed to."""
        start, function = 0, None
        for end in [*(i + 1 for i, step in enumerate(steps) if _splits(step)), None]:
            following = self._program.name("rest") if end else None
            if end and following and (both := self._expanding_split(*steps[end - 1 : end + 2])):
                self._expanding_splits[following] = both
            with self._function(function, steps[start - 1]) if function else nullcontext():
                if function in self._expanding_splits:
                    self._finish_expanding(steps[start])
                    start += 1
                self._run(steps[start:end], following or ending)
            start, function = end or 0, following

    def _expanding_split(
        self, first: tree.Step, second: tree.Step | None = None, third: tree.Step | None = None
    ) -> ExpandingSplit | None:
        """Join a split to the expansion of its items, unless a probe looks between the two."""
        if not (isinstance(first, tree.Call) and isinstance(second, tree.Call)):
            return None
        split, expansion = first.prepared, second.prepared
        if not isinstance(expansion, Expansion) or expansion.source != self._left_parsed_by(first):
            return None
        if self._sites.at(SiteKind.STEP, second.span) or not is_path(split.select):
            return None
        removal = third.prepared if isinstance(third, tree.Call) else None
        return ExpandingSplit(split, expansion, removal if isinstance(removal, Removal) else None)

    def _finish_expanding(self, step: tree.Step) -> None:
        """Write the second step of an `ExpandingSplit`, for the pieces that it left alone."""
        assert isinstance(step, tree.Call)
        program = self._program
        with program.at(step.span.line, step.builtin.name):
            self._announce(step)
            item = self._fields.read_parsed(step.prepared.source)
            is_done = f"{item} is None or type({item}) is {program.constant(MatchedItem)}"
            action = f"None if {is_done} else {self._expressions.closure(step)}(event)"
            self._expressions.act(action, takes_parsed=True)

    @contextmanager
    def _function(self, name: str, split: tree.Step) -> Iterator[None]:
        with self._program.hoisted_function(name), self._fields.aside():
            self._fields.reset()
            if field := self._left_parsed_by(split):
                self._fields.assume_parsed(field, item_text)
            yield

    def _left_parsed_by(self, step: tree.Step) -> str | None:
        """A split's items are mostly read as JSON and then dropped, so their text can wait."""
        split = step.prepared if isinstance(step, tree.Call) else None
        return split.target if isinstance(split, FieldSplit) and not self._program.probe else None

    def _run(self, steps: Sequence[tree.Step], ending: _Ending) -> None:
        """Write steps, of which only the last may split, and then the ending."""
        for index, step in enumerate(steps):
            if not self._fork(step, steps, index + 1, ending):
                self._step(step, ending)
        if ending:
            self._fields.own()
            self._program.line(f"return {ending}(event)")
        else:
            self._fields.flush(TIME, TIME_NS)
            time, part = self._fields.read(TIME), self._fields.read(TIME_NS)
            self._program.output("event", time=time, part=part)
            self._program.leave()

    def _fork(
        self, step: tree.Step, steps: Sequence[tree.Step], rest: int, ending: _Ending
    ) -> bool:
        """Give the usual outcome of a step a path of its own through the rest."""
        if not (self._forks_left and isinstance(step, tree.Call) and step.builtin.fork):
            return False

        outer = self._program.origin

        def write_rest() -> None:
            self._forks_left -= 1
            with self._program.at():
                self._program.origin = outer  # The end of the rule is no part of this step.
                self._run(steps[rest:], ending)

        with self._program.at(step.span.line, step.builtin.name):
            self._announce(step)
            is_forked = step.builtin.fork(self._program, self._expressions, step, write_rest)
        self._declined_fork = None if is_forked else step
        return is_forked

    def _step(self, step: tree.Step, ending: _Ending) -> None:
        if isinstance(step, tree.Block):
            for inner in _flatten(step):
                self._step(inner, ending)
            return
        if isinstance(step, tree.Choice):
            self._choice(step, ending)
            return
        with self._program.at(step.span.line, _name_of(step)):
            site = self._announce(step)
            if isinstance(step, tree.Assignment):
                self._assignment(step)
            elif isinstance(step, tree.Filter):
                self._filter(step, site)
            elif step.builtin.flow is ControlFlow.SPLIT:
                self._split(step, site, ending)
            elif step.builtin.flow is ControlFlow.ON:
                self._action(step)
            else:
                self._output(step, site)
            if self._program.probe:
                self._fields.flush()
                self._program.report("after", self._program.constant(site), "event")

    def _announce(self, step: tree.Call | tree.Assignment | tree.Filter) -> Site | None:
        """Report that a step begins, and the fields that it reads. Return its site."""
        site = self._sites.at(SiteKind.STEP, step.span)
        if step is self._declined_fork:
            self._declined_fork = None
            return site
        if self._program.probe:
            self._fields.flush()
        if site:
            self._fields.write_out_parsed()
            self._program.report_if_wanted(site, "True", "before", "event")
        if isinstance(step, tree.Call):
            self._expressions.report_reads(step)
        return site

    def _condition(self, condition: tree.Expression, *, reported: bool = True) -> str:
        test = self._expressions.write(condition)
        if reported:
            self._expressions.report_branch(condition, test)
        return test.code

    def _choice(self, choice: tree.Choice, ending: _Ending) -> None:
        """Arms are written flat, since Python limits how deep code may nest."""
        program, fields = self._program, self._fields
        undecided = None
        for index, (condition, step) in enumerate(choice.arms):
            comes_back = not (tree.ends_rule(step) or _splits(step))
            if comes_back:
                fields.own(keeps_parsed=True)
            is_last = index == len(choice.arms) - 1 and not _flatten(choice.otherwise)
            with self._only_if(undecided), program.at(condition.span.line):
                if comes_back and not undecided and not is_last:
                    undecided = program.assign("True")
                with program.block(f"if {self._condition(condition)}"):
                    if comes_back and undecided:
                        program.line(f"{undecided} = False")
                    with fields.branch() if comes_back else fields.aside():
                        self._arm(step, ending)
        if _flatten(choice.otherwise):
            with self._only_if(undecided):
                self._arm(choice.otherwise, ending)

    @contextmanager
    def _only_if(self, flag: str | None) -> Iterator[None]:
        if flag is None:
            yield
        else:
            with self._program.block(f"if {flag}"), self._fields.branch():
                yield

    def _arm(self, step: tree.Step, ending: _Ending) -> None:
        if _splits(step):
            self._to_the_end(_flatten(step), ending)
        else:
            self._step(step, ending)

    def _filter(self, step: tree.Filter, site: Site | None) -> None:
        test = self._condition(step.condition, reported=step.condition.span != step.span)
        with self._program.block(f"if {'not ' if step.keeps else ''}{test}"):
            self._program.drop("event", site)

    def _assignment(self, step: tree.Assignment) -> None:
        program, expressions = self._program, self._expressions
        for name, value in step.pairs:
            if fixed := fixed_values(name, step.mode):
                field, mode = fixed
                self._set(field, expressions.write(value), mode)
                continue
            arguments = ", ".join(expressions.write(part).code for part in (name, value, step.mode))
            self._fields.own()
            program.line(f"{program.constant(assign)}(event, {arguments})")
            self._fields.forget()

    def _set(self, field: str, value: Operand, mode: WriteMode) -> None:
        fields, expressions = self._fields, self._expressions
        if mode != MODES["overwrite"]:
            text = expressions.text(value)
            fields.own()
            write_with_mode(self._program, mode, field, text.code)
            fields.forget()
        elif field in self._may_hold_objects and value.type in (dict, list, None):
            fields.write_parsed(field, expressions.object_or_text(value), item_text)
        else:
            fields.write(field, expressions.text(value))

    def _action(self, call: tree.Call) -> None:
        if self._expressions.inline(call):
            return
        program, site = self._program, None
        if call.builtin.looks_up:
            site = self._sites.at(SiteKind.LOOKUP, call.span, table=table_of_step(call))
        if isinstance(call.prepared, KeyMap):
            write_key_map(program, self._fields, call.prepared, site)
            return
        if isinstance(call.prepared, SearchMap) and write_search_map(
            self._expressions, call.prepared, site
        ):
            return
        arguments = "event"
        if site:
            report = program.constant(self._sites.lookup_reporter(site))
            arguments += f", {report} if {program.may_want(site.wanted)} else None"
        action = self._expressions.closure(call)
        self._expressions.act(f"{action}({arguments})", takes_parsed=call.builtin.takes_parsed)

    def _split(self, call: tree.Call, site: Site | None, ending: _Ending) -> None:
        program = self._program
        assert ending
        if both := self._expanding_splits.get(ending):
            split = f"{program.constant(both.pieces)}(event)"
        else:
            keeps_parsed = ", True" if self._left_parsed_by(call) else ""
            split = f"{self._expressions.closure(call)}(event{keeps_parsed})"
        self._fields.flush()
        pieces = program.assign(split)
        with program.block(f"if type({pieces}) is not str"):
            if program.probe:
                with program.block(f"if not {pieces}"):
                    program.report("drop", program.constant(site), "event")
            with program.each_piece("event", pieces):
                program.report("copy", program.constant(site), "event")
                program.line(f"{ending}(event)")
            program.leave()
        program.warn(pieces)

    def _output(self, call: tree.Call, site: Site | None) -> None:
        program = self._program
        leaves = call.builtin.flow is ControlFlow.OUTPUT
        route = self._plain_route(call)
        router = None if route else self._router(call)
        if leaves and router:
            self._fields.own()
        else:
            self._fields.flush()
        event = "event" if leaves else program.assign("event.copy()")
        routing = route or program.assign(f"{router}({event})")
        program.output(event, routing, site)
        if leaves:
            program.leave()

    def _plain_route(self, call: tree.Call) -> str | None:
        """Return code for the route of an output that names a place and asks for nothing more."""
        others = fixed_values(*call.args[_PLACE:])
        if others is None or any(value is not None for value in others):
            return None
        if fixed_values(*call.args) is not None:
            return self._program.constant(call.prepared({}))
        return self._by_place(call, lambda *place: call.builtin.body(*place)({}))

    def _router(self, call: tree.Call) -> str:
        if call.prepared or (others := fixed_values(*call.args[_PLACE:])) is None:
            return self._expressions.closure(call)
        return self._by_place(call, lambda *place: call.builtin.body(*place, *others))

    def _by_place(self, call: tree.Call, make: Callable[..., object]) -> str:
        """Return code for what `make` gives for an output's place, which is made only once."""
        program, known = self._program, _KnownPlaces(make)
        parts = [self._expressions.write(part).code for part in call.args[:_PLACE]]
        key = ", ".join(part for part in parts if part != "None") or "None"
        get, add = program.constant(known.get), program.constant(known.add)
        return program.assign(f"{get}(({key})) or {add}(({key}), {', '.join(parts)})")


class _KnownPlaces(dict[object, object]):
    """What one output has made for each place, by the parts of the place that vary."""

    def __init__(self, make: Callable[..., object]) -> None:
        self._make = make

    def add(self, key: object, *place: Any) -> object:
        if len(self) >= _REMEMBERED_PLACES:
            self.clear()
        made = self[key] = self._make(*place)
        return made


def _flatten(step: tree.Step) -> list[tree.Step]:
    if isinstance(step, tree.Block):
        return [leaf for inner in step.steps for leaf in _flatten(inner)]
    return [step]


def _splits(step: tree.Step) -> bool:
    return any(
        isinstance(n, tree.Call) and n.builtin.flow is ControlFlow.SPLIT for n in tree.walk(step)
    )


def _name_of(step: tree.Call | tree.Assignment | tree.Filter) -> str | None:
    if isinstance(step, tree.Call):
        return step.builtin.name
    return "e_set" if isinstance(step, tree.Assignment) else None
