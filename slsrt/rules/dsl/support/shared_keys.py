"""Events that share one table of keys, as the attributes of a class's instances do (PEP 412).

Such a dict holds only its values. So it is a third of the size, is quick to copy, and is never
resized as it grows. It turns into an ordinary dict when the table is full.
"""

from collections.abc import Callable, Set

from slsrt.core.events import Event

_MOST_KEYS = 29


def sharing_copier(omitted: Set[str], to_come: int) -> Callable[[Event], Event]:
    """Return a function that copies an event but for `omitted`. It is to gain `to_come` fields."""
    seed: Event = vars(type("Fields", (), {})())
    seed[""] = ""  # The copy of an empty dict would be an ordinary one.
    room = _MOST_KEYS - len(seed) - to_come + len(omitted)

    def copy(event: Event) -> Event:
        if len(event) > room:
            fields = event.copy()
            for name in omitted:
                fields.pop(name, None)
            return fields
        fields = seed.copy()
        del fields[""]
        for name, text in event.items():
            if name not in omitted:
                fields[name] = text
        return fields

    return copy
