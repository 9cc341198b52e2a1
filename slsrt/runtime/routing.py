"""From the targets that a rule names to the logstores that a job writes, within its limits."""

import functools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from slsrt.core.diagnostics import Diagnostic
from slsrt.core.errors import ConfigError
from slsrt.core.events import Destination
from slsrt.core.limits import JobLimits
from slsrt.core.quotas import DynamicDestinations, beyond_dynamic_limit
from slsrt.core.sinks import Sink
from slsrt.rules.diagnostics import NamedDestination

UNNAMED_DATASET = "__UNNAMED__"
ALLOW_LOOP_PARAMETER = "slsrt.allow_source_loop"
PROJECT_PARAMETER = "slsrt.project"


class Place(NamedTuple):
    """A logstore, and the endpoint that the job's sink gives for it."""

    project: str
    logstore: str
    endpoint: str = ""

    def __str__(self) -> str:
        return f"{self.project}/{self.logstore}".removeprefix("/")


class Undeliverable(Exception):
    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Router(Struct, frozen=True):
    """Resolves destinations against the sinks that a job defines."""

    sinks: tuple[Sink, ...]
    project: str = ""
    source: str | None = None
    """The LOGSTORE or PROJECT/LOGSTORE that must not be written, since logs would loop."""

    def check_sinks(self, limits: JobLimits) -> None:
        for _code, message in self.sink_faults(limits):
            raise ConfigError(message)

    def sink_faults(self, limits: JobLimits) -> Iterator[tuple[str, str]]:
        """Yield the code and message of each fault for which a job is refused."""
        if (count := len(self.sinks)) > (most := limits.static_destinations):
            message = f"the job has {count} sinks; the limit is {most} static destinations"
            yield "too-many-targets", message
        for sink in self.sinks:
            if self._loops(self._place(sink, Destination())):
                yield "source-loop", f"the sink {sink.name!r}: {self._loop_reason}"

    @functools.lru_cache(maxsize=4096)  # noqa: B019 - a worker has one router for life
    def places(self, destination: Destination) -> tuple[Place, ...]:
        """Find where an output goes. A dataset may go to several sinks."""
        sinks = self.sinks_for(destination.name)
        if not sinks:
            name = destination.name or UNNAMED_DATASET
            raise Undeliverable(
                "unknown-target",
                f"transform_statement: output target {name} is not found in configurations",
            )
        places = tuple(self._place(sink, destination) for sink in sinks)
        if any(map(self._loops, places)):
            raise Undeliverable("source-loop", self._loop_reason)
        return places

    def refusal(self, destination: Destination) -> str | None:
        """Say why the outputs for a destination fail, if they do."""
        try:
            self.places(destination)
        except Undeliverable as error:
            return str(error)
        return None

    def possible_loop(self, destination: Destination) -> str | None:
        """A job file names no project, so a logstore with the source's name may be the source."""
        if self.project or not self.source or self.refusal(destination):
            return None
        for place in self.places(destination):
            if place.logstore == self.source:
                return (
                    f"these would fail if the job is in the project {place.project}, since {place} "
                    f"is then its own source; name the job's project in the parameter "
                    f"{PROJECT_PARAMETER}"
                )
        return None

    def sinks_for(self, name: str | None) -> Sequence[Sink]:
        if takers := [sink for sink in self.sinks if (name or UNNAMED_DATASET) in sink.datasets]:
            return takers
        if name is not None:
            return [sink for sink in self.sinks if sink.name == name][:1]
        return () if any(sink.datasets for sink in self.sinks) else self.sinks[:1]

    def _place(self, sink: Sink, destination: Destination) -> Place:
        project = destination.project or sink.project or self.project
        return Place(project, destination.logstore or sink.logstore, sink.endpoint)

    def _loops(self, place: Place) -> bool:
        project, _, logstore = (self.source or "").rpartition("/")
        return bool(logstore) and place[:2] == (project or self.project, logstore)

    @property
    def _loop_reason(self) -> str:
        return (
            f"{self.source} is the job's own source, so its logs would loop without end "
            f"(to allow that, set the advanced parameter {ALLOW_LOOP_PARAMETER} to true)"
        )


class DestinationQuota:
    """The destinations that a replay has taken so far. The first to come keep their places."""

    def __init__(
        self, limits: JobLimits, router: Router | None, named: Iterable[NamedDestination]
    ) -> None:
        self._static_limit = limits.static_destinations
        self.router = router
        self._names = {destination.name for destination, _ in named if destination.name}
        self._dynamic = DynamicDestinations[Hashable](limits.dynamic_destinations)
        self.assured = frozenset(map(Destination, {None, *self._names}))
        """The destinations that are admitted whatever comes before them."""

    def refusal(self, destination: Destination) -> str | None:
        """Admit a destination, or say why its data is discarded."""
        name = destination.name
        if name and name not in self._names and len(self._names) >= self._static_limit:
            return f"discarded: a job has at most {self._static_limit} static destinations"
        if destination.is_dynamic and not all(map(self._dynamic.admit, self._places(destination))):
            return f"discarded: {beyond_dynamic_limit(self._dynamic.limit)}"
        if name:
            self._names.add(name)
        return None

    def _places(self, destination: Destination) -> Sequence[Hashable]:
        """A bare rule's targets are taken to be different logstores of one project."""
        if self.router:
            return [place[:2] for place in self.router.places(destination)]
        return [destination._replace(name=None) if destination.logstore else destination]


def excess_targets(named: Iterable[NamedDestination], limits: JobLimits) -> Iterator[Diagnostic]:
    """Find the named targets that no job could define, as there are too many."""
    quota = DestinationQuota(limits, None, ())
    for destination, span in named:
        if quota.refusal(Destination(destination.name)):
            yield Diagnostic(
                "too-many-targets",
                span,
                f"{destination.name!r} is one target too many: a job has at most "
                f"{limits.static_destinations} static destinations",
                f"choose by project and logstore, which allows {limits.dynamic_destinations}",
            )


def undeliverable_targets(
    named: Iterable[NamedDestination], router: Router
) -> Iterator[Diagnostic]:
    """Find the targets whose events would all fail. The service starts such a job even so."""
    for destination, span in named:
        try:
            router.places(destination)
        except Undeliverable as error:
            datasets = dict.fromkeys(name for sink in router.sinks for name in sink.datasets)
            names = ", ".join(datasets or (sink.name for sink in router.sinks))
            mend = f"the job's sinks {'take the datasets' if datasets else 'are'}: {names}"
            yield Diagnostic(error.code, span, str(error), mend)
