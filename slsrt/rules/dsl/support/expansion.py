"""Making a field of each leaf of a field's JSON."""

from dataclasses import dataclass
from typing import Any

from slsrt.core.events import Event
from slsrt.rules.dsl.support.flattening import Flattener
from slsrt.rules.dsl.support.json_paths import parse_once
from slsrt.rules.dsl.support.layouts import LayoutLearner
from slsrt.rules.dsl.support.modes import WriteMode

NOT_JSON = "the field is not JSON"


@dataclass(slots=True)
class Expansion:
    """The action of an `e_json` that expands the whole of the field `source`."""

    source: str
    flattener: Flattener
    mode: WriteMode
    learner: LayoutLearner
    split_text: str = ""
    """A split before this step leaves its text here, since its items may come without theirs."""

    def __call__(self, event: Event) -> str | None:
        value: Any = event.get(self.source)
        learner = self.learner
        layout = learner.layout
        if layout and type(value) is str and (found := layout.regex.fullmatch(value)):
            learner.credit += 1
            layout.write(found.groups(), event)
            return None
        if value is None:
            return None
        try:
            document = value if type(value) is dict or type(value) is list else parse_once(value)
        except ValueError:
            return NOT_JSON
        names = self.flattener.flatten(document, event, self.mode)
        learner.misses_to_ignore -= 1
        if layout or learner.misses_to_ignore < 0:
            learner.miss(value if type(value) is str else self.split_text, (document, names))
        return None
