import itertools
import json

from slsrt.core.events import DEFAULT_DESTINATION, Destination
from slsrt.core.outcome import Outcome
from slsrt.rules.rule import compile_rule
from tests.support import printed


def test_an_outcome_is_grouped_as_it_now_is():
    rule, outcome = compile_rule('e_if(v("to"), e_output(v("to")))'), Outcome()
    first, second, third = {"to": "a"}, {"n": "2"}, {"to": "a", "n": "3"}
    rule.apply([first], outcome)
    assert outcome.by_destination() == {Destination("a"): [first]}
    rule.apply([second, third], outcome)
    grouped = {Destination("a"): [first, third], DEFAULT_DESTINATION: [second]}
    assert outcome.by_destination() == grouped
    outcome.truncate(0)
    assert outcome.by_destination() == {}


def test_outputs_are_grouped_in_the_order_of_their_routes():
    rule = compile_rule('e_if(v("to"), e_output(v("to")))')
    for targets in itertools.product(["", "a", "b"], repeat=4):
        outcome, wanted = Outcome(), {}
        rule.apply([{"to": to, "n": str(n)} for n, to in enumerate(targets)], outcome)
        for event, route in outcome.routed():
            wanted.setdefault(route.destination, []).append(event)
        assert list(outcome.by_destination().items()) == list(wanted.items())


def test_a_replay_warns_of_a_loop_until_it_is_told_the_jobs_project(slsrt, tmp_path):
    sinks = [{"name": "out", "project": "shop", "logstore": "clean"}]
    job = {"script": 'e_output(logstore=v("content"))', "logstore": "raw", "sinks": sinks}
    (tmp_path / "job.json").write_text(json.dumps({"configuration": job}))
    (tmp_path / "in.log").write_text("raw\nclean\n")

    unsure = slsrt("replay", "job.json", "in.log")
    assert (unsure.returncode, len(printed(unsure))) == (0, 2)
    assert "possible source loop: 1 event" in unsure.stderr
    assert "if the job is in the project shop" in unsure.stderr

    elsewhere = slsrt("replay", "job.json", "in.log", "--param=slsrt.project=other")
    assert (elsewhere.stdout, "warning" in elsewhere.stderr) == (unsure.stdout, False)
