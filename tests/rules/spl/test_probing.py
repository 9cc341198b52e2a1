from slsrt.rules.probe import Probe
from tests.rules.spl.running import probed


class Log(Probe):
    def __init__(self):
        self.calls = []

    def after(self, site, event):
        self.calls.append(("after", site.line, dict(event)))

    def branch(self, site, taken):
        self.calls.append(("branch", site.text, taken))

    def match(self, site, matched):
        self.calls.append(("match", site.text, matched))

    def copy(self, site, event):
        self.calls.append(("copy", site.line, dict(event)))

    def warn(self, line, reason):
        self.calls.append(("warn", line))

    def output(self, site, event, route):
        self.calls.append(("output", site and site.text, route.destination.name))

    def drop(self, site, event):
        self.calls.append(("drop", site.line))


SCRIPT = """.let odd = * | expand-values q
| where regexp_like(q, '[13]')
| parse-regexp q, '(9)' as nine
| extend q = if(q = '1', 1 / 0);
$odd;"""


def test_sites_cover_stages_conditions_and_regexes():
    assert [(site.kind, site.text) for site in probed(SCRIPT).sites] == [
        ("step", "expand-values q"),
        ("step", "where regexp_like(q, '[13]')"),
        ("branch", "regexp_like(q, '[13]')"),
        ("regex", "'[13]'"),
        ("step", "parse-regexp q, '(9)' as nine"),
        ("regex", "'(9)'"),
        ("step", "extend q = if(q = '1', 1 / 0)"),
        ("branch", "q = '1'"),
        ("step", "$odd"),
    ]


def test_a_probe_follows_each_piece_to_its_end():
    log = Log()
    probed(SCRIPT, log).run([{"q": "[1, 2]"}])
    assert log.calls == [
        ("copy", 1, {"q": "1"}),
        ("match", "'[13]'", True),
        ("branch", "regexp_like(q, '[13]')", True),
        ("after", 2, {"q": "1"}),
        ("match", "'(9)'", False),
        ("after", 3, {"q": "1"}),
        ("branch", "q = '1'", True),
        ("warn", 4),
        ("after", 4, {}),
        ("output", "$odd", "odd"),
        ("copy", 1, {"q": "2"}),
        ("match", "'[13]'", False),
        ("branch", "regexp_like(q, '[13]')", False),
        ("drop", 2),
    ]


def test_a_branch_spans_its_whole_condition():
    conditions = ["a is not null", "not like(a, 'x')", "cast(a as bigint) in (1, 2) or true"]
    arms = " ".join(f"when {condition} then 1" for condition in conditions)
    sites = probed(f"* | extend r = case {arms} end, s = if(b is null, 1)").sites
    assert [site.text for site in sites if site.kind == "branch"] == [*conditions, "b is null"]


def test_a_probe_that_is_not_stepwise_hears_of_a_text_that_comes_again():
    log = Log()
    log.is_stepwise = False
    probed("* | where regexp_like(a, 'x')", log).run([{"a": "x"}] * 3)
    assert log.calls.count(("match", "'x'", True)) == 3
