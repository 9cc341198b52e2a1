"""Reading, setting, dropping and renaming fields."""

from typing import Annotated, Any

from slsrt.core.events import TIME, Event
from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.codegen.chosen_names import Removal
from slsrt.rules.codegen.operands import NONE, Operand, either
from slsrt.rules.dsl.declarations.registry import Action, Inliner, Reader, form, reader, step
from slsrt.rules.dsl.declarations.values import (
    FieldName,
    Text,
    paired,
    to_event_time,
    to_field_name,
    to_text,
)
from slsrt.rules.dsl.generate.expressions import ExpressionWriter
from slsrt.rules.dsl.support.field_names import FieldNames
from slsrt.rules.dsl.support.modes import OVERWRITE, TO_MODE
from slsrt.rules.dsl.tree import Argument, Assignment, Expression, Step, fixed_values

_REGEX_DEFAULT = (
    "The syntax line prints `regex=False`. The parameter table and the examples make it true."
)
_LISTS = "A list stands for its items."


def _inline_v(writer: ExpressionWriter, *keys: Expression, default: Expression) -> Operand | None:
    if (names := fixed_values(*keys)) is None:
        return None
    fallback = writer.operand(default)
    value, *others = tried = [*map(writer.fields.read, names), fallback]
    candidates = keys if fixed_values(default) == [None] else (*keys, default)
    for at, reporter in writer.fallback_reporters(candidates).items():
        earlier_absent = " and ".join(f"{each} is None" for each in tried[:at]) or "True"
        writer.report(reporter, f"{tried[at]} if {earlier_absent} else None")
    for other in others:
        if value.is_always(str) or other.code == "None":
            continue
        chosen = writer.code.assign(f"{other} if {value} is None else {value}")
        value = either(chosen, Operand(value.code, str), other)
    return value


@reader(
    Example('v("user")', "mei", {"user": "mei"}),
    Example('v("nick", "user")', "mei", {"user": "mei"}),
    Example('v("nick", default="guest")', "guest"),
    spl="fields.read",
    inline=_inline_v,
    gives_field=True,
    reads=slice(None),
)
def v(key: Text, /, *others: Text, default: Any = None) -> Reader[Any]:
    """The value of the first of these fields that exists, even if empty, or else `default`."""
    keys = (key, *others)

    def read(event: Event) -> Any:
        for name in keys:
            if name in event:
                return event[name]
        return default

    return read


def _inline_presence(test: str) -> Inliner:
    def inline(writer: ExpressionWriter, key: Expression) -> Operand | None:
        if (names := fixed_values(key)) is None:
            return None
        value = writer.fields.read(names[0])
        if value.is_always(str):
            return Operand(repr(test == "is not"), bool)
        return Operand(f"({value} {test} None)", bool)

    return inline


@reader(
    Example('e_has("note")', "true", {"note": ""}),
    spl="fields.has",
    inline=_inline_presence("is not"),
    reads=slice(1),
    allows_absence=True,
)
def e_has(key: Text) -> Reader[bool]:
    """Whether the field exists, even if empty."""
    return lambda event: key in event


@reader(
    Example('e_not_has("note")', "true"),
    spl="fields.lacks",
    inline=_inline_presence("is"),
    reads=slice(1),
    allows_absence=True,
)
def e_not_has(key: Text) -> Reader[bool]:
    """Whether the field is absent."""
    return lambda event: key not in event


@form(
    Example('e_set("port", 443, "tls", True)', {"port": "443", "tls": "true"}),
    Example('e_set("a", 1, "b", v("a"), "c", v("absent"))', {"a": "1", "b": "1"}),
    Example('e_set("env", "test", mode="add")', {"env": ""}, {"env": ""}),
    Example('e_set(F_TIME, v("when"))', ExpectedFate.FAILS, {"when": "noon"}),
    inferred="A value sees the pairs before it. A `__time__` that is no number fails the event.",
    new_names=slice(0, None, 2),
)
def e_set(*pairs: Argument, mode: Annotated[Argument, TO_MODE] = OVERWRITE) -> Step:
    """Take pairs of a name and a value, and set each field to its value, unless None."""
    checked = []
    for name, value in paired(pairs, "a field name, then a value"):
        field = name.value(to_field_name)
        is_time = fixed_values(field) == [TIME]
        checked.append((field, value.value(to_event_time if is_time else None)))
    return Assignment(tuple(checked), mode.value(TO_MODE.function))


def _inline_selection(*, keeps: bool) -> Inliner:
    """Where the regexes are only literals, no other field need be looked at."""

    def inline(writer: ExpressionWriter, *keys: Expression, regex: Expression) -> Operand | None:
        values = fixed_values(regex, *keys)
        if values is None:
            return None
        if (names := FieldNames(values[1:], regex=values[0])).regexes:
            writer.fields.sweep(Removal(names, of_chosen=not keeps))
        elif keeps:
            writer.fields.keep_only(names.literals)
        else:
            for name in sorted(names.literals):
                writer.fields.remove(name)
        return NONE

    return inline


@step(
    Example('e_drop_fields("tmp_.*", "raw")', {"id": "7"}, {"id": "7", "tmp_a": "", "raw": "x"}),
    Example('e_drop_fields(["a", "b"])', {"c": "3"}, {"a": "1", "b": "2", "c": "3"}),
    Example('e_drop_fields("a.b", regex=False)', {"a_b": "2"}, {"a.b": "1", "a_b": "2"}),
    spl="fields.drop",
    inline=_inline_selection(keeps=False),
    takes_parsed=True,
    name_patterns=slice(None),
    inferred=_LISTS,
    disputed=_REGEX_DEFAULT,
)
def e_drop_fields(key: Any, /, *others: Any, regex: bool = True) -> Action:
    """Remove each field whose whole name matches one of the regexes."""
    return Removal(FieldNames([key, *others], regex=regex), of_chosen=True)


@step(
    Example(
        'e_keep_fields(F_TIME, "id")',
        {"__time__": "60", "id": "7"},
        {"__time__": "60", "__topic__": "web", "id": "7", "raw": "x"},
    ),
    spl="fields.keep",
    inline=_inline_selection(keeps=True),
    takes_parsed=True,
    name_patterns=slice(None),
    drops_others=True,
    inferred=_LISTS,
    disputed=_REGEX_DEFAULT,
)
def e_keep_fields(key: Any, /, *others: Any, regex: bool = True) -> Action:
    """Remove each field, meta fields included, whose whole name matches none of the regexes."""
    return Removal(FieldNames([key, *others], regex=regex), of_chosen=False)


@step(
    Example(
        'e_pack_fields("extra", exclude="id")',
        {"id": "7", "extra": '{"os": "linux"}'},
        {"id": "7", "os": "linux"},
    ),
    spl="fields.pack",
    name_patterns=slice(1, 3),
    inferred="Meta fields are packed like any other, unless they are excluded.",
    new_names=slice(1),
)
def e_pack_fields(
    output_fields: FieldName,
    include: Text | None = ".*",
    exclude: Text | None = None,
    drop_packed: bool = True,
) -> Action:
    """Put into one JSON object each field whose whole name matches `include` but not `exclude`."""
    included = FieldNames([".*" if include is None else include])
    excluded = FieldNames([exclude] if exclude else [])

    def pack(event: Event) -> None:
        packed = {
            name: text for name, text in event.items() if included[name] and not excluded[name]
        }
        if drop_packed:
            for name in packed:
                del event[name]
        event[output_fields] = to_text(packed)

    return pack


def _inline_rename(
    writer: ExpressionWriter, *pairs: Expression, regex: Expression
) -> Operand | None:
    if (values := fixed_values(regex, *pairs)) is None:
        return None
    olds = [FieldNames([old], regex=values[0]) for old in values[1::2]]
    if any(names.regexes for names in olds):
        return None
    writer.fields.own()
    for names, name in zip(olds, values[2::2], strict=True):
        old, new = writer.code.constant(*names.literals), writer.code.constant(name)
        move = f"event[{new}] = event.pop({old})"
        writer.code.line(f"if {old} in event and {new} not in event: {move}")
    writer.fields.forget()
    return NONE


@step(
    Example('e_rename("ip|addr", "client")', {"client": "192.0.2.1"}, {"addr": "192.0.2.1"}),
    Example('e_rename("a", "b")', {"a": "1", "b": "2"}, {"a": "1", "b": "2"}),
    spl="fields.rename",
    inline=_inline_rename,
    name_patterns=slice(0, None, 2),
    new_names=slice(1, None, 2),
    inferred="Of several fields that match, the first is renamed. The new name is plain text.",
    disputed=_REGEX_DEFAULT,
    reads=slice(0, None, 2),
    allows_absence=True,
)
def e_rename(*pairs: FieldName, regex: bool = True) -> Action:
    """Take pairs of a regex and a new name, and rename the field unless that name is taken."""
    renamings = [
        (FieldNames([old], regex=regex), new)
        for old, new in paired(pairs, "a name, then a new one")
    ]

    def rename(event: Event) -> None:
        for names, new in renamings:
            if new not in event:
                for old in event if names.regexes else names.literals:
                    if old in event and names[old]:
                        event[new] = event.pop(old)
                        break

    return rename
