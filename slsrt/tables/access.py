"""What a job may reach: the files that stand in for resources, and the endpoints allowed."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from slsrt.core.endpoints import split_address
from slsrt.core.errors import ConfigError
from slsrt.core.origins import (
    DatabaseOrigin,
    LogstoreOrigin,
    Origin,
    OssCsv,
    OssObject,
    RedisServer,
    RemoteOrigin,
)

if TYPE_CHECKING:
    from slsrt.logstores.http.access import Access
    from slsrt.logstores.reader import LogstoreReader

StandIn: TypeAlias = Path | bytes | Sequence[Mapping[str, object]]
"""A file, the content of one, or the rows of a table."""


@dataclass(frozen=True, slots=True)
class ResourceAccess:
    """A stand-in comes first, then an allowed endpoint, then a local logstore."""

    stand_ins: Mapping[str, StandIn] = field(default_factory=dict)
    """A key is `bucket/file`, `database.table`, `project/logstore` or Redis's `host:port/db`."""
    allowed: Collection[str] = ()
    """Each is `HOST:PORT`, or `HOST` for all its ports."""
    open_logstore: Callable[[str, str], "LogstoreReader"] | None = None
    """This opens a local logstore by project and name. It must pickle."""
    lends_users_key: bool = False
    """Whether a call with no secret gets the environment's key. A server, which runs the rules of
    others, lends only `project_keys`."""
    project_keys: Mapping[str, "Access"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for address in self.allowed:
            try:
                split_address(address)
            except ValueError as error:
                raise ConfigError(f"cannot allow that endpoint: {error}") from None

    @property
    def files(self) -> list[Path]:
        return [stand_in for stand_in in self.stand_ins.values() if isinstance(stand_in, Path)]

    def stand_in(self, origin: Origin) -> StandIn | None:
        """Return what stands in for the whole of `origin`."""
        names = [origin.name]
        if isinstance(origin, RedisServer):
            names += [str(origin.endpoint), origin.endpoint.host]
        return next((self.stand_ins[name] for name in names if name in self.stand_ins), None)

    def query_stand_ins(self, origin: Origin) -> dict[str, StandIn]:
        """Return the stand-ins for the tables that a query reads, if all of them have one."""
        if not (isinstance(origin, DatabaseOrigin) and origin.sql and self.stand_ins):
            return {}
        from slsrt.tables.local_sql import tables_read

        names = tables_read(origin)
        mapped = all(name in self.stand_ins for name in names)
        return {name: self.stand_ins[name] for name in names} if mapped else {}

    def allows(self, origin: Origin) -> bool:
        return isinstance(origin, RemoteOrigin) and origin.endpoint.is_among(self.allowed)

    def access_to(self, origin: LogstoreOrigin | OssObject) -> "Access":
        """Choose the key for an origin whose endpoint is allowed."""
        from slsrt.logstores.http.access import Key
        from slsrt.logstores.http.credentials import find_access

        assert self.allows(origin)
        named = (
            self.project_keys.get(origin.project) if isinstance(origin, LogstoreOrigin) else None
        )
        if named and named.endpoint != origin.endpoint:
            named = None
        if origin.secret:
            key = Key(origin.user, origin.secret, source="the rule")
            return find_access(origin.endpoint, key, region=named.region if named else "")
        if named:
            return named
        if self.lends_users_key:
            return find_access(origin.endpoint)
        raise ConfigError(
            "the rule gives no secret, and no role is assumed. Give it one or, for a logstore on a "
            "server, put the project in the `read` list of a [[remote]] with that endpoint"
        )

    def check(self, origin: Origin, beside: Iterable[Origin]) -> None:
        """Refuse an origin that the user has not named, and say how to."""
        if isinstance(origin, DatabaseOrigin) and origin.name in self.stand_ins:
            for other in beside:
                if (
                    isinstance(other, DatabaseOrigin)
                    and other.name == origin.name
                    and other.sql != origin.sql
                ):
                    raise ConfigError(
                        f"{origin.name} cannot stand for two queries; map their tables"
                    )
        if isinstance(origin, OssCsv):
            origin = origin.file
        for path in (self.stand_in(origin), *self.query_stand_ins(origin).values()):
            if isinstance(path, Path) and path.exists() and not path.is_file():
                raise ConfigError(f"{path} is a folder or a pipe; a stand-in is a regular file")
        if (
            self.stand_in(origin) is not None
            or self.query_stand_ins(origin)
            or self.allows(origin)
            or (isinstance(origin, LogstoreOrigin) and self.open_logstore)
        ):
            return
        mapped = f" Mapped so far: {', '.join(self.stand_ins)}." if self.stand_ins else ""
        as_keys = " In a config or a scenario, these are the keys `resources` and `allow`."
        raise ConfigError(origin.how_to_reach() + as_keys * bool(self.open_logstore) + mapped)
