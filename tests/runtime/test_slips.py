import json

import pytest

from slsrt.captures.chunks import CHUNK_BYTES
from slsrt.rules.source import RuleSource
from slsrt.runtime.plan import RulePlan
from slsrt.runtime.records import Group
from slsrt.runtime.slips import ENOUGH_MISSES, find_slips
from slsrt.runtime.tally import Tally

EVENT = {"id": "7", "level": "INFO", "client_ip": "a", "body": '{"status": 200}', "tags": "x"}


def slips(text, events, **params):
    plan = RulePlan(source=RuleSource(text, "spl" if text[0] in "*." else "dsl", params=params))
    tally, transformer = Tally(), plan.transformer(surveys=True)
    for position, start in enumerate(range(0, len(events), 150)):
        transformer.transform(
            Group(position, events[start : start + 150], 0), tally, lambda _: None
        )
    return [f"{slip.rule_line}: {slip.message}" for slip in find_slips(plan, plan.compile(), tally)]


@pytest.mark.parametrize(
    "rule",
    [
        'e_set("a", v("levle"))',
        'e_set("levle", str_lower(v("levle", default="")))',
        'e_if(e_has("levle"), DROP)',
        'e_drop(e_search("id==7 and levle==1"))',
        'e_drop(e_match("levle", "x"))',
        'e_regex("levle", "(?P<a>x)")',
        'e_kv("levle")',
        'e_dict_map({"a": "b"}, "levle", "c")',
        'e_rename("levle", "a")',
        "* | where levle = 'x'",
        "* | extend levle = coalesce(levle, '')",
        "* | parse-json levle",
        "* | project-rename a = levle",
    ],
)
def test_a_misspelt_field_shows_in_a_single_event(rule):
    assert slips(rule, [EVENT]) == [
        '1: no event had the field "levle" here; the nearest that they had is "level"'
    ]


@pytest.mark.parametrize(
    "rule",
    [
        'e_json("body")\ne_set("a", v("stauts"))',
        'e_regex("body", r"(?P<status>\\d+)")\ne_set("a", v("stauts"))',
        "* | parse-regexp body, '(\\d+)' as status\n| extend a = stauts",
    ],
)
def test_the_nearest_field_may_be_an_extracted_one(rule):
    assert slips(rule, [EVENT])[0].endswith('"stauts" here; the nearest that they had is "status"')


@pytest.mark.parametrize("read", ["", ", b = json_extract_scalar(zone1, '$.a')"])
@pytest.mark.parametrize("extra", [{}, {"zone1": "1"}])
def test_a_field_that_pieces_lack_is_offered_only_if_the_event_had_it(read, extra):
    rule = f"* | expand-values body | extend a = zone2{read} | project-away zone1"
    found = "".join(slips(rule, [EVENT | extra] * ENOUGH_MISSES))
    assert '"zone2"' in found
    assert ('had is "zone1"' in found) == bool(extra)


@pytest.mark.parametrize(
    ("name", "hint"), [("content", ""), ("client", '; the nearest that they had is "client_ip"')]
)
def test_another_field_is_offered_only_if_it_is_near(name, hint):
    found = slips(f'e_set("a", v("{name}"))', [EVENT] * ENOUGH_MISSES)
    assert found == [f'1: no event had the field "{name}" here{hint}']


@pytest.mark.parametrize(
    "rule",
    [
        'e_set("a", v("zone"))',
        "* | where zone = 'a'",
        'e_dict_map({"8": "a", "*": "b"}, "id", "a")',
        'e_dict_map({"8": "a"}, ["id", "level"], "a")',
        'e_table_map(tab_parse_csv("id,level,a\\n8,*,b"), ["id", "level"], "a")',
        'e_dict_map({"8": "a"}, "level", "a", missing="b")',
        'e_search_dict_map({"id==8": "a"}, "a")',
        'e_set("a", dct_get({"8": "a"}, v("id"), default="b"))',
        "* | extend a = element_at(map(array['8'], array['a']), id)",
    ],
)
def test_without_a_near_miss_it_takes_many_misses(rule):
    assert slips(rule, [EVENT] * (ENOUGH_MISSES - 1)) == []
    assert len(slips(rule, [EVENT] * ENOUGH_MISSES)) == 1
    assert slips(rule, [*[EVENT] * 400, {"id": "8", "level": "8", "zone": "a"}]) == []


@pytest.mark.parametrize("key", ['"7.0"', '"007"', '" 7"', '"id-7"', "7"])
def test_a_key_in_another_format_shows_in_a_single_event(key):
    assert slips(f'e_set("a", dct_get({{{key}: "a"}}, v("id")))', [EVENT]) == [
        f'1: this look-up never hit: the events have keys such as "7", and the table such as {key}'
    ]


@pytest.mark.parametrize(
    "rule",
    [
        'e_set("a", v("zone", default=""), "b", v("zone"))',
        'e_set("a", v("Level", "level"))',
        'e_set("a", op_coalesce(v("zone"), "x"))',
        'e_if(v("zone"), e_set("a", v("town")))',
        'e_if(op_eq(v("zone"), None), DROP)',
        'e_if(op_and(e_has("zone"), op_gt(v("size"), "1")), DROP)',
        'e_drop(e_search("zone: * or id==8 and town==x"))',
        'e_if(e_has("client_id"), DROP, e_has("tag"), DROP)',
        'e_if(e_search("id==8"), e_set("alert", 1))\ne_drop(e_search("alert==1"))',
        'e_regex("id", "7(?P<rest>.+)?")\ne_set("a", v("rest"))',
        'e_set("a", v("__topic__"))',
        'e_drop_fields("a")\ne_if(e_search("id==8"), e_set("a", 1))\ne_set("b", v("a"))',
        'e_pack_fields("all")\ne_set("b", v("all"))',
        ".let a = * | project id; $a; * | extend b = level",
        'e_dict_map({"info": "i"}, "level", "a")',
        'e_dict_map({"*": "i"}, "level", "a")',
        'e_set("a", dct_get(v("body"), "other"))',
        "* | where zone is null",
        "* | extend a = if(zone is not null, town, coalesce(area, 'x'))",
        "* | extend a = if(id = '8', 'x') | where a = 'x'",
        "* | parse-regexp id, '(x)' as a | parse-csv a as b | extend c = b",
        "* | extend a = transform(array[1], x -> x + 1)",
    ],
)
def test_a_sound_rule_gets_no_warning(rule):
    assert slips(rule, [EVENT] * 200) == []


@pytest.mark.parametrize(
    "rule",
    [
        'e_set("a", v("id"))\ne_drop_fields("i.")\ne_set("b", v("id"))',
        'e_set("id", 1)\ne_rename("id", "key")\ne_set("b", v("id"), "c", v("key"))',
        'e_set("id", 1)\ne_keep_fields("level")\ne_set("b", v("id"), "c", v("level"))',
        "* | extend a = id\n| project-away id\n| extend b = id",
        "* | extend id = '1'\n| project key = id, level\n| extend b = id, c = key, d = level",
        "* | extend a = id\n| project-rename key = id\n| extend b = id",
    ],
)
def test_a_field_that_is_read_after_its_removal(rule):
    (slip,) = slips(rule, [EVENT] * ENOUGH_MISSES)
    assert slip.startswith('3: no event had the field "id" here; line 2 may have removed it')


def test_unused_parameters():
    params = {"a": "1", "b": "2", "c": "secret", "system.process.batch_size": "9"}
    rule = 'e_set("x", "${a}", "y", res_local("b"))'
    assert slips(rule, [EVENT], **params) == ["None: the rule never uses the parameter c"]
    assert slips('e_set("x", res_local(v("id")))', [EVENT], **params) == []


def test_replay_warns_alike_on_any_number_of_workers(slsrt, tmp_path):
    table = 'res_rds_mysql("db.test", "u", "p", "shop", "users")'
    rule = f'e_table_map({table}, "id", "name")\ne_set("a", v("nmae"), "b", v("late"))\nDROP'
    (tmp_path / "rule.dsl").write_text(rule)
    (tmp_path / "users.csv").write_text("id,name\n" + "".join(f"{n}.0,x\n" for n in range(6000)))
    events = [{"id": str(n), "name": "x" * 4000} for n in range(2 * CHUNK_BYTES // 4000)]
    lines = map(json.dumps, [*events, {"late": "1"}])
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    found = []
    for shards in "1", "3":
        options = ("--resource", "shop.users=users.csv", "--shards", shards, "--out", shards)
        done = slsrt("replay", "rule.dsl", "in.jsonl", *options)
        assert done.returncode == 0
        assert (
            'warning: rule.dsl:1: this look-up never hit: the events have keys such as "0"'
            in done.stderr
        )
        found.append(json.loads((tmp_path / shards / "summary.json").read_text())["slips"])
    assert found[0] == found[1]
    assert [slip["code"] for slip in found[0]] == ["look-up-never-hit", "absent-field"]
