"""The replies to GetLogs and GetHistograms. They are made in the query's process."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Final, NamedTuple
from urllib.parse import quote

import msgspec

from slsrt.api.http.errors import from_store, invalid
from slsrt.api.http.messages import Reply
from slsrt.core.errors import SlsrtError
from slsrt.core.events import SOURCE, TIME
from slsrt.core.units import MB
from slsrt.logstores.http.client import JSON
from slsrt.logstores.http.errors import ApiError
from slsrt.logstores.store import Store
from slsrt.logstores.store.errors import StoreError
from slsrt.query.hits import BadQueryError
from slsrt.query.request import QueryRequest
from slsrt.query.results import QueryResult

PRELOAD: Final = (__name__, "slsrt.query.answering")
"""A query's process needs these modules. The server itself starts without the second."""
MAX_REPLY_BYTES: Final = 64 * MB

# Clients refuse a reply whose headers are long, and Node's limit is 16 KB for them all.
_HEADER_CHARACTERS: Final = 4000
_PRINTABLE: Final = bytes(range(32, 127))


class QueryCall(NamedTuple):
    project: str
    logstore: str
    request: QueryRequest
    files: Mapping[str, Path]
    """The server's config maps resources to these."""


def or_refusal(reply: Callable[[Store, QueryCall], Reply], call: QueryCall, store: Store) -> Reply:
    try:
        return reply(store, call)
    except ApiError as error:
        return Reply.refusing(error)
    except BadQueryError as error:
        return Reply.refusing(ApiError(error.code, str(error)))
    except StoreError as error:
        return Reply.refusing(from_store(error))
    except SlsrtError as error:
        return Reply.refusing(invalid(str(error)))


def logs_v2(store: Store, call: QueryCall) -> Reply:
    """Clients ask for compression, and do without it."""
    return Reply(_encoded(_result(store, call)), {"content-type": JSON})


def logs_v1(store: Store, call: QueryCall) -> Reply:
    result = _result(store, call)
    meta = result.meta
    info = {"limited": str(meta.limited), "mode": meta.mode}
    if place := meta.phrase_query_info:
        parts = msgspec.to_builtins(place).items()
        info["phraseQueryInfo"] = {name: json.dumps(value) for name, value in parts}
    described = {"keys": meta.keys, "terms": [[each.term, each.key] for each in meta.terms]}
    if len(json.dumps(described)) <= _HEADER_CHARACTERS:
        info |= described
    headers = {
        "x-log-progress": meta.progress,
        "x-log-count": str(meta.count),
        "x-log-has-sql": json.dumps(meta.has_sql),
        "x-log-processed-rows": str(meta.processed_rows),
        "x-log-elapsed-millisecond": str(meta.elapsed_millisecond),
        "x-log-where-query": _as_header(meta.where_query),
        "x-log-agg-query": _as_header(meta.agg_query),
        "x-log-query-info": json.dumps(info),
    }
    return Reply(_encoded(result.rows), {"content-type": JSON, **headers})


def histograms(store: Store, call: QueryCall) -> Reply:
    from slsrt.query.answering import answer_histogram

    buckets = answer_histogram(store, call.project, call.logstore, call.request)
    count = sum(bucket.count for bucket in buckets)
    headers = {"x-log-progress": buckets[0].progress, "x-log-count": str(count)}
    return Reply(_encoded(buckets), {"content-type": JSON, **headers})


def _result(store: Store, call: QueryCall) -> QueryResult:
    from slsrt.query.answering import answer_query

    result = answer_query(store, *call)
    if result.meta.has_sql:  # The service gives these to the rows of SQL too.
        for row in result.rows:
            row.setdefault(SOURCE, "")
            row.setdefault(TIME, str(call.request.start))
    return result


def _encoded(answer: object) -> bytes:
    if len(body := msgspec.json.encode(answer)) > MAX_REPLY_BYTES:
        message = f"the result is over {MAX_REPLY_BYTES // MB} MB; ask for fewer rows at a time"
        raise BadQueryError(message, "QueryLimitExceed")
    return body


def _as_header(text: str) -> str:
    return quote(re.sub(r"\s", " ", text).strip(), _PRINTABLE)[:_HEADER_CHARACTERS]
