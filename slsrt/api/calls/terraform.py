"""The two things that GetETL tells the Terraform provider, and no other client."""

from collections.abc import Mapping
from typing import Final, NamedTuple

from msgspec import Struct

from slsrt.api.http.messages import Request
from slsrt.api.http.signatures import find_key
from slsrt.core.jobs import JobStatus
from slsrt.logstores.store.jobs import Job

# This is the longest that the provider waits for RUNNING, by default.
_WAIT_SECONDS: Final = 300


class AccessKey(Struct, frozen=True, rename="camel"):
    access_key_id: str | None = ""
    access_key_secret: str | None = ""


class _Sink(AccessKey, frozen=True, kw_only=True):
    name: str


class _Configuration(Struct):
    sinks: list[_Sink]


class _Job(Struct):
    configuration: _Configuration


class GivenKeys(NamedTuple):
    signer: str
    """The id of the access key that signed the request."""
    by_sink: Mapping[str, AccessKey]


class SinkKeys:
    """The provider plans a change unless a sink's key reads back whole, as it was written.

    A secret is never stored, so these are held in memory.
    """

    def __init__(self) -> None:
        self._projects: dict[str, dict[str, GivenKeys | None]] = {}

    def put(self, project: str, job: str, keys: GivenKeys | None) -> None:
        self._projects.setdefault(project, {})[job] = keys

    def get(self, request: Request, job: str) -> Mapping[str, AccessKey]:
        """Only Terraform gets them, and only if it signs with the key that wrote them."""
        given = self._projects.get(request.project, {}).get(job)
        if given and given.signer == _signer(request) and _is_terraform(request):
            return given.by_sink
        return {}

    def forget_job(self, project: str, job: str) -> None:
        self._projects.get(project, {}).pop(job, None)

    def forget_project(self, project: str) -> None:
        self._projects.pop(project, None)


def given_keys(request: Request) -> GivenKeys | None:
    """Read the keys in a job's definition. Those of other clients are dropped."""
    if not _is_terraform(request):
        return None
    sinks = request.json(_Job, any_size=True).configuration.sinks
    return GivenKeys(_signer(request), {sink.name: sink for sink in sinks})


def shown_status(request: Request, job: Job, now: float) -> JobStatus:
    """The provider waits for RUNNING, but first asks when a job over a past range has ended."""
    may_be_waiting = _is_terraform(request) and now - job.modified_at < _WAIT_SECONDS
    return JobStatus.RUNNING if may_be_waiting and job.status is JobStatus.SUCCEEDED else job.status


def _is_terraform(request: Request) -> bool:
    return "Terraform-Provider/" in request.headers.get("user-agent", "")


def _signer(request: Request) -> str:
    """The gateway has verified the signature or, with no keys, refused other users."""
    return find_key(request.headers, secrets={})["id"]
