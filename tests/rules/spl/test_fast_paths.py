"""Each quick way of computing something, against the plain way, on inputs drawn from a seed."""

import contextlib
import decimal
import random
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote_plus

import pytest

import slsrt
from slsrt.core.signatures import parse_signature
from slsrt.rules.codegen.time_formats import millisecond_parser
from slsrt.rules.codegen.timestamps import parse_with_format, since_epoch
from slsrt.rules.spl import jsontext, times
from slsrt.rules.spl.errors import EvaluationError
from slsrt.rules.spl.functions.numbers import round_
from slsrt.rules.spl.functions.patterns import _like_parts, like_matcher
from slsrt.rules.spl.functions.urls import url_decode
from slsrt.rules.spl.instructions import extraction
from slsrt.rules.spl.json_members import member_setter
from slsrt.rules.spl.registry import functions
from slsrt.rules.spl.routing import ROUTING_TAGS
from slsrt.rules.spl.tree import EXPRESSION_DEPTH
from tests.rules.spl.running import outputs, probed, run, value

NUMBERS = ["0", "1", "2", "-1", "-7", "007", "2.5", "-0.5", "3.0", ".5", "1e-5", "1e16", "1e18"]
NUMBERS += ["nan", "inf", "٣", "²", "1_0", " 4", "1741523445", "9" * 10, "9" * 18, "9" * 19]
NUMBERS += ["0.49999999999999994", "1.4999999999999998", "-2.5", "1741523445.0005", str(2**52 + 1)]
NUMBERS += [str(2**63 - 1), str(-(2**63))]
TEXTS = ["", ",", "a", "a,b", " a,,b ", "{é}"]
ARGUMENTS = {
    "varchar": "{text}",
    "varbinary": "to_utf8({text})",
    "bigint": "cast({number} as bigint)",
    "double": "cast({number} as double)",
    "timestamp": "from_unixtime(cast({number} as double))",
    "array": "split({text}, ',')",
    "map": "map(ARRAY['a'], ARRAY[{text}])",
    "K": "{text}",
}


def same_without_short_cuts(script, events):
    quick = slsrt.compile_rule(script, "spl", now=0).run(events)
    assert repr(quick) == repr(probed(script).run(events)), script
    return [output.fields for output in quick.outputs]


def inlined_calls():
    for name, group in functions().items():
        for text in (text for each in group if each.inline for text in each.signatures):
            signature = parse_signature(text)
            for count in range(max(signature.required, 1), len(signature.parameters) + 2):
                kinds = [kind.name for kind in signature.parameters_for(count) or ()]
                if kinds and {"json", "function"}.isdisjoint(kinds):
                    parts = [
                        ARGUMENTS[kind].format(text=f"t{n}", number=f"n{n}")
                        for n, kind in enumerate(kinds)
                    ]
                    if name.isidentifier():
                        yield f"{name}({', '.join(parts)})"
                    elif len(parts) == 2:
                        yield (f"{parts[0]}[{parts[1]}]" if name == "[]" else name.join(parts))
    yield from (f"split_part(t0, '{separator}', 1)" for separator in (",", ""))
    for cast in ("cast", "try_cast"):
        for target in ("bigint", "integer", "double"):
            yield f"{cast}(n0 as {target})"
            yield f"{cast}(cast(n0 as double) as {target})"


def test_inlined_calls_and_casts():
    draw, computed = random.Random(1), 0
    events = [
        {f"t{n}": draw.choice(TEXTS) for n in range(3)}
        | {f"n{n}": draw.choice(draw.choice([NUMBERS, NUMBERS[:4]])) for n in range(3)}
        for _ in range(150)
    ]
    for call in inlined_calls():
        results = same_without_short_cuts(f"* | extend r = {call}", [{}, *events])
        computed += sum("r" in event for event in results)
    assert computed > 5000


@pytest.mark.parametrize(
    "call", ["split_part({}, ',', 1)", "regexp_replace({}, 'b', 'c')", "regexp_extract({}, 'a')"]
)
def test_inlined_calls_nest_as_deep_as_any(call):
    expression = "a"
    for _ in range(EXPRESSION_DEPTH - 2):
        expression = call.format(expression)
    assert value(expression, a="a") == "a"


KEYS = ["a", "b", "0", "1", "é", 'q"']
LEAVES = ['"x"', '""', r'"\u00e9\n"', "0", "-0", "7", "-7", "2.50", "1E400", "9" * 30, "true"]
LEAVES += ["false", "null", "-0.0", '"12"', r'"\ud83d\ude00"']
EXTRACTIONS = [
    *["json_extract_scalar(j, '{}')", "json_extract(j, '{}')"] * 2,
    "cast(json_extract_scalar(j, '{}') as bigint)",
    "json_size(j, '{}')",
    "try_cast(json_extract_scalar(trim(j), '{}') as bigint)",
    "json_extract_scalar(json_extract(j, '$.a'), '{}')",
    *(f"cast(json_extract(j, '{{}}') as {kind})" for kind in ("varchar", "bigint", "double")),
]


def random_json(draw, depth=3):
    roll = draw.random()
    if not depth or roll < 0.1 * (4 - depth):
        return draw.choice(LEAVES if draw.random() < 0.98 else ["9" * 5000, "01", r'"\ud800"', ""])
    items = [random_json(draw, depth - 1) for _ in range(draw.randint(0, 4))]
    if roll > 0.85:
        return f"[{', '.join(items)}]"
    keys = [*map(jsontext.encode, KEYS), '"a"', r'"\u0061"']
    return f"{{{','.join(f'{draw.choice(keys)}: {item}' for item in items)}}}"


@pytest.mark.main_job
def test_many_values_from_one_document():
    draw, found = random.Random(2), 0
    events = [{}, *({"j": random_json(draw)} for _ in range(150))]
    for _ in range(40):
        paths = [draw.choices(KEYS, k=draw.choice([0, 1, 1, 2, 2, 3])) for _ in range(5)]
        spelt = ["$" + "".join(f".{key}" for key in path) for path in paths]
        calls = [f"r{n} = {draw.choice(EXTRACTIONS).format(path)}" for n, path in enumerate(spelt)]
        script = draw.choice(
            [
                "* | extend {}, {}, {} | extend j = substr(j, 1) | extend {}, {}",
                ".let d = * | extend {}; $d | extend {}, {}; $d | extend {}, {};",
                "* | extend {} | parse-regexp j, '(a)' as k | extend {}, {}, {}, {}",
            ]
        ).format(*calls)
        found += sum(len(event) - 1 for event in same_without_short_cuts(script, events))
    assert found > 2000


@pytest.mark.main_job
@pytest.mark.parametrize("kind", ["varchar", "bigint", "boolean"])
def test_casts_of_json_containers(kind):
    draw = random.Random(9)
    events = [{"j": random_json(draw, draw.choice([1, 1, 2]))} for _ in range(800)]
    for whole, one_by_one in [
        ("cast({0} as array({1}))", "transform(cast({0} as array(json)), v -> cast(v as {1}))"),
        (
            "cast({0} as map(varchar, {1}))",
            "transform_values(cast({0} as map(varchar, json)), (k, v) -> cast(v as {1}))",
        ),
    ]:
        quick, plain = (
            run(f"* | extend r = {call.format('json_parse(j)', kind)}", *events)
            for call in (whole, one_by_one)
        )
        assert quick.outputs == plain.outputs
        assert sum(len(output.fields.get("r", "")) > 2 for output in quick.outputs) > 2


@pytest.mark.main_job
def test_compacting_a_document():
    draw = random.Random(10)
    for _ in range(1000):
        document = draw.choice(["{}", "{}", " {}\n", "{} 1", "{},"]).format(random_json(draw))
        assert jsontext.compacted(document) == jsontext.json_at(document, ())


@pytest.mark.main_job
def test_members_of_an_object():
    draw, found = random.Random(3), 0
    for _ in range(2000):
        document = random_json(draw) + " " * draw.choice([0, 600])
        level = jsontext.children(document)
        pairs = level.items() if isinstance(level, dict) else ()
        wanted = [
            (key, text) for key, raw in pairs if (text := jsontext.field_text(raw)) is not None
        ]
        texts = {}
        member_setter("", (), (), None)(texts, document)
        assert list(texts.items()) == wanted, document
        found += len(wanted)
    assert found > 1000


OPENINGS = [
    *["parse-json {0}", "expand-values {0} as {1}", "expand-values {0}"] * 2,
    "parse-json -prefix='a' {0}",
    "parse-json -prefix='x' {0}",
    "extend s = json_extract_scalar({0}, '$.{2}.{3}'), t = json_extract_scalar({1}, '$.{2}')",
    "parse-json -mode='preserve' {0}",
    "parse-json -path='$.{2}' {0}",
    "expand-values -limit=2 -keep -path='$.{2}' {0} as {1}",
    "extend r = json_extract_scalar({0}, '$.{2}')",
    "extend {1} = json_extract_scalar({0}, '$.{2}.{3}')",
    "where json_extract_scalar({0}, '$.{2}') is null",
    "project-rename {1} = {0}",
    "project-away {0}",
    "pack-fields -keep as p",
]


def random_openings(draw):
    stages = [draw.choice(["parse-json j", "parse-json j", "expand-values j as a"])]
    for stage in draw.choices(OPENINGS, k=draw.randint(1, 4)):
        names = draw.choices(["a", "a", "b", "aa", "j"], k=2)
        stages.append(stage.format(*names, *draw.choices(KEYS, k=2)))
    last = draw.choice(["project-away a, b, aa, j", "project-away a", "project r", "project b"])
    return f"* | {' | '.join(stages)} | {last}"


@pytest.mark.main_job
def test_a_field_that_is_set_again_keeps_or_loses_its_place():
    events = [{"a": "1", "z": "2"}, {"z": "2"}, {"x": "0", "z": "2"}, {"x": "0", "a": "-"}]
    for again in ["upper(x)", "coalesce(x, z)", "try_cast(x as bigint)", "z", "null"]:
        same_without_short_cuts(f"* | extend x = a, y = z | extend x = {again}, w = x", events)


@pytest.mark.main_job
def test_containers_that_stay_decoded():
    draw, found = random.Random(11), 0
    events = [{}, *({"j": random_json(draw, 4), "b": "[1]"} for _ in range(40))]
    for _ in range(40):
        found += sum(map(len, same_without_short_cuts(random_openings(draw), events)))
    assert found > 1000


@pytest.mark.parametrize("last", ["project-away a, b, j", "project r, s, xa"])
@pytest.mark.parametrize("first", ["parse-json j", "extend a = j"])
def test_fields_that_pieces_only_read_as_json(first, last):
    draw = random.Random(15)
    events = [{"j": random_json(draw, 4), "b": random_json(draw)} for _ in range(200)]
    reads = "r = json_extract_scalar(b, '$.a'), s = json_extract_scalar(a, '$.a.a')"
    script = f"* | {first} | expand-values a | parse-json -prefix='x' a | extend {reads} | {last}"
    assert sum("r" in event for event in same_without_short_cuts(script, events)) > 10


@pytest.mark.parametrize(
    "parse",
    [
        r"parse-regexp r, '(\w)=(\d)?(,)?' as a, b",
        r"parse-regexp r, '(a|a=)+(.)' as b, b",
        "parse-csv r as a, __time_ns_part__, b",
        r"parse-kv -regexp r, '(\w*)=(\w*)'",
        r"parse-kv -regexp -prefix='a' -mode='preserve' r, '(\w*)=([^,]+)'",
    ],
)
def test_fields_that_wait_to_be_written(parse):
    draw = random.Random(11)
    events = [
        {name: "".join(draw.choices("aab==1,é", k=draw.randint(0, 7))) for name in names}
        for names in draw.choices(["r", "r", "r", "a", "ra", "br", ""], k=150)
    ]
    for rest in [
        "extend n = length(a), m = length(b) / 2.0 | project-away r",
        "extend n = length(r), r = b | parse-kv a, ',', '=' | project-rename m = n",
        r"extend all = regexp_extract_all(r, 'a+'), some = regexp_extract_all(r, '(\w)=', 1)",
    ]:
        for script in (f"* | {parse} | {rest}", f"* | {rest} | {parse}"):
            assert len(set(map(repr, same_without_short_cuts(script, events)))) > 20


@pytest.mark.parametrize("options", ["-quote='\"'", "-delim=' ' -quote='a'"])
def test_quoted_rows(monkeypatch, options):
    draw = random.Random(4)
    cells = ["a", '"', '""', '"a,b"', ",", ",", " ", "\\", "\0", "\n", "é"]
    events = [{"r": "".join(draw.choices(cells, k=draw.randint(0, 6)))} for _ in range(1500)]
    script = f"* | parse-csv {options} r as a, b, c, d"
    quick = outputs(script, *events)
    monkeypatch.setattr(extraction, "_SHORT_ROW", -1)
    assert quick == outputs(script, *events)


def test_url_escapes():
    draw = random.Random(5)
    pieces = ["%e6", "%97", "%A5", "%3D", "%25", "%0A", "%2B", *"=+ _\n\r\té41\ud800"]
    for _ in range(2000):
        text = "".join(draw.choices(pieces, k=5))
        assert url_decode(text) == unquote_plus(text)


def test_rounding():
    draw = random.Random(6)
    for _ in range(3000):
        number = float(f"{draw.uniform(-1, 1) * 10 ** draw.randint(-4, 13):.{draw.randint(1, 9)}f}")
        digits = draw.randint(1, 9)
        unit = decimal.Decimal(f"1e-{digits}")
        wanted = float(decimal.Decimal(repr(number)).quantize(unit, decimal.ROUND_HALF_UP))
        assert repr(round_(number, digits)) == repr(wanted)


def or_none(parse, text):
    try:
        return parse(text)
    except (ValueError, EvaluationError):
        return None


def nearly_times(fmt):
    draw = random.Random(7)
    for _ in range(600):
        moment = datetime(2025, 3, 9, tzinfo=UTC) + timedelta(draw.uniform(0, 2))
        text, at = moment.strftime(fmt), draw.randrange(40)
        yield (
            text[:at]
            + draw.choice(["", "", "123", "1234", *"0249 .٣"])
            + text[at + draw.randint(0, 3) :]
        )


@pytest.mark.parametrize("fmt", ["%Y-%m-%d %H:%M:%S.%f", "%H:%M:%S,%f%z %d %b %Y", "%f %H:%M:%S"])
def test_times_with_fractions(fmt):
    def plain(text):
        moment = parse_with_format(text, fmt, long_fractions=True)
        return since_epoch(moment) // timedelta(milliseconds=1)

    quick, texts = millisecond_parser(fmt), list(nearly_times(fmt))
    wanted = [or_none(plain, text) for text in texts]
    assert [or_none(quick, text) for text in texts] == wanted
    assert len(set(wanted)) > 50


@pytest.mark.parametrize("fmt", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%f-08:30", "%F %T.%f78Z"])
def test_casts_to_timestamp(fmt):
    texts = [*nearly_times(fmt), "2025-03-09 24:00:00", "0001-01-01 00:00:00+01:00"]
    # A space in front is allowed, and keeps the text from `fromisoformat`.
    wanted = [or_none(times.parse_timestamp, f" {text}") for text in texts]
    assert [or_none(times.parse_timestamp, text) for text in texts] == wanted
    assert len(set(wanted)) > 50


def test_a_format_may_hold_braces_and_reach_before_1970():
    time = "cast(t as timestamp)"
    script = f"* | extend t = format_datetime({time}, '{{yyyy}} mm:s ss S SSSSS')"
    [output] = run(script, {"t": "1969-12-31 23:59:07.089"}).outputs
    assert output.fields["t"] == "{1969} 59:7 07 0 08900"


def test_like():
    draw, matched = random.Random(8), 0
    for _ in range(400):
        pattern = "".join(draw.choices("%%%aaBk_é", k=draw.randint(2, 6)))
        ignores_case = draw.random() < 0.5
        matches = like_matcher(_like_parts(pattern), ignores_case)
        plain = re.compile(pattern.replace("%", ".*").replace("_", "."), re.I * ignores_case)
        for _ in range(20):
            text = "".join(draw.choices("aaaabBBkK\u212aÉ", k=draw.randint(0, 5)))
            assert matches(text) == bool(plain.fullmatch(text)), (pattern, text)
            matched += matches(text)
    assert matched > 500


def test_like_with_one_literal():
    draw, matched = random.Random(14), 0
    characters = "iIsSkK超{\u212a\u017f\u0130\u0131"
    events = [{"a": "".join(draw.choices(characters, k=draw.randint(0, 3)))} for _ in range(200)]
    for literal in ("i", "S", "k", "Ks", "超", "{", "\u017f", ""):
        calls = (f"a ilike '{shape.format(literal)}'" for shape in ("{}", "%{}", "{}%", "%{}%"))
        script = "* | extend " + ", ".join(f"r{n} = {call}" for n, call in enumerate(calls))
        matched += str(same_without_short_cuts(script, events)).count("true")
    assert matched > 1000


def test_texts_as_json():
    texts = "ARRAY[a, null, '']"
    for container in (texts, f"map(ARRAY[a, 'b', ''], {texts})"):
        # With JSON for elements, each is written alone.
        one_by_one = container.replace(texts, "ARRAY[cast(a as json), null, cast('' as json)]")
        assert value(container, a='"é\\\n\x7f') == value(one_by_one, a='"é\\\n\x7f')


def test_routing_tags_that_are_set_kept_or_dropped():
    draw, routed = random.Random(12), 0
    events = [
        {name: draw.choice(["", "a1", "x"]) for name in ("v", *ROUTING_TAGS) if draw.random() < 0.4}
        for _ in range(30)
    ]
    stages = ["extend {} = v", "extend {} = 'b2'", "extend {} = null", "extend {} = length(v)"]
    stages += ["project v", "project v, {}", "project-away {}", "project-rename {} = v"]
    stages += ["extend v = {}", "parse-regexp v, '(a)' as {}", 'project-away -wildcard "*store__"']

    def pipeline():
        chosen = draw.choices(stages, k=draw.randint(0, 3))
        return "".join(f" | {stage}".format(f'"{draw.choice(ROUTING_TAGS)}"') for stage in chosen)

    for _ in range(60):
        shape = draw.choice(["*{};", ".let a = *{}; .let b = $a{}; $b; $a{};"])
        script = shape.format(pipeline(), pipeline(), pipeline())
        for fields in same_without_short_cuts(script, events):
            assert fields.keys().isdisjoint(ROUTING_TAGS)
            routed += 1
    assert routed > 1000


def test_a_routing_tag_that_a_split_sets_may_be_removed_unread():
    tag = ROUTING_TAGS[1]
    script = f'* | expand-values a as "{tag}" | project-away "{tag}"'
    assert outputs(script, {"a": '["x", "y"]', "b": "1", tag: "z"}) == [{"b": "1"}] * 2


def test_wildcards_and_packing_among_changes_that_wait():
    draw, names = random.Random(13), ["a", "a1", "a2", "b", "b1"]
    events = [dict.fromkeys(draw.sample(names, draw.randint(0, 5)), "x") for _ in range(20)]
    stages = [
        "extend {0} = {1}",
        "extend {0} = length({1})",
        "project-away {0}",
        "project {0}, {1}",
    ]
    stages += ['project-away -wildcard "{0}*"', 'project -wildcard "{0}*", c = {1}']
    stages += ["pack-fields -include='{0}.*' as {1}", "pack-fields -keep -exclude='{0}' as c"]
    stages += ["project-rename {0} = {1}", "parse-regexp {0}, '(x)' as {1}"]
    packed = 0
    for _ in range(150):
        chosen = draw.choices(stages, k=draw.randint(2, 5))
        script = "*" + "".join(f" | {stage}".format(*draw.sample(names, 2)) for stage in chosen)
        with contextlib.suppress(slsrt.RuleError):  # It may mix types.
            packed += str(same_without_short_cuts(script, events)).count('{"')
    assert packed > 300
