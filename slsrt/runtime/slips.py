"""The slips that a run's data points to. A warning needs evidence: a near miss, or many misses."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher

from msgspec import Struct

from slsrt.core.diagnostics import nearest
from slsrt.core.tables import STAR
from slsrt.core.wording import quote_key
from slsrt.rules.probe import Site
from slsrt.rules.rule import Rule
from slsrt.rules.source import RuleSource
from slsrt.runtime.plan import RulePlan
from slsrt.runtime.survey import Survey
from slsrt.runtime.tally import Sighting, Tally

ENOUGH_MISSES = 20
_TABLE_KEYS_COMPARED = 1000
# The service and slsrt read these themselves.
_SETTINGS = ("system.", "config.", "slsrt.")


class Slip(Struct, frozen=True):
    code: str
    rule_line: int | None
    message: str


def find_slips(plan: RulePlan, rule: Rule, tally: Tally) -> list[Slip]:
    """`plan` must be prepared, and `tally` must come from a run under a `Survey`."""
    slips = [
        *unused_parameters(rule.source, rule.parameters_read).values(),
        *_absent_fields(tally),
        *_fruitless_lookups(plan, tally),
    ]
    return sorted(slips, key=lambda slip: (slip.rule_line or 0, slip.message))


def unused_parameters(source: RuleSource, read: Collection[str]) -> dict[str, Slip]:
    """The keys are their names. No value is shown, since it may be a key."""
    is_spl = source.language == "spl"
    why = "; SPL takes no parameters, so write the value into the script" if is_spl else ""
    return {
        name: Slip("unused-parameter", None, f"the rule never uses the parameter {name}{why}")
        for name in source.params
        if name not in read and not name.startswith(_SETTINGS)
    }


def _absent_fields(tally: Tally) -> Iterator[Slip]:
    for (name, removed_on), sighting in tally.fields.items():
        if sighting.is_found:
            continue
        # A rule that reads two like names, and allows for the absence of one, means both.
        meant = [key.name for key in tally.fields] if sighting.is_optional else [name]
        others = [str(other) for other in sighting.samples if other not in meant]
        alike = [other for other in others if _is_misspelling(name, other)]
        # A capture often lacks the fields that the service adds to every event.
        is_expected = not (sighting.is_optional or name.startswith("__"))
        if alike or (is_expected and sighting.misses >= ENOUGH_MISSES):
            message = f"no event had the field {quote_key(name)} here"
            if removed_on and not alike:
                message += f"; line {removed_on} may have removed it"
            if other := nearest(name, alike, cutoff=0) or nearest(name, others):
                message += f"; the nearest that they had is {quote_key(other)}"
            yield Slip("absent-field", sighting.line, message)


def _is_misspelling(name: str, other: str) -> bool:
    """Names such as `client_id` and `client_ip`, or `tag` and `tags`, are often both meant."""
    words, other_words = (re.findall(r"[^\W\d_]+|\d+", each.lower()) for each in (name, other))
    if "".join(words) == "".join(other_words):
        return True
    unlike = [pair for pair in itertools.zip_longest(words, other_words) if pair[0] != pair[1]]
    if len(unlike) != 1 or None in unlike[0]:
        return False
    short, long = sorted(unlike[0], key=len)
    if len(long) < 4 or long.isdigit() or long == f"{short}s":
        return False
    return sorted(short) == sorted(long) or SequenceMatcher(None, short, long).ratio() >= 0.8


def _fruitless_lookups(plan: RulePlan, tally: Tally) -> Iterator[Slip]:
    missed = {span: sighting for span, sighting in tally.lookups.items() if not sighting.is_found}
    for site in plan.compile(Survey()).sites if missed else ():
        if (sighting := missed.get(site.span)) and (message := _explain(site, sighting)):
            yield Slip("look-up-never-hit", site.line, f"this look-up never hit: {message}")


def _explain(site: Site, sighting: Sighting) -> str | None:
    tried = [quote_key(key) for key in sighting.samples if key is not None]
    is_often = sighting.misses >= ENOUGH_MISSES
    if not (tried and site.table and (contents := site.table.read())):
        what = (
            f"the events have keys such as {tried[0]}"
            if tried
            else "nothing in it matched an event"
        )
        return what if is_often else None
    listed = list(itertools.islice(contents[0].list_keys(), _TABLE_KEYS_COMPARED))
    if not listed:
        return f"the events have keys such as {tried[0]}, and the table is empty"
    if not (keys := [quote_key(key) for key in listed if key != STAR]):
        return None
    pair = _same_but_for_format(tried, keys)
    expects_misses = contents[1] is not None or quote_key(STAR) in "".join(keys)
    shapes = _shapes(key for key in tried if any(map(str.isalnum, key)))
    if pair or is_often or (shapes and shapes.isdisjoint(_shapes(keys)) and not expects_misses):
        return "the events have keys such as {}, and the table such as {}".format(
            *(pair or (tried[0], keys[0]))
        )
    return None


def _same_but_for_format(tried: Iterable[str], keys: Collection[str]) -> tuple[str, str] | None:
    def bare(key: str) -> str:
        return re.sub(r"\.0+\b|(?<![\d.])0+(?=\d)|[\W_]", "", key.lower())

    known = {bare(key): key for key in reversed(list(keys))}
    return next(((key, known[bare(key)]) for key in tried if bare(key) in known), None)


def _shapes(keys: Iterable[str]) -> set[str]:
    """A key's shape is its punctuation, and whether each word between is a number."""
    return {re.sub(r"[^\W_]+", lambda word: "9" if word[0].isdigit() else "a", key) for key in keys}
