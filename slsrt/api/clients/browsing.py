"""Looking through a logstore as a person does: a page at a time, with a histogram to narrow by."""

import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

from slsrt.api.clients.client import Client, QualifiedName
from slsrt.api.clients.querying import log_time
from slsrt.api.clients.tailing import latest
from slsrt.core.event_times import TIME_BOUND
from slsrt.core.events import TIME, Event
from slsrt.logstores.index import FieldType, LogstoreIndex
from slsrt.query.fields import IndexFields, numbers_among
from slsrt.query.grammar import EVERYTHING, Or, parse_query
from slsrt.query.hits import BadQueryError
from slsrt.query.request import MAX_LINE
from slsrt.query.results import HistogramBucket, QueryResult

_SHORTEST_FIT_SECONDS: Final = 60
_TYPED_LOGS: Final = 500
_NUMBER_TYPES: Final[tuple[FieldType, ...]] = ("long", "double")
# As numbers, such values would lose their leading zeros or their last digits.
_CODE: Final = re.compile(r"0\d|\d{19}")


class LogSearch(NamedTuple):
    """The times are as `slsrt query` takes them."""

    place: QualifiedName
    query: str = ""
    start: str = "begin"
    end: str = "end"
    reverse: bool = True


@dataclass(frozen=True, slots=True)
class SearchPage:
    search: LogSearch
    span: tuple[int, int]
    """It is fixed at the first page, so that the pages of "the last hour" do not shift."""
    fields: IndexFields
    buckets: Sequence[HistogramBucket]
    result: QueryResult
    offset: int = 0
    previous: "SearchPage | None" = None

    @property
    def hits(self) -> int:
        return sum(bucket.count for bucket in self.buckets)

    @property
    def rows_before(self) -> int:
        count, page = 0, self.previous
        while page:
            count, page = count + len(page.result.rows), page.previous
        return count

    @property
    def next_offset(self) -> int | None:
        result = self.result
        is_last = not result.meta.phrase_query_info and self.offset + MAX_LINE >= self.hits
        return None if is_last else result.next_offset(self.offset)

    def next(self, client: Client) -> "SearchPage":
        offset = self.next_offset or 0
        result = _query(client, self.search, self.span, offset)
        return replace(self, result=result, offset=offset, previous=self)

    def narrowed(self, name: str, value: str, *, is_wanted: bool) -> str:
        """Return the search with one more condition. A field with no index has only full text."""
        field = self.fields.find(name)
        term = (f"{_quoted(name)}:" if field and field.name == name else "") + _quoted(value)
        search, text, _ = parse_query(self.search.query)
        terms = [f"({text.strip()})" if isinstance(search, Or) else text.strip(), "and"]
        terms = [*(terms if search != EVERYTHING else ()), term if is_wanted else f"not {term}"]
        return " ".join(terms)


def first_page(client: Client, search: LogSearch) -> SearchPage | None:
    """Return None if the logstore has no index."""
    if (index := client.index(search.place)) is None:
        return None
    span = _span(client, search)
    result = _query(client, search, span, 0)
    buckets = client.histogram(search.place, search.query, *span)
    return SearchPage(search, span, IndexFields(LogstoreIndex.of(index)), buckets, result)


def value_counts(logs: Iterable[Event]) -> dict[str, Counter[str]]:
    """Count the values of each field. A log's own fields come before the service's."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for log in logs:
        for name, value in log.items():
            if value:
                counts[name][value] += 1
    return dict(sorted(counts.items(), key=lambda field: field[0].startswith("__")))


def unindexed_fields(client: Client, place: QualifiedName) -> dict[str, FieldType]:
    """Propose a type for each field of the latest logs that the index lacks."""
    indexed = (client.index(place) or {}).get("keys") or {}
    return {
        name: likely_type(values)
        for name, values in value_counts(latest(client, place, _TYPED_LOGS)).items()
        if name not in indexed and not name.startswith("__")
    }


def likely_type(values: Collection[str]) -> FieldType:
    if not any(map(_CODE.match, values)):
        for kind in _NUMBER_TYPES:
            if numbers_among(values, kind).keys() >= set(values):
                return kind
    with suppress(ValueError, RecursionError):
        if all(isinstance(json.loads(value), dict) for value in values):
            return "json"
    return "text"


def _query(client: Client, search: LogSearch, span: tuple[int, int], offset: int) -> QueryResult:
    return client.query(search.place, search.query, *span, offset=offset, reverse=search.reverse)


def _span(client: Client, search: LogSearch) -> tuple[int, int]:
    """An open end is drawn in to the logs or to the present, or one bar would hold them all."""
    start, end = log_time(search.start, "the start"), log_time(search.end, "the end")

    def outermost(*, reverse: bool) -> int | None:
        rows = client.query(search.place, "*", start, end, line=1, reverse=reverse).rows
        return int(rows[0][TIME]) if rows else None

    if start:
        return start, max(int(time.time()), start) + 1 if end == TIME_BOUND else end
    if (first := outermost(reverse=False)) is None:
        return start, end
    if end == TIME_BOUND:
        end = (outermost(reverse=True) or first) + 1
    return max(min(first, end - _SHORTEST_FIT_SECONDS), 0), end


def _quoted(text: str) -> str:
    """Quote it, unless it is plainly one word and no keyword."""
    with suppress(BadQueryError):
        if text.replace("_", "").replace(".", "").isalnum() and text != "in" and parse_query(text):
            return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
