"""Hashes by which a partial result tells whether its job and its input are still the same."""

from collections.abc import Iterable
from inspect import signature
from pathlib import Path

import xxhash

from slsrt.batch.schema import Schema
from slsrt.captures.options import Format, ReadOptions
from slsrt.core.errors import InputError
from slsrt.core.units import MB

# A field that is not named here enters a fingerprint only when it differs from its default.
_FIRST_RELEASE = {
    ReadOptions: (
        "ReadOptions",
        "format encoding record_start delimiter quote columns skip_lines for_typing record_bytes",
    ),
    Schema: ("Schema", "columns clustered_by location"),
}


def fingerprint(parts: Iterable[object]) -> str:
    """Hash the content of each path, and the spelling of anything else."""
    digest = xxhash.xxh3_128()
    for part in parts:
        if not isinstance(part, Path):
            digest.update(_spelling(part).encode())
            continue
        with InputError.on_os_error(f"cannot read {part}"), part.open("rb") as file:
            while block := file.read(MB):
                digest.update(block)
    return digest.hexdigest()


def _spelling(part: object) -> str:
    """Spell a part as partial results have it, whatever its class is called or has gained."""
    if isinstance(part, Format):
        return f"<Format.{part.value.upper()}: {part.value!a}>"
    if not isinstance(part, ReadOptions | Schema):
        return ascii(part)
    name, first_fields = _FIRST_RELEASE[type(part)]
    values = {key: getattr(part, key) for key in first_fields.split()}
    fields = signature(type(part)).parameters.values()
    values |= {f.name: v for f in fields if (v := getattr(part, f.name)) != f.default}
    return f"{name}({', '.join(f'{key}={_spelling(value)}' for key, value in values.items())})"
