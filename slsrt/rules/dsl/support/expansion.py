"""Making a field of each leaf of a field's JSON."""

from dataclasses import dataclass
from typing import Any

import msgspec

from slsrt.core.events import Event
from slsrt.rules.dsl.support.flattening import Flattener
from slsrt.rules.dsl.support.json_paths import parse_json, parse_once
from slsrt.rules.dsl.support.layouts import MISS_COST, MOST_CREDIT, LayoutLearner
from slsrt.rules.dsl.support.modes import WriteMode

NOT_JSON = "the field is not JSON"

# A longer text's value is kept, since a later step may read it, and a second parse would be slow.
_SHORT_TEXT = 1000
_decode_strings = msgspec.json.Decoder(dict[str, str]).decode


@dataclass(slots=True)
class Expansion:
    """The action of an `e_json` that expands the whole of the field `source`."""

    source: str
    flattener: Flattener
    mode: WriteMode
    learner: LayoutLearner
    split_text: str = ""
    """A split before this step leaves its text here, since its items may come without theirs."""
    flat_credit: int = MOST_CREDIT
    """Objects that hold only strings add to it, and others use it up. Then none is looked for."""

    def __call__(self, event: Event) -> str | None:
        value: Any = event.get(self.source)
        if value is None:
            return None
        learner, document = self.learner, value
        layout = learner.layout
        if type(value) is str:
            if layout and (found := layout.regex.fullmatch(value)):
                learner.credit += 1
                layout.write(found.groups(), event)
                return None
            if self.flat_credit > 0 and (keys := self.flattener.keys_that_are_names):
                try:
                    document = _decode_strings(value)
                except ValueError:
                    self.flat_credit -= MISS_COST
                else:
                    self.flat_credit += 1
                    are_plain = keys.issuperset(document) and all(document.values())
                    if are_plain and event.keys().isdisjoint(document):
                        event |= document
                        return None
        if type(document) is not dict and type(document) is not list:
            try:
                if type(value) is str and len(value) > _SHORT_TEXT:
                    document = parse_json(value)
                else:
                    document = parse_once(value)
            except ValueError:
                return NOT_JSON
        names = self.flattener.flatten(document, event, self.mode)
        learner.misses_to_ignore -= 1
        if layout or learner.misses_to_ignore < 0:
            learner.miss(value if type(value) is str else self.split_text, (document, names))
        return None
