"""Opens a data folder in a process of its own, as a later slsrt with more migrations would."""

import itertools
import multiprocessing
import os
import resource
import signal
import sqlite3

from slsrt.logstores.store import Store, migrations

# None of these can run twice. The last rebuilds a table that others refer to.
LATER = [
    "ALTER TABLE log_groups ADD COLUMN size INTEGER;\nUPDATE log_groups SET size = length(data);",
    "CREATE TABLE words (word TEXT DEFAULT ';');\nINSERT INTO words SELECT name FROM logstores;",
    """CREATE TABLE rebuilt (name TEXT PRIMARY KEY, description TEXT, created_at REAL,
        modified_at REAL, bytes_until REAL, requests_until REAL, charged_at REAL,
        inert, tags, ingest_processors, consume_processors);
    INSERT INTO rebuilt SELECT * FROM projects;
    DROP TABLE projects;
    ALTER TABLE rebuilt RENAME TO projects  -- A script may end with no semicolon.""",
]

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__, "pytest"])  # Each child imports the main module.


def start_opening(folder, **faults):
    process = CONTEXT.Process(target=_open, args=[folder], kwargs=faults)
    process.start()
    return process


def exit_code(process):
    process.join(60)
    return process.exitcode


def _open(folder, die_at_statement=None, die_at_byte=None, barrier=None):
    migrations.SCRIPTS.extend(LATER)
    statements, connect = itertools.count(), sqlite3.connect

    def trace(statement):
        is_nested = statement.startswith("-- PRAGMA")
        if not is_nested and next(statements) == die_at_statement:
            os.kill(os.getpid(), signal.SIGKILL)

    def connect_with_trace(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(trace)
        return connection

    sqlite3.connect = connect_with_trace
    if die_at_byte:  # The kernel ends the process in the middle of a write.
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (die_at_byte, die_at_byte))
    if barrier:
        barrier.wait()
    with Store(folder) as store:
        store.projects.all()
