"""The SQLite file under the store, and transactions on it from any thread or process.

Writers queue on a file lock. Left to SQLite's own lock they poll, and some starve for seconds.
"""

import fcntl
import shutil
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Final, TypeAlias

import msgspec

from slsrt.core.quotas import ServiceLimits
from slsrt.core.units import MB
from slsrt.logstores.store import migrations, opening, schema
from slsrt.logstores.store.ends import CHANGES, ShardEnds
from slsrt.logstores.store.errors import (
    REPAIR_ADVICE,
    DamagedStoreError,
    FolderError,
    StorageError,
    StoreError,
)
from slsrt.logstores.store.opening import PAGE_BYTES

Clock: TypeAlias = Callable[[], float]

DATABASE_NAME: Final = "store.db"
_ENDS_NAME: Final = f"{DATABASE_NAME}-ends"
_WRITE_LOCK_NAME: Final = "write.lock"

# This is the first to have RETURNING, and ON CONFLICT DO UPDATE with no conflict target.
_OLDEST_SQLITE: Final = (3, 35)
# Logs leave this much of the file system free. Even to delete, SQLite needs room for its journal.
_RESERVE_BYTES: Final = 32 * MB
_MAX_PAGES: Final = 2**32 - 2
_DISK_FAULTS: Final = {
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_READONLY,
}
_DAMAGE: Final = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


def is_disk_fault(error: sqlite3.Error) -> bool:
    return _code_of(error) in _DISK_FAULTS


def is_damage(error: sqlite3.Error) -> bool:
    """Text that is not UTF-8 is the one operational error that comes without a code."""
    code = _code_of(error)
    return code in _DAMAGE or (not code and isinstance(error, sqlite3.OperationalError))


def _code_of(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@dataclass
class Transaction:
    connection: sqlite3.Connection
    now: float
    new_ends: dict[int, int] = field(default_factory=dict)
    """It gives the end of each shard that was appended to, by id."""

    def run(self, sql: str, *arguments: object) -> sqlite3.Cursor:
        return self.connection.execute(sql, arguments)

    def rows(self, sql: str, *arguments: object) -> list[Any]:
        return self.run(sql, *arguments).fetchall()

    def row(self, sql: str, *arguments: object) -> Any:
        """Return the first row, or None."""
        return next(iter(self.rows(sql, *arguments)), None)

    def column(self, sql: str, *arguments: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *arguments)]

    def value(self, sql: str, *arguments: object) -> Any:
        return next(iter(self.column(sql, *arguments)), None)

    @cached_property
    def limits(self) -> ServiceLimits:
        return _decode_limits(self.value("SELECT limits FROM settings"))


@lru_cache(maxsize=1)
def _decode_limits(packed: bytes) -> ServiceLimits:
    return msgspec.msgpack.decode(packed, type=ServiceLimits)


class _Handles:
    """A connection and its files, which close when nothing holds them, as when a thread ends."""

    def __init__(self, folder: Path) -> None:
        opened = ExitStack()
        self.in_use = threading.RLock()
        """Closing a connection under another thread's statement can crash the process."""
        self.close = weakref.finalize(self, opened.close)
        self.write_lock = opened.enter_context((folder / _WRITE_LOCK_NAME).open("ab", buffering=0))
        self.ends = opened.enter_context(closing(ShardEnds(folder / _ENDS_NAME)))
        self.connection = sqlite3.connect(
            folder / DATABASE_NAME, timeout=60, isolation_level=None, check_same_thread=False
        )
        opened.callback(self.connection.close)
        try:
            self.connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF;"
                f"PRAGMA journal_size_limit = {4 * MB};"
            )
        except sqlite3.Error:
            self.close()
            raise


class Database:
    def __init__(self, folder: Path, clock: Clock) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(
                f"a data folder needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or later, and "
                f"this Python has {sqlite3.sqlite_version}. Use a newer build of Python."
            )
        self.folder = folder
        self.clock = clock
        self._path = folder / DATABASE_NAME
        self._local = threading.local()
        self._open: weakref.WeakSet[_Handles] = weakref.WeakSet()
        self._may_forget_ends = False
        try:
            # A job's script may hold passwords, so the store is its owner's alone.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._prepare()
        except OSError as error:
            self.close()
            raise FolderError(f"cannot keep data in {folder}: {error.strerror}") from None
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for handles in list(self._open):
            with handles.in_use:
                handles.close()
        self._forget_ends()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Give one consistent view. Keep it short, since it holds back the recycling of the log."""
        with self._in_use(), self._transaction("BEGIN") as transaction:
            yield transaction

    @contextmanager
    def write(self, *, adds_logs: bool = False) -> Iterator[Transaction]:
        """The block's changes are all kept or none are, and are on disk when it ends.

        Only logs are refused as the disk fills, so that a user can still stop and delete.
        """
        with self._locked() as connection:
            with self._transaction("BEGIN IMMEDIATE") as transaction:
                pages = self._room_bytes(transaction) // PAGE_BYTES if adds_logs else _MAX_PAGES
                transaction.rows(f"PRAGMA max_page_count = {min(max(pages, 1), _MAX_PAGES)}")
                changes_before = connection.total_changes
                yield transaction
                notes = transaction.new_ends
                if not notes and connection.total_changes != changes_before:
                    counting = "UPDATE settings SET changes = changes + 1 RETURNING changes"
                    notes = {CHANGES: transaction.value(counting)}
                transaction.run("COMMIT")
            self._handles().ends.note(notes)

    @contextmanager
    def server_lock(self, holder: str) -> Iterator[None]:
        with (self.folder / "server.lock").open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise FolderError(
                    f"{holder} {self.folder}. Stop it, or use another folder."
                ) from None
            yield

    def version(self) -> int:
        with self._translated():
            return int(self._watcher.connection.execute("PRAGMA data_version").fetchone()[0])

    def shrink(self, most_bytes: int) -> bool:
        """Give free pages back to the file system. Return whether there were any."""
        with self.read() as transaction:
            if not transaction.value("PRAGMA freelist_count"):
                return False
        with self._locked() as connection:
            connection.executescript(
                f"PRAGMA incremental_vacuum({most_bytes // PAGE_BYTES});"
                "PRAGMA wal_checkpoint(PASSIVE);"
            )
        return True

    def _forget_ends(self) -> None:
        """The last to close removes the log. Notes kept past then would call a backup damaged."""
        log = self.folder / f"{DATABASE_NAME}-wal"
        if self._may_forget_ends and not log.exists():
            self._may_forget_ends = False
            with suppress(OSError), self._ends_locked() as ends:
                if not log.exists():
                    ends.note(dict.fromkeys(ends.read(), 0))

    @contextmanager
    def _ends_locked(self) -> Iterator[ShardEnds]:
        """Take the write lock without a connection."""
        with (self.folder / _WRITE_LOCK_NAME).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with closing(ShardEnds(self.folder / _ENDS_NAME)) as ends:
                yield ends

    def _room_bytes(self, transaction: Transaction) -> int:
        """Return how large the file may grow."""
        try:
            size = self._path.stat().st_size
            room = size + shutil.disk_usage(self.folder).free - _RESERVE_BYTES
        except OSError as error:
            raise self._unusable(error.strerror) from None
        return min(room, transaction.limits.disk_bytes or room)

    def _unusable(self, cause: object) -> StorageError:
        return StorageError(f"cannot use the disk under {self.folder}: {cause}")

    @cached_property
    def _watcher(self) -> _Handles:
        """This connection never writes, since none is told of its own changes."""
        return self._connect()

    def _connect(self) -> _Handles:
        handles = _Handles(self.folder)
        self._open.add(handles)
        return handles

    def _handles(self) -> _Handles:
        """Each thread has its own, since a lock parts only those who opened it separately."""
        if not hasattr(self._local, "handles"):
            try:
                self._local.handles = self._connect()
            except OSError as error:
                raise self._unusable(error.strerror) from None
        handles: _Handles = self._local.handles
        return handles

    @contextmanager
    def _in_use(self) -> Iterator[_Handles]:
        with self._translated(), (handles := self._handles()).in_use:
            yield handles

    @contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        with self._in_use() as handles:
            try:
                fcntl.flock(handles.write_lock, fcntl.LOCK_EX)
                yield handles.connection
            finally:
                fcntl.flock(handles.write_lock, fcntl.LOCK_UN)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        """It is rolled back unless the block commits. One that has met damage cannot commit."""
        connection = self._handles().connection
        try:
            connection.execute(begin)
            yield Transaction(connection, self.clock())
        finally:
            if connection.in_transaction:
                connection.execute("ROLLBACK")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise DamagedStoreError(self._path, "a stored definition cannot be read") from None
        except sqlite3.DatabaseError as error:
            if is_disk_fault(error):
                raise self._unusable(error) from None
            if is_damage(error):
                raise DamagedStoreError(self._path, f"{error}. {REPAIR_ADVICE}") from None
            raise

    def _prepare(self) -> None:
        with self._translated(), self._ends_locked() as ends:
            opening.ensure_file(self._path, ends)
            try:
                self._bring_up_to_date(ends)
            except sqlite3.DatabaseError as error:
                if not (is_damage(error) and opening.restore_length(self._path)):
                    raise
                # Closing the file released SQLite's POSIX lock on it. Without a new connection,
                # another process would take itself for the last, and remove the log.
                self._handles().close()
                del self._local.handles
                self._bring_up_to_date(ends)
        self._may_forget_ends = True

    def _bring_up_to_date(self, ends: ShardEnds) -> None:
        schema.restore(self._path)
        connection = self._handles().connection
        if (version := opening.format_of(connection, self._path)) < len(migrations.SCRIPTS):
            # An older server would go on writing the old format, so none may be running.
            with self.server_lock("an older slsrt is serving"):
                try:
                    opening.upgrade(connection, version)
                except sqlite3.DatabaseError as error:
                    raise FolderError(
                        f"cannot upgrade {self.folder}, which is left as it was: {error}"
                    ) from None
        opening.mark_lost_writes(connection, self._path, ends)
        opening.report_lost_changes(connection, self._path, ends)


class Repository:
    """The calls of the store on one subject."""

    def __init__(self, database: Database) -> None:
        self._database = database
