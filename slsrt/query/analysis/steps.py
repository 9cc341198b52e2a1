"""The steps of SPL after a search. Rows pass between them as events, whose values are text."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from slsrt.core.events import TIME, TIME_NS, Event
from slsrt.core.outcome import Outcome
from slsrt.core.signatures import Type
from slsrt.query.analysis.answers import MOST_ROWS, require_database
from slsrt.query.hits import BadQueryError, ColumnBatch, TimeRange
from slsrt.rules.context import Context
from slsrt.rules.source import RuleSource
from slsrt.rules.spl.casts import or_null, text_reader
from slsrt.rules.spl.errors import ScriptError
from slsrt.rules.spl.frontend import build_stages
from slsrt.rules.spl.functions.numbers import nan_last
from slsrt.rules.spl.script import Stage
from slsrt.rules.spl.tokens import Cursor, Token, TokenKind
from slsrt.rules.spl.types import BIGINT, UNKNOWN, VARCHAR
from slsrt.sql.database import identifier
from slsrt.sql.errors import QueryError

Types: TypeAlias = Mapping[str, Type]
"""The types of the fields that are not varchar."""
Batches: TypeAlias = Iterator[list[Event]]


class ScanStep(Protocol):
    @property
    def types(self) -> Types:
        """Those of its output."""

    def run(self, batches: Batches, wanted: int | None) -> Batches:
        """If `wanted` is given, only so many of the output's rows will be read."""


def names_in(stages: Iterable[Stage]) -> list[str]:
    tokens = (token for stage in stages for token in stage.arguments)
    return [token.text for token in tokens if token.kind in (TokenKind.WORD, TokenKind.QUOTED)]


def _other_spellings(batch: list[Event], names: Iterable[str]) -> dict[str, str]:
    """Find the fields that differ from one of the names only in case, and give each that name."""
    wanted = {name.lower(): name for name in names}
    fields = sorted(set().union(*batch))
    return {each: name for each in fields if (name := wanted.get(each.lower(), each)) != each}


def _type_of(name: str, types: Types) -> Type:
    return BIGINT if name.lower() in (TIME, TIME_NS) else types.get(name, VARCHAR)


def _values(batch: list[Event], name: str, types: Types) -> list[Any]:
    texts = [event.get(name) for event in batch]
    for other in _other_spellings(batch, [name]) if None in texts else ():
        pairs = zip(batch, texts, strict=True)
        texts = [event.get(other) if text is None else text for event, text in pairs]
    type_ = _type_of(name, types)
    return texts if type_ == VARCHAR else list(map(or_null(text_reader(type_)), texts))


def _cursor(stage: Stage) -> Cursor:
    return Cursor(stage.arguments, (stage.arguments or [stage.instruction])[-1].extent)


class RowStages:
    """Stages that take one event at a time, compiled just as a transformation's are."""

    def __init__(
        self, source: RuleSource, stages: Sequence[Stage], types: Types, context: Context
    ) -> None:
        self._rule, self.types = build_stages(source, stages, types, context)
        self._names = {*names_in(stages), *types}

    def run(self, batches: Batches, wanted: int | None) -> Batches:
        for batch in batches:
            if others := _other_spellings(batch, self._names):
                yield [row for event in batch for row in self._respelling(event, others)]
            else:
                yield self._outputs(batch)

    def _respelling(self, event: Event, others: Mapping[str, str]) -> list[Event]:
        """Show the stages each field under the script's spelling, and then restore its own."""
        own = {name: each for each, name in others.items() if each in event and name not in event}
        rows = self._outputs([_renamed(event, {each: name for name, each in own.items()})])
        return [_renamed(row, own) for row in rows]

    def _outputs(self, batch: list[Event]) -> list[Event]:
        self._rule.apply(batch, outcome := Outcome())
        for failure in outcome.failures:
            raise BadQueryError(f"a log failed on line {failure.line}: {failure.reason}")
        return outcome.events


def _renamed(event: Event, names: Mapping[str, str]) -> Event:
    return {names.get(name, name): text for name, text in event.items()}


class Stats:
    """`stats name = aggregate(...), ... by field, ...` is run as a SELECT."""

    def __init__(
        self, script: str, stage: Stage, types: Types, time_range: TimeRange, context: Context
    ) -> None:
        require_database("stats")
        from slsrt.query.analysis.dialect import GRAMMAR, LogDialect
        from slsrt.query.analysis.selects import CheckedSelect
        from slsrt.sql.parsing import parse_query

        for token in stage.arguments:
            if token.key in ("select", "compare", "ts_compare", "over"):
                raise ScriptError("unsupported", f"stats does not take {token.text}", token.extent)
        cursor = _cursor(stage)
        items = cursor.separated(lambda: _aggregate(script, cursor))
        fields = cursor.separated(cursor.field) if cursor.accept("by") else []
        cursor.finish()
        keys = [identifier(field.text) for field in fields]
        sql = f"SELECT {', '.join([*keys, *items])} GROUP BY {', '.join(keys) or '()'}"
        self._given = types
        columns = {name: _type_of(name, types) for name in names_in([stage])}
        dialect = LogDialect(context, time_range, is_spl=True)
        try:
            self._select = CheckedSelect(parse_query(sql, GRAMMAR), columns, dialect)
        except QueryError as error:
            if not (found := error.diagnostic):
                raise
            # It would quote the SELECT, which the user never wrote.
            extent = stage.instruction.extent.through(stage.arguments[-1].extent)
            raise ScriptError(found.code, found.message, extent, found.mend) from None
        self.columns = self._select.columns
        self.types = {
            k: type_ for k, type_ in self.columns.items() if type_ not in (VARCHAR, UNKNOWN)
        }

    def run(self, batches: Batches, wanted: int | None) -> Batches:
        def read(names: Sequence[str], _period: object) -> Iterator[ColumnBatch]:
            for batch in filter(None, batches):
                yield ColumnBatch(len(batch), [_values(batch, name, self._given) for name in names])

        return self._select.run(read)


def _aggregate(script: str, cursor: Cursor) -> str:
    tokens: Sequence[Token] = cursor.until(",", "by")
    alias = ""
    if len(tokens) > 1 and tokens[1].key == "=":
        alias, tokens = f" AS {identifier(tokens[0].text)}", tokens[2:]
    if not tokens:
        raise cursor.expected("an aggregate, as in pv = count(*)")
    return f"({script[tokens[0].extent.start : tokens[-1].extent.end]}){alias}"


class Sort:
    """`sort field [asc | desc], ...` orders by each field's type. Nulls come last."""

    def __init__(self, stage: Stage, types: Types) -> None:
        self.types, cursor = types, _cursor(stage)
        self._keys = cursor.separated(lambda: self._key(cursor))
        cursor.finish()

    def _key(self, cursor: Cursor) -> tuple[str, bool]:
        field = cursor.field()
        if not (type_ := _type_of(field.text, self.types)).is_scalar:
            raise ScriptError("type", f"values of type {type_} have no order", field.extent)
        return field.text, not cursor.accept("asc") and bool(cursor.accept("desc"))

    def run(self, batches: Batches, wanted: int | None) -> Batches:
        kept: list[Event] = []
        for batch in batches:
            kept += batch
            if wanted is not None and len(kept) > 2 * wanted:
                kept = self._sorted(kept)[:wanted]
            elif wanted is None and len(kept) > MOST_ROWS:
                raise BadQueryError(
                    f"sort has over {MOST_ROWS:,} rows; put limit straight after it"
                )
        yield self._sorted(kept)

    def _sorted(self, rows: list[Event]) -> list[Event]:
        for name, descends in reversed(self._keys):
            values = _values(rows, name, self.types)
            ranks = [((value is None) != descends, nan_last(value)) for value in values]
            order = sorted(range(len(rows)), key=ranks.__getitem__, reverse=descends)
            rows = [rows[place] for place in order]
        return rows


@dataclass(frozen=True, slots=True)
class Limit:
    """`limit [offset,] count`."""

    types: Types
    start: int
    stop: int

    @classmethod
    def of(cls, stage: Stage, types: Types) -> "Limit":
        cursor = _cursor(stage)
        start, count = 0, _count(cursor)
        if cursor.accept(","):
            start, count = count, _count(cursor)
        cursor.finish()
        return cls(types, start, start + count)

    def run(self, batches: Batches, wanted: int | None) -> Batches:
        rows = itertools.islice(itertools.chain.from_iterable(batches), self.start, self.stop)
        while batch := list(itertools.islice(rows, 1000)):
            yield batch


def _count(cursor: Cursor) -> int:
    token = cursor.take("a number of rows", TokenKind.NUMBER)
    if not token.text.isdigit() or float(token.text) > MOST_ROWS:
        message = f"limit takes a whole number of at most {MOST_ROWS:,}"
        raise ScriptError("invalid-argument", message, token.extent)
    return int(float(token.text))
