"""Analysing a list of logs, in this process."""

from dataclasses import dataclass, replace

import pytest

from slsrt.core.examples import EXAMPLE_NOW
from slsrt.query.analysis import analyse
from slsrt.query.hits import BadQueryError, ColumnBatch, IndexColumn, Paging, TimeRange

NOW = int(EXAMPLE_NOW)
LAST_MINUTE = TimeRange(NOW - 60, NOW + 1)
ONE_LOG = ({},)
_TYPES = {str: "varchar", int: "bigint", float: "double"}


@dataclass(frozen=True)
class ListedHits:
    """Each field is indexed, with the type that its values have."""

    logs: list
    time_range: TimeRange = LAST_MINUTE
    page: Paging = Paging()  # noqa: RUF009
    batch_size: int = 3
    takes_any_column: bool = False

    @property
    def columns(self):
        types = {k: type(v) for log in self.logs for k, v in log.items() if v is not None}
        return [IndexColumn(k, _TYPES[v]) for k, v in (types | {"__time__": int}).items()]

    def batches(self, names):
        for logs in self._found():
            yield ColumnBatch(len(logs), [[log.get(name) for log in logs] for name in names])

    def events(self, needed=None):
        for logs in self._found():
            yield [{k: str(v) for k, v in log.items() if v is not None} for log in logs]

    events_in_order = events

    def earlier(self, seconds, end=None):
        start, end = self.time_range.start, end or self.time_range.end
        return replace(self, time_range=TimeRange(start - seconds, end - seconds))

    def _found(self):
        logs = [{"__time__": NOW} | log for log in self.logs]
        logs = [log for log in logs if log["__time__"] in range(*self.time_range)]
        return (logs[at : at + self.batch_size] for at in range(0, len(logs), self.batch_size))


def rows(statement, logs=ONE_LOG, **options):
    found = analyse(statement, ListedHits(list(logs), **options)).rows
    return [[text for name, text in row.items() if name != "__time__"] for row in found]


def refusal(statement, logs=ONE_LOG, **options):
    with pytest.raises(BadQueryError) as raised:
        rows(statement, logs, **options)
    return str(raised.value)
