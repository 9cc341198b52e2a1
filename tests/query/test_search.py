"""What the random searches do not reach: the grammar's edges, and the index's finer settings."""

import pytest

from slsrt.logstores.index import index_with
from slsrt.query.grammar import parse_query
from slsrt.query.hits import BadQueryError
from tests.query.searching import Logstore

FIELDS = dict.fromkeys(["id", "msg", "file name", "source", "__tag__:zone"], "text")
FIELDS |= {"status": "long", "took": "double", "doc": "json", "doc.cost": "long"}
LOGS = {
    "a": {"msg": 'say "hi" | or not', "status": "200", "took": "1e3", "file name": "x.log"},
    "b": {"msg": "", "status": "9223372036854775807", "took": "nan", "source": "mine"},
    "c": {
        "status": "9223372036854775808",
        "msg": "用户login失败 took",
        "__source__": "192.0.2.1",
        "__topic__": "web/admin",
    },
    "d": {"doc": '{"cost": 7, "ok": true, "a.b": {"c": 1.50}, "all": [{"cost": 9}], "no": null}'},
    "e": {"doc": '{"cost": 8, "user": {"name": "dora", "note": "cut sho', "__tag__:env": "Prod 1"},
    "f": {"extra": "owner_id 100", "__tag__:zone": "cn east", "doc": "[" * 5000},
}


@pytest.fixture(scope="module")
def logstore(store):
    logstore = Logstore(store, "edges", index_with(FIELDS))
    logstore.put(*({"id": name} | log for name, log in LOGS.items()), protobuf=True)
    return logstore


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("  ", "abcdef"),
        ("NOT(id:a OR id:b) And not id:c", "def"),
        ("id:a or id:b id:c", "a"),
        ('msg:"| or not"', "a"),
        (r"msg:\"hi\"", "a"),
        ('"file name" : x.log', "a"),
        ("MSG:hi", "a"),
        ('msg:""', "b"),
        ("msg:*", "abc"),
        ('msg:", ;"', ""),
        ("status:9223372036854775807", "b"),
        ("status:9223372036854775806", ""),
        ("status > 200", "b"),
        ("status in (199 200]", "a"),
        ("status in [0 200)", ""),
        ("status:2*", ""),
        ("200", ""),
        ("took = 1000", "a"),
        ("took > -1e9", "a"),
        ("took", "c"),
        ("extra", "f"),
        ("owner_id>100", "f"),
        ("失败 and 用户 and LOGIN", "c"),
        ("log失败", ""),
        ("source:192.0.2.?", "c"),
        ("Source:mine", "b"),
        ("192.0.2.1", "c"),
        ("__topic__:web/admin", "c"),
        ("__topic__:web", ""),
        ('__tag__: env: "Prod 1"', "e"),
        ("__tag__:env:Prod", ""),
        ("prod", ""),
        ('"__tag__:zone":east', "f"),
        ("doc.cost >= 7", "de"),
        ("doc.cost:9 or doc.all:* or doc.no:*", ""),
        ("doc.ok:true and doc.a.b.c:1.50", "d"),
        ("doc.user.name:dora", "e"),
        ("doc.user.note:*", ""),
    ],
)
def test_a_search_finds(logstore, query, ids):
    assert "".join(logstore.ids(query)) == ids


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("(a", "at its end: expected ')'"),
        ("a) b", "character 2, near `) b`: this ')' closes nothing"),
        ('msg:"a | select 1', "this quote is never closed"),
        ("a and", "expected a word"),
        ("or a", 'write "or"'),
        ("msg:limit", 'write "limit"'),
        ("msg:(a or b)", "name the field in each condition"),
        ("msg:http://host", "needs double quotes"),
        ("status in [1, 5]", "with a space and no comma"),
        ("__tag__:env", "__tag__:NAME:VALUE"),
        ("extra:x", "key (extra) is not config as key value config"),
        ("msg:*out", "cannot start with a wildcard"),
        ("msg:/*", "cannot start with a wildcard"),
        ("a" * 64 + "*", "at most 64 characters"),
        ('a not (b or #"c d")', "phrase under not"),
        ('#"c d" | select 1', "phrase together with SQL"),
        ("* | ", "nothing follows the pipe"),
        ("(" * 5000, "nested over 50 deep"),
        ("a " * 129, "at most 128 conditions"),
    ],
)
def test_a_bad_search_is_refused(logstore, query, message):
    with pytest.raises(BadQueryError) as refusal:
        logstore.query(query)
    assert message in str(refusal.value)


def test_the_first_pipe_outside_double_quotes_ends_the_search():
    query = parse_query(r'"a|b" it\'s c\" | select "x" || ' + "'|'")
    assert query[1:] == (r'"a|b" it\'s c\" ', """ select "x" || '|'""")


def test_without_full_text_a_bare_word_is_looked_for_in_the_text_fields(store):
    keys = {"url": {"type": "text", "token": []}, "msg": {"type": "text", "token": [" ", r"\n"]}}
    logstore = Logstore(store, "keys-only", {"keys": keys})
    logstore.put({"id": "1", "url": "/a/b", "msg": "one\ntwo", "other": "three"})
    found = [logstore.ids(query) for query in ("/a/b", '"two one"', "a", "three", "msg")]
    assert found == [["1"], ["1"], [], [], []]


def test_json_leaves_are_limited_by_depth_or_by_the_list(store):
    key = {"type": "json", "token": [" "]}
    keys = {"all": key | {"index_all": True, "max_depth": 2}, "none": key}
    logstore = Logstore(store, "depths", {"keys": keys})
    logstore.put({"id": "1", "all": '{"a": {"b": "x", "c": {"d": "x"}}}', "none": '{"a": "x"}'})
    assert logstore.ids("all.a.b:x") == ["1"]
    for query in "all.a.c.d:x", "none.a:x":
        with pytest.raises(BadQueryError, match="is not config"):
            logstore.query(query)


def test_many_wildcards_do_not_backtrack(store):
    logstore = Logstore(store, "stars", index_with({}))
    logstore.put({"id": "1", "text": "a" * 100_000})
    assert logstore.ids("a*" * 30 + "b") == []
