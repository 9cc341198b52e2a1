"""`str.format` for templates that a rule supplies."""

import functools
import re
from collections.abc import Mapping, Sequence
from datetime import date
from string import Formatter
from typing import Any

from slsrt.rules.dsl.support.times import time_formatter, to_datetime
from slsrt.rules.limits import check_size

# With so few fields and no widths, a result cannot be much larger than its arguments.
_FEW_FIELDS = 16
# Nor can it with these ways to format, which also mean nothing special to a date.
_NARROW = re.compile(r"(?:[ 0*_.-]?[<>^=])?[-+ ]?#?\d{0,3}[,_]?(?:\.\d\d?)?[bdefgosxEFGX]?")


def safe_format(template: str, /, *args: object, **kwargs: object) -> str:
    """Format as `str.format` does, but reach no attribute and build nothing over the size limit.

    Indexes such as `{names[0]}` work, and raise IndexError or KeyError as usual.
    """
    if is_plain(template):
        text = template.format(*args, **kwargs)
    else:
        text = _BoundedFormatter().vformat(template, args, kwargs)
    check_size(len(text), "the formatted text")
    return text


@functools.lru_cache(maxsize=256)
def is_plain(template: str) -> bool:
    fields = [(name, spec) for _, name, spec, _ in Formatter().parse(template) if name is not None]
    return len(fields) <= _FEW_FIELDS and not any(spec or "." in name for name, spec in fields)


def is_simple(template: str, values: int) -> bool:
    """Whether `str.format` of so many values means what `safe_format` does, but for the limit."""
    fields = [field[1:] for field in Formatter().parse(template) if field[1] is not None]
    return is_plain(template) or (
        len(fields) <= min(values, _FEW_FIELDS)
        and all(not (name or how) and _NARROW.fullmatch(spec or "") for name, spec, how in fields)
    )


class _BoundedFormatter(Formatter):
    size = 0

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if "." in re.sub(r"\[[^]]*]", "", field_name):
            raise ValueError(f"a format cannot read attributes, as {{{field_name}}} does")
        return super().get_field(field_name, args, kwargs)

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec and isinstance(value, date):
            text = time_formatter(format_spec)(to_datetime(value))
        else:
            for width in re.findall(r"\d+", format_spec):
                check_size(int(width), "the format's width")
            text = format(value, format_spec)
            if format_spec.endswith("c"):
                text.encode()  # It may be half a surrogate pair, which no field can hold.
        self.size += len(text)
        check_size(self.size, "the formatted text")
        return text
