"""A result's `failed.jsonl`, read as the events that failed, so that they can be run again."""

from dataclasses import dataclass

from slsrt.captures.formats.json import parse_object
from slsrt.captures.formats.layout import BadRecord, Layout
from slsrt.core.events import Event


@dataclass(frozen=True)
class FailedEvents(Layout):
    for_typing: bool

    def parse(self, record: str) -> Event:
        members = parse_object(record, for_typing=False)
        if "target" in members:
            raise BadRecord("it holds a rule's output, and not the event that was read")
        if "event" not in members:
            raise BadRecord("it holds no event to run again")
        return parse_object(members["event"], for_typing=self.for_typing)
