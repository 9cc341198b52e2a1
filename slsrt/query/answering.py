"""Answering GetLogs and GetHistograms from a store."""

import re
import time
from collections import Counter
from collections.abc import Mapping
from itertools import chain, pairwise
from pathlib import Path
from typing import Final

from msgspec import structs

from slsrt.core.events import TIME, TIME_NS
from slsrt.logstores.store import Store
from slsrt.query.analysis import analyse, is_sql
from slsrt.query.grammar import Text, has_phrase, parse_query, terms, without_phrases
from slsrt.query.hits import Answer, BadQueryError
from slsrt.query.ordering import ordered_events
from slsrt.query.request import SCAN_MODE, QueryRequest
from slsrt.query.results import (
    HistogramBucket,
    Progress,
    QueryMeta,
    QueryMode,
    QueryResult,
    ScanPlace,
    SearchTerm,
)
from slsrt.query.scan import Scan

_SET_SCAN_MODE: Final = re.compile(r"(?i)\s*set\s+session\s+mode\s*=\s*scan\s*;(?=\s*\S)")
_USUAL_BUCKETS: Final = 60
_MAX_BUCKETS: Final = 10_000
_DAY_SECONDS: Final = 86_400
_INTERVALS: Final = (1, 10, 30, 60, 300, 600, 1800, 3600, 14_400, 43_200)


def answer_query(
    store: Store,
    project: str,
    logstore: str,
    request: QueryRequest,
    files: Mapping[str, Path] | None = None,
) -> QueryResult:
    """`files` are the server's stand-ins for resources, among which may be an IP database."""
    began_at = time.monotonic()
    request.check()
    search, search_text, statement = parse_query(request.query)
    if session := _SET_SCAN_MODE.match(statement):
        request = structs.replace(request, session=SCAN_MODE)
        statement = statement[session.end() :]
    scan = Scan.of(store, (project, logstore), search, request)
    if statement and has_phrase(search):
        raise BadQueryError("cannot use a phrase together with SQL or SPL; LIKE finds one there")
    kind = store.logstores.get(project, logstore).settings.inert.get("mode")
    if kind == "query" and is_sql(statement):
        raise BadQueryError(
            f"{logstore} has the mode query, and only a standard logstore takes SQL"
        )
    answer = analyse(statement, scan, logstore, files) if statement else _listed(scan)
    mode = _mode(request, answer, has_phrase(search))
    place = None
    if mode in (QueryMode.PHRASE, QueryMode.SCAN):
        if not request.forward:
            raise BadQueryError("slsrt does not support paging with forward=false", "NotSupported")
        end_offset = request.offset + answer.processed_rows
        place = ScanPlace(request.offset, end_offset, answer.scanned_all)
    fields = dict.fromkeys(chain.from_iterable(() if answer.keys else answer.rows))
    meta = QueryMeta(
        progress=_progress(scan),
        count=len(answer.rows),
        keys=answer.keys or [name for name in fields if name not in (TIME, TIME_NS)],
        terms=[
            SearchTerm(term.name or "", term.text)
            for term in terms(scan.searcher.search)
            if isinstance(term, Text)
        ],
        has_sql=answer.is_sql,
        where_query=search_text,
        agg_query=statement,
        processed_rows=answer.processed_rows,
        elapsed_millisecond=round((time.monotonic() - began_at) * 1000),
        limited=answer.limited,
        mode=mode,
        column_types=answer.column_types,
        phrase_query_info=place,
        damage=scan.searcher.gaps.damage,
        has_unindexed_logs=scan.searcher.gaps.has_unindexed_logs,
    )
    return QueryResult(meta, answer.rows)


def answer_histogram(
    store: Store, project: str, logstore: str, request: QueryRequest
) -> list[HistogramBucket]:
    """As in the service, it counts a phrase as its words, and passes over what follows a pipe."""
    request.check()
    search = without_phrases(parse_query(request.query).search)
    scan = Scan.of(store, (project, logstore), search, request)
    start, end = scan.time_range
    interval = request.interval or _interval(end - start)
    if (end - start) / interval > _MAX_BUCKETS:
        raise BadQueryError(f"a histogram has at most {_MAX_BUCKETS:,} buckets; raise its interval")
    counts: Counter[int] = Counter()
    for batch in scan.batches([TIME]):
        counts.update(map(interval.__rfloordiv__, batch.columns[0]))  # type: ignore[arg-type]
    edges = [start, *range(start - start % interval + interval, end, interval), end]
    return [
        HistogramBucket(low, high, counts[low // interval], _progress(scan))
        for low, high in pairwise(edges)
    ]


def _listed(scan: Scan) -> Answer:
    offset, line = scan.page
    rows = [*chain.from_iterable(ordered_events(scan.searcher, offset, offset + line))]
    return Answer(rows=rows, processed_rows=len(rows), scanned_all=len(rows) < line)


def _mode(request: QueryRequest, answer: Answer, is_phrase: bool) -> QueryMode:
    if answer.is_scan:
        return QueryMode.SCAN
    if answer.is_sql and request.is_scan:
        return QueryMode.SCAN_SQL
    return QueryMode.PHRASE if is_phrase else QueryMode.INDEXED


def _progress(scan: Scan) -> Progress:
    return "Incomplete" if scan.searcher.gaps.damage else "Complete"


def _interval(seconds: int) -> int:
    least = seconds / _USUAL_BUCKETS
    whole_days = -(-seconds // (_USUAL_BUCKETS * _DAY_SECONDS)) * _DAY_SECONDS
    return next((interval for interval in _INTERVALS if interval >= least), whole_days)
