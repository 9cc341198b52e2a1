"""Choosing fields by name, where a name may be a regex."""

from collections.abc import Sequence

from slsrt.rules.codegen.chosen_names import ChosenNames
from slsrt.rules.dsl.declarations.values import to_field_name
from slsrt.rules.dsl.support.regexes import compile_regex, literal_text


class FieldNames(ChosenNames):
    def __init__(self, given: Sequence[object], *, regex: bool = True) -> None:
        """Each of `given` is a pattern, or a list of them."""
        lists = (item if isinstance(item, list | tuple) else [item] for item in given)
        patterns = [to_field_name(pattern) for items in lists for pattern in items]
        texts = {pattern: literal_text(pattern) if regex else pattern for pattern in patterns}
        literals = frozenset(text for text in texts.values() if text is not None)
        regexes = [compile_regex(pattern) for pattern, text in texts.items() if text is None]
        super().__init__(lambda name: name in literals or any(r.fullmatch(name) for r in regexes))
        self.literals, self.regexes = literals, regexes
