"""Runs the `sql` of `res_rds_mysql` in SQLite, over files that stand in for its tables."""

import re
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from decimal import Decimal
from functools import partial
from typing import TypeAlias

import sqlglot
from sqlglot import exp

from slsrt.core.errors import InputError
from slsrt.core.origins import DatabaseOrigin
from slsrt.tables.sources import Fetch
from slsrt.tables.sources.cells import cell_text

_Rank: TypeAlias = tuple[bool, Decimal, str]

_NULLS = frozenset({"", "NULL", "\\N"})
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_PADDING = re.compile(r"-?0[0-9]")
_TRUE_TEXTS = ("t", "true", "1")
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION}


def tables_read(origin: DatabaseOrigin) -> list[str]:
    """Return each table of the query as `database.table`, or none if it cannot be parsed."""
    try:
        return list(dict.fromkeys(_name(origin, table) for table in _tables(_parse(origin))))
    except sqlglot.errors.SqlglotError:
        return []


@contextmanager
def run_query(
    origin: DatabaseOrigin,
    open_table: Callable[[str, Collection[str]], AbstractContextManager[Fetch]],
) -> Iterator[Fetch]:
    query = _parse(origin)
    used = {column.name for column in query.find_all(exp.Column)}
    # An empty name is a database in a file that has no name, so a crash leaves nothing.
    with closing(sqlite3.connect("")) as database:
        is_mysql = origin.connector == "mysql"
        for name, has_codes in ("loose", True), ("numbers", False):
            rank = partial(_rank, has_codes=has_codes, ignores_case=is_mysql)
            database.create_collation(name, partial(_compare, rank))
        if not is_mysql:
            database.execute("PRAGMA case_sensitive_like = ON")
            _read_booleans(query)
        for name in tables_read(origin):
            with open_table(name, used) as table:
                _load(database, name, table)
        for node in _tables(query):
            name, alias = _name(origin, node), node.alias_or_name
            node.replace(exp.table_(name, quoted=True, alias=alias))
        for column in list(query.find_all(exp.Column)):
            column.set("db", None)
            if _meets_number(column):
                column.replace(exp.Collate(this=column.copy(), expression=exp.var("numbers")))
        database.set_authorizer(lambda action, *_: int(action not in _READING))
        try:
            rows = database.execute(_for_sqlite(query))
            columns = tuple(column[0] for column in rows.description)
            yield Fetch(columns, (list(map(cell_text, row)) for row in rows))
        except (sqlite3.Error, sqlglot.errors.SqlglotError) as error:
            raise InputError(
                f"its sql cannot run on the stand-ins ({error}). You can give the query's "
                f"result instead, with --resource {origin.name}=FILE"
            ) from None


def _parse(origin: DatabaseOrigin) -> exp.Expr:
    return sqlglot.parse_one(
        origin.sql or "", "mysql" if origin.connector == "mysql" else "postgres"
    )


def _meets_number(column: exp.Column) -> bool:
    test = column.parent
    if isinstance(test, exp.Case) and column.arg_key == "this":
        return any(branch.this.is_number for branch in test.args["ifs"])
    return isinstance(test, exp.Predicate) and any(
        side.is_number for side in test.iter_expressions()
    )


def _read_booleans(query: exp.Expr) -> None:
    """PostgreSQL exports `t` and `f`, which SQLite would both take for false."""
    for column in list(query.find_all(exp.Column)):
        if _is_condition(column):
            column.replace(exp.paren(exp.Lower(this=column.copy()).isin(*_TRUE_TEXTS)))


def _is_condition(node: exp.Expr) -> bool:
    match user := node.parent:
        case exp.Paren():
            return _is_condition(user)
        case exp.EQ() | exp.NEQ() | exp.Is():
            return any(isinstance(side, exp.Boolean) for side in user.iter_expressions())
        case exp.If(parent=exp.Case(this=None)):
            return node.arg_key == "this"
    return isinstance(user, exp.Where | exp.Having | exp.Join | exp.Connector | exp.Not)


def _for_sqlite(query: exp.Expr) -> str:
    # SQLite takes an unknown name in double quotes for a string, but not one in backticks.
    for name in query.find_all(exp.Identifier):
        name.set("this", "`" + name.name.replace("`", "``") + "`")
        name.set("quoted", False)
    return query.sql("sqlite", unsupported_level=sqlglot.ErrorLevel.RAISE)


def _tables(query: exp.Expr) -> list[exp.Table]:
    own = {cte.alias for cte in query.find_all(exp.CTE)}
    return [table for table in query.find_all(exp.Table) if table.db or table.name not in own]


def _name(origin: DatabaseOrigin, table: exp.Table) -> str:
    database = table.db if table.db and origin.connector == "mysql" else origin.database
    return f"{database}.{table.name}"


def _load(database: sqlite3.Connection, name: str, table: Fetch) -> None:
    def quote(name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql("sqlite")

    names = (column or f"column {place}" for place, column in enumerate(table.columns, 1))
    columns = ", ".join(f"{quote(column)} TEXT COLLATE loose" for column in names)
    database.execute(f"CREATE TABLE {quote(name)} ({columns})")
    database.executemany(
        f"INSERT INTO {quote(name)} VALUES ({', '.join('?' * len(table.columns))})",
        ([None if cell in _NULLS else cell for cell in row] for row in table.rows),
    )


def _compare(rank: Callable[[str], _Rank], left: str, right: str) -> int:
    first, second = rank(left), rank(right)
    return (first > second) - (first < second)


def _rank(text: str, *, has_codes: bool, ignores_case: bool) -> _Rank:
    """A file has no types. Cells keep their text, but compare as numbers where they are.

    A code such as 007 sorts among the numbers, but equals no other.
    """
    if not _NUMBER.fullmatch(text):
        return True, Decimal(), text.lower() if ignores_case else text
    return False, Decimal(text), text if has_codes and _PADDING.match(text) else ""
