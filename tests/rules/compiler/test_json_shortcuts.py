"""The quick ways through JSON give just what the plain ones do."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import jmespath
import pytest

from slsrt import compile_rule
from slsrt.core.outcome import Outcome
from slsrt.rules.dsl.support import json_paths, layouts
from slsrt.rules.dsl.support.flattening import Flattener
from slsrt.rules.dsl.support.json_paths import compile_jmes, only_selects
from slsrt.rules.dsl.support.modes import MODES
from slsrt.rules.limits import NESTING_DEPTH, VALUE_BYTES
from tests.rules.compiler.interpreter import Interpreter
from tests.rules.compiler.test_specialisation import summary

KEYS = ["a", "b", "c", "item", "doc", "1x", "é", "a'\"\n{"]
TEXTS = ["", "x,y", "[1]", '{"a": 2}', "é\\", "\ud83d", ":"]
LEAVES = [[0, -7, 2**70], [True, False], TEXTS[:3], TEXTS, [None], [1.5, 1e22]]
# Other spellings, and damage, for the text of a document.
EDITS = [("1.5", "1.50"), ("0", "-0"), ("-7", "-07"), ("x,y", "x\ty"), ("x,y", "\\x"), ("}", "")]
PATHS = ["a", "*", "*.a", "[]", "a[]", "*[]", "*.*", "[*].b", "a[0]", "*.a[]", "[a, b]", "a[?b]"]
FILTERS = ["[?a=='x,y']", "*[?@!='[1]'].a", "a[?b.a!=''][]", "[?a[0]!=':'] | [0]"]
FILTERS += ["[?@>=`0`]", "*[?@<'y']", "[?@==`0`]", "[?@!=`true`]", "[?!@]", "[?a && !b || c]"]
BUILDERS = ["{x: a, y: b.a}", "*.[a, `1`]", "a || b || 'c'", "length(a)", "join('', keys(@))"]
BUILDERS += ["a && b", "a == b", "a <= b", "[::-2]", "a[1:]", "[::0]", "values(@)", "length(a, b)"]
BUILDERS += ["sum(@)", "max(@)", "min(a)", "join(a, @)", "contains(@, a)", "contains(@, `0`)"]
BUILDERS += ["starts_with(@, 'x')", "ends_with(@, 'y')", "sort(@)", "sort_by(@, &a)"]

LATER_STEPS = [
    *['e_json("item")', 'e_drop_fields("item")', 'e_drop_fields("it.*")', 'e_json("a")'] * 2,
    'e_json("item", depth=1, mode="overwrite")',
    'e_set("b", json_select(v("item"), "a"), "c", json_select(v("item"), "@"))',
    'e_set("item", v("a"))',
    'e_set("c", v("item"))',
    'e_keep_fields("[ab]|item")',
    'e_keep_fields("a", "item")',
    'e_rename("item", "c")',
    'e_pack_fields("c")',
    'e_coutput("copy")',
    'e_split("item", jmes="*", output="a")',
    'e_regex("item", "(?P<c>a.)")',
    'e_csv("a", "c, d")',
    'e_drop(e_search("true"))',
    'e_dict_map({"*": "any"}, "doc", "item", mode="fill")',
]


def later_steps(random):
    guards = ["{}", "{}", 'e_if(v("a"), {})', 'e_if_else(v("b"), KEEP, {})']
    chosen = random.choices(LATER_STEPS, k=random.randint(0, 4))
    return [random.choice(guards).format(step) for step in chosen]


def random_document(random, values, depth=0):
    """`random` decides the shape, and `values` the leaves, which now and then break it."""
    roll = random.random()
    if depth == 0 or (depth < 3 and roll < 0.3):
        keys = random.sample(KEYS, random.randint(depth == 0, 4))
        return {key: random_document(random, values, depth + 1) for key in keys}
    if depth < 3 and roll < 0.5:
        return [random_document(random, values, depth + 1) for _ in range(random.randint(0, 3))]
    kind = random.choice(LEAVES)
    return values.choice(kind if values.random() < 0.95 else [*values.choice(LEAVES), {"b": 1}, []])


def random_events(random):
    seeds = [random.random() for _ in range(2)]
    style = random.choice([{}, {"separators": ",:", "ensure_ascii": False}, {"indent": 1}])

    def text():
        written = json.dumps(random_document(Random(random.choice(seeds)), random), **style)
        return written.replace(*random.choice(EDITS)) if random.random() < 0.15 else written

    return [
        {"doc": text()} | random.choice([{}, {}, {}, {"a": ""}, {"b": "old"}]) for _ in range(20)
    ]


def assert_agrees(text, events):
    outcome = Outcome()
    compile_rule(text).apply(events, outcome)
    assert summary(outcome) == summary(Interpreter(text).run(events)), text


def random_options(random):
    options = {
        "mode": random.choice(list(MODES)),
        "fmt": random.choice(["simple", "full", "parent", "{parent_list[1]}-{current}"]),
        "depth": random.choice([1, 2, 100]),
        "expand_array": random.random() < 0.7,
        "include_node": random.choice(["", "", "(?s).*"]),
    }
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def test_remembered_names_give_the_same_fields_in_the_same_order():
    # The interpreter prepares a step anew for each event, and so remembers nothing.
    random = Random(1)
    for _ in range(100):
        assert_agrees(f'e_json("doc", {random_options(random)})', random_events(random))


def similar_objects(random, count):
    """They share the order of their keys, but each key may be absent, or have another value."""
    leaves = [0, 12, -7, 10**25, 1.5, -0.0, 0.0001, True, None, "", "é{\ud83d", ": "]
    leaves += ['"/é\n'] * random.choice([0, 0, 4])
    rare = [*leaves, 1e-05, 0.1 + 0.2, 1e22, '"', {}, []]

    def varied(value):
        if isinstance(value, dict):
            return {key: varied(item) for key, item in value.items() if random.random() < 0.95}
        if isinstance(value, list):
            return [varied(item) for item in value if random.random() < 0.9]
        return random.choice(rare) if random.random() < 0.02 else value

    def model(depth):
        if depth == 0 or (depth < 3 and random.random() < 0.2):
            return {key: model(depth + 1) for key in random.sample(KEYS[:-1], 4 - depth)}
        if depth < 3 and random.random() < 0.2:
            return [model(depth + 1) for _ in range(2)]
        return random.choice(leaves)

    usual = model(0)
    return [varied(usual) for _ in range(count)]


def spelt(random, documents, end=""):
    """Give an event for each document. Some are misspelt, or have a field of a leaf's name."""
    separators, is_ascii = random.choice([",:", (", ", ": ")]), random.random() < 0.15
    for document in documents:
        text = json.dumps(document, separators=separators, ensure_ascii=is_ascii) + end
        if random.random() < 0.15:
            at = random.randrange(len(text))
            text = (
                text[:at]
                + random.choice(["", *'0-.,"{}[] \t\\'])
                + text[at + random.randrange(2) :]
            )
        yield {"doc": text} | random.choice([{}, {}, {}, {"a": ""}, {"b": "old"}])


@pytest.fixture
def count_unparsed(monkeypatch):
    """Layouts are learnt at once. The result checks a rule, and counts what it did not flatten."""
    monkeypatch.setattr(layouts, "_FIRST_WAIT", 1)
    monkeypatch.setattr(layouts, "_SAMPLES", 8)
    calls, flatten = [], Flattener.flatten
    monkeypatch.setattr(Flattener, "flatten", lambda *given: calls.append(1) or flatten(*given))

    def count(text, events):
        calls.clear()
        expected, outcome = Interpreter(text).run(events), Outcome()
        plain = len(calls)
        compile_rule(text).apply(events, outcome)
        assert summary(outcome) == summary(expected), text
        return 2 * plain - len(calls)

    return count


@pytest.mark.parametrize(("end", "least"), [("", 400), ("\n", 300)])
def test_a_learnt_layout_gives_the_fields_that_parsing_does(count_unparsed, end, least):
    random, unparsed = Random(2), 0
    for _ in range(30):
        events = list(spelt(random, similar_objects(random, 50), end))
        unparsed += count_unparsed(f'e_json("doc", {random_options(random)})', events)
    assert unparsed > least


@pytest.mark.parametrize(
    "options",
    [*(f"mode={mode!r}" for mode in MODES), "exclude_node='b'", "exclude_path='doc.c', depth=1"],
)
def test_an_object_of_strings_gives_the_fields_that_flattening_does(count_unparsed, options):
    random, values = Random(3), [*TEXTS, *["x"] * 30, 1, None, {"c": "y"}]
    documents = [{key: random.choice(values) for key in random.sample(KEYS, 2)} for _ in range(150)]
    assert count_unparsed(f'e_json("doc", {options})', list(spelt(random, documents))) > 5


def test_an_empty_leaf_in_a_layout_overrules_an_earlier_one_of_its_name(count_unparsed):
    documents = [{"id": 1, "to": {"id": last}} for last in [2, "", None] * 6]
    assert count_unparsed('e_json("doc")', [{"doc": json.dumps(each)} for each in documents]) > 5


def test_a_split_by_a_learnt_layout_gives_the_items_that_parsing_does(count_unparsed):
    random, unparsed = Random(6), 0
    paths = [None, "a", "*[]", "*[]", "a[0]", "a[*].b", "a[?b!='x']", "*", "a[:1]"]
    removals = ['e_drop_fields("doc", "item")', 'e_drop_fields("doc")', 'e_keep_fields(".")', ""]
    for _ in range(30):
        objects, path = similar_objects(random, 20), random.choice(paths)
        lists = [random.choices([*objects, "x", [objects[0]]], k=2) for _ in range(25)]
        documents = [{"a": items, "b": items[2 - (n % 3) :]} for n, items in enumerate(lists)]
        text = f'e_split("doc", jmes={path!r}, output="item")\n'
        text += f'e_json("item", {random_options(random)})\n{random.choice(removals)}\n'
        events = list(spelt(random, documents if path else lists, "\n" * (len(text) % 2)))
        unparsed += count_unparsed(text + "\n".join(later_steps(random)), events)
    assert unparsed > 80


@pytest.mark.parametrize(
    ("path", "odd"),
    [
        (None, '\b0,{"n":1}'),
        (None, '[{{"n":1}:2}]'),
        (None, '["{"n":1}"]'),
        (None, '[{"n":1},{"n":01},{"n":-0},{"n":1e5}]'),
        (None, '[{"n":1},{"n":1,"n":2},"x",{"n":-0},{"n":1.0},{"n":3}]'),
        (None, json.dumps([{"n": n} for n in range(1003)], separators=",:")),
        ("*", '{"a":0,"b":{"n":1},"a":{"n":2}}'),
        ("*", '{"a":{"n":1},"a":{"n":2}}'),
    ],
    ids=["backspace", "key", "string", "invalid", "mixed", "many", "reordered", "replaced"],
)
def test_an_odd_text_is_split_alike_once_a_layout_is_learnt(count_unparsed, path, odd):
    usual = {"doc": '{"a":{"n":1}}' if path else '[{"n":1}]'}
    text = f'e_split("doc", jmes={path!r}, output="item")\ne_json("item")'
    assert count_unparsed(text, [usual] * 12 + [{"doc": odd}]) >= 3


def test_the_levels_inside_an_item_count_towards_the_limit_on_nesting(monkeypatch):
    monkeypatch.setattr(layouts, "_FIRST_WAIT", 1)
    rule = compile_rule(f'e_split("doc", jmes="{"a[]." * 99}a[]", output="item")\ne_json("item")')
    usual, deeper = (f'{{"a":{item}}}' for item in ('{"n":1}', '[{"n":1}]'))
    events = [{"doc": '{"a":[' * 99 + item + "]}" * 99} for item in [usual] * 70 + [deeper]]
    [failure] = rule.run(events).failures
    assert "nested deeper" in failure.reason


@pytest.mark.parametrize("mode", MODES)
def test_a_mode_treats_the_last_leaf_of_each_name_as_it_would_any_value(mode):
    random = Random(5)
    events = [event for _ in range(10) for event in random_events(random)]
    alone = compile_rule('e_json("doc", mode="overwrite")')
    results = compile_rule(f'e_json("doc", mode="{mode}")').run(events).outputs
    for event, result in zip(events, results, strict=True):
        for name, text in alone.run([{"doc": event["doc"]}]).outputs[0].fields.items():
            MODES[mode].write(event, name, text)
        assert list(result.fields.items()) == list(event.items())


def test_threads_may_share_a_rule_that_flattens():
    rule = compile_rule('e_json("doc")')
    events = [{"doc": json.dumps({f"k{n}": n for n in range(20)} | {"empty": ""})}] * 500
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(rule.run, [events] * 8))
    finally:
        sys.setswitchinterval(interval)
    assert results == [rule.run(events)] * 8


def test_the_items_of_a_split_are_text_to_every_step_that_looks():
    random = Random(4)
    for _ in range(100):
        split = 'e_split("doc", jmes="*", output="item")'
        assert_agrees("\n".join([split, *later_steps(random)]), random_events(random)[:5])


def selection(select, document):
    try:
        return repr(select(document))
    except (TypeError, ValueError) as error:
        return str(error)


@pytest.mark.parametrize(
    "path", [*PATHS, *FILTERS, *BUILDERS, "*.a[*].*", "a[][]", "* | [0]", "@", "[*][-1]"]
)
def test_a_compiled_path_selects_what_jmespath_does(path):
    select, random = compile_jmes(path), Random(3)
    assert only_selects(select) == (path not in (*BUILDERS, "[a, b]"))
    for _ in range(300):
        document = random_document(random, random, depth=random.randint(0, 1))
        assert selection(select, document) == selection(jmespath.compile(path).search, document)


def test_a_value_that_json_lacks_is_as_true_as_it_is_to_jmespath():
    path, values = "[*].[!@, @ || 'no', @ && 'yes']", [(), (0,), b"", b"x", 0, False]
    assert repr(compile_jmes(path)(values)) == repr(jmespath.search(path, values))


def test_fields_that_are_read_in_turn_are_each_parsed_once(monkeypatch):
    parsed = []
    monkeypatch.setattr(json_paths, "_decode", lambda text: parsed.append(text) or json.loads(text))
    event = {name: json.dumps({"k": name}) for name in "abcd"}
    reads = ", ".join(f'dct_get(v("{name}"), "k")' for name in "abcd" * 3)
    [output] = compile_rule(f'e_set("all", op_add({reads}))').run([event]).outputs
    assert output.fields["all"] == "abcd" * 3
    assert parsed == list(event.values())


def test_a_long_field_is_not_parsed_again_after_it_is_expanded(monkeypatch):
    parsed = []
    monkeypatch.setattr(json_paths, "_decode", lambda text: parsed.append(text) or json.loads(text))
    event = {"doc": json.dumps({"a": [*range(500)]})}
    text = 'e_json("doc", depth=1)\ne_set("b", json_select(v("doc"), "a[7]"))'
    [output] = compile_rule(text).run([event]).outputs
    assert output.fields["b"] == "7"
    assert parsed == [event["doc"]]


OBJECTS = [
    *['json_parse(v("doc"))', 'json_select(v("doc"), "a")', 'json_select(v("item"), "*|[0]")'],
    *['dct_make("a", v("b"), "item", v("a"))', 'dct_delete(v("item"), "a", "b")', "{}"],
    *['{"a": (v("a"), 1)}', '{1: v("a")}', '{"a": str_encode(v("doc"))}', 'url_parse(v("doc"))'],
    *['str_split(v("doc"), ",")', 'dct_values(v("doc"))', '[(v("a"), 1)]', 'v("doc")'],
]
OBJECT_READS = [
    'e_set("b", op_add(json_select(v("item"), "a"), [2]))',
    'e_set("c", json_parse(v("a"), default=1), "b", dct_keys(v("item")))',
    'e_set("c", v("b") or v("item"), "b", dct_get(v("a"), "1"))',
    'e_json("a", jmes="b", output="item")',
    'e_set("c", lst_get(v("item"), 0), "b", json_select(v("a"), "[0]"))',
    'e_set("c", v("b") and json_select(v("item"), "b"), "b", json_select(v("item"), "a.a"))',
    'e_json("doc")',
]


def test_a_field_that_holds_the_object_it_was_set_to_acts_as_its_text():
    random = Random(7)
    for _ in range(80):
        steps = later_steps(random) + random.choices(OBJECT_READS, k=random.randint(0, 2))
        sets = [f'e_set("{name}", {random.choice(OBJECTS)})' for name in ("item", "a", "item")]
        steps += [random.choice(["{}", 'e_if(v("b"), {})']).format(step) for step in sets[1:]]
        random.shuffle(steps)
        assert_agrees("\n".join([sets[0], *steps]), random_events(random)[:8])


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ('{"a": json_parse(v("doc"))}', '{"a":' * NESTING_DEPTH + "1" + "}" * NESTING_DEPTH),
        ('{"a": v("doc")}', "\0" * (VALUE_BYTES // 6)),
    ],
    ids=["deep", "long"],
)
def test_an_object_whose_text_is_over_a_limit_fails_though_it_is_dropped(value, text):
    rule = compile_rule(f'e_set("item", {value})\ne_json("item")\ne_drop_fields("item")')
    (failure,) = rule.run([{"doc": text}]).failures
    assert "the limit of" in failure.reason
