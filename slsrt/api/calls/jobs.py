"""Transformation jobs. `/jobs` and `/etls` are two views of the same records."""

from collections.abc import Mapping
from typing import Final

import msgspec
from msgspec import Struct

from slsrt.api.calls import indexes
from slsrt.api.calls.definitions import check_definition
from slsrt.api.calls.terraform import AccessKey, given_keys, shown_status
from slsrt.api.http.errors import invalid, unsupported
from slsrt.api.http.messages import Request
from slsrt.api.service import Service
from slsrt.core.errors import ConfigError
from slsrt.core.job_json import JobJson
from slsrt.core.jobs import JobDefinition
from slsrt.engine.live.destinations import may_name_destinations
from slsrt.logstores.index import REINDEXING_JOB
from slsrt.logstores.store.errors import EntityKind, ExistsError, MissingError
from slsrt.logstores.store.jobs import Job
from slsrt.rules.source import parameter_texts

_TYPE: Final = "ETL"


class _Typed(Struct):
    type: str = _TYPE


def create(service: Service, request: Request) -> None:
    if request.json(_Typed, any_size=True).type == REINDEXING_JOB:
        indexes.reindex(service, request)
        return
    definition, keys = _definition(service, request), given_keys(request)
    if indexes.reindexing_job(service, request, definition.name):
        raise ExistsError(EntityKind.JOB, f"{request.project}/{definition.name}")
    service.store.jobs.create(request.project, definition)
    service.sink_keys.put(request.project, definition.name, keys)


def get(service: Service, request: Request, job: str) -> object:
    if reindexing := indexes.reindexing_job(service, request, job):
        return reindexing
    found = service.store.jobs.get(request.project, job)
    found = found._replace(status=shown_status(request, found, service.store.clock()))
    return _shown(service, found, service.sink_keys.get(request, job))


def list_all(service: Service, request: Request) -> object:
    source, part = request.query.get("logstore"), request.query.get("jobName", "")
    shown = [
        _shown(service, job, sink_keys={})
        for job in service.store.jobs.all(request.project)
        if request.query.get("jobType", "") in ("", _TYPE)
        and source in (None, "", job.definition.logstore)
        and part in job.name
    ]
    return request.page("results", shown)


def update(service: Service, request: Request, job: str) -> None:
    _replace(service, request, job, restart=False)


def restart(service: Service, request: Request, job: str) -> None:
    if request.body:
        _replace(service, request, job, restart=True)
    else:
        definition = service.store.jobs.get(request.project, job).definition
        service.store.jobs.update(request.project, definition, restart=True)


def start(service: Service, request: Request, job: str) -> None:
    service.store.jobs.start(request.project, job)


def stop(service: Service, request: Request, job: str) -> None:
    service.store.jobs.stop(request.project, job)


def rewind(service: Service, request: Request, job: str) -> None:
    service.store.jobs.rewind(request.project, job)


def delete(service: Service, request: Request, job: str) -> None:
    if indexes.reindexing_job(service, request, job):
        service.store.indexes.undo_reindexing(request.project, job)
        return
    service.store.jobs.delete(request.project, job)
    service.sink_keys.forget_job(request.project, job)


def _replace(service: Service, request: Request, job: str, *, restart: bool) -> None:
    definition, keys = _definition(service, request, job), given_keys(request)
    service.store.jobs.update(request.project, definition, restart=restart)
    service.sink_keys.put(request.project, job, keys)


def _definition(service: Service, request: Request, name: str | None = None) -> JobDefinition:
    if (kind := request.json(_Typed, any_size=True).type) != _TYPE:
        raise unsupported(f"jobs of type {kind[:40]}")
    body = request.json(JobJson, any_size=True)
    given, sinks = body.configuration, body.configuration.sinks or ()
    if given.language not in ("dsl", "spl"):
        raise invalid(f"lang is SPL, or empty for the DSL; got {given.language[:40]!r}")
    definition = JobDefinition(
        name=name or body.name or "",
        logstore=given.logstore or "",
        script=given.script,
        sinks=tuple(sink.as_sink(request.project) for sink in sinks),
        language="spl" if given.language == "spl" else "dsl",
        parameters=parameter_texts(given.parameters or {}),
        from_time=given.from_time or 0,
        to_time=given.to_time or 0,
        display_name=body.display_name or "",
        description=body.description or "",
        role_arn=given.role_arn or "",
        sink_role_arns={sink.name: sink.role_arn for sink in sinks if sink.role_arn},
    )
    try:
        check_definition(request.project, definition, service.runner.settings)
    except ConfigError as error:
        raise invalid(str(error)) from None
    return definition


def _shown(service: Service, job: Job, sink_keys: Mapping[str, AccessKey]) -> dict[str, object]:
    definition = job.definition
    sinks = [
        {
            **msgspec.structs.asdict(sink),
            "type": "AliyunLOG",
            "roleArn": definition.sink_role_arns.get(sink.name, ""),
            **msgspec.to_builtins(sink_keys.get(sink.name, AccessKey())),
        }
        for sink in definition.sinks
    ]
    return {
        "name": job.name,
        "displayName": definition.display_name,
        "description": definition.description,
        "type": _TYPE,
        "schedule": {"type": "Resident"},
        "scheduleId": job.schedule_id,
        "status": job.status,
        "createTime": int(job.created_at),
        "lastModifiedTime": int(job.modified_at),
        "configuration": {
            "version": 2,
            "script": definition.script,
            "lang": "SPL" if definition.language == "spl" else "",
            "logstore": definition.logstore,
            "sinks": sinks,
            "parameters": definition.parameters,
            "fromTime": definition.from_time,
            "toTime": definition.to_time,
            "roleArn": definition.role_arn,
            **msgspec.to_builtins(AccessKey()),
        },
        # These two are slsrt's own. Clients pass over fields that they do not know.
        "reason": job.reason,
        "progress": _progress(service, job),
    }


def _progress(service: Service, job: Job) -> dict[str, object] | None:
    try:
        progress = service.runner.progress(job.project, job.name)
    except MissingError:  # Its source has been deleted.
        return None
    definition = job.definition
    return {
        "latency_seconds": progress.latency_seconds,
        "may_name_destinations": may_name_destinations(definition.script, definition.language),
        # A rule can name any project, so the job's sinks do not settle this.
        "may_write_remotely": bool(service.runner.settings.remotes.write),
        **msgspec.structs.asdict(service.store.leases.totals(job)),
        **msgspec.structs.asdict(progress),
    }
