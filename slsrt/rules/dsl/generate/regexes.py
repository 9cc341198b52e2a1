"""Writing calls of regexes inline."""

import re

from slsrt.rules.codegen.operands import Operand
from slsrt.rules.codegen.program import Program
from slsrt.rules.dsl.support.ascii_regexes import LITERAL_WITHIN, AsciiRegex, Tries, ascii_version


def regex_call(
    code: Program,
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
    if for_ascii.is_staged:
        return f"{_staged_try(code, for_ascii, text)} or {general}"
    is_allowed = f"len({text}) <= {for_ascii.longest_text} and {text}.isascii()"
    if for_ascii.is_only_a_try:
        return f"{is_allowed} and {code.constant(for_ascii.pattern.match)}({text}) or {general}"
    fast = f"{code.constant(getattr(for_ascii.pattern, method))}({before}{text})"
    return f"{fast} if {is_allowed} else {general}"


def _staged_try(code: Program, regex: AsciiRegex, text: Operand) -> str:
    tries = code.for_each_batch(f"{code.constant(Tries)}({regex.longest_text})")
    match, literal = code.constant(regex.pattern.match), code.constant(regex.literal)
    tests = [f"len({text}) <= {tries}.longest_text", f"{text}.isascii()"]
    if regex.literal:
        window = f"[:{LITERAL_WITHIN}]" if len(regex.literal) > 1 else ""
        tests.append(f"{literal} in {text}{window}")
    start = f", {text}.find({literal})" if regex.starts_with_literal else ""
    attempt = f"({match}({text}{start}) or {tries}.miss())"
    return " and ".join([*tests, f"next({tries}.made)", attempt])
