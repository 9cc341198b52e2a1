"""Compiling SPL: parse the outline, link the datasets, and have each stage write its code."""

import bisect
import functools
import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from slsrt.core.diagnostics import (
    Diagnostic,
    Replacement,
    Severity,
    Span,
    did_you_mean,
    nearest,
    split_lines,
)
from slsrt.core.events import Destination
from slsrt.core.signatures import Type
from slsrt.rules.codegen.program import Program, Sites
from slsrt.rules.context import Context
from slsrt.rules.diagnostics import NamedDestination, RuleError
from slsrt.rules.outline import RulePart
from slsrt.rules.probe import Probe, Site, SiteKind
from slsrt.rules.rule import Rule
from slsrt.rules.source import RuleSource
from slsrt.rules.spl.datasets import Dataset, DatasetOutput, link
from slsrt.rules.spl.errors import Extent, ScriptError
from slsrt.rules.spl.event_fields import EventFields
from slsrt.rules.spl.expressions import Compiler
from slsrt.rules.spl.instructions.registry import instructions
from slsrt.rules.spl.outline import parts_of
from slsrt.rules.spl.pipeline import Pipeline
from slsrt.rules.spl.registry import functions
from slsrt.rules.spl.routing import write_output
from slsrt.rules.spl.script import SCRIPT_BYTES, Stage, Statement, mask_keys, parse_script
from slsrt.rules.spl.tokens import Cursor

_UNSUPPORTED = {
    **dict.fromkeys(("stats", "sort", "limit"), "is for scan queries, not for transformation"),
    **dict.fromkeys(("log-to-metric", "metric-to-metric"), "is not supported by slsrt"),
}
# Python's compiler recurses for each arm of a long CASE.
_STACK_FRAMES = 4000


def preload() -> None:
    """Import what compiling nearly any script needs."""
    instructions()
    functions()


def build(source: RuleSource, context: Context, probe: Probe | None) -> Rule:
    with _deep_stack():
        return _Builder(source, context, probe).build()


def build_stages(
    source: RuleSource, stages: Sequence[Stage], types: Mapping[str, Type], context: Context
) -> tuple[Rule, Mapping[str, Type]]:
    """Compile some stages of a script. Take and return the types of the fields that have one."""
    with _deep_stack():
        builder = _Builder(source, context, None, types)
        return builder.build([Statement(None, None, list(stages), Extent(0, 0))]), builder.types


@contextmanager
def _deep_stack() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _STACK_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


class _Builder:
    def __init__(
        self,
        source: RuleSource,
        context: Context,
        probe: Probe | None,
        types: Mapping[str, Type] | None = None,
    ) -> None:
        self.types = types or {}
        """The fields that are not varchar: of the input, and once it is built, of the output."""
        self._source, self._context, self._probe = source, context, probe
        self._script = "\n".join(split_lines(source.text.removeprefix("\ufeff")))
        self._lines = mask_keys(self._script).split("\n")
        lengths = (len(line) + 1 for line in self._lines[: SCRIPT_BYTES + 1])
        self._line_starts = [0, *itertools.accumulate(lengths)]
        self._sites = Sites(probe, self._lines)
        self._may_fork = not (probe and probe.is_stepwise)
        self._is_forked = False
        self._destinations: tuple[NamedDestination, ...] = ()
        self._faults: list[ScriptError] = []
        self._advice: list[ScriptError] = []

    def build(self, given: Sequence[Statement] = ()) -> Rule:
        try:
            statements = given or parse_script(self._script)
            root, unread = link(statements, self._faults.append)
        except ScriptError as fault:
            raise self._error([fault]) from None
        self._destinations = tuple(
            NamedDestination(Destination(output.name), self._span(output.extent))
            for output in sorted(root.outputs(), key=lambda output: output.extent)
        )
        for name in unread:
            message = f"nothing reads the dataset {name.text}, so its events go nowhere"
            hint = f"output it with ${name.text};"
            self._advice.append(ScriptError("unused-dataset", message, name.extent, hint))

        splitting = {name for name, declared in instructions().items() if declared.splits}
        stages = (stage for dataset in root.walk() for stage in dataset.stages)
        fans_out = any(stage.instruction.key in splitting for stage in stages)
        program = Program(self._probe, fans_out=fans_out)
        apply = program.build(lambda: self._write_script(program, root))
        advice = self._warnings()
        return Rule(
            source=self._source,
            apply=apply,
            lines=self._lines,
            destinations=self._destinations,
            sites=tuple(self._sites),
            field_reads=tuple(self._sites.fields),
            alternatives=tuple(self._sites.alternatives),
            lint=lambda: advice,
            parts=lambda: (RulePart(self._span(at), *says) for at, *says in parts_of(statements)),
        )

    def _write_script(self, program: Program, root: Dataset) -> None:
        compiler = Compiler(
            program, self._context, EventFields(program), self._sites, self._span, {}
        )
        with ExitStack() as blocks:
            pipeline = Pipeline(
                compiler, self._line, self._faults.append, self._advice.append, blocks
            )
            for name, type_ in self.types.items():
                pipeline.read_as(name, type_)
            self._write_dataset(pipeline, root)
        if self._faults:
            raise self._error(self._faults)

    def _write_dataset(self, pipeline: Pipeline, dataset: Dataset, done: int = 0) -> None:
        """Write the stages after the first `done`, and then whatever reads the dataset."""
        for number, stage in enumerate(dataset.stages[done:], done + 1):
            write_rest = functools.partial(self._write_fast_path, pipeline, dataset, number)
            pipeline.write_rest = write_rest if self._may_fork else None
            pipeline.ahead = () if pipeline.program.probe else dataset.stages[number:]
            try:
                self._write_stage(pipeline, stage)
            except ScriptError as fault:
                self._faults.append(fault)
        if len(dataset.readers) == 1:
            self._write_reader(pipeline, dataset.readers[0])
            return
        program = pipeline.program
        pipeline.fields.flush()
        place = program.constant(program.name("dataset"))
        shared, numbers, self._is_forked = program.assign("event"), itertools.count(), True
        with program.paths_in_turn():
            for reader in dataset.readers:
                with pipeline.fields.aside(), ExitStack() as blocks:
                    if isinstance(reader, DatasetOutput) or reader.outputs():
                        program.report("share", place, str(next(numbers)))
                    else:  # It is compiled only for its faults.
                        blocks.enter_context(program.block("if False"))
                    pipeline.fields.borrow(shared)
                    self._write_reader(pipeline.fork(blocks), reader)

    def _write_fast_path(self, pipeline: Pipeline, dataset: Dataset, done: int) -> None:
        self._may_fork = False  # Each fork doubles the code after it.
        with ExitStack() as blocks:
            self._write_dataset(pipeline.fork(blocks), dataset, done)

    def _write_reader(self, pipeline: Pipeline, reader: Dataset | DatasetOutput) -> None:
        if isinstance(reader, Dataset):
            self._write_dataset(pipeline, reader)
            return
        program = pipeline.program
        self.types = {name: term.type for name, term in pipeline.typed.items()}
        name = reader.name and self._source.targets.get(reader.name, reader.name)
        site = self._site(SiteKind.STEP, reader.extent) if name else None
        with program.at(self._line(reader.extent)):
            write_output(program, pipeline.fields, name, site, is_forked=self._is_forked)

    def _write_stage(self, pipeline: Pipeline, stage: Stage) -> None:
        name, program = stage.instruction, pipeline.program
        instruction = instructions().get(name.key)
        if name.key in _UNSUPPORTED:
            raise ScriptError("unsupported", f"{name.key} {_UNSUPPORTED[name.key]}", name.extent)
        if instruction is None:
            message, meant = f"no instruction {name.text}", nearest(name.key, instructions(), 0.6)
            fault = ScriptError("unknown-instruction", message, name.extent, did_you_mean(meant))
            raise fault.fixed_by(meant)
        cursor = Cursor(stage.arguments, (stage.arguments or [name])[-1].extent)
        pipeline.step = self._site(SiteKind.STEP, stage.extent)
        with program.at(self._line(name.extent), instruction.name):
            if pipeline.step:
                pipeline.fields.write_out_parsed()
                program.report_if_wanted(pipeline.step, "True", "before", "event")
            instruction.body(pipeline, cursor, **instruction.read_options(cursor))
            cursor.finish()
            if pipeline.step and program.probe:
                pipeline.fields.flush()
                program.report("after", program.constant(pipeline.step), "event")

    def _site(self, kind: SiteKind, extent: Extent) -> Site | None:
        return self._sites.at(kind, self._span(extent))

    def _line(self, extent: Extent) -> int:
        return self._span(extent).line

    def _span(self, extent: Extent) -> Span:
        first, last = (bisect.bisect(self._line_starts, offset) for offset in extent)
        starts = self._line_starts
        return Span(
            first, extent.start - starts[first - 1] + 1, last, extent.end - starts[last - 1] + 1
        )

    def _diagnostic(self, fault: ScriptError, severity: Severity = Severity.ERROR) -> Diagnostic:
        fix = tuple(Replacement(self._span(extent), text) for extent, text in fault.fix)
        return Diagnostic(
            fault.code, self._span(fault.extent), str(fault), fault.hint, severity, fix=fix
        )

    def _warnings(self) -> list[Diagnostic]:
        advice = {self._diagnostic(note, Severity.WARNING) for note in self._advice}
        return sorted(advice, key=lambda note: note.span)

    def _error(self, faults: list[ScriptError]) -> RuleError:
        error = RuleError(map(self._diagnostic, faults), self._source.filename, self._lines)
        error.destinations = self._destinations
        # After a fault, the types that advice rests on are not known.
        error.warnings = [w for w in self._warnings() if w.span < error.diagnostics[0].span]
        return error
