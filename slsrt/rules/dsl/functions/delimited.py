"""Extracting values by position."""

from functools import partial
from typing import Annotated, TypeAlias

from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.dsl.declarations.registry import Action, Convert, step
from slsrt.rules.dsl.declarations.values import Text, to_text
from slsrt.rules.dsl.generate.forks import fork_on_cells
from slsrt.rules.dsl.support.csv_rows import Character, row_reader
from slsrt.rules.dsl.support.extraction import ByPosition
from slsrt.rules.dsl.support.modes import FILL_AUTO, OVERWRITE, Mode


def _field_names(names: object) -> list[str]:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",")]
    if isinstance(names, list | tuple):
        return [to_text(name) for name in names]
    raise TypeError("expected a list of field names, or a string of them with commas between")


NameList: TypeAlias = Annotated[list[str], Convert(_field_names)]

_row_step = partial(
    step,
    spl="extraction.csv",
    fork=fork_on_cells,
    disputed="The vendor's syntax line makes `restrict` true by default. Its parameter table and "
    "its tutorials make it false, as here.",
    reads=slice(1),
    new_names=slice(1, 2),
)


@_row_step(
    Example(
        'e_csv("row", "sku, name, stock")',
        {"row": 'A7,"bolt, hex",', "sku": "A7", "name": "bolt, hex"},
        given={"row": 'A7,"bolt, hex",'},
    ),
    Example('e_csv("row", ["sku", "name"], restrict=True)', {"row": "A7"}, given={"row": "A7"}),
    Example('e_csv("row", "sku, name", sep="::")', ExpectedFate.REFUSED),
    inferred="Spaces at the start of a value are dropped. An unquoted line break ends the row.",
)
def e_csv(
    key: Text,
    fields: NameList,
    sep: Character = ",",
    quote: Character = '"',
    restrict: bool = False,
    mode: Mode = FILL_AUTO,
) -> Action:
    """Read the field `key` as one CSV row, and give its values the names in `fields`.

    `fields` is a list, or one string with commas between the names. If the two counts differ,
    names and values are paired as far as they go; with `restrict`, nothing is set.
    """
    return ByPosition(key, row_reader(sep, quote), fields, restrict, mode)


@_row_step(
    Example(
        'e_psv("row", "sku, name")',
        {"row": "A7|bolt, hex", "sku": "A7", "name": "bolt, hex"},
        given={"row": "A7|bolt, hex"},
    ),
)
def e_psv(
    key: Text,
    fields: NameList,
    sep: Character = "|",
    quote: Character = '"',
    restrict: bool = False,
    mode: Mode = FILL_AUTO,
) -> Action:
    """As `e_csv`, with vertical bars between the values."""
    return e_csv(key, fields, sep, quote, restrict, mode)


@_row_step(
    Example(
        'e_tsv("row", "sku, name")',
        {"row": "A7\tbolt\t40", "sku": "A7", "name": "bolt"},
        given={"row": "A7\tbolt\t40"},
    ),
)
def e_tsv(
    key: Text,
    fields: NameList,
    sep: Character = "\t",
    quote: Character = '"',
    restrict: bool = False,
    mode: Mode = FILL_AUTO,
) -> Action:
    """As `e_csv`, with tabs between the values."""
    return e_csv(key, fields, sep, quote, restrict, mode)


@step(
    Example(
        'e_anchor("line", "job * on * took *", "job, *, time")',
        {"line": "ok: job etl on n2 took 4 s", "job": "etl", "time": "4 s"},
        given={"line": "ok: job etl on n2 took 4 s"},
    ),
    Example(
        'e_anchor("line", "[*]", ["level", "module"], restrict=True)',
        {"line": "[WARN] slow"},
        given={"line": "[WARN] slow"},
    ),
    spl="extraction.anchor",
    fork=fork_on_cells,
    inferred="A `*` may take an empty value, or one of several lines. If any part of the "
    "template is missing, nothing is set.",
    reads=slice(1),
    new_names=slice(2, 3),
)
def e_anchor(
    key: Text,
    anchor_rules: Text,
    fields: NameList,
    restrict: bool = False,
    mode: Mode = OVERWRITE,
) -> Action:
    """Take values from the field `key` where the template `anchor_rules` has a `*`.

    The template is plain text, and may start anywhere in the field. Each `*` takes as little as
    it can, and one at the very end takes the rest. A name of `*` skips its value. `fields` and
    `restrict` are as for `e_csv`.
    """
    opening, *anchors = anchor_rules.split("*")
    takes_rest = anchor_rules.endswith("*")
    closed = anchors[:-1] if takes_rest else anchors

    def values(text: str) -> list[str] | None:
        if (start := text.find(opening)) < 0:
            return None
        start += len(opening)
        found = []
        for anchor in closed:
            if (end := text.find(anchor, start)) < 0:
                return None
            found.append(text[start:end])
            start = end + len(anchor)
        return [*found, text[start:]] if takes_rest else found

    return ByPosition(key, values, ["" if n == "*" else n for n in fields], restrict, mode)
