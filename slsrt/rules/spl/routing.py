"""The tags with which a script sends an event somewhere other than its dataset's sink."""

import functools
import operator
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Final

from slsrt.core.events import TAG_PREFIX, TIME, Destination, Route
from slsrt.core.shards import is_hash_key
from slsrt.rules.codegen.program import Program
from slsrt.rules.probe import Site
from slsrt.rules.spl.event_fields import EventFields

PROJECT_TAG: Final = f"{TAG_PREFIX}__sls_etl_output_project__"
LOGSTORE_TAG: Final = f"{TAG_PREFIX}__sls_etl_output_logstore__"
HASH_KEY_TAG: Final = f"{TAG_PREFIX}__sls_etl_output_hash_key__"
ROUTING_TAGS: Final = (PROJECT_TAG, LOGSTORE_TAG, HASH_KEY_TAG)


def write_output(
    program: Program,
    fields: EventFields,
    dataset: str | None,
    site: Site | None,
    *,
    is_forked: bool,
) -> None:
    """Output the event by the route that its tags give. Those that wait to be set never are."""
    constant = program.constant
    waiting = [] if site else [tag for tag in ROUTING_TAGS if tag in fields.pending]
    given = {tag: fields.withdraw(tag).code for tag in waiting}
    tagged = " or ".join(
        f"{constant(tag)} in event" for tag in ROUTING_TAGS if fields.may_hold(tag)
    )
    time = fields.read(TIME)
    fields.flush()
    if is_forked and fields.is_borrowed:  # No two outputs are the same dict.
        program.line("if len(outputs) > mark: event = event.copy()")
    if site:
        program.report_if_wanted(site, "True", "before", "event")
    with ExitStack() as blocks:
        if tagged:
            with program.block(f"if {tagged}"):
                program.line("event = event.copy()")
                for tag, text in given.items():
                    program.line(f"event[{constant(tag)}] = {text}")
                taken = ", ".join(f"event.pop({constant(tag)}, None)" for tag in ROUTING_TAGS)
                program.output(
                    "event", _route_of(program, dataset, ROUTING_TAGS, taken), site, time
                )
            blocks.enter_context(program.block("else"))
        if given:
            route: str | None = _route_of(program, dataset, waiting, ", ".join(given.values()))
        else:
            route = dataset and constant(Route(Destination(dataset)))
        program.output("event", route, site, time)


def _route_of(program: Program, dataset: str | None, tags: Sequence[str], texts: str) -> str:
    """Return a variable with the route. `texts` is code for a text, or None, for each tag."""
    places = [tags.index(tag) if tag in tags else -1 for tag in ROUTING_TAGS]
    in_order = operator.itemgetter(*places)

    @functools.lru_cache(maxsize=1024)
    def route(*given: str | None) -> Route:
        project, logstore, hash_key = in_order((*given, None))
        if hash_key and not is_hash_key(hash_key):
            raise ValueError(
                f"{HASH_KEY_TAG} must be 1 to 32 hex digits, as to_hex(md5(...)) gives"
            )
        return Route(Destination(dataset, project or None, logstore or None), hash_key or None)

    return program.assign(f"{program.constant(route)}({texts})")
