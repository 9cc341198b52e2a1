"""Flattening JSON into fields.

Records of one log share their keys. So the name that a key gets, or that it is filtered out, is
worked out once and kept in a tree of `Container`s that mirrors the documents seen so far.
"""

import contextlib
import re
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeAlias

from slsrt.core.events import Event
from slsrt.core.units import MB
from slsrt.rules.dsl.support.extraction import is_extractable
from slsrt.rules.dsl.support.formatting import safe_format
from slsrt.rules.dsl.support.json_paths import json_text
from slsrt.rules.dsl.support.modes import WriteMode
from slsrt.rules.limits import check_size

Parents: TypeAlias = tuple[str, ...]
"""The keys that lead to a value, starting with the name of the source field."""

# Keys made of data, such as ids, would grow the tree without end. At this size it starts again.
_REMEMBERED_BYTES = 8 * MB
_ENTRY_BYTES = 200


@dataclass(frozen=True, slots=True)
class Naming:
    fmt: str
    fmt_array: str
    sep: str
    prefix: str
    suffix: str

    def __post_init__(self) -> None:
        try:
            self.of_leaf(("",), "")
            with contextlib.suppress(IndexError):
                self.of_item(("",), 0)
        except KeyError as error:
            raise ValueError(f"the format has an unknown placeholder, {error}") from None

    def of_leaf(self, parents: Parents, key: str) -> str | None:
        own = f"{self.prefix}{key}{self.suffix}"
        match self.fmt.strip().lower():
            case "simple":
                return own
            case "full":
                return self.sep.join((*parents, own))
            case "parent":
                return f"{parents[-1]}{self.sep}{own}"
            case "root":
                return f"{parents[0]}{self.sep}{own}"
        try:
            return self._format(self.fmt, parents, current=key)
        except IndexError:  # The format asks for more parents than this leaf has.
            return None

    def of_item(self, parents: Parents, index: int) -> str:
        return self._format(self.fmt_array, parents, current=parents[-1], index=index)

    def _format(self, template: str, parents: Parents, **values: object) -> str:
        return safe_format(
            template,
            parent=parents[-1],
            parent_list=parents,
            parent_rlist=parents[::-1],
            parent_list_str=self.sep.join(parents),
            sep=self.sep,
            prefix=self.prefix,
            suffix=self.suffix,
            **values,
        )


@dataclass(frozen=True, slots=True)
class LeafFilter:
    """Chooses leaves. It never stops the walk, since a path may be included from deep down."""

    include_node: re.Pattern[str] | None
    exclude_node: re.Pattern[str] | None
    include_path: re.Pattern[str] | None
    exclude_path: re.Pattern[str] | None

    def admits(self, parents: Parents, key: str) -> bool:
        if not (self.include_node.fullmatch(key) if self.include_node else is_extractable(key)):
            return False
        if self.exclude_node and self.exclude_node.fullmatch(key):
            return False
        if self.include_path and not self.include_path.match(".".join((*parents, key))):
            return False
        return not (self.exclude_path and self.exclude_path.match(".".join((*parents, key))))


@dataclass(slots=True)
class Container:
    """An object or array. Its entries go by key or by index."""

    parents: Parents
    names: dict[str | int | None, str | None] = field(default_factory=dict)
    """The field that each leaf goes to, if any. None is the key of the whole, left unexpanded."""
    children: dict[str | int, "Container"] = field(default_factory=dict)
    expands: tuple[type, ...] = ()


def leaf_text(value: object) -> str:
    return "" if value is None else json_text(value)


class Flattener:
    def __init__(
        self, source: str, naming: Naming, chosen: LeafFilter, depth: int, expand_array: bool
    ) -> None:
        self._source = source
        self._naming = naming
        self._filter = chosen
        self._depth = depth
        self._containers: tuple[type, ...] = (dict, list) if expand_array else (dict,)
        self._root = self._place((source,))
        self.keys_that_are_names: set[str] = set()
        """These keys of the outermost object are known to go to fields of the same name."""
        self._remembered_bytes = 0
        self._new_characters = 0

    def flatten(self, document: Any, event: Event, mode: WriteMode) -> Container:
        """Add the leaves of `document` to `event`. Of two with one name, the later counts.

        New ones go straight into the event, and the few that the mode bears on are settled last.
        The result is a tree that has the name of each.
        """
        self._new_characters = 0
        root, size = self._root, len(event)
        unsettled: Event = {}
        self._walk(root, document, event, unsettled)
        if unsettled:
            older = set(islice(event, size))
            for name, text in unsettled.items():
                if name in older:
                    mode.write(event, name, text)
                elif text or not mode.skips_empty_value:
                    event[name] = text
                else:
                    del event[name]
        return root

    def _name_of(self, place: Container, key: str | int | None) -> str | None:
        if key not in place.names:
            # What is left whole is named as its own child.
            label = place.parents[-1] if key is None else self._label(place, key)
            admitted = self._filter.admits(place.parents, label)
            place.names[key] = self._naming.of_leaf(place.parents, label) if admitted else None
            if place is self._root and key and place.names[key] == key:
                self.keys_that_are_names.add(label)
            self._count(label, place.names[key] or "")
        return place.names[key]

    def _child(self, place: Container, key: str | int) -> Container:
        if key not in place.children:
            label = self._label(place, key)
            place.children[key] = self._place((*place.parents, label))
            self._count(label, "")
        return place.children[key]

    def _walk(self, place: Container, container: Any, event: Event, unsettled: Event) -> None:
        """A leaf is `unsettled` if it is empty, or if its name is taken."""
        if (kind := type(container)) not in place.expands:
            if name := self._name_of(place, None):
                text = leaf_text(container)
                if not text or name in event:
                    unsettled[name] = text
                event.setdefault(name, text)
            return

        names = place.names
        for key, value in container.items() if kind is dict else enumerate(container):
            if (kind := type(value)) is dict or kind is list:
                child = place.children.get(key) or self._child(place, key)
                self._walk(child, value, event, unsettled)
                continue
            try:
                name = names[key]
            except KeyError:
                name = self._name_of(place, key)
            if not name:
                continue
            if kind is str and value:
                text = value
            elif kind is int or kind is float:
                text = f"{value}"
            elif kind is bool:
                text = "true" if value else "false"
            else:
                text = unsettled[name] = ""
            if name in event:
                unsettled[name] = text
            else:
                event[name] = text

    def _label(self, place: Container, key: str | int) -> str:
        return key if isinstance(key, str) else self._naming.of_item(place.parents, key)

    def _place(self, parents: Parents) -> Container:
        return Container(parents, expands=self._containers if len(parents) <= self._depth else ())

    def _count(self, label: str, name: str) -> None:
        self._remembered_bytes += _ENTRY_BYTES + len(label) + len(name)
        if self._remembered_bytes > _REMEMBERED_BYTES:  # This document goes on in the old tree.
            self._root, self._remembered_bytes = self._place((self._source,)), 0
            self.keys_that_are_names = set()
        self._new_characters += max(len(label), len(name))
        check_size(self._new_characters, "the length of the expanded field names")
