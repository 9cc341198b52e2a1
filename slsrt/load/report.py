"""The result of a load test: the contents of `report.json`."""

from typing import Literal

from msgspec import Struct

from slsrt.load.clock import Clock
from slsrt.load.run import EventCounts
from slsrt.runtime.summary import ProblemSummary


class ExpectationCheck(Struct, kw_only=True):
    name: str
    limit_seconds: float
    seconds: float | None
    passed: bool


class Annotation(Struct, kw_only=True):
    at_seconds: float
    until_seconds: float | None = None
    text: str
    """Shards that change together, as in a burst of auto-splits, have one annotation."""


class ShardReport(Struct, kw_only=True):
    shard: int
    begin_key: str
    end_key: str
    parents: tuple[int, ...]
    created_at_seconds: float | None
    closed_at_seconds: float | None
    retired_at_seconds: float | None
    written_bytes: int
    peak_lag_seconds: float
    blocked_seconds: dict[str, float]
    """It divides the time for which the shard was refused by the error's code."""
    seconds_spent: dict[str, float] = {}
    """It is the engine's account of the shard's time, over the whole run."""
    producer_wait_seconds: float = 0.0
    """This is the longest that a write waited for the shard's quota. Lag includes it."""
    lag_seconds: list[float]
    """It has each step's greatest. Like the next two, it has a value for every step of the run."""
    written_bytes_per_second: list[int]
    read_bytes_per_second: list[int]


class Timeline(Struct, kw_only=True):
    """One job's run, shard by shard. Where there are several, it is the one that lags most."""

    job: str = ""
    clock: Clock | None = None
    """It is there if the scenario has clock times. All other times count from the start."""
    step_seconds: float
    traffic_seconds: float
    ended_at_seconds: float
    marks: list[Annotation]
    shards: list[ShardReport]
    worker_bytes_per_second: float | None = None
    """The job's workers are paced at this, if they are paced."""
    produced_bytes_per_second: list[int] = []
    """The source was offered this. Like the next two, it has a value for every step."""
    producer_wait_seconds: list[float] = []
    seconds_spent: dict[str, list[float]] = {}
    """It is the account of the time of all shards together, in each step."""

    @property
    def worst_lags(self) -> list[float]:
        return [max(lags) for lags in zip(*(s.lag_seconds for s in self.shards), strict=True)]


class JobReport(Struct, kw_only=True):
    name: str
    source: str
    verdict: str
    findings: list[str]
    peak_lag_seconds: float
    drained_at_seconds: float | None
    events: EventCounts
    lag_seconds: list[float]
    """It has the worst shard's lag in each step of the timeline."""


class Baseline(Struct, kw_only=True):
    """The same scenario, simulated without its splits and merges."""

    peak_lag_seconds: float
    drained_at_seconds: float | None
    step_seconds: float
    lag_seconds: list[float]


class Report(Struct, kw_only=True):
    title: str
    mode: Literal["real", "simulated"]
    model: Literal["engine", "flow"] = "engine"
    """A long simulation treats traffic as a flow, rather than play each turn of the engine."""
    passed: bool
    verdict: str
    troubles: list[str]
    """These tell of failed events, discarded outputs and the like. Any fails the test."""
    findings: list[str]
    """It gathers those of the jobs, and those on shards."""
    shard_findings: list[str]
    """These say what the splits and merges came to."""
    warnings: list[str]
    checks: list[ExpectationCheck]
    peak_lag_seconds: float
    drained_at_seconds: float | None
    """It is None if logs were still unread when the test gave up."""
    producer_wait_seconds: float = 0.0
    """This is the longest that a write waited for the source's quota. Lag includes it."""
    passes_limit_at_seconds: float | None = None
    """A job that is falling behind would pass its limit of lag then, if the traffic went on."""
    lost: int | None
    duplicated: int | None
    could_repeat: int
    """The service saves checkpoints at intervals, and so could have sent this many twice."""
    kept_pace: bool | None
    late_seconds: float | None
    events: EventCounts
    write_retries: dict[str, int]
    setup: dict[str, str]
    sample_errors: list[ProblemSummary]
    without_splits: Baseline | None
    jobs: list[JobReport] = []
    """The figures above cover them all."""
    timeline: Timeline
