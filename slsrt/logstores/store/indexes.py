"""Indexes. Nothing is built for one: the store only knows which log groups are under which."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Final, NamedTuple

import msgspec
from msgspec import Struct

from slsrt.logstores.index import IndexJson, Reindexing, index_with
from slsrt.logstores.store.database import Repository, Transaction
from slsrt.logstores.store.errors import EntityKind, ExistsError, MissingError, NoIndexError
from slsrt.logstores.store.log_times import LogSpan, known_spans, read_notes
from slsrt.logstores.store.positions import position_at
from slsrt.logstores.store.records import (
    JOB_LOG,
    Logstore,
    Shard,
    check_name,
    find_logstore,
    select_logstores,
    select_shards,
)

# The service keeps as many reindexing jobs. Older ones stay here only while logs are under them.
_LATEST_JOBS: Final = 10

_JOB_LOG_INDEX: Final = index_with(
    dict.fromkeys(("etl_context", "extra_info_params", "logging", "progress"), "json")
    | dict.fromkeys(("event_id", "message", "reason", "errorMessage", "logging.levelname"), "text")
    | {f"__tag__:__{name}__": "text" for name in ("job_name", "schedule_id", "schedule_type")}
    | {f"etl_context.{name}": "text" for name in ("project", "logstore", "consumer", "shard_id")}
    | {f"progress.{name}": "long" for name in ("accept", "delivered", "dropped", "failed")}
    | dict.fromkeys(("extra_info_params.latency_second", "count", "rule_line"), "long")
)


class StoredIndex(NamedTuple):
    config: IndexJson
    modified_at: float


class IndexedLogs(NamedTuple):
    config: IndexJson | None
    spans: list[LogSpan]


class _Version(Struct, frozen=True, omit_defaults=True):
    """It puts log groups under an index, in place of what earlier versions put them under."""

    config: IndexJson | None
    """A deletion has none."""
    created_at: float
    starts: dict[int, int] = {}
    """These are positions by shard id. A shard that they lack, such as a later one, counts as 0."""
    stops: dict[int, int] = {}
    job: str = ""
    """If it is set, this version is that job's reindexing, and only then do `stops` count."""
    reindexing: Reindexing | None = None

    def positions(self, shard: Shard) -> range:
        stop = self.stops.get(shard.id, 0) if self.job else shard.end
        return range(max(self.starts.get(shard.id, 0), shard.begin), min(stop, shard.end))


class Indexes(Repository):
    def get(self, project: str, logstore: str) -> StoredIndex:
        with self._database.read() as transaction:
            return _present(transaction, find_logstore(transaction, project, logstore))

    def create(self, project: str, logstore: str, config: IndexJson) -> None:
        with self._database.write() as transaction:
            found = find_logstore(transaction, project, logstore)
            try:
                _present(transaction, found)
            except NoIndexError:
                _change(transaction, found, config)
            else:
                raise ExistsError(EntityKind.INDEX, f"of {found}")

    def update(self, project: str, logstore: str, config: IndexJson | None) -> None:
        """Replace the index for the logs that are written from now on. None deletes it."""
        with self._database.write() as transaction:
            found = find_logstore(transaction, project, logstore)
            if _present(transaction, found).config != config:
                _change(transaction, found, config)

    def indexed_logs(self, project: str, logstore: str) -> list[IndexedLogs]:
        """Return each index that any stored log is under, or None, with those logs."""
        with self._database.read() as transaction:
            found = find_logstore(transaction, project, logstore)
            versions, notes = _versions(transaction, found), read_notes(transaction, found)
            shards = select_shards(transaction, found)
        spans: defaultdict[int, list[LogSpan]] = defaultdict(list)
        for at, shard, positions in _under(dict(enumerate(versions)), shards):
            spans[at] += known_spans(shard, positions, notes.get(shard.id, ()))
        return [IndexedLogs(versions[at].config, spans[at]) for at in spans]

    def reindex(self, project: str, job: str, reindexing: Reindexing) -> None:
        check_name(EntityKind.JOB, job)
        with self._database.write() as transaction:
            found = find_logstore(transaction, project, reindexing.logstore)
            query = "SELECT 1 FROM jobs WHERE project = ? AND name = ?"
            if transaction.row(query, project, job) or _find_job(transaction, project, job):
                raise ExistsError(EntityKind.JOB, f"{project}/{job}")
            shards = select_shards(transaction, found)
            starts, stops = (
                {shard.id: position_at(transaction, shard, time) for shard in shards}
                for time in (reindexing.from_time, reindexing.to_time)
            )
            config = _present(transaction, found).config
            version = _Version(config, transaction.now, starts, stops, job, reindexing)
            _save(transaction, found, [*_stored(transaction, found), version])

    def reindexing(self, project: str, job: str) -> Reindexing | None:
        with self._database.read() as transaction:
            return _find_job(transaction, project, job)

    def undo_reindexing(self, project: str, job: str) -> None:
        with self._database.write() as transaction:
            if not (reindexing := _find_job(transaction, project, job)):
                raise MissingError(EntityKind.JOB, f"{project}/{job}")
            found = find_logstore(transaction, project, reindexing.logstore)
            _save(transaction, found, [v for v in _stored(transaction, found) if v.job != job])


def _stored(transaction: Transaction, logstore: Logstore) -> list[_Version]:
    stored = transaction.value("SELECT indexes FROM logstores WHERE id = ?", logstore.id)
    return msgspec.json.decode(stored, type=list[_Version])


def _save(transaction: Transaction, logstore: Logstore, versions: list[_Version]) -> None:
    needed = _needed(versions, select_shards(transaction, logstore))
    query = "UPDATE logstores SET indexes = ? WHERE id = ?"
    transaction.run(query, msgspec.json.encode(needed), logstore.id)


def _needed(versions: list[_Version], shards: Sequence[Shard]) -> list[_Version]:
    """Keep the latest, and those that logs are under, or would be if the jobs were deleted."""
    changes = {at: each for at, each in enumerate(versions) if not each.job}
    jobs = {at: each for at, each in enumerate(versions) if each.job}
    kept = {*list(changes)[-1:], *list(jobs)[-_LATEST_JOBS:]}
    kept.update(at for kind in (changes, jobs) for at, _, _ in _under(kind, shards))
    return [versions[at] for at in sorted(kept)]


def _versions(transaction: Transaction, logstore: Logstore) -> list[_Version]:
    """Return them oldest first. The job log has had its index from the start."""
    first = _JOB_LOG_INDEX if logstore.name == JOB_LOG else None
    return [_Version(first, logstore.created_at), *_stored(transaction, logstore)]


def _present(transaction: Transaction, logstore: Logstore) -> StoredIndex:
    *_, last = (each for each in _versions(transaction, logstore) if not each.job)
    if last.config is None:
        raise NoIndexError(str(logstore))
    return StoredIndex(last.config, last.created_at)


def _change(transaction: Transaction, logstore: Logstore, config: IndexJson | None) -> None:
    ends = {shard.id: shard.end for shard in select_shards(transaction, logstore) if shard.end}
    version = _Version(config, transaction.now, ends)
    _save(transaction, logstore, [*_stored(transaction, logstore), version])


def _under(
    versions: Mapping[int, _Version], shards: Sequence[Shard]
) -> Iterator[tuple[int, Shard, range]]:
    """Yield runs of groups, each after the number of the last version that covers it."""
    for shard in shards:
        ranges = {at: each.positions(shard) for at, each in versions.items()}
        edges = {edge for each in ranges.values() if each for edge in (each.start, each.stop)}
        for start, stop in pairwise(sorted(edges)):
            if covering := [at for at, each in ranges.items() if start in each]:
                yield covering[-1], shard, range(start, stop)


def _find_job(transaction: Transaction, project: str, job: str) -> Reindexing | None:
    where = "project = ? AND instr(CAST(indexes AS TEXT), ?)"
    logstores = select_logstores(transaction, where, project, f'"job":"{job}"')
    versions = (each for logstore in logstores for each in _stored(transaction, logstore))
    return next((each.reindexing for each in versions if each.job == job), None)
