"""Writing calls of regexes inline."""

import re

from slsrt.rules.codegen.code import Code
from slsrt.rules.codegen.operands import Operand
from slsrt.rules.dsl.support.ascii_regexes import LITERAL_WITHIN, ascii_version


def regex_call(
    code: Code,
    regex: re.Pattern[str],
    method: str,
    text: Operand,
    before: str = "",
    general: str = "",
) -> str:
    """Return code that calls a method of a regex, or of its ASCII version if the text allows.

    `general` is code to use in place of the call of the regex itself.
    """
    general = general or f"{code.constant(getattr(regex, method))}({before}{text})"
    if (for_ascii := ascii_version(regex, method)) is None:
        return general
    is_allowed = f"len({text}) <= {for_ascii.longest_text} and {text}.isascii()"
    if for_ascii.is_only_a_try:
        match, literal = code.constant(for_ascii.pattern.match), code.constant(for_ascii.literal)
        if for_ascii.literal:
            window = f"[:{LITERAL_WITHIN}]" if len(for_ascii.literal) > 1 else ""
            is_allowed += f" and {literal} in {text}{window}"
        start = f", {text}.find({literal})" if for_ascii.starts_with_literal else ""
        return f"{is_allowed} and {match}({text}{start}) or {general}"
    fast = f"{code.constant(getattr(for_ascii.pattern, method))}({before}{text})"
    return f"{fast} if {is_allowed} else {general}"
