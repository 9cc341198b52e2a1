"""Generated code, probed or not, does just what the plain built-ins do."""

import copy
from random import Random

import pytest

from slsrt.core.outcome import Outcome
from slsrt.rules.codegen import fields
from slsrt.rules.context import Context
from slsrt.rules.diagnostics import RuleError
from slsrt.rules.probe import Probe
from slsrt.rules.rule import build_rule
from slsrt.rules.source import RuleSource
from tests.rules.compiler.interpreter import Interpreter
from tests.rules.compiler.random_rules import random_event, random_rule

RULES_PER_SEED = 60


def summary(outcome):
    return {
        "outputs": [(list(event.items()), route) for event, route in outcome.routed()],
        "dropped": outcome.dropped,
        "failures": [(f.event, f.line, f.reason.split("\nDetail: ")[-1]) for f in outcome.failures],
        "warnings": outcome.warnings,
    }


@pytest.mark.parametrize(("seed", "tracked"), [(0, 64), (1, 64), (2, 64), (3, 64), (4, 2)])
def test_random_rules_agree_with_the_interpreter(seed, tracked, monkeypatch):
    monkeypatch.setattr(fields, "MOST_TRACKED", tracked)
    random = Random(seed)
    compared = 0
    for _ in range(RULES_PER_SEED):
        text = random_rule(random)
        events = [random_event(random) for _ in range(30)]
        try:
            rules = [build_rule(RuleSource(text), Context(), probe) for probe in (None, Probe())]
        except RuleError:
            continue
        expected, untouched = summary(Interpreter(text).run(events)), copy.deepcopy(events)
        for rule in rules:
            outcome = Outcome()
            rule.apply(events, outcome)
            assert summary(outcome) == expected, text
            assert events == untouched, text
        compared += 1
    assert compared > RULES_PER_SEED * 0.7


def test_a_time_that_lacks_its_date_follows_the_clock_from_batch_to_batch():
    now = [20_000 * 86_400]
    text = 'e_set("at", dt_parsetimestamp(v("at")))'
    rule = build_rule(RuleSource(text), Context(clock=lambda: now[0]), None)
    for _ in range(2):
        now[0] += 86_400
        outcome = Outcome()
        rule.apply([{"at": f"00:00:0{second}"} for second in "11223"], outcome)
        assert [int(event["at"]) - now[0] for event in outcome.events] == [1, 1, 2, 2, 3]


def test_equal_values_that_differ_do_not_share_a_remembered_time():
    text = (
        'e_set("at", dt_str(op_if(v("z"), dt_parse("2025-03-09 08:00+08:00"), dt_parse(v("t")))))'
    )
    events = [{"z": z, "t": "2025-03-09 00:00Z"} for z in ("1", "")]
    outcome = Outcome()
    build_rule(RuleSource(text), Context(), None).apply(events, outcome)
    assert [event["at"][-6:] for event in outcome.events] == ["+08:00", "+00:00"]
