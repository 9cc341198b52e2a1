"""Expanding JSON."""

import re
from typing import Annotated, Any, TypeAlias

from slsrt.core.events import Event
from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.dsl.declarations.parameters import Integer
from slsrt.rules.dsl.declarations.registry import Action, Convert, step
from slsrt.rules.dsl.declarations.values import Text, to_text
from slsrt.rules.dsl.support.expansion import NOT_JSON, Expansion
from slsrt.rules.dsl.support.flattening import Flattener, LeafFilter, Naming, leaf_text
from slsrt.rules.dsl.support.json_layouts import JsonStudy
from slsrt.rules.dsl.support.json_paths import compile_jmes, parse_json
from slsrt.rules.dsl.support.layouts import LayoutLearner
from slsrt.rules.dsl.support.modes import FILL_AUTO, MODES, Mode
from slsrt.rules.dsl.support.regexes import compile_regex

MAX_DEPTH = 2000


def _pattern(regex: object) -> re.Pattern[str] | None:
    return None if regex in ("", None) else compile_regex(to_text(regex))


NodePattern: TypeAlias = Annotated[Any, Convert(_pattern)]

_ORDER = {"doc": '{"id": 7, "to": {"city": "Oslo"}, "tags": ["new", "gift"]}'}


@step(
    Example(
        'e_json("doc")',
        _ORDER | {"id": "7", "city": "Oslo", "tags_0": "new", "tags_1": "gift"},
        given=_ORDER,
    ),
    Example(
        'e_json("doc", depth=1)',
        _ORDER | {"id": "7", "to": '{"city": "Oslo"}', "tags": '["new", "gift"]'},
        given=_ORDER,
    ),
    Example(
        'e_json("doc", fmt="full", exclude_path=r"doc\\.tags")',
        _ORDER | {"doc.id": "7", "doc.to.city": "Oslo"},
        given=_ORDER,
    ),
    Example(
        'e_json("doc", jmes="tags[-1]", output="last_tag")',
        _ORDER | {"last_tag": "gift"},
        given=_ORDER,
    ),
    Example('e_json("doc", depth=0)', ExpectedFate.REFUSED),
    spl="json_fields.expand",
    inferred="`true` and `false` keep their spelling, and `null` is an empty value. Of two leaves "
    "with one name, the later wins. The filters choose leaves, and do not stop an object from "
    "being expanded. A format with an unknown placeholder is refused.",
    disputed="The vendor's syntax line gives `__` as the default prefix and suffix, a false "
    "`jmes_ignore_none`, and an `include_node` without leading underscores. The defaults here "
    "follow its examples, its parameter table and its page on field names.",
    takes_parsed=True,
    reads=slice(1),
    new_names=slice(14, 15),
)
def e_json(
    key: Text,
    expand: bool | None = None,
    depth: Integer = 100,
    prefix: Text | None = "",
    suffix: Text | None = "",
    fmt: Annotated[str, Convert(to_text, ("simple", "full", "parent", "root"))] | None = "simple",
    sep: Text = ".",
    expand_array: bool = True,
    fmt_array: Text = "{parent_rlist[0]}_{index}",
    include_node: NodePattern = "",
    exclude_node: NodePattern = "",
    include_path: NodePattern = "",
    exclude_path: NodePattern = "",
    jmes: Text | None = "",
    output: Text | None = "",
    jmes_ignore_none: bool = True,
    mode: Mode = FILL_AUTO,
) -> Action:
    """Make a field of each leaf of the JSON in the field `key`. Other text changes nothing.

    `depth` is 1 to 2000; what lies deeper stays JSON text. `fmt` names the fields:

    | `fmt` | `{"a": {"b": {"c": 1}}}` in `doc` gives |
    |---|---|
    | `simple` | `c` |
    | `parent` | `b.c` |
    | `root` | `doc.c` |
    | `full` | `doc.a.b.c` |
    | `{parent_list[1]}-{current}` | `a-c` |

    A format may use `current`, `parent`, `parent_list`, `parent_rlist` (nearest first),
    `parent_list_str`, `sep`, `prefix` and `suffix`. `fmt_array` names an array's items, and also
    has `index`.

    `include_node` and `exclude_node` are regexes for a leaf's whole key. Without `include_node`, a
    key must start with a letter, after any underscores, and hold only letters, digits and `_.-`.
    `include_path` and `exclude_path` match from the start of a path such as `doc.a.b.c`.

    `jmes` selects part of the JSON, which goes to the field `output`, and is expanded only if
    `expand` is true. If it selects nothing, `output` is left alone, or is given an empty value if
    `jmes_ignore_none` is false and the mode allows.
    """
    if not 1 <= depth <= MAX_DEPTH:
        raise ValueError(f"depth must be from 1 to {MAX_DEPTH}")
    select = compile_jmes(jmes) if jmes else None
    expands = not jmes if expand is None else expand
    flattener = Flattener(
        key,
        Naming(fmt or "simple", fmt_array, sep, prefix or "", suffix or ""),
        LeafFilter(include_node, exclude_node, include_path, exclude_path),
        depth,
        expand_array,
    )
    if expands and not select:
        return Expansion(key, flattener, mode, LayoutLearner(lambda: JsonStudy(mode)))

    def extract(event: Event) -> str | None:
        text: Any = event.get(key)
        if text is None:
            return None
        try:
            document = text if type(text) is dict or type(text) is list else parse_json(text)
        except ValueError:
            return NOT_JSON
        if select:
            try:
                document = select(document)
            except (ValueError, TypeError):
                return "the JMESPath expression does not fit the field's JSON"
            if document is None and jmes_ignore_none:
                return None
        if select and output:
            fields = {output: leaf_text(document)}
            if expands:
                flattener.flatten(document, fields, MODES["overwrite"])
            mode.write_all(event, fields.items())
        elif expands:
            flattener.flatten(document, event, mode)
        return None

    return extract
