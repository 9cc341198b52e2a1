"""Finding cursors and pulling logs."""

from dataclasses import replace
from typing import Final

from slsrt.api.calls.cursors import FIRST_NUMBER, to_cursor, to_position
from slsrt.api.calls.json_logs import TEXT_GROWTH
from slsrt.api.calls.pull_replies import PullFormat
from slsrt.api.http.errors import invalid, unsupported, when_missing
from slsrt.api.http.messages import (
    SMALL_BODY_BYTES,
    AwaitedReply,
    LargeReply,
    Reply,
    Request,
    shard_number,
)
from slsrt.api.service import Service
from slsrt.core.origins import Moment
from slsrt.core.quotas import MAX_PULL_GROUPS
from slsrt.core.units import MB
from slsrt.logstores.http.client import JSON
from slsrt.logstores.http.errors import LOG_GROUP_DAMAGED, READ_ON_FROM, ApiError
from slsrt.logstores.loggroups import PackedGroup, log_count, raw_bytes
from slsrt.logstores.store.errors import EntityKind
from slsrt.logstores.store.logs import PAGE_BYTES, GroupPage
from slsrt.logstores.store.processors import Processor
from slsrt.logstores.store.records import ProcessorKind

# A pull with SPL reads less at once, so that it returns well within a client's patience.
_FILTERED_PAGE_BYTES: Final = 2 * MB


@when_missing(EntityKind.SHARD, "ShardNotExist")
def get_cursor(service: Service, request: Request, logstore: str, shard: str) -> object:
    place = request.project, logstore, shard_number(shard)
    named = request.query.get("from")
    moment: Moment = (
        "begin" if named == "begin" else "end" if named == "end" else request.integer("from")
    )
    return {"cursor": to_cursor(service.store.logs.position_at(*place, moment))}


@when_missing(EntityKind.SHARD, "ShardNotExist")
def get_cursor_time(service: Service, request: Request, logstore: str, shard: str) -> object:
    page = _read(service, request, logstore, shard, count=1)
    if page.expired:
        raise ApiError("InvalidCursor", "the cursor's log group has expired")
    return {"cursor_time": _cursor_time(page)}


@when_missing(EntityKind.SHARD, "ShardNotExist")
def pull(
    service: Service, request: Request, logstore: str, shard: str
) -> Reply | LargeReply | AwaitedReply[Reply]:
    """An expired cursor reads from the oldest data. Told of an error, consumers skip to the end."""
    count = request.integer("count", MAX_PULL_GROUPS, low=1, high=MAX_PULL_GROUPS)
    processor = _processor(service, request)
    page = _read(service, request, logstore, shard, count, is_filtered=bool(processor))
    size = raw_bytes(_groups(page))
    _charge_read(service, request.project, logstore, page.shard.number, size)
    if processor:
        return _filter(service, request, logstore, processor, page)
    reply_bytes = size * (TEXT_GROWTH if _format(request).is_json else 1)
    if reply_bytes <= SMALL_BODY_BYTES:
        return _pulled(request, page)
    # The groups are read again, so that a pull holds none of them while it waits.
    count = len(page.groups)

    @when_missing(EntityKind.SHARD, "ShardNotExist")
    def make() -> Reply:
        return _pulled(request, _read(service, request, logstore, shard, count))

    return LargeReply(reply_bytes + SMALL_BODY_BYTES, make)


def _processor(service: Service, request: Request) -> Processor | None:
    query, name = request.query.get("query", "").strip(), request.query.get("processor")
    if (mode := request.query.get("pullMode", "")) not in ("", "scan_on_stream"):
        raise unsupported(f"the pullMode {mode[:40]}")
    if query and name:
        raise invalid("a pull takes a query or a processor, but not both")
    if name:
        return service.store.processors.get(request.project, ProcessorKind.CONSUME, name)
    return Processor(name="query", spl=query) if query else None


def _filter(
    service: Service, request: Request, logstore: str, processor: Processor, page: GroupPage
) -> AwaitedReply[Reply]:
    """The cursor passes the whole page, however little of it the SPL lets through."""
    groups = _groups(page)
    headers = _position_headers(page) | {
        "x-log-rawdatacount": str(len(groups)),
        "x-log-rawdatasize": str(raw_bytes(groups)),
        "x-log-rawdatalines": str(log_count(groups)),
    }

    async def make() -> Reply:
        place = f"{request.project}/{logstore}"
        reply = await service.processors.consume(place, processor, groups, _format(request))
        return replace(reply, headers={**headers, **reply.headers})

    return AwaitedReply(make)


def _pulled(request: Request, page: GroupPage) -> Reply:
    headers = _position_headers(page)
    if page.groups:
        headers["x-log-read-last-cursor"] = str(FIRST_NUMBER + page.groups[-1].position)
    return _format(request).reply(_groups(page), headers)


def _groups(page: GroupPage) -> list[PackedGroup]:
    return [group.packed for group in page.groups]


def _position_headers(page: GroupPage) -> dict[str, str]:
    return {
        "x-log-cursor": to_cursor(page.next_position),
        "x-log-cursor-time": str(_cursor_time(page)),
        "x-log-end-of-cursor": str(int(page.next_position == page.shard.end)),
    }


def _format(request: Request) -> PullFormat:
    headers = request.headers
    return PullFormat(headers.get("accept") == JSON, headers.get("accept-encoding", ""))


def _read(
    service: Service,
    request: Request,
    logstore: str,
    shard: str,
    count: int,
    *,
    is_filtered: bool = False,
) -> GroupPage:
    place = request.project, logstore, shard_number(shard)
    end = service.store.shards.get(*place).end
    if "cursor" not in request.query:
        raise invalid("the call needs a cursor")
    position = to_position(request.query["cursor"])
    if position > end:
        raise ApiError("InvalidCursor", "the cursor lies past the end of the shard")
    end_cursor = request.query.get("end_cursor")
    stop = max(position, to_position(end_cursor)) if end_cursor else None
    most_bytes = _FILTERED_PAGE_BYTES if is_filtered else PAGE_BYTES
    page = service.store.logs.read(*place, position, count, most_bytes, stop)
    if page.damage:
        cursor = to_cursor(page.next_position)
        raise ApiError(LOG_GROUP_DAMAGED, page.damage + READ_ON_FROM + cursor)
    return page


def _charge_read(service: Service, project: str, logstore: str, shard: int, size: int) -> None:
    meter, place = service.runner.logstore_meter, f"{project}/{logstore}"
    try:
        service.reads.draw(project, logstore, shard, size)
    except ApiError as error:
        meter.refused(place, shard, error.code)
        raise
    meter.read(place, shard, size)


def _cursor_time(page: GroupPage) -> int:
    """At the end of a shard, return the time of its newest group."""
    if page.groups:
        return int(page.groups[0].received_at)
    return int(page.shard.newest_at or page.shard.created_at)
