"""What became of a batch of events."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import repeat

from slsrt.core.events import DEFAULT_DESTINATION, DEFAULT_ROUTE, Destination, Event, Route

# Generated code bears this file name, and its line numbers are those of the rule. So any
# traceback, even the stack dump of a hung process, names the rule line.
RULE_FILENAME = "<rule>"


@dataclass(frozen=True, slots=True)
class Failure:
    """An input event that an ERROR dropped. `event` is the very object that the rule was given."""

    event: Event
    line: int | None
    reason: str
    outputs_before: int = field(default=0, compare=False)
    """How many outputs the earlier events had given."""


@dataclass(slots=True)
class Notice:
    """One kind of warning on one rule line: how often it arose, and the first event to show it."""

    count: int
    sample: Event


@dataclass(slots=True)
class Outcome:
    """A rule's results. It is filled in place, so that one can gather several batches.

    An input event is failed, or dropped (it gave no output), or gives one or more outputs.
    """

    events: list[Event] = field(default_factory=list)
    """Every output, in order, whatever its target."""
    routes: dict[int, Route] = field(default_factory=dict)
    """The keys are indexes in `events`, in order. Any other output takes the default route."""
    dropped: int = 0
    failures: list[Failure] = field(default_factory=list)
    warnings: dict[tuple[int, str], Notice] = field(default_factory=dict)
    """The keys are rule line and reason. A reason holds no event data, which keeps them few."""
    room_bytes: float = math.inf
    """How much more the events with many outputs may give between them, before one fails."""

    def warn(self, line: int, reason: str, event: Event) -> None:
        if notice := self.warnings.get((line, reason)):
            notice.count += 1
        else:
            self.warnings[line, reason] = Notice(1, dict(event))

    def truncate(self, count: int) -> None:
        """Withdraw all outputs but the first `count`, with their routes."""
        # A rule that was interrupted may have left a route for the output that was to come next.
        for index in range(count, len(self.events) + 1):
            self.routes.pop(index, None)
        del self.events[count:]

    def by_destination(self) -> dict[Destination, list[Event]]:
        """Group the outputs as they now are, keeping their order."""
        if not self.routes:
            return {DEFAULT_DESTINATION: self.events} if self.events else {}
        grouped: defaultdict[Destination, list[Event]] = defaultdict(list)
        events, start = self.events, 0
        for index, route in self.routes.items():
            if start < index:
                grouped[DEFAULT_DESTINATION] += events[start:index]
            grouped[route.destination].append(events[index])
            start = index + 1
        if start < len(events):
            grouped[DEFAULT_DESTINATION] += events[start:]
        return dict(grouped)

    def routed(self) -> Iterator[tuple[Event, Route]]:
        return zip(self.events, each_route(self.routes, len(self.events)), strict=True)


def each_route(routes: dict[int, Route], count: int) -> Iterable[Route]:
    """Give the route of each of `count` outputs, from the `routes` of their outcome."""
    if len(routes) == count:
        return routes.values()
    return map(routes.get, range(count), repeat(DEFAULT_ROUTE))


class EventTimeout(BaseException):
    """Raised by a timer inside a running rule. It fails that event, and no built-in catches it."""
