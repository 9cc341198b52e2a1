"""A search's hits in order of time. Each pass over the logs keeps only the next so many."""

from collections.abc import Iterator
from itertools import chain, groupby, islice, repeat
from typing import Final, TypeAlias

from slsrt.core.events import Event
from slsrt.core.units import MB
from slsrt.logstores.loggroups import decode
from slsrt.query.blocks import Block, IndexedSpan, Searcher
from slsrt.query.request import MAX_LINE

_MAX_HITS_PER_PASS: Final = 100_000
_FETCH_BYTES: Final = 16 * MB

_Address: TypeAlias = tuple[int, int, int, int, int]
"""A log's time, nanoseconds, shard, group and row. Hits are ordered by it."""


def ordered_events(
    searcher: Searcher, start: int = 0, stop: int | None = None
) -> Iterator[list[Event]]:
    """Yield a slice of the hits in ever larger lots, in each of which a group is decoded once."""
    addresses = islice(
        _addresses(searcher, stop or searcher.request.offset + MAX_LINE), start, stop
    )
    shards = searcher.store.shards.all(*searcher.place)
    log_bytes = max(shard.total_bytes // (shard.total_logs or 1) for shard in shards) + 1
    count = MAX_LINE
    while lot := [address[2:] for address in islice(addresses, count)]:
        events: dict[tuple[int, ...], Event] = {}
        for (shard, position), hits in groupby(sorted(lot), lambda hit: hit[:2]):
            for [group] in searcher.read(shard, range(position, position + 1)):
                decoded = decode(group.packed)
                events.update((hit, decoded[hit[2]]) for hit in hits)
        yield [events[hit] for hit in lot if hit in events]
        count = min(count * 4, _FETCH_BYTES // log_bytes + 1)


def _addresses(searcher: Searcher, count: int) -> Iterator[_Address]:
    """Yield every hit. The first pass finds `count` of them, and later ones ever more."""
    last = None
    while True:
        count = min(count, _MAX_HITS_PER_PASS)
        yield from (found := _next_hits(searcher, count, last))
        if len(found) < count:
            return
        count, last = count * 32, found[-1]


def _next_hits(searcher: Searcher, count: int, after: _Address | None) -> list[_Address]:
    reverse = searcher.request.reverse
    # A hit can be among them only if it lies between these two, which close in as hits are found.
    low, high = (None, after) if reverse else (after, None)

    def may_hold_one(each: IndexedSpan) -> bool:
        return not ((low and each.span.latest < low[0]) or (high and each.span.earliest > high[0]))

    spans = searcher.spans()
    spans.sort(key=lambda each: -each.span.latest if reverse else each.span.earliest)
    found: list[_Address] = []
    enough = count
    for block in searcher.blocks(filter(may_hold_one, spans)):
        addresses = filter(low.__lt__, _addresses_in(block)) if low else _addresses_in(block)
        found += filter(high.__gt__, addresses) if high else addresses
        if len(found) >= enough:
            found, enough = sorted(found, reverse=reverse)[:count], 2 * count
            low, high = (found[-1], high) if reverse else (low, found[-1])
    return sorted(found, reverse=reverse)[:count]


def _addresses_in(block: Block) -> Iterator[_Address]:
    logs, sizes = block.reader.logs, [group.packed.logs for group in block.groups]
    positions = chain.from_iterable(map(repeat, (group.position for group in block.groups), sizes))
    rows = chain.from_iterable(map(range, sizes))
    parts = logs.times, logs.nanoseconds(), repeat(block.shard), positions, rows
    return block.hits(zip(*parts, strict=False))
