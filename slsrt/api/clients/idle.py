"""Waiting until a server's jobs have dealt with all that was written."""

import math
import time
from typing import Any, Final, NamedTuple

from slsrt.api.clients.client import Client
from slsrt.api.clients.control import list_jobs, summarize_job
from slsrt.core.errors import SlsrtError
from slsrt.core.jobs import Counters, JobStatus
from slsrt.core.wording import counted
from slsrt.logstores.store.records import DISCARD_LOG, JOB_LOG

POLL_SECONDS: Final = 0.05
_SETTLED: Final = (JobStatus.RUNNING, JobStatus.STOPPED, JobStatus.SUCCEEDED, JobStatus.FAILED)


class JobFailedError(SlsrtError):
    """A job has failed with logs still unread, so no wait would bring its output."""


class _Job(NamedTuple):
    project: str
    status: JobStatus
    positions: list[tuple[int, int]]
    """Where it stands in each shard, and where that ends."""
    source: str
    sinks: set[str]
    names_destinations: bool
    """Its rule has a call that can write to a logstore that is no sink."""
    story: str
    source_seen_at: float
    """A local source is always in sight, so it has infinity here."""
    logged_at: float

    def may_have_unread(self, at: float) -> bool:
        return self.source_seen_at < at or any(position < end for position, end in self.positions)

    def may_write_to(self, places: set[str]) -> bool:
        others = places - {self.source, f"{self.project}/{JOB_LOG}"}
        return bool(others if self.names_destinations else places & self.sinks)

    def is_busy(self, at: float) -> bool:
        return self.status not in _SETTLED or (self.status.is_active and self.may_have_unread(at))


def wait_until_idle(client: Client, timeout: float, logstore: str | None = None) -> None:
    """Wait for every job of a server on this machine, whose clock this goes by.

    With a logstore, a failed job matters only if it leads there.
    """
    deadline = time.monotonic() + timeout

    def look_again(jobs: list[_Job], *, pause: bool) -> list[_Job]:
        if pause and time.monotonic() > deadline:
            raise TimeoutError(f"the jobs are still busy after {timeout:g} s{_stories(jobs)}")
        time.sleep(POLL_SECONDS if pause else 0)
        return _look(client)

    # Jobs are not all seen at one moment, and one may feed another, even through a remote
    # logstore. So nothing may have moved between two looks, or since each source was polled.
    jobs, moved_at, has_moved = _look(client), time.time(), True
    while (is_busy := any(job.is_busy(moved_at) for job in jobs)) or (jobs and has_moved):
        before, jobs = jobs, look_again(jobs, pause=is_busy)
        if has_moved := _places(jobs) != _places(before):
            moved_at = time.time()
    while any(_owes_entries(job, logstore, moved_at) for job in jobs):
        jobs = look_again(jobs, pause=True)

    concerned = jobs if logstore is None else _leading_to(logstore, jobs)
    failed = [job for job in concerned if job.status is JobStatus.FAILED]
    if failed := [job for job in failed if job.may_have_unread(moved_at)]:
        raise JobFailedError(f"a job has failed before reading all its logs{_stories(failed)}")


def _places(jobs: list[_Job]) -> list[object]:
    return [(job.status, job.positions) for job in jobs]


def _owes_entries(job: _Job, logstore: str | None, at: float) -> bool:
    """A job writes to its log only every second."""
    return logstore == f"{job.project}/{JOB_LOG}" and job.status.is_active and job.logged_at < at


def describe_jobs(client: Client) -> str:
    """Say what each job did with its events, in lines to end a message with."""
    return _stories(_look(client)) or "; the server has no jobs"


def _stories(jobs: list[_Job]) -> str:
    return "".join(f"\n  {job.story}" for job in jobs)


def _leading_to(logstore: str, jobs: list[_Job]) -> list[_Job]:
    places = {logstore}
    while more := {job.source for job in jobs if job.may_write_to(places)} - places:
        places |= more
    return [job for job in jobs if job.may_write_to(places)]


def _look(client: Client) -> list[_Job]:
    return [_job(project, shown) for project, shown in list_jobs(client)]


def _job(project: str, shown: dict[str, Any]) -> _Job:
    progress = shown["progress"] or {}
    shards = progress.get("shards", ())
    source, sinks = shown["configuration"]["logstore"], shown["configuration"]["sinks"]
    is_remote = "/" in source
    return _Job(
        project=project,
        status=JobStatus(shown["status"]),
        positions=[(shard["position"], shard["end"]) for shard in shards],
        source=source if is_remote else f"{project}/{source}",
        sinks={f"{sink['project'] or project}/{sink['logstore']}" for sink in sinks}
        | {f"{project}/{DISCARD_LOG}"},
        names_destinations=progress.get("may_name_destinations", False),
        story=_story(project, shown, sum(shard["backlog_logs"] for shard in shards)),
        source_seen_at=(progress.get("source_seen_at") or 0) if is_remote else math.inf,
        logged_at=progress.get("logged_at") or 0,
    )


def _story(project: str, shown: dict[str, Any], unread: int) -> str:
    summary = summarize_job(project, shown)
    progress = shown["progress"] or {}
    counts = {name: progress.get(name, 0) for name in Counters.__struct_fields__}
    parts = [f"read {counted(counts.pop('accept'), 'event')} of {summary['source']}"]
    parts += [f"{count:,} {name}" for name, count in counts.items() if count]
    parts += [f"{unread:,} still unread"] if unread else []
    if seen_at := progress.get("source_seen_at"):
        parts += [f"last polled {time.time() - seen_at:.0f} s ago"]
    story = f"{summary['job']} is {summary['status']}: {', '.join(parts)}"
    if summary["trouble"]:
        story += f". Cause: {summary['trouble']}"
    if counts["failed"] or counts["discarded"]:
        story += f". {project}/{DISCARD_LOG} holds what was lost, with the reasons"
    return story
