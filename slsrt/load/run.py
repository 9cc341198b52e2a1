"""What is known once a load test has run, in real time or in virtual time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from slsrt.load.recorder import Recorder


class EventCounts(Struct, kw_only=True):
    """Each event written is unread, or accepted. Each accepted is dropped, failed or output."""

    written: int
    unread: int
    accept: int
    delivered: int
    dropped: int
    failed: int
    discarded: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    recorder: Recorder
    events: Mapping[str, EventCounts]
    """They are kept by job."""
    lost: int | None = None
    duplicated: int | None = None
    """These two are None unless the events were looked for, or a commit was seen out of place."""
    model: Literal["engine", "flow"] = "engine"
    kept_pace: bool | None = None
    """It is true if the machine was quick enough for a real run to describe the service."""
    late_seconds: float | None = None
    """This is the greatest delay that the machine added."""
    warnings: list[str] = field(default_factory=list)


def estimated_events(recorder: Recorder) -> dict[str, EventCounts]:
    """Work out each job's counts from what its rule made of the sample."""
    counts = {}
    for name, record in recorder.jobs.items():
        workload = record.job.workload
        read = sum(history.position for history in record.histories.values())
        written = round(sum(record.producer.written.values()) * workload.group_events)
        accept = round(read * workload.group_events) if record.unread_groups else written
        counts[name] = EventCounts(
            written=written,
            unread=written - accept,
            accept=accept,
            delivered=round(read * sum(output.events for output in workload.outputs)),
            dropped=round(read * workload.dropped),
            failed=round(read * workload.failed),
            discarded=round(read * workload.discarded),
        )
    return counts
