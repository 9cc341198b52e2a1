"""Arranging fields."""

from collections.abc import Callable
from typing import Any

from slsrt.core.events import Event
from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.codegen.chosen_names import ChosenNames, Removal
from slsrt.rules.codegen.operands import Operand
from slsrt.rules.limits import check_size
from slsrt.rules.spl import jsontext
from slsrt.rules.spl.errors import ScriptError
from slsrt.rules.spl.expressions import TIME_FIELDS
from slsrt.rules.spl.functions.patterns import like_matcher
from slsrt.rules.spl.instructions.json_sources import json_source
from slsrt.rules.spl.instructions.registry import check_distinct, instruction, prepared
from slsrt.rules.spl.json_members import Json, member_values, text_of
from slsrt.rules.spl.lookahead import Uses, uses_in
from slsrt.rules.spl.pipeline import Pipeline
from slsrt.rules.spl.regexes import compile_whole
from slsrt.rules.spl.terms import Term
from slsrt.rules.spl.tokens import Cursor, Token
from slsrt.rules.spl.types import VARCHAR

_EXPANDED_VALUES = 10
_GIVEN = {"__time__": "1741523445", "req_id": "7", "req_ms": "40", "text": "ok"}


@instruction(
    "project [-wildcard] field, new = old, ...",
    Example(
        "* | project text, id = req_id", {"__time__": "1741523445", "text": "ok", "id": "7"}, _GIVEN
    ),
    Example('* | project -wildcard "*_ms"', {"__time__": "1741523445", "req_ms": "40"}, _GIVEN),
)
def project(pipeline: Pipeline, cursor: Cursor, *, wildcard: bool = False) -> None:
    """Keep these fields and the time fields, and then rename. With `-wildcard`, `*` is any text."""
    items = cursor.separated(lambda: (cursor.field(), cursor.accept("=") and cursor.field()))
    renames = [(new, old) for new, old in items if old]
    patterns = [name.text for name, old in items if not old]
    exact = {*TIME_FIELDS, *(old.text for _, old in renames)}
    matches = _matcher(patterns, wildcard)

    def keeps(name: str) -> bool:
        return name in exact or matches(name)

    if wildcard:
        pipeline.fields.sweep(Removal(ChosenNames(keeps), of_chosen=False))
    else:
        pipeline.fields.keep_only(frozenset((*exact, *patterns)))
    pipeline.keep_typed(keeps)
    _rename(pipeline, renames, kept=matches)
    last, source = items[-1]
    made = {*TIME_FIELDS, *(new.text for new, _ in renames)}
    pipeline.base.note_fields_removed(
        lambda name: name not in made and not matches(name), (source or last).extent
    )


@instruction(
    "project-away [-wildcard] field, ...",
    Example(
        '* | project-away -wildcard "req_*", __time__',
        {"__time__": "1741523445", "text": "ok"},
        _GIVEN,
    ),
)
def project_away(pipeline: Pipeline, cursor: Cursor, *, wildcard: bool = False) -> None:
    """Remove fields, but never the time fields."""
    names = cursor.separated(cursor.field)
    patterns = [name.text for name in names]
    matches = _matcher(patterns, wildcard)

    def keeps(name: str) -> bool:
        return name in TIME_FIELDS or not matches(name)

    pipeline.base.note_fields_removed(lambda name: not keeps(name), names[-1].extent)
    if wildcard:
        pipeline.fields.sweep(Removal(ChosenNames(keeps), of_chosen=False))
    else:
        for name in patterns:
            if not keeps(name):
                pipeline.fields.remove(name)
    pipeline.keep_typed(keeps)


@instruction(
    "project-rename new = old, ...",
    Example("* | project-rename host = node, zone = az", {"host": "n2"}, {"node": "n2"}),
    Example("* | project-rename a = node, b = node", ExpectedFate.REFUSED),
    inferred="Renames happen together, so two fields can swap. A target to which `extend` gave "
    "another type keeps its value. A rename from or to a time field does nothing.",
)
def project_rename(pipeline: Pipeline, cursor: Cursor) -> None:
    """Rename fields. A missing one is passed over."""

    def rename() -> tuple[Token, Token]:
        new = cursor.field()
        cursor.expect("=")
        return new, cursor.field()

    renames = cursor.separated(rename)
    _rename(pipeline, renames, kept=lambda _: False)
    sources = {old.text for _, old in renames}
    pipeline.base.note_fields_removed(sources.__contains__, renames[-1][1].extent)


def _matcher(patterns: list[str], wildcard: bool) -> Callable[[str], bool]:
    if not wildcard:
        return frozenset(patterns).__contains__
    matchers = [like_matcher(tuple(map(tuple, pattern.split("*")))) for pattern in patterns]
    return lambda name: any(matches(name) for matches in matchers)


def _rename(
    pipeline: Pipeline, renames: list[tuple[Token, Token]], kept: Callable[[str], bool]
) -> None:
    """`kept` tells the sources that also stay under their old names."""
    check_distinct([new for new, _ in renames], "a target")
    check_distinct([old for _, old in renames], "renamed")
    program, fields, typed = pipeline.program, pipeline.fields, pipeline.typed
    moves = []
    for new, old in renames:
        if new.text in TIME_FIELDS or old.text in TIME_FIELDS:
            message = "a time field cannot be renamed or overwritten, so this does nothing"
            extent = new.extent.through(old.extent)
            pipeline.advise(ScriptError("time-field", message, extent, "use extend"))
        else:
            pipeline.base.lenient.watch_field(old.text, old.extent)
            pipeline.base.note_field_set(new.text, renames[-1][1].extent)
            moves.append(
                (new.text, program.assign(fields.read(old.text).code), typed.get(old.text))
            )
            if not kept(old.text):
                fields.remove(old.text)
                typed.pop(old.text, None)

    for name, text, term in moves:
        present = typed.get(name)
        if present and present.type != (term.type if term else VARCHAR):
            continue
        either = program.assign(f"{fields.peek(name)} if {text} is None else {text}")
        fields.set(name, Operand(either, str, optional=True))
        if term and present:
            value = program.assign(f"{present.value} if {text} is None else {term.value}")
            typed[name] = Term.variable(value, term.type)
        elif term:
            typed[name] = term


@instruction(
    "pack-fields [-keep] [-ltrim='prefix'] [-include='regex'] [-exclude='regex'] as field",
    Example(
        "* | pack-fields -include='req_.*' -ltrim='req_' as req",
        {"__time__": "1741523445", "text": "ok", "req": '{"id":"7","ms":"40"}'},
        _GIVEN,
    ),
)
def pack_fields(
    pipeline: Pipeline,
    cursor: Cursor,
    *,
    keep: bool = False,
    ltrim: Token | None = None,
    include: Token | None = None,
    exclude: Token | None = None,
) -> None:
    """Move varchar fields, or with `-keep` copy them, into one JSON object.

    A regex must match the whole name, and `-exclude` wins. `-ltrim` takes a prefix off the keys.
    """
    cursor.expect("as")
    target = _text_target(pipeline, cursor.field())
    included, excluded = (token and prepared(compile_whole, token) for token in (include, exclude))
    prefix = ltrim.text if ltrim else ""
    protected = pipeline.protected

    def is_packed(name: str) -> bool:
        if name in protected or (excluded and excluded.search(name)):
            return False
        return not included or included.search(name) is not None

    removal = Removal(ChosenNames(is_packed), of_chosen=True)

    def pack(event: Event) -> str:
        members = {}
        for name in removal.names_in(event):
            members[name.removeprefix(prefix)] = event[name]
        packed = jsontext.encode(members)
        check_size(len(packed), "the packed object")
        return packed

    program, fields = pipeline.program, pipeline.fields
    fields.flush_for(is_packed)
    text = program.assign(f"{program.constant(pack)}(event)")
    if not keep:
        fields.sweep(removal)
    fields.set(target, Operand(text, str))


@instruction(
    "expand-values [-path='$.a'] [-limit=n] [-keep] field [as field]",
    Example(
        "* | expand-values -path='$.hosts' job as host",
        [{"host": "n1"}, {"host": "n2"}],
        {"job": '{"hosts": ["n1", "n2"]}'},
    ),
    inferred="All but the name is inferred, since no example could be found. An event with "
    "nothing to expand goes on unchanged.",
    splits=True,
)
def expand_values(
    pipeline: Pipeline,
    cursor: Cursor,
    *,
    path: Token | None = None,
    limit: Token | None = None,
    keep: bool = False,
) -> None:
    """Make an event for each element of a JSON array, or each value of a JSON object.

    At most `-limit` are taken, which is 1 to 10 and by default 10. Leaving some out counts a
    warning. The source field is removed, unless `-keep` is given.
    """
    source = cursor.field()
    target = _text_target(pipeline, cursor.field() if cursor.accept("as") else source)
    steps = prepared(jsontext.parse_path, path) if path else ()
    if limit and limit.text not in map(str, range(1, _EXPANDED_VALUES + 1)):
        raise ScriptError(
            "invalid-argument", f"-limit is from 1 to {_EXPANDED_VALUES}", limit.extent
        )
    most = int(limit.text) if limit else _EXPANDED_VALUES

    program, fields = pipeline.program, pipeline.fields
    ahead = uses_in(pipeline.ahead)
    keeps_decoded = target in ahead.never_text
    is_apart = ahead.is_only_passing(target)
    leaving = (target,) if keep or target == source.text else (target, source.text)

    def take_values(event: dict[str, Any], document: Json | None) -> list[Json | None]:
        """Return what each piece has in `target`, and one more than the limit if there is one."""
        if document is not None and (values := member_values(document, most + 1, keeps_decoded)):
            for name in leaving:
                event.pop(name, None)
            return values
        event.update((name, text_of(event[name])) for name in leaving if name in event)
        return [event.pop(target, None) if is_apart else event.get(target)]

    document = json_source(pipeline, source, steps)
    _prepare_for_pieces(pipeline, ahead, leaving)
    values = program.assign(f"{program.constant(take_values)}(event, {document})")
    with program.block(f"if len({values}) > {most}"):
        program.warn(program.constant(f"expand-values left out the values after the first {most}"))
        program.line(f"del {values}[{most}]")
    value = pipeline.split_into(values, None if is_apart else target)
    fields.forget(leaving.__contains__)
    for name in leaving:
        fields.assume_text(name)
    if is_apart:
        fields.hold_apart(target, Operand(value, None if keeps_decoded else str, optional=True))
    elif keeps_decoded:
        fields.assume_decoded(target)


def _prepare_for_pieces(pipeline: Pipeline, ahead: Uses, changing: tuple[str, ...]) -> None:
    """Leave in the event only what each piece needs a copy of."""
    fields = pipeline.fields
    read_as_json = sorted(ahead.as_json.difference(changing, pipeline.protected))
    for name in sorted(filter(ahead.is_unread, ahead.removed)):
        fields.remove_early(name)
    for name in filter(ahead.is_only_passing, read_as_json):
        fields.take_apart(name)
    fields.own(keeps_parsed=True)
    for name in read_as_json:
        fields.share_json_reader(name)


def _text_target(pipeline: Pipeline, target: Token) -> str:
    if target.text in pipeline.protected:
        message = f"{target.text} is not varchar here, so this instruction cannot write it"
        raise ScriptError("type", message, target.extent)
    return target.text
