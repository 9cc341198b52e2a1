"""Making a store's file, bringing it up to date, and finding what it lost while it was closed."""

import logging
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Final

from slsrt.logstores.store import migrations
from slsrt.logstores.store.ends import CHANGES, ShardEnds
from slsrt.logstores.store.errors import DamagedStoreError, FolderError

PAGE_BYTES: Final = 4096
APPLICATION_ID: Final = int.from_bytes(b"slsr")

_HEADER_APPLICATION_ID: Final = slice(68, 72)
_HEADER_PAGE_COUNT: Final = slice(28, 32)
_EMPTY: Final = "it is empty. Restore it, or delete the folder to start afresh"

_log = logging.getLogger(__name__)


def ensure_file(path: Path, ends: ShardEnds) -> None:
    """A new file appears whole, so an empty one is damage. SQLite would start afresh on it."""
    if path.exists():
        if path.stat().st_size < PAGE_BYTES:
            raise DamagedStoreError(path, _EMPTY)
        return
    if ends.read():
        raise DamagedStoreError(path, _EMPTY.replace("empty", "missing"))
    draft = path.with_name(f"{path.name}-new")
    for leftover in path.parent.glob(f"{draft.name}*"):
        leftover.unlink()
    draft.touch(mode=0o600)  # A job's script may hold passwords.
    with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.executescript(
            f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL;"
            f"PRAGMA application_id = {APPLICATION_ID};"
        )
        upgrade(connection, 0)
        connection.execute("PRAGMA journal_mode = WAL")
    draft.rename(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def restore_length(path: Path) -> bool:
    """Fill up a file that was cut short, of which SQLite reads nothing. Return whether it was."""
    with path.open("rb") as file:
        header = file.read(PAGE_BYTES)
    size = int.from_bytes(header[_HEADER_PAGE_COUNT]) * PAGE_BYTES
    lost_bytes = size - path.stat().st_size
    if lost_bytes <= 0 or int.from_bytes(header[_HEADER_APPLICATION_ID]) != APPLICATION_ID:
        return False
    os.truncate(path, size)
    _log.warning("%s is damaged: its last %d bytes were cut off", path, lost_bytes)
    return True


def format_of(connection: sqlite3.Connection, path: Path) -> int:
    tables, application, version = connection.execute(
        "SELECT (SELECT count(*) FROM sqlite_master), *"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:
        raise DamagedStoreError(path, _EMPTY)
    if application != APPLICATION_ID or version < 1:
        raise FolderError(f"{path} was not made by slsrt")
    if version > len(migrations.SCRIPTS):
        raise FolderError(
            f"{path.parent} was written by a newer slsrt, in format {version}, and this one "
            f"reads up to {len(migrations.SCRIPTS)}. Upgrade slsrt, or use another folder."
        )
    return int(version)


def upgrade(connection: sqlite3.Connection, version: int) -> None:
    """Run the migrations after `version` in one transaction."""
    # With foreign keys on, a script that rebuilt a table would empty those below it.
    connection.executescript("PRAGMA foreign_keys = OFF; BEGIN IMMEDIATE;")
    with connection:
        migrations.migrate(connection, version)
    connection.execute("PRAGMA foreign_keys = ON")


def mark_lost_writes(connection: sqlite3.Connection, path: Path, ends: ShardEnds) -> None:
    """Move each shard's end past the groups that it lost, which then read as damage."""
    noted = ends.read()
    for shard_id, number, end, place in connection.execute(
        "SELECT shards.id, number, end_position, project || '/' || name"
        " FROM shards JOIN logstores ON logstores.id = logstore"
    ).fetchall():
        if (noted_end := noted.get(shard_id, 0)) > end:
            message = "%s is damaged: shard %d of %s has lost positions %d to %d"
            _log.warning(message, path, number, place, end, noted_end - 1)
            query = "UPDATE shards SET end_position = ? WHERE id = ?"
            connection.execute(query, (noted_end, shard_id))
    if not any(noted.values()):
        return
    query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'shards'"
    [last_id] = connection.execute(query).fetchone()
    if unknown := {shard_id: end for shard_id, end in noted.items() if shard_id > last_id and end}:
        message = "%s is damaged: it has lost its newest shards (%d), with their log groups (%d)"
        _log.warning(message, path, len(unknown), sum(unknown.values()))
        ends.note(dict.fromkeys(unknown, 0))


def report_lost_changes(connection: sqlite3.Connection, path: Path, ends: ShardEnds) -> None:
    if noted := ends.read().get(CHANGES):
        [kept] = connection.execute("SELECT changes FROM settings").fetchone()
        if noted > kept:
            message = "%s is damaged: it has lost its newest changes to definitions or checkpoints"
            _log.warning(message, path)
            ends.note({CHANGES: kept})
