"""Reading the events to try a rule on, in this process."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import attrgetter

from msgspec.structs import replace

from slsrt.captures.chunks import Chunk, plan_chunks
from slsrt.captures.formats.text import TextLines
from slsrt.captures.options import Format, ReadOptions
from slsrt.core.errors import InputError
from slsrt.processes.scratch import scratch_folder
from slsrt.runtime.captured import capture_groups
from slsrt.runtime.records import Group
from slsrt.workbench.pasted import PastedLine, looks_pasted, pasted_events


def read_sample(
    inputs: Sequence[str],
    options: ReadOptions,
    *,
    pasted: bool | None = False,
    on_notice: Callable[[str], None] = lambda _: None,
) -> Generator[Group, None, None]:
    """`pasted` says whether it is `name: value` text. None tells that from the text itself."""
    may_be_pasted = pasted is None and options.format is None
    options = replace(options, format=Format.TEXT) if pasted else options
    with scratch_folder() as spool:
        chunks = plan_chunks(inputs, options, spool)
        for name, of_file in groupby(chunks, attrgetter("name")):
            first = next(of_file)
            if seems_pasted := may_be_pasted and _seems_pasted(first):
                on_notice(
                    f"note: {name} is read as pasted 'name: value' text; "
                    "--format text makes each line an event"
                )
            groups = _read_and_release(chain([first], of_file))  # noqa: B031 - it is read once
            yield from [_as_pasted(list(groups))] if pasted or seems_pasted else groups


def _read_and_release(chunks: Iterable[Chunk]) -> Iterator[Group]:
    for chunk in chunks:
        yield from capture_groups(chunk, 0, chunk.groups)
        chunk.release()


def _seems_pasted(chunk: Chunk) -> bool:
    is_text = isinstance(chunk.layout, TextLines)
    return is_text and looks_pasted(_lines(next(capture_groups(chunk, 0, 1))))


def no_events(unreadable: int) -> InputError:
    hint = "; slsrt replay says why" if unreadable else ""
    return InputError(f"the input holds no event that can be read{hint}")


def _lines(group: Group) -> list[PastedLine]:
    return [
        PastedLine(group.line_of(i) or 0, event["content"]) for i, event in enumerate(group.events)
    ]


def _as_pasted(groups: list[Group]) -> Group:
    found = list(pasted_events([line for group in groups for line in _lines(group)]))
    return Group(
        position=0,
        events=[event for _, event in found],
        size_bytes=sum(group.size_bytes for group in groups),
        unreadable=[record for group in groups for record in group.unreadable],
        file=groups[0].file,
        line_of=lambda index: found[index][0],
    )
