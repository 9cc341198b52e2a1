"""Writing and reading log groups."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Final, NamedTuple

from slsrt.core.origins import Moment
from slsrt.core.units import MB
from slsrt.logstores.loggroups import PackedGroup
from slsrt.logstores.store.appending import Appender, append_internal
from slsrt.logstores.store.database import Repository, Transaction
from slsrt.logstores.store.errors import InvalidError, UnprocessedError
from slsrt.logstores.store.groups import StoredGroup, describe_damage, intact_row, next_intact
from slsrt.logstores.store.positions import Backlog, backlog, position_at
from slsrt.logstores.store.processors import Processed, record
from slsrt.logstores.store.records import (
    JOB_LOG,
    Logstore,
    Shard,
    find_logstore,
    find_shard,
    select_shards,
)

PAGE_BYTES: Final = 10 * MB


class GroupPage(NamedTuple):
    shard: Shard
    groups: list[StoredGroup]
    expired: int
    """How many groups, from the position asked for, had outlived their TTL and were skipped."""
    next_position: int
    damage: str = ""
    """If it is set, it says that the groups up to `next_position` cannot be read."""


class Logs(Repository):
    def append(
        self,
        project: str,
        logstore: str,
        groups: Sequence[PackedGroup],
        hash_key: str | None = None,
        client_ip: str = "127.0.0.1",
        processed: Processed | None = None,
    ) -> None:
        """Write durably, or raise ThrottledError. Groups with no key are spread over the shards.

        Those of a processor go to one, since it may have cut them from a single group.
        """
        with self._database.write(adds_logs=True) as transaction:
            found = find_logstore(transaction, project, logstore)
            if found.settings.processor and not processed:
                raise UnprocessedError(f"writes to {found} must pass through its ingest processor")
            _append(transaction, found, groups, hash_key, client_ip, together=bool(processed))
            if processed:
                record(transaction, found, processed)

    @contextmanager
    def appending(
        self, project: str, logstore: str
    ) -> Iterator[Callable[[Sequence[PackedGroup], str], None]]:
        """Make many writes by hash key in one transaction. One that is throttled harms no other."""
        with self._database.write(adds_logs=True) as transaction:
            yield partial(_append, transaction, find_logstore(transaction, project, logstore))

    def append_job_log(self, project: str, groups: Sequence[PackedGroup]) -> None:
        with self._database.write(adds_logs=True) as transaction:
            append_internal(transaction, project, JOB_LOG, groups)

    def read(
        self,
        project: str,
        logstore: str,
        shard: int,
        position: int,
        max_groups: int = 1000,
        max_bytes: int = PAGE_BYTES,
        stop: int | None = None,
    ) -> GroupPage:
        """Read on until any bound is reached. The last group may pass `max_bytes`.

        A page ends before damage. One that starts at damage spans it, and has no groups.
        """
        with self._database.read() as transaction:
            found = find_shard(transaction, find_logstore(transaction, project, logstore), shard)
            stop = found.end if stop is None else min(stop, found.end)
            start = max(position, min(found.begin, stop))
            groups: list[StoredGroup] = []
            for at in range(start, min(start + max_groups, stop)):
                if row := intact_row(transaction, found, at):
                    groups.append(row.stored())
                    max_bytes -= row.raw_bytes
                elif not groups:
                    after = next_intact(transaction, found, at + 1, stop)
                    end = after if isinstance(after, int) else after.position
                    damage = describe_damage(f"{project}/{logstore}", shard, range(at, end))
                    return GroupPage(found, [], start - position, end, damage)
                if not row or max_bytes <= 0:
                    break
            return GroupPage(found, groups, start - position, start + len(groups))

    def position_at(self, project: str, logstore: str, shard: int, time: Moment | float) -> int:
        """Return the first group received at or after `time`, or else the end."""
        with self._database.read() as transaction:
            found = find_shard(transaction, find_logstore(transaction, project, logstore), shard)
            if isinstance(time, str):
                return found.begin if time == "begin" else found.end
            return position_at(transaction, found, time)

    def backlogs(
        self, project: str, logstore: str, positions: Mapping[int, int]
    ) -> dict[int, Backlog]:
        """Return them by shard number, for those of the shards in `positions` that exist."""
        with self._database.read() as transaction:
            shards = select_shards(transaction, find_logstore(transaction, project, logstore))
            return {
                shard.number: backlog(transaction, shard, positions[shard.number])
                for shard in shards
                if shard.number in positions
            }


def _append(
    transaction: Transaction,
    logstore: Logstore,
    groups: Sequence[PackedGroup],
    hash_key: str | None,
    client_ip: str = "127.0.0.1",
    *,
    together: bool = False,
) -> None:
    if any(group.raw_bytes > transaction.limits.write_bytes for group in groups):
        raise InvalidError(f"a log group is at most {transaction.limits.write_bytes} bytes")
    appender = Appender(transaction, logstore)
    appender.add(groups, appender.next_key() if together and hash_key is None else hash_key)
    appender.check_quotas()
    appender.flush(client_ip)
