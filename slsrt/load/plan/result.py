"""A plan, as `slsrt plan --json` prints it."""

from typing import Literal

from msgspec import Struct


class ScheduleStep(Struct, kw_only=True):
    at_seconds: float
    at: str
    """It is the same moment in words: a clock time, if the scenario has them."""
    action: Literal["split", "merge"]
    logstore: Literal["source", "destination"]
    shards: list[int]
    """A merge names the first of each run of neighbours."""
    parts: int
    shards_after: int


class ShardPlan(Struct, kw_only=True):
    target_lag_seconds: float
    headroom: float
    """This share of what the workers and quotas can take is left unused."""
    source_shards: int | None = None
    """If the schedule splits any, it is the most that it makes. It is None if no number will do."""
    destination_shards: int | None = None
    """Each destination needs this many."""
    peak_lag_seconds: float | None = None
    """It is that of the schedule or, if there is none, of a new logstore with those shards."""
    best_lag_seconds: float | None = None
    """If no number holds the target, no number does much better than this."""
    schedule: list[ScheduleStep] | None = None
    """It starts from the scenario's shards. It is empty if they suffice, and None if none can."""
    limits: list[str]
    """These sentences say what limits the job."""
    notes: list[str]
