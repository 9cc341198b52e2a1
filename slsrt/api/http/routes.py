"""Every call that the server answers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from typing import Final

from slsrt.api.calls import (
    consumers,
    faults,
    indexes,
    jobs,
    logs,
    logstores,
    processors,
    projects,
    queries,
    tags,
    writes,
)
from slsrt.api.faults import PATH as _FAULTS
from slsrt.api.http.errors import invalid, unsupported
from slsrt.api.http.messages import AnyReply, Request, as_reply
from slsrt.api.service import Service
from slsrt.logstores.http.errors import ApiError

# Calls that share a method and a path differ in one of these parameters, or in needing a project.
_SELECTORS: Final = ("type", "action")
# With these values a parameter asks for nothing. Clients send them by default.
_UNSET: Final = ("", "false")


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    path: str
    handler: Callable[..., object]
    selector: str = ""
    needs_project: bool = True
    takes: str = ""
    """The names of the query parameters that the call honours. Any other is refused."""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", self.path) + "/?")


_LOGSTORE = "/logstores/{logstore}"
_SHARD = _LOGSTORE + "/shards/{shard}"
_GROUPS = _LOGSTORE + "/consumergroups"
_GROUP = _GROUPS + "/{group}"
_INDEX = _LOGSTORE + "/index"
_JOBS = "/(?:jobs|etls)"
_JOB = _JOBS + "/{job}"
_PAGE = " offset size"
_QUERY = " ".join(queries.PARAMETERS)
_PULL = "cursor end_cursor count query processor pullMode"
_INGEST, _CONSUME = "/ingestprocessors", "/consumeprocessors"
_PROCESSORS = "processorName displayName" + _PAGE

CALLS: Final = (
    Operation("CreateProject", "POST", "/", projects.create, needs_project=False),
    Operation("GetProject", "GET", "/", projects.get, takes="crossRegion"),
    Operation(
        "ListProject",
        "GET",
        "/",
        projects.list_all,
        needs_project=False,
        takes="projectName description resourceGroupId crossRegion" + _PAGE,
    ),
    Operation("UpdateProject", "PUT", "/", projects.update),
    Operation("DeleteProject", "DELETE", "/", projects.delete, takes="forceDelete"),
    Operation(
        "ChangeResourceGroup",
        "PUT",
        "/resourcegroup",
        projects.change_resource_group,
        needs_project=False,
    ),
    Operation("TagResources", "POST", "/tag", tags.tag, needs_project=False),
    Operation("UntagResources", "POST", "/untag", tags.untag, needs_project=False),
    Operation(
        "ListTagResources",
        "GET",
        "/tags",
        tags.list_all,
        needs_project=False,
        takes="resourceType resourceId tags",
    ),
    Operation(
        "ListConfig",
        "GET",
        "/configs",
        projects.list_none("configs"),
        takes="configName logstoreName" + _PAGE,
    ),
    Operation(
        "ListLogtailPipelineConfig",
        "GET",
        "/pipelineconfigs",
        projects.list_none("configs"),
        takes="configName configType logstoreName" + _PAGE,
    ),
    Operation(
        "ListMachineGroup",
        "GET",
        "/machinegroups",
        projects.list_none("machinegroups"),
        takes="groupName" + _PAGE,
    ),
    Operation("GetProjectPolicy", "GET", "/policy", projects.get_policy),
    Operation("PutProjectPolicy", "POST", "/policy", projects.put_policy),
    Operation("DeleteProjectPolicy", "DELETE", "/policy", projects.delete_policy),
    Operation("CreateLogStore", "POST", "/logstores", logstores.create),
    Operation(
        "ListLogStores",
        "GET",
        "/logstores",
        logstores.list_all,
        takes="logstoreName mode telemetryType" + _PAGE,
    ),
    Operation("GetLogStore", "GET", _LOGSTORE, logstores.get),
    Operation("UpdateLogStore", "PUT", _LOGSTORE, logstores.update),
    Operation("DeleteLogStore", "DELETE", _LOGSTORE, logstores.delete),
    Operation(
        "GetLogStoreMeteringMode", "GET", _LOGSTORE + "/meteringmode", logstores.get_metering_mode
    ),
    Operation(
        "UpdateLogStoreMeteringMode",
        "PUT",
        _LOGSTORE + "/meteringmode",
        logstores.update_metering_mode,
    ),
    Operation("ListShards", "GET", _LOGSTORE + "/shards", logstores.list_shards),
    Operation(
        "SplitShard", "POST", _SHARD, logstores.split_shard, "action=split", takes="key shardCount"
    ),
    Operation("MergeShard", "POST", _SHARD, logstores.merge_shards, "action=merge"),
    Operation("PutLogs", "POST", _LOGSTORE, writes.put, takes="processor"),
    Operation("PutLogs", "POST", _LOGSTORE + "/shards/lb", writes.put, takes="processor"),
    Operation(
        "PutLogs", "POST", _LOGSTORE + "/shards/route", writes.put_by_key, takes="key processor"
    ),
    Operation("GetCursor", "GET", _SHARD, logs.get_cursor, "type=cursor", takes="from"),
    Operation(
        "GetCursorTime", "GET", _SHARD, logs.get_cursor_time, "type=cursor_time", takes="cursor"
    ),
    Operation("PullLogs", "GET", _SHARD, logs.pull, "type=log", takes=_PULL),
    Operation("PullLogs", "GET", _SHARD, logs.pull, "type=logs", takes=_PULL),
    Operation("CreateIndex", "POST", _INDEX, indexes.create),
    Operation("GetIndex", "GET", _INDEX, indexes.get),
    Operation("UpdateIndex", "PUT", _INDEX, indexes.update),
    Operation("DeleteIndex", "DELETE", _INDEX, indexes.delete),
    Operation("GetLogs", "GET", _LOGSTORE, queries.get_logs, "type=log", takes=_QUERY),
    Operation("GetLogsV2", "POST", _LOGSTORE + "/logs", queries.get_logs_v2),
    Operation(
        "GetHistograms", "GET", _LOGSTORE, queries.get_histograms, "type=histogram", takes=_QUERY
    ),
    Operation(
        "GetHistograms", "GET", _INDEX, queries.get_histograms, "type=histogram", takes=_QUERY
    ),
    Operation("PutIngestProcessor", "PUT", _INGEST + "/{name}", processors.INGEST.put),
    Operation("GetIngestProcessor", "GET", _INGEST + "/{name}", processors.INGEST.get),
    Operation("DeleteIngestProcessor", "DELETE", _INGEST + "/{name}", processors.INGEST.delete),
    Operation(
        "ListIngestProcessors", "GET", _INGEST, processors.INGEST.list_all, takes=_PROCESSORS
    ),
    Operation("PutConsumeProcessor", "PUT", _CONSUME + "/{name}", processors.CONSUME.put),
    Operation("GetConsumeProcessor", "GET", _CONSUME + "/{name}", processors.CONSUME.get),
    Operation("DeleteConsumeProcessor", "DELETE", _CONSUME + "/{name}", processors.CONSUME.delete),
    Operation(
        "ListConsumeProcessors", "GET", _CONSUME, processors.CONSUME.list_all, takes=_PROCESSORS
    ),
    Operation("UpdateLogStoreProcessor", "POST", _LOGSTORE + "/processor", processors.attach),
    Operation("CreateConsumerGroup", "POST", _GROUPS, consumers.create),
    Operation("ListConsumerGroup", "GET", _GROUPS, consumers.list_all),
    Operation("UpdateConsumerGroup", "PUT", _GROUP, consumers.update),
    Operation("DeleteConsumerGroup", "DELETE", _GROUP, consumers.delete),
    Operation(
        "ConsumerGroupHeartBeat",
        "POST",
        _GROUP,
        consumers.heartbeat,
        "type=heartbeat",
        takes="consumer",
    ),
    Operation(
        "UpdateCheckPoint",
        "POST",
        _GROUP,
        consumers.save_checkpoint,
        "type=checkpoint",
        takes="consumer forceSuccess",
    ),
    Operation("GetCheckPoint", "GET", _GROUP, consumers.get_checkpoints, takes="shard"),
    Operation("CreateETL", "POST", _JOBS, jobs.create),
    Operation(
        "ListETLs", "GET", _JOBS, jobs.list_all, takes="logstore jobName jobType MaxResults" + _PAGE
    ),
    Operation("GetETL", "GET", _JOB, jobs.get),
    Operation("UpdateETL", "PUT", _JOB, jobs.update),
    Operation("DeleteETL", "DELETE", _JOB, jobs.delete),
    Operation("StartETL", "PUT", _JOB, jobs.start, "action=start"),
    Operation("StopETL", "PUT", _JOB, jobs.stop, "action=stop"),
    Operation("RestartETL", "PUT", _JOB, jobs.restart, "action=restart"),
    Operation("RewindETL", "PUT", _JOB, jobs.rewind, "action=rewind"),
    Operation("AddFault", "POST", _FAULTS, faults.add, needs_project=False),
    Operation("ListFaults", "GET", _FAULTS, faults.list_all, needs_project=False),
    Operation("EndFaults", "DELETE", _FAULTS, faults.end, takes="id", needs_project=False),
)
CALL_NAMES: Final = sorted({call.name for call in CALLS if call.path != _FAULTS})
"""A fault can strike any call but those that steer faults."""


def identify(request: Request) -> tuple[str, str | None]:
    """Return the name of the call, and the PROJECT/LOGSTORE that its path names, if any."""
    call, names = _find(request)
    return call.name, f"{request.project}/{names['logstore']}" if "logstore" in names else None


def answer(service: Service, request: Request) -> AnyReply:
    """Serve one request, or raise ApiError or the store's refusal. It may wait for the store."""
    call, names = _find(request)
    if call.needs_project and not request.project:
        raise invalid(f"{call.name} needs a project, as the first label of the Host header")
    taken = (*_SELECTORS, *call.takes.split())
    for name, value in request.query.items():
        if name not in taken and value.lower() not in _UNSET:
            raise unsupported(f"the parameter {name[:40]} of {call.name}")
    return as_reply(call.handler(service, request, **names))


def _find(request: Request) -> tuple[Operation, dict[str, str]]:
    query = request.query
    selector = "&".join(f"{name}={query[name]}" for name in _SELECTORS if query.get(name))
    on_path = [
        (call, match.groupdict())
        for call in CALLS
        if call.selector == selector.lower() and (match := call.pattern.fullmatch(request.path))
    ]
    if found := [(call, names) for call, names in on_path if call.method == request.method]:
        return max(found, key=lambda each: each[0].needs_project == bool(request.project))
    spelt = f"{request.method} {request.path}{'?' if selector else ''}{selector}"[:200]
    if methods := dict.fromkeys(call.method for call, _ in on_path):
        message = f"{spelt} is not a call; the path takes {', '.join(methods)}"
        raise ApiError("InvalidMethod", message, HTTPStatus.METHOD_NOT_ALLOWED)
    raise unsupported(spelt)
