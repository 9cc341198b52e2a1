"""`slsrt serve`: the API, live jobs and the store's upkeep, in one event loop."""

import asyncio
import logging
import socket
import sys
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import Final

from slsrt.api.calls import query_replies
from slsrt.api.calls.processor_pool import ProcessorPool
from slsrt.api.calls.reads import ReadQuotas
from slsrt.api.faults import Fault, Faults
from slsrt.api.http import routes
from slsrt.api.http.gateway import Gateway
from slsrt.api.job_warnings import DeliveryWarnings
from slsrt.api.service import Service
from slsrt.api.setup.banner import banner
from slsrt.api.setup.config import ServerConfig
from slsrt.api.setup.provision import provision
from slsrt.core.endpoints import Endpoint
from slsrt.core.errors import ConfigError
from slsrt.engine.live.runner import JobRunner
from slsrt.engine.live.settings import LiveSettings
from slsrt.logstores.store import Store
from slsrt.logstores.store.errors import DamagedStoreError, StorageError
from slsrt.processes import event_loop as loop
from slsrt.query.processes import QueryProcesses

_UPKEEP_SECONDS: Final = 10.0
_BACKLOG: Final = 4096
# A thread that waits for another to yield the interpreter does so after each call to the store.
_THREAD_SWITCH_SECONDS: Final = 0.0005

_log = logging.getLogger(__name__)


def serve(
    config: ServerConfig, announce: Callable[[str], None], first_faults: Iterable[Fault] = ()
) -> None:
    """Serve until SIGINT or SIGTERM. The first faults are numbered from 1."""
    if not config.key and not Endpoint(config.host, config.port).is_loopback:
        raise ConfigError(
            f"listening on {config.host or 'every address'} needs a [[key]] in the config, "
            "as anyone who can reach the port could otherwise read logs and run jobs"
        )
    _check_remotes(config)
    settings, faults = config.paced_settings(), Faults(routes.CALL_NAMES)
    for fault in first_faults:
        faults.add(fault)
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    with Store(config.data) as store, store.serving(), _listen(config) as listener:
        provision(store, config)
        with suppress(KeyboardInterrupt):
            loop.run(_run(config, settings, store, faults, listener, announce))


def _check_remotes(config: ServerConfig) -> None:
    for at, remote in enumerate(config.remote):
        endpoint = remote.resolve().access.endpoint
        if endpoint.is_loopback and endpoint.port == config.port:
            raise ConfigError(f"in the config, remote[{at}] is this server: {endpoint}")


def _listen(config: ServerConfig) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        return socket.create_server((config.host, config.port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise ConfigError(f"cannot listen on {config.host}:{config.port}: {cause}") from None


async def _run(
    config: ServerConfig,
    settings: LiveSettings,
    store: Store,
    faults: Faults,
    listener: socket.socket,
    announce: Callable[[str], None],
) -> None:
    queries = QueryProcesses(config.data.absolute(), preload=query_replies.PRELOAD)
    processors = ProcessorPool(config.job_limits, config.limits)
    jobs = JobRunner(config.data.absolute(), settings, lambda _: [DeliveryWarnings(processors.log)])
    reads = ReadQuotas(config.limits, store.clock)
    service = Service(store, reads, jobs, faults, queries, processors, files=config.resources)
    gateway = Gateway(service, config.secrets(), log_requests=config.log_requests)
    announce(banner(_address(listener), config.data, has_keys=bool(config.key)))
    with closing(queries), closing(processors):
        await loop.until_first_ends(gateway.serve(listener), jobs.run(), _keep_up(store, jobs.wake))


async def _keep_up(store: Store, on_split: Callable[[], None]) -> None:
    interval = min(_UPKEEP_SECONDS, store.limits().auto_split_after_seconds / 5)
    has_met_damage = False
    while True:
        try:
            for project, logstore, shard in await loop.in_thread(store.maintain):
                _log.info("split shard %d of %s/%s: writes overloaded it", shard, project, logstore)
                on_split()
        except StorageError as error:
            _log.warning("upkeep is put off: %s", error)
        except DamagedStoreError as error:
            if not has_met_damage:
                _log.error("some old logs cannot be cleared away: %s", error)
            has_met_damage = True
        await asyncio.sleep(interval)


def _address(listener: socket.socket) -> str:
    """An address for clients on this machine."""
    host, port, *_ = listener.getsockname()
    return str(Endpoint({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port))
