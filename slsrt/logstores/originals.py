"""Gives back what a client's logs lose as events: bytes that are not UTF-8, and repeated keys."""

import secrets
from functools import cached_property
from itertools import chain
from typing import Any

from slsrt.core import zstd
from slsrt.core.events import TAG_PREFIX, TIME, TIME_NS, Event
from slsrt.logstores.loggroups import (
    Encoding,
    PackedGroup,
    group_labels,
    pack_protobuf,
    text_of,
    to_protobuf,
)
from slsrt.logstores.protobuf import BinaryLogGroup, LogGroup, LogGroupColumns


class Original:
    """A log group as it came, beside the events that `decode` made of it."""

    def __init__(self, group: PackedGroup, events: list[Event]) -> None:
        self._group = group
        self._events = events
        self._keys: dict[str, str] = {}
        """It gives the key that each stand-in stands for."""

    def whole(self, event: Event) -> Event:
        """Return all of an event's log, with stand-ins for the keys that an event cannot hold."""
        if self._group.encoding != Encoding.PROTOBUF:
            return event
        log = self._message.logs[self._places[id(event)]]
        whole = {TIME: str(log.time), **group_labels(self._message)}
        if log.time_ns:
            whole[TIME_NS] = str(log.time_ns)
        for pair in log.contents:
            key = pair.key
            if key in whole or key == TIME_NS or key.startswith(TAG_PREFIX):
                key = secrets.token_hex(8).ljust(len(key.encode()), "_")  # It must weigh no less.
                self._keys[key] = pair.key
            whole[key] = text_of(pair.value)
        return whole

    def restore(self, group: PackedGroup) -> PackedGroup:
        """Undo the stand-ins and the escapes in a group that was made from the events."""
        if not (self._keys or self._binary_values):
            return group
        message = BinaryLogGroup.FromString(to_protobuf(group))
        for pair in chain(message.tags, *(log.contents for log in message.logs)):
            pair.key = self._keys.get(pair.key, pair.key)
            pair.value = self._binary_values.get(pair.value, pair.value)
        return pack_protobuf(message.SerializeToString(), group.logs)

    @cached_property
    def _message(self) -> Any:
        return LogGroup.FromString(to_protobuf(self._group))

    @cached_property
    def _places(self) -> dict[int, int]:
        return {id(event): place for place, event in enumerate(self._events)}

    @cached_property
    def _binary_values(self) -> dict[bytes, bytes]:
        """It holds the values that are not UTF-8, by the escaped text that `decode` gives."""
        if self._group.encoding != Encoding.PROTOBUF:
            return {}
        columns = LogGroupColumns.FromString(zstd.decompress(self._group.data))
        values = columns.logs.contents.values[:] + columns.tags.values[:]
        if bytes not in map(type, values):
            return {}
        distinct = set(values)
        escaped = ((text_of(value), value) for value in distinct)
        return {text.encode(): value for text, value in escaped if text not in distinct}
