"""GetLogs and GetHistograms. The server only checks a call, and hands it to a query's process."""

from collections.abc import Callable, Mapping
from functools import partial
from http import HTTPStatus
from typing import Any, Final

import msgspec

from slsrt.api.calls import query_replies
from slsrt.api.http.errors import invalid, unsupported
from slsrt.api.http.messages import SMALL_BODY_BYTES, AwaitedReply, Reply, Request
from slsrt.api.service import Service
from slsrt.logstores.http.errors import ApiError
from slsrt.query.hits import BadQueryError
from slsrt.query.processes import TooManyQueriesError
from slsrt.query.request import QueryRequest

# Every result here is exact and complete, and these ask for no more than that.
_ALWAYS_MET: Final = ("accurate", "isAccurate", "powerSql")
PARAMETERS: Final = (*QueryRequest.__struct_encode_fields__, *_ALWAYS_MET)

_CODES: Final = {
    "from": "InvalidTimeRange",
    "to": "InvalidTimeRange",
    "line": "InvalidLine",
    "offset": "InvalidOffset",
    "reverse": "InvalidReverse",
}


def get_logs(service: Service, request: Request, logstore: str) -> AwaitedReply[Reply]:
    return _awaited(service, request, logstore, request.query, query_replies.logs_v1)


def get_logs_v2(service: Service, request: Request, logstore: str) -> AwaitedReply[Reply]:
    if len(request.body) > SMALL_BODY_BYTES:
        raise invalid(f"the body of a query is at most {SMALL_BODY_BYTES} bytes")
    given = request.json(dict[str, Any], any_size=True)
    for name, value in given.items():
        if name not in PARAMETERS and value and value != "false":
            raise unsupported(f"the parameter {name[:40]} of GetLogsV2")
    return _awaited(service, request, logstore, given, query_replies.logs_v2)


def get_histograms(service: Service, request: Request, logstore: str) -> AwaitedReply[Reply]:
    return _awaited(service, request, logstore, request.query, query_replies.histograms)


def _awaited(
    service: Service,
    request: Request,
    logstore: str,
    parameters: Mapping[str, object],
    reply: Callable[..., Reply],
) -> AwaitedReply[Reply]:
    service.store.indexes.get(request.project, logstore)  # No process is started for a refusal.
    call = query_replies.QueryCall(request.project, logstore, _asked(parameters), service.files)

    async def make() -> Reply:
        try:
            return await service.queries.run(partial(query_replies.or_refusal, reply, call))
        except TooManyQueriesError as error:
            raise ApiError("ServerBusy", str(error), HTTPStatus.SERVICE_UNAVAILABLE) from None
        except BadQueryError as error:
            raise ApiError(error.code, str(error)) from None

    return AwaitedReply(make)


def _asked(parameters: Mapping[str, object]) -> QueryRequest:
    given = {name: value for name, value in parameters.items() if value not in (None, "")}
    try:
        return msgspec.convert(given, QueryRequest, strict=False)
    except msgspec.ValidationError as error:
        code = _CODES.get(str(error).rpartition("$.")[2].rstrip("`"), "ParameterInvalid")
        raise ApiError(code, f"bad parameter of a query: {error}") from None
