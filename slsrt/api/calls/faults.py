"""slsrt's own calls, which add, list and end faults."""

import logging

from slsrt.api.faults import Fault
from slsrt.api.http.messages import Request
from slsrt.api.service import Service

_log = logging.getLogger(__name__)


def add(service: Service, request: Request) -> object:
    fault = request.json(Fault)
    if fault.logstore is not None:  # A fault on a misspelt name would strike nothing, unnoticed.
        project, _, logstore = fault.logstore.partition("/")
        service.store.logstores.get(project, logstore)
    added = service.faults.add(fault)
    calls = ", ".join(fault.calls) or "all calls"
    place = f" to {fault.logstore}" if fault.logstore else ""
    _log.warning("fault %d is in force: %s on %s%s", added.id, fault.kind, calls, place)
    return added


def list_all(service: Service, request: Request) -> object:
    return service.faults.all()


def end(service: Service, request: Request) -> object:
    return service.faults.remove(request.integer("id", 0) or None)
