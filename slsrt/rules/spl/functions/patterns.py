"""Regular expressions and LIKE."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeAlias

from slsrt.core.declaring import Convert
from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.codegen.fillers import Filler, filler_of
from slsrt.rules.limits import VALUE_BYTES, check_size
from slsrt.rules.spl.errors import EvaluationError, ScriptError
from slsrt.rules.spl.expressions import Compiler
from slsrt.rules.spl.re2_binding import Match
from slsrt.rules.spl.re_syntax import has_simple_case
from slsrt.rules.spl.regex_costs import ANY_LENGTH, SHORT_TEXT
from slsrt.rules.spl.regexes import Regex, group_finder, substituters, varying_regex
from slsrt.rules.spl.registry import form, function
from slsrt.rules.spl.remembering import Remembered
from slsrt.rules.spl.terms import Inline, Term, escape_braces
from slsrt.rules.spl.tree import Call
from slsrt.rules.spl.types import BOOLEAN, VARCHAR, converts
from slsrt.rules.spl.word_lists import LOWERS_SIMPLY, word_test

_REFERENCE = re.compile(r"\\([0-9])|\$([0-9]{1,4})|\$\{(\w+)\}|\\(.)|(.)", re.DOTALL | re.ASCII)


@dataclass(frozen=True, slots=True)
class Template:
    """A replacement: its text, with the number or name of a group between each two pieces."""

    pieces: list[str]
    groups: list[int | str]
    longest_text: int
    """The length of text up to which the result cannot pass the limit on values."""

    def expand(self, found: Match, regex: Regex) -> str:
        text = self.pieces[0]
        for group, piece in zip(self.groups, self.pieces[1:], strict=True):
            text += (found[_checked_group(regex, regex.group_number(group))] or "") + piece
            check_size(len(text), "the new text")
        return text

    def for_re(self, regex: Regex) -> str | Filler | None:
        """Return the new text, or what makes it of a match, unless a group may be missing."""
        if not self.groups:
            return self.pieces[0]
        numbers = [regex.group_number(group) for group in self.groups]
        if not (regex.fills_groups and all(0 <= number <= regex.groups for number in numbers)):
            return None
        return filler_of(self.pieces, numbers)


@functools.lru_cache(maxsize=256)
def _parse_template(text: str) -> Template:
    pieces: list[str] = [""]
    groups: list[int | str] = []
    for escaped_number, number, name, escaped, character in _REFERENCE.findall(text):
        if escaped or character:
            pieces[-1] += escaped or character
        else:
            groups.append(name or int(escaped_number or number))
            pieces.append("")
    return Template(pieces, groups, VALUE_BYTES // (len(text) + 1) - 1)


RegexArgument: TypeAlias = Annotated[Regex, Convert(varying_regex)]
Replacement: TypeAlias = Annotated[Template, Convert(_parse_template)]
_NOTHING = _parse_template("")


def _inline_regexp_like(compiler: Compiler, _text: Term, pattern: Term) -> Inline | None:
    if not pattern.is_constant:
        return None
    program, regex, text = compiler.program, pattern.constant, compiler.program.name()
    if has_word := word_test(program, regex, text):
        remembered = Remembered(lambda each: regex.search(each) is not None)
        return Inline(remembered.template_or(program, text, escape_braces(has_word)))
    return Inline(f"({_search_code(compiler, pattern.constant)} is not None)")


def _search_code(compiler: Compiler, regex: Regex) -> str:
    """Return a template that searches `{0}`."""
    constant, text = compiler.program.constant, compiler.program.name()
    search = constant(regex.search)
    if regex.is_watched:
        return f"{search}({{0}})"
    if regex.quick and regex.quick_length != ANY_LENGTH:
        is_short = f"len({text}) <= {regex.quick_length}"
        search = f"{constant(regex.quick.pattern.search)} if {is_short} else {search}"
    return Remembered(regex.search).template(compiler.program, text, search)


@function(
    "(varchar, varchar) -> boolean",
    Example(r"regexp_like(path, '\.css$')", "true", {"path": "/site.css"}),
    Example("regexp_like(path, '(?=a)')", ExpectedFate.REFUSED),
    inline=_inline_regexp_like,
)
def regexp_like(text: str, pattern: RegexArgument) -> bool:
    """Say whether the pattern matches anywhere. RE2 has no look-around or back-references."""
    return pattern.search(text) is not None


def _inline_regexp_extract(
    compiler: Compiler, _text: Term, pattern: Term, group: Term | None = None
) -> Inline | None:
    number = group.constant if group else 0
    if not (pattern.is_constant and number in range(pattern.constant.groups + 1)):
        return None
    found = compiler.program.name()
    return Inline(
        f"(({found} := {_search_code(compiler, pattern.constant)}) and {found}[{number}])"
    )


@function(
    "(varchar, varchar, bigint?) -> varchar",
    Example(r"regexp_extract('took 35 ms', '(\d+) ms', 1)", "35"),
    inline=_inline_regexp_extract,
)
def regexp_extract(text: str, pattern: RegexArgument, group: int = 0) -> str | None:
    """Give the first match, or one of its groups, or null."""
    _checked_group(pattern, group)
    found = pattern.search(text)
    return None if found is None else found[group]


def _inline_regexp_extract_all(
    compiler: Compiler, _text: Term, pattern: Term, group: Term | None = None
) -> Inline | None:
    find = pattern.is_constant and group_finder(pattern.constant, (group.constant if group else 0,))
    return Inline(f"{compiler.program.constant(find)}({{0}})") if find else None


@function(
    "(varchar, varchar, bigint?) -> array(varchar)",
    Example(r"regexp_extract_all('a=1 b=2', '(\w)=', 1)", '["a","b"]'),
    inline=_inline_regexp_extract_all,
)
def regexp_extract_all(text: str, pattern: RegexArgument, group: int = 0) -> list[str | None]:
    """Give every match, or one group of each."""
    _checked_group(pattern, group)
    return [found[group] for found in pattern.find_all(text)]


def _inline_regexp_replace(
    compiler: Compiler, _text: Term, pattern: Term, replacement: Term | None = None
) -> Inline | None:
    regex, template = pattern.constant, replacement.constant if replacement else _NOTHING
    if not (isinstance(regex, Regex) and isinstance(template, Template) and regex.quick):
        return None
    if (new := template.for_re(regex)) is None:
        return None
    constant, quick = compiler.program.constant, regex.quick
    plain = functools.partial(regexp_replace, pattern=regex, replacement=template)
    sub, subn = map(constant, substituters(quick, new, plain))
    code = f"({sub}({{0}}) if len({{0}}) <= {regex.quick_length} else {subn}({{0}})[0])"
    if quick.required:
        may_match = (
            f"len({{0}}) > {SHORT_TEXT} or {escape_braces(constant(quick.required))} in {{0}}"
        )
        code = f"({code} if {may_match} else {{0}})"
    return Inline(code, f"len({{0}}) <= {template.longest_text}")


@function(
    "(varchar, varchar, varchar?) -> varchar",
    Example(r"regexp_replace('pin 4821', '\d', '#')", "pin ####"),
    Example(r"regexp_replace('a=1', '(\w)=(\w)', '$2=\1')", "1=a"),
    inline=_inline_regexp_replace,
)
def regexp_replace(text: str, pattern: RegexArgument, replacement: Replacement = _NOTHING) -> str:
    r"""Replace, or remove, every match. `$1`, `\1` and `${name}` stand for groups."""
    pieces = []
    size = end = 0
    for found in pattern.find_all(text):
        start, next_end = found.span()
        pieces.append(text[end:start] + replacement.expand(found, pattern))
        size, end = size + len(pieces[-1]), next_end
        check_size(size, "the new text")
    return "".join(pieces) + text[end:] if pieces else text


def _checked_group(regex: Regex, group: int) -> int:
    if not 0 <= group <= regex.groups:
        raise EvaluationError("the regular expression has no such group")
    return group


@form(
    "x [NOT] LIKE pattern [ESCAPE character]",
    "x [NOT] ILIKE pattern [ESCAPE character]",
    "like(x, pattern[, escape])",
    "ilike(x, pattern[, escape])",
    Example("path like '/api/v_/%'", "true", {"path": "/api/v2/cart"}),
    Example("'50%' like '%!%' escape '!'", "true"),
    Example("ilike('Timeout', 'time%')", "true"),
    names=("like", "ilike"),
)
def like(compiler: Compiler, call: Call) -> Term:
    """Match a whole text: `%` is any characters and `_` is one. ILIKE ignores letter case."""
    terms = list(map(compiler.term, call.arguments))
    if len(terms) not in (2, 3) or not all(converts(term.type, VARCHAR) for term in terms):
        given = ", ".join(str(term.type) for term in terms)
        raise ScriptError(
            "type", f"'{call.name}' takes text and a pattern, not ({given})", call.extent
        )
    text, *pattern = terms
    ignores_case = call.name == "ilike"
    if not all(term.is_constant and not term.guards for term in pattern):
        return compiler.apply(functools.partial(_is_like, ignores_case), terms, BOOLEAN)
    try:
        parts = _like_parts(*(term.constant for term in pattern))
    except EvaluationError as error:
        raise ScriptError("invalid-argument", str(error), call.arguments[1].extent) from None
    inline = _inline_like(compiler, parts, ignores_case)
    if inline and not ignores_case:
        return compiler.strict(inline.code.format(text.code), BOOLEAN, [text])
    return compiler.apply(like_matcher(parts, ignores_case), [text], BOOLEAN, inline=inline)


def _inline_like(compiler: Compiler, parts: "LikeParts", ignores_case: bool) -> Inline | None:
    runs = ["".join(filter(None, part)) for part in parts]
    if any(None in part for part in parts) or (ignores_case and not has_simple_case("".join(runs))):
        return None
    match runs:
        case [run]:
            test, part = "({{0}} == {})", f":{len(run) + 1}"
        case [run, ""]:
            test, part = "{{0}}.startswith({})", f":{len(run)}"
        case ["", run]:
            test, part = "{{0}}.endswith({})", f"-{len(run)}:"
        case ["", run, ""]:
            test, part = "({} in {{0}})", ""
        case _:
            return None
    literal = escape_braces(compiler.program.constant(run.lower() if ignores_case else run))
    if not ignores_case:
        return Inline(test.format(literal))
    if not part:
        return Inline(f"({literal} in {{0}}.lower())", LOWERS_SIMPLY)
    # The text may be long, so only the part that is compared is lowered.
    lowers_simply = f"({{t}} := {{0}}[{part}]) is not None and {LOWERS_SIMPLY.format('{t}')}"
    return Inline(f"({{t}}.lower() == {literal})", lowers_simply)


LikeParts: TypeAlias = tuple[tuple[str | None, ...], ...]
"""The runs between the `%` of a pattern. None stands for `_`."""


def _like_parts(pattern: str, escape: str | None = None) -> LikeParts:
    if escape is not None and len(escape) != 1:
        raise EvaluationError("the escape of LIKE must be one character")
    parts: list[list[str | None]] = [[]]
    characters = iter(pattern)
    for character in characters:
        if character == escape:
            if (escaped := next(characters, "")) not in ("%", "_", escape):
                raise EvaluationError("the escape of LIKE must come before %, _ or itself")
            parts[-1].append(escaped)
        elif character == "%":
            parts.append([])
        else:
            parts[-1].append(None if character == "_" else character)
    return tuple(map(tuple, parts))


@functools.lru_cache(maxsize=256)
def like_matcher(parts: LikeParts, ignores_case: bool = False) -> Callable[[str], bool]:
    runs = ["".join(re.escape(item) if item else "." for item in part) for part in parts]
    # The first place that a middle run fits is always the best, so nothing need backtrack.
    source = runs[0] + "".join(f"(?>.*?{run})" for run in runs[1:-1])
    if len(runs) > 1:
        source += f".*{runs[-1]}"
    matches = re.compile(source, re.DOTALL | (re.IGNORECASE if ignores_case else 0)).fullmatch
    literals = ["".join(filter(None, part)) for part in parts]
    has_odd_case = ignores_case and not all(map(str.isascii, literals))
    if len(parts) < 3 or has_odd_case or any(None in part for part in parts):
        return lambda text: matches(text) is not None
    first, *middle, last = [run.lower() for run in literals] if ignores_case else literals

    def finds_runs(text: str) -> bool:
        """`find` is many times quicker than a regex at passing over text."""
        if ignores_case:
            if not text.isascii():
                return matches(text) is not None
            text = text.lower()
        if not (text.startswith(first) and text.endswith(last)):
            return False
        position = len(first)
        for run in middle:
            if (position := text.find(run, position)) < 0:
                return False
            position += len(run)
        return position + len(last) <= len(text)

    return finds_runs


def _is_like(ignores_case: bool, text: str, pattern: str, escape: str | None = None) -> bool:
    return like_matcher(_like_parts(pattern, escape), ignores_case)(text)
