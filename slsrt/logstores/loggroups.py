"""Log groups: the unit in which logs are written, stored and read.

A client's group stays the protobuf that it sent. Events that slsrt packs itself are msgpack,
which is several times quicker, and become protobuf only if a client pulls them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import groupby, islice
from typing import Any, Final, TypeAlias

import msgspec
from google.protobuf.message import DecodeError

from slsrt.core import zstd
from slsrt.core.event_times import TIME_BOUND, nanoseconds, whole_seconds
from slsrt.core.events import SOURCE, TAG_PREFIX, TIME, TIME_NS, TOPIC, Event
from slsrt.core.units import MB
from slsrt.logstores.protobuf import LogGroup, LogGroupColumns

LOGS_PER_GROUP: Final = 4096
PACKED_GROUP_BYTES: Final = 3 * MB

# Events keep their order exactly unless their labels change more often than this.
_MAX_RUNS: Final = 1000
# Msgpack repeats the labels in each event, so long ones make it far larger than its protobuf.
_MAX_MSGPACK_BYTES: Final = 16 * MB
# Protobuf frames a field in about this many bytes more than msgpack does.
_FIELD_OVERHEAD: Final = 4

_Labels: TypeAlias = tuple[tuple[str, str], ...]
_decode_events = msgspec.msgpack.Decoder().decode


class Encoding(IntEnum):
    PROTOBUF = 0
    MSGPACK = 1


class PackedGroup(msgspec.Struct, frozen=True):
    encoding: int
    data: bytes
    """It is compressed with zstd."""
    logs: int
    raw_bytes: int
    """Quotas count this size as protobuf. For msgpack, it is a close estimate."""
    tags: dict[str, str] = msgspec.field(default_factory=dict)
    """These were added after packing, and replace the group's own tags of the same name."""

    def tagged(self, tags: Mapping[str, str]) -> "PackedGroup":
        return msgspec.structs.replace(self, tags={**self.tags, **tags})


def raw_bytes(groups: Iterable[PackedGroup]) -> int:
    return sum(group.raw_bytes for group in groups)


def log_count(groups: Iterable[PackedGroup]) -> int:
    return sum(group.logs for group in groups)


def pack_protobuf(body: bytes, logs: int) -> PackedGroup:
    return PackedGroup(Encoding.PROTOBUF, zstd.compress(body, 1), logs, len(body))


def pack_events(
    events: Iterable[Event], now: float, group_bytes: int = PACKED_GROUP_BYTES
) -> list[PackedGroup]:
    """Group events by topic, source and tags. A missing `__time__` becomes `now`.

    An impossible one raises InputError.
    A group is larger than `group_bytes` only if it holds a single event.
    """
    return [
        packed
        for labels, run in _runs(_stamped(events, now))
        for start in range(0, len(run), LOGS_PER_GROUP)
        for packed in _pack(labels, run[start : start + LOGS_PER_GROUP], group_bytes)
    ]


def decode(group: PackedGroup) -> list[Event]:
    """Return its events, each with `__time__`, `__topic__`, `__source__` and its tags."""
    raw = zstd.decompress(group.data)
    tags = {TAG_PREFIX + name: value for name, value in group.tags.items()}
    if group.encoding == Encoding.PROTOBUF:
        return from_protobuf(raw, tags)
    events: list[Event] = _decode_events(raw)
    # Every event of a group has the same labels, so the first shows which are absent.
    if added := {name: "" for name in (TOPIC, SOURCE) if name not in events[0]} | tags:
        for event in events:
            event.update(added)
    return events


def is_well_formed(group: PackedGroup) -> bool:
    """Say whether it decodes to as many logs as it claims. Damaged text can go unseen."""
    try:
        raw = zstd.decompress(group.data)
        if group.encoding == Encoding.PROTOBUF:
            return len(LogGroup.FromString(raw).logs) == group.logs
        return len(msgspec.msgpack.decode(raw, type=list[Event])) == group.logs
    except (zstd.ZstdError, DecodeError, msgspec.DecodeError, UnicodeDecodeError):
        return False


def from_protobuf(raw: bytes, added: Mapping[str, str] | None = None) -> list[Event]:
    group = LogGroup.FromString(raw)
    labels = group_labels(group) | dict(added or {})
    columns = LogGroupColumns.FromString(raw).logs.contents
    values = columns.values[:]
    if bytes in map(type, values):
        values = map(text_of, values)
    fields = zip(columns.keys[:], values, strict=False)
    events = []
    for log in group.logs:
        event = {TIME: str(log.time), **labels}
        if part := log.time_ns:
            event[TIME_NS] = str(part)
        event.update(islice(fields, len(log.contents)))
        events.append(event)
    return events


def group_labels(group: Any) -> Event:
    """Return the topic, source and tags of a parsed group."""
    tags = {TAG_PREFIX + tag.key: text_of(tag.value) for tag in group.tags}
    return {TOPIC: group.topic, SOURCE: group.source, **tags}


def to_protobuf(group: PackedGroup) -> bytes:
    """Return the group as a serialized LogGroup."""
    if group.encoding == Encoding.MSGPACK:
        return _serialize(decode(group))
    raw = zstd.decompress(group.data)
    if not group.tags:
        return raw
    message = LogGroup.FromString(raw)
    for tag in [tag for tag in message.tags if tag.key in group.tags]:
        message.tags.remove(tag)
    for name, value in group.tags.items():
        message.tags.add(key=name, value=value)
    return bytes(message.SerializeToString())


def _serialize(events: Sequence[Event]) -> bytes:
    first = events[0]
    group = LogGroup(topic=first[TOPIC], source=first[SOURCE])
    reserved = {TIME, TIME_NS, TOPIC, SOURCE}
    for name, value in first.items():
        if name.startswith(TAG_PREFIX):
            reserved.add(name)
            group.tags.add(key=name.removeprefix(TAG_PREFIX), value=value)
    for event in events:
        log = group.logs.add(time=int(event[TIME]))
        if part := event.get(TIME_NS):
            # A client may have stored any 32 bits, and a job must be able to keep that failed log.
            log.time_ns = int(part) if _is_below(part, TIME_BOUND) else nanoseconds(part)
        add = log.contents.add
        for name, value in event.items():
            if name not in reserved:
                add(key=name, value=value)
    return bytes(group.SerializeToString())


def text_of(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="backslashreplace")


def _is_below(text: str, bound: int) -> bool:
    return len(text) <= 10 and text.isascii() and text.isdigit() and int(text) < bound


def _stamped(events: Iterable[Event], now: float) -> Iterator[Event]:
    last_good = stamp = str(int(now))
    for event in events:
        if (time := event.get(TIME)) is None:
            yield {**event, TIME: stamp}
        elif time == last_good or _is_below(time, TIME_BOUND):
            last_good = time
            yield event
        else:
            yield {**event, TIME: whole_seconds(time)}


def _runs(events: Iterable[Event]) -> list[tuple[_Labels, list[Event]]]:
    """Cut events into runs that share topic, source and tags."""
    label_names: dict[tuple[str, ...], list[str]] = {}

    def labels_of(event: Event) -> _Labels:
        names = label_names.get(layout := tuple(event))
        if names is None:
            names = label_names[layout] = sorted(
                name for name in layout if name in (TOPIC, SOURCE) or name.startswith(TAG_PREFIX)
            )
        return tuple([(name, event[name]) for name in names])

    runs = [(labels, list(run)) for labels, run in groupby(events, labels_of)]
    if len(runs) <= _MAX_RUNS:
        return runs
    gathered: dict[_Labels, list[Event]] = {}
    for labels, run in runs:
        gathered.setdefault(labels, []).extend(run)
    return list(gathered.items())


def _pack(labels: _Labels, events: list[Event], group_bytes: int) -> Iterator[PackedGroup]:
    try:
        raw = msgspec.msgpack.encode(events)
    except UnicodeEncodeError:
        events = [{as_utf8(name): as_utf8(value) for name, value in e.items()} for e in events]
        raw = msgspec.msgpack.encode(events)
    # Protobuf holds labels once a group, and a time as a number with no name.
    label_bytes = sum(len(name) + len(value) + 2 for name, value in labels)
    fields = sum(map(len, events)) - len(events) * len(labels)
    size = len(raw) + _FIELD_OVERHEAD * fields - len(events) * (label_bytes + 16) + label_bytes
    parts = max(size // group_bytes, len(raw) // _MAX_MSGPACK_BYTES) + 1
    if (size <= group_bytes and len(raw) <= _MAX_MSGPACK_BYTES) or len(events) == 1:
        yield PackedGroup(Encoding.MSGPACK, zstd.compress(raw, 1), len(events), size)
        return
    del raw
    step = max(1, len(events) // parts)
    for start in range(0, len(events), step):
        yield from _pack(labels, events[start : start + step], group_bytes)


def as_utf8(text: str) -> str:
    """Escape lone surrogates, which a rule can make from JSON but no encoding can hold."""
    return text.encode(errors="backslashreplace").decode()
