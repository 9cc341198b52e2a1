"""The entries of a dialect's reference page, from its declarations."""

from collections import defaultdict

from slsrt.core.reference import Entry
from slsrt.core.signatures import in_words
from slsrt.sql.catalog import Catalog, Declaration


def families_of(catalog: Catalog) -> dict[str, list[Entry]]:
    families = defaultdict(list)
    for declaration in catalog.declarations:
        families[declaration.family].append(_entry(declaration))
    return families


def _entry(declaration: Declaration) -> Entry:
    signatures = [
        name + in_words(overload.text).replace(" -> ", " → ")
        for name in declaration.names
        for overload in declaration.overloads
    ]
    return Entry(
        ", ".join(declaration.names),
        declaration.usage.splitlines() if declaration.usage else signatures,
        declaration.description,
        declaration.examples,
        declaration.inferred,
        declaration.disputed,
    )
