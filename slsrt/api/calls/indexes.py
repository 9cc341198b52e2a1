"""A logstore's index, and the jobs that put stored logs under it."""

from typing import Final

import msgspec
from msgspec import Struct

from slsrt.api.http.errors import invalid, unsupported
from slsrt.api.http.messages import Request
from slsrt.api.service import Service
from slsrt.core.units import KB
from slsrt.logstores.http.errors import ApiError
from slsrt.logstores.index import REINDEXING_JOB, IndexJson, LogstoreIndex, Reindexing
from slsrt.logstores.store.errors import NoIndexError

_BAD_INDEX: Final = "IndexInfoInvalid"
# This holds the service's 500 keys, each with the usual delimiters, several times over.
_MAX_BYTES: Final = 512 * KB
_READ_ONLY: Final = ("ttl", "lastModifyTime", "index_mode", "storage")
_UNSUPPORTED: Final = ("all_keys", "auto_key_detect", "auto_text_keys", "embedding", "vector_index")


class _ReindexingJob(Struct):
    name: str
    configuration: Reindexing


def create(service: Service, request: Request, logstore: str) -> None:
    service.store.indexes.create(request.project, logstore, _config(request))


def get(service: Service, request: Request, logstore: str) -> object:
    config, modified_at = service.store.indexes.get(request.project, logstore)
    ttl = service.store.logstores.get(request.project, logstore).settings.ttl_days
    return config | dict(zip(_READ_ONLY, (ttl, int(modified_at), "v2", "pg"), strict=True))


def update(service: Service, request: Request, logstore: str) -> None:
    _replace(service, request, logstore, _config(request))


def delete(service: Service, request: Request, logstore: str) -> None:
    _replace(service, request, logstore, None)


def reindex(service: Service, request: Request) -> None:
    job = request.json(_ReindexingJob)
    if not 0 <= job.configuration.from_time < job.configuration.to_time:
        raise invalid("fromTime must come before toTime, both in Unix seconds")
    service.store.indexes.reindex(request.project, job.name, job.configuration)


def reindexing_job(service: Service, request: Request, job: str) -> object | None:
    """Such a job has nothing to build here, so it has succeeded as soon as it exists."""
    if not (found := service.store.indexes.reindexing(request.project, job)):
        return None
    return {"name": job, "type": REINDEXING_JOB, "status": "SUCCEEDED", "configuration": found}


def _replace(service: Service, request: Request, logstore: str, config: IndexJson | None) -> None:
    try:
        service.store.indexes.update(request.project, logstore, config)
    except NoIndexError as error:
        raise invalid(str(error)) from None


def _config(request: Request) -> IndexJson:
    if len(request.body) > _MAX_BYTES:
        raise ApiError(_BAD_INDEX, f"an index is at most {_MAX_BYTES} bytes of JSON")
    config = request.json(IndexJson, _BAD_INDEX, any_size=True)
    try:
        LogstoreIndex.of(config)
    except msgspec.ValidationError as error:
        code = "ParameterInvalid" if "field `type`" in str(error) else _BAD_INDEX
        raise ApiError(code, f"bad index: {error}") from None
    for part in (config, config.get("line") or {}, *(config.get("keys") or {}).values()):
        for name in filter(part.get, _UNSUPPORTED):
            raise unsupported(f"{name} in an index")
    return {name: value for name, value in config.items() if name not in _READ_ONLY}
