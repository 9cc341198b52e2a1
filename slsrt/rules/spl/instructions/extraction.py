"""Extracting fields."""

import csv
import re
from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import TypeAlias

from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.codegen.operands import NONE, Operand
from slsrt.rules.spl import jsontext
from slsrt.rules.spl.errors import ScriptError
from slsrt.rules.spl.instructions.json_sources import json_source
from slsrt.rules.spl.instructions.registry import instruction, prepared, separator
from slsrt.rules.spl.json_members import member_setter
from slsrt.rules.spl.lookahead import uses_in
from slsrt.rules.spl.pipeline import Pipeline
from slsrt.rules.spl.regexes import Regex, compile_regex, group_finder
from slsrt.rules.spl.tokens import Cursor, Token

PairFinder: TypeAlias = Callable[[str], dict[str, str]]

_MODES = ("overwrite", "preserve")
# The csv module is quicker than a regex for each cell, but slower for each character.
_SHORT_ROW = 400


@instruction(
    "parse-regexp field, 'regex' [as field, ...]",
    Example(
        r"* | parse-regexp line, '(\w+) took (\d+)' as job, ms | project-away line",
        {"job": "etl", "ms": "40"},
        {"line": "ok: etl took 40 ms"},
    ),
    Example(r"* | parse-regexp line, '(?P<ms>\d+)'", {"line": "none"}, {"line": "none"}),
    inferred="Without a match nothing is set. A group that takes no part gives empty text.",
)
def parse_regexp(pipeline: Pipeline, cursor: Cursor) -> None:
    """Set fields to the groups of the first match: in order, or without `as` by their names."""
    source = cursor.field()
    cursor.expect(",")
    pattern = cursor.string("a regex")
    regex = _regex(pipeline, pattern)
    if cursor.accept("as"):
        targets = cursor.separated(cursor.field)
        if len(targets) > regex.groups:
            message = f"the regex has {regex.groups} groups, too few for {len(targets)} fields"
            raise ScriptError("invalid-argument", message, targets[regex.groups].extent)
        names = {number: target.text for number, target in enumerate(targets, 1)}
    elif not (names := {number: name for name, number in regex.group_names.items()}):
        raise cursor.expected("'as' and the fields to set", "or name the groups: (?P<name>...)")

    program = pipeline.program
    text = pipeline.source_text(source)
    for name in names.values():
        pipeline.base.note_field_set(name, pattern.extent)
    found = program.assign(f"None if {text} is None else {program.constant(regex.search)}({text})")
    targets_by_group = [names.get(number + 1) for number in range(regex.groups)]
    _write_fast_path(pipeline, source.text, found, f"{found}.groups('')", targets_by_group)
    places = [_place(pipeline, name) for name in targets_by_group]
    with pipeline.changing_event(targets_by_group.__contains__), program.block(f"if {found}"):
        program.line(f"[{', '.join(places)}] = {found}.groups('')")


def _write_fast_path(
    pipeline: Pipeline, source: str, test: str, texts: str, names: Sequence[str | None]
) -> None:
    """Where the text parses and its fields are new, they stay out of the event until its output.

    Once `test` is true, `texts` gives a text for each of the names.
    """
    program, fields = pipeline.program, pipeline.fields
    variables = [program.name() for _ in names]
    added = {
        name: Operand(variable, str)
        for name, variable in zip(names, variables, strict=True)
        if name is not None and name not in pipeline.protected
    }
    are_new = fields.lacks(list(added), present=source)
    if not (pipeline.write_rest and are_new) or fields.read(source) == NONE:
        return
    with program.block(f"if {test} and {are_new}"), fields.aside():
        program.line(f"[{', '.join(variables)}] = {texts}")
        fields.assume_present(source)
        for name, text in added.items():
            fields.add(name, text)
        pipeline.write_rest()
    pipeline.continue_otherwise()


@instruction(
    "parse-csv [-delim=','] [-quote='\"'] [-strict] field as field, ...",
    Example(
        """* | parse-csv -quote='"' row as sku, name | project-away row""",
        {"sku": "A7", "name": "bolt, hex"},
        {"row": 'A7,"bolt, hex",40'},
    ),
    Example(r"* | parse-csv -delim='\t' -strict row as sku, name", {"row": "A7"}, {"row": "A7"}),
    Example("""* | parse-csv -delim='::' -quote='"' row as sku""", ExpectedFate.REFUSED),
    inferred="If the counts differ, names and values are paired as far as they go, and with "
    "`-strict` nothing is set. An empty value is set.",
)
def parse_csv(
    pipeline: Pipeline,
    cursor: Cursor,
    *,
    delim: Token | None = None,
    quote: Token | None = None,
    strict: bool = False,
) -> None:
    """Split a field at a delimiter of 1 to 3 ASCII characters. By default nothing quotes."""
    source = cursor.field()
    cursor.expect("as")
    names = [name.text for name in cursor.separated(cursor.field)]
    delimiter = separator(delim) if delim else ","
    if delim and (len(delimiter) > 3 or not delimiter.isascii()):
        raise ScriptError("invalid-argument", "-delim is 1 to 3 ASCII characters", delim.extent)
    split = _quoted_splitter(delimiter, quote) if quote else methodcaller("split", delimiter)

    program = pipeline.program
    for name in names:
        pipeline.base.note_field_set(name, source.extent)
    text = pipeline.source_text(source)
    values = program.assign(f"() if {text} is None else {program.constant(split)}({text})")
    _write_fast_path(pipeline, source.text, f"len({values}) == {len(names)}", values, names)
    with pipeline.changing_event(names.__contains__), program.block(f"if {values}"):
        with program.block(f"if len({values}) == {len(names)}"):
            program.line(f"[{', '.join(_place(pipeline, name) for name in names)}] = {values}")
        with program.block("else"):
            if strict:
                program.warn(program.constant("parse-csv -strict met the wrong number of values"))
            else:
                pairs = f"zip({program.constant(names)}, {values})"
                if not pipeline.protected.isdisjoint(names):
                    allowed = f"pair[0] not in {program.constant(pipeline.protected)}"
                    pairs = f"pair for pair in {pairs} if {allowed}"
                program.line(f"event.update({pairs})")


def _quoted_splitter(delimiter: str, quote: Token) -> Callable[[str], list[str]]:
    mark = separator(quote)
    if len(mark + delimiter) != 2 or mark == delimiter or not mark.isascii():
        message = "-quote is one ASCII character, and needs a different one-character delimiter"
        raise ScriptError("invalid-argument", message, quote.extent)
    dialect = None
    if {delimiter, mark}.isdisjoint("\r\n"):
        dialect = csv.reader((), delimiter=delimiter, quotechar=mark, strict=True).dialect
    # This takes the rows that the csv module would refuse, or would end at a line break.
    d, q = re.escape(delimiter), re.escape(mark)
    cells = re.compile(f"(?:{q}((?:[^{q}]++|{q}{q})*+){q})?([^{d}]*+){d}").findall

    def split(text: str) -> list[str]:
        if mark not in text:
            return text.split(delimiter)
        if dialect and len(text) <= _SHORT_ROW and "\n" not in text and "\r" not in text:
            try:
                return next(csv.reader((text,), dialect))
            except csv.Error:
                pass
        return [inner.replace(mark * 2, mark) + bare for inner, bare in cells(text + delimiter)]

    return split


@instruction(
    "parse-json [-path='$.a'] [-prefix='text'] [-mode='overwrite'|'preserve'] field",
    Example(
        "* | parse-json -path='$.user' -prefix='user_' body | project-away body",
        {"user_id": "7", "user_roles": '["dev"]'},
        {"body": '{"user": {"id": 7, "roles": ["dev"], "mail": null}}'},
    ),
    inferred="A JSON null sets nothing. `preserve` keeps a field that exists.",
)
def parse_json(
    pipeline: Pipeline,
    cursor: Cursor,
    *,
    path: Token | None = None,
    prefix: Token | None = None,
    mode: Token | None = None,
) -> None:
    """Set a field for each member of a JSON object. Any other text is passed over."""
    steps = prepared(jsontext.parse_path, path) if path else ()
    source, start = cursor.field(), prefix.text if prefix else ""
    program, fields = pipeline.program, pipeline.fields
    preserves, unwanted = _preserves(mode), _unwanted(pipeline, start)

    def may_set(name: str) -> bool:
        return name.startswith(start) and name not in unwanted

    ahead = uses_in(pipeline.ahead)
    decoded = sorted(filter(may_set, ahead.never_text - pipeline.protected))
    unwanted_keys, decoded_keys = (
        frozenset(name.removeprefix(start) for name in names) for names in (unwanted, decoded)
    )
    has_unread = ahead.ends_in_project or any(map(ahead.is_unread, ahead.removed - {source.text}))
    set_members = program.constant(
        member_setter(start, unwanted_keys, decoded_keys, ahead.is_unread if has_unread else None)
    )
    document = json_source(pipeline, source, steps)
    fields.own(keeps_parsed=True)
    with program.block(f"if {document} is not None"):
        found = program.assign("{}") if preserves else "event"
        program.line(f"{set_members}({found}, {document})")
        if preserves:
            program.line(f"event |= {found} | event")
    fields.forget(may_set)
    for name in decoded:
        fields.assume_decoded(name)


@instruction(
    "parse-kv [-prefix='text'] [-mode='overwrite'|'preserve'] field, 'between', 'within'",
    "parse-kv -regexp [-prefix='text'] [-mode=...] field, 'regex'",
    "parse-kv -delims='characters' [-kv-sep='='] [-prefix='text'] [-mode=...] field",
    Example(
        "* | parse-kv q, ';', ':' | project-away q", {"a": "1", "b": "2:3"}, {"q": "a:1; b:2:3;c"}
    ),
    Example(r"* | parse-kv -regexp q, '(\w)=(\d)' | project-away q", {"a": "1"}, {"q": "[a=1]"}),
    Example("* | parse-kv -delims='?&' q | project-away q", {"a": "1", "b": ""}, {"q": "/?a=1&b="}),
    inferred="White space around a key is dropped. The last value of a key wins.",
)
def parse_kv(
    pipeline: Pipeline,
    cursor: Cursor,
    *,
    prefix: Token | None = None,
    mode: Token | None = None,
    regexp: bool = False,
    delims: Token | None = None,
    kv_sep: Token | None = None,
) -> None:
    """Set a field for each pair of key and value. Quotes stay in the values.

    The first form takes the two separators, and the second a regex with a group for each of key
    and value. In the third, which is older, any one of `-delims` separates pairs.
    """
    source, start = cursor.field(), prefix.text if prefix else ""
    if misplaced := (delims or kv_sep) if regexp else not delims and kv_sep:
        raise ScriptError(
            "invalid-argument", "this option belongs to another form", misplaced.extent
        )
    if delims:
        between, *others = list(separator(delims))
        pairs = _separated_pairs(between, separator(kv_sep) if kv_sep else "=", start, others)
    elif regexp:
        cursor.expect(",")
        pairs = _prefixed(_matched_pairs(pipeline, cursor.string("a regex")), start)
    else:
        cursor.expect(",")
        between = separator(cursor.string("what separates pairs"))
        cursor.expect(",")
        within = separator(cursor.string("what separates a key from its value"))
        pairs = _separated_pairs(between, within, start)
    _set_pairs(pipeline, source, pairs, start, mode)


def _separated_pairs(
    between: str, within: str, prefix: str, others: Sequence[str] = ()
) -> PairFinder:
    """`others` are characters that also separate pairs."""

    def pairs(text: str) -> dict[str, str]:
        for other in others:
            text = text.replace(other, between)
        found = {}
        for piece in text.split(between):
            key, has_value, value = piece.partition(within)
            if has_value:
                found[prefix + key.strip()] = value
        return found

    return pairs


def _matched_pairs(pipeline: Pipeline, pattern: Token) -> PairFinder:
    regex = _regex(pipeline, pattern)
    if regex.groups < 2:
        message = "the regex needs one group for the key, and one for the value"
        raise ScriptError("invalid-argument", message, pattern.extent)
    if find := group_finder(regex, (1, 2)):
        return lambda text: dict(find(text))
    return lambda text: {
        found[1] or "": value for found in regex.find_all(text) if (value := found[2]) is not None
    }


def _prefixed(pairs: PairFinder, prefix: str) -> PairFinder:
    if not prefix:
        return pairs
    return lambda text: {prefix + key: value for key, value in pairs(text).items()}


def _set_pairs(
    pipeline: Pipeline, source: Token, pairs: PairFinder, prefix: str, mode: Token | None
) -> None:
    """`pairs` gives names that have the prefix. One with nothing after it is passed over."""
    program = pipeline.program
    preserves, unwanted = _preserves(mode), _unwanted(pipeline, prefix)
    text = pipeline.source_text(source)
    with (
        pipeline.changing_event(lambda name: name.startswith(prefix) and name not in unwanted),
        program.block(f"if {text} is not None"),
    ):
        found = program.assign(f"{program.constant(pairs)}({text})")
        for name in map(program.constant, sorted(unwanted)):
            program.line(f"if {name} in {found}: del {found}[{name}]")
        program.line(f"event |= {found}{' | event' if preserves else ''}")


def _preserves(mode: Token | None) -> bool:
    if mode and mode.text not in _MODES:
        raise ScriptError("invalid-argument", f"-mode is {' or '.join(_MODES)}", mode.extent)
    return mode is not None and mode.text == "preserve"


def _unwanted(pipeline: Pipeline, prefix: str) -> set[str]:
    """Return the names with this prefix that extraction may not set."""
    return {prefix, *(name for name in pipeline.protected if name.startswith(prefix))}


def _regex(pipeline: Pipeline, pattern: Token) -> Regex:
    return pipeline.compiler.watch_regex(prepared(compile_regex, pattern), pattern.extent)


def _place(pipeline: Pipeline, name: str | None) -> str:
    """Return the target of an assignment to a field, or of one that is thrown away."""
    if name is None or name in pipeline.protected:
        return "_"
    return f"event[{pipeline.program.constant(name)}]"
