"""String functions that build and change text. Each first turns its value into text."""

import csv
import io
import itertools
import re
from typing import Any

from slsrt.core.examples import Example, ExpectedFate, Matching
from slsrt.rules.codegen.operands import Operand
from slsrt.rules.context import Context
from slsrt.rules.dsl.declarations.parameters import Integer
from slsrt.rules.dsl.declarations.registry import function
from slsrt.rules.dsl.declarations.values import Text, to_text
from slsrt.rules.dsl.generate.expressions import ExpressionWriter
from slsrt.rules.dsl.support.csv_rows import row_reader
from slsrt.rules.dsl.support.formatting import is_simple, safe_format
from slsrt.rules.dsl.tree import Expression, fixed_values
from slsrt.rules.limits import VALUE_BYTES, check_size

_LOGSTASH_TOKENS = {"=>": ":", "nil": "null"}
_CSV = (",", '"')
# From 1582, where the time of a UUID starts, to 1970.
_UUID_EPOCH_SECONDS = 12_219_292_800


def _inline_str_format(
    writer: ExpressionWriter, template: Expression, *values: Expression
) -> Operand | None:
    templates = fixed_values(template)
    try:
        if templates is None or not is_simple(templates[0], len(values)):
            return None
    except ValueError:
        return None
    code, operands = writer.code, [writer.operand(value).code for value in values]
    literals = templates[0].split("{}")
    if len(literals) == len(operands) + 1 and not re.search("[{}]", "".join(literals)):
        names = [code.assign(operand) for operand in operands]
        holes = [f"f'{{{name}}}'" for name in names]
        pieces = itertools.chain(*zip(map(ascii, literals), [*holes, ""], strict=True))
        text = writer.result(" ".join(pieces), str)
    else:
        text = writer.result(f"{code.constant(templates[0].format)}({', '.join(operands)})", str)
    plain = f"{code.constant(safe_format)}({', '.join([code.constant(templates[0]), *operands])})"
    code.line(f"if len({text}) > {VALUE_BYTES}: {plain}")  # It raises the error.
    return text


@function(
    Example('str_format("{}:{:05d}", v("host"), 80)', "web:00080", {"host": "web"}),
    Example('str_format("{0.real}", v("n"))', ExpectedFate.FAILS, {"n": "1"}),
    spl="strings.format_",
    inline=_inline_str_format,
    inferred="A placeholder cannot read attributes.",
)
def str_format(format_string: Text, /, *values: Any) -> str:
    """Fill the `{}` placeholders of a Python format string."""
    return safe_format(format_string, *values)


@function(
    Example('str_join("/", v("app"), 2, "logs")', "shop/2/logs", {"app": "shop"}),
    Example('str_join("+", ["a", "b"])', "a+b"),
    spl="strings.join",
    disputed="An example that was later withdrawn joins the items of a lone list. It is followed.",
)
def str_join(connector: Text, *values: Any) -> str:
    """The values as text, with the connector between them."""
    items = values[0] if len(values) == 1 and isinstance(values[0], (list, tuple)) else values
    texts = [item if type(item) is str else to_text(item) for item in items]
    check_size(sum(map(len, texts)) + len(connector) * (len(texts) - 1), "the joined text")
    return connector.join(texts)


@function(Example('str_zip("web,db", "80,5432", combine_sep=":", sep=";")', "web:80;db:5432"))
def str_zip(
    value1: Text,
    value2: Text,
    combine_sep: Text | None = None,
    sep: Text | None = None,
    quote: Text | None = None,
    lparse: Any = None,
    rparse: Any = None,
) -> str:
    """Pair the cells of two CSV rows with `combine_sep` (`#`), and write the pairs as one row.

    `lparse` and `rparse` give the separator and quote of each input, and `sep` and `quote`
    those of the result. They are a comma and a double quote by default.
    """
    left, right = row_reader(*lparse or _CSV)(value1), row_reader(*rparse or _CSV)(value2)
    joint = "#" if combine_sep is None else combine_sep
    check_size(len(joint) * min(len(left), len(right)), "the zipped text")
    row = io.StringIO()
    writer = csv.writer(row, delimiter=sep or ",", quotechar=quote or '"')
    writer.writerow(map(joint.join, zip(left, right, strict=False)))
    return row.getvalue().removesuffix("\r\n")


@function(Example('str_sort("rwxa")', "arwx"), spl="strings.sort")
def str_sort(value: Text, reverse: bool = False) -> str:
    """The characters in ascending order, or descending with `reverse`."""
    return "".join(sorted(value, reverse=bool(reverse)))


@function(Example('str_reverse("drawer")', "reward"), spl="reverse({0})")
def str_reverse(value: Text) -> str:
    """The characters in reverse order."""
    return value[::-1]


@function(Example('str_replace("a.b.c", ".", "_", 1)', "a_b.c"), spl="strings.replace")
def str_replace(value: Text, old: Text, new: Text, count: Integer = -1, /) -> str:
    """Replace `old` with `new` everywhere, or only the first `count` times."""
    if len(new) > len(old):
        times = value.count(old) if count < 0 else min(count, value.count(old))
        check_size(len(value) + times * (len(new) - len(old)), "the replaced text")
    return value.replace(old, new, count)


@function(Example('str_translate("a-b c", "- ", "__")', "a_b_c"), spl="strings.translate")
def str_translate(value: Text, from_chars: Text, to_chars: Text) -> str:
    """Replace each of `from_chars` with the character in the same place in `to_chars`."""
    return value.translate(str.maketrans(from_chars, to_chars))


@function(
    Example("str_logstash_config_normalize(v('m'))", '{"op":"=>"}', {"m": '{"op"=>"=>"}'}),
    inferred="Quoted text is left alone, and `nil` becomes `null`.",
)
def str_logstash_config_normalize(value: Text) -> str:
    """A Logstash hash, written with `=>`, as JSON text."""
    tokens = r'(?s)"(?:[^"\\]|\\.)*+"?|=>|\bnil\b'
    return re.sub(tokens, lambda found: _LOGSTASH_TOKENS.get(found[0], found[0]), value)


@function(Example("str_logtash_config_normalize(v('m'))", '{"a":null}', {"m": '{"a"=>nil}'}))
def str_logtash_config_normalize(value: Text) -> str:
    """The same as str_logstash_config_normalize. The vendor uses both spellings."""
    return str_logstash_config_normalize(value)


@function(
    Example('str_hex_escape_encode(v("q"))', "café", {"q": r"caf\xC3\xA9"}),
    spl_instead="write SPL's ascii_unescape by hand, which also reads other escapes",
    inferred="Escapes that are not UTF-8 stay escapes.",
)
def str_hex_escape_encode(value: Text) -> str:
    r"""Decode `\xNN` escapes, such as nginx writes, as UTF-8."""
    return re.sub(
        r"(?:\\x[0-9a-fA-F]{2})++",
        lambda run: bytes.fromhex(run[0].replace(r"\x", "")).decode(errors="backslashreplace"),
        value,
    )


@function(Example('str_regex_escape("1.5*")', r"1\.5\*"))
def str_regex_escape(value: Text) -> str:
    """A regular expression that matches exactly this text."""
    escaped = re.escape(value)
    check_size(len(escaped), "the escaped text")
    return escaped


@function(
    Example('str_strip("[warn]", "[]")', "warn"),
    spl="strings.strip",
    inline="{}.strip({})",
    disputed="The stated default leaves spaces, but the example removes them. It is followed.",
)
def str_strip(value: Text, chars: Text | None = None, /) -> str:
    """Remove white space, or any of `chars`, from both ends."""
    return value.strip(chars)


@function(Example('str_lstrip("00420", "0")', "420"), spl="strings.strip_start")
def str_lstrip(value: Text, chars: Text | None = None, /) -> str:
    """Remove white space, or any of `chars`, from the start."""
    return value.lstrip(chars)


@function(Example('str_rstrip("/docs//", "/")', "/docs"), spl="strings.strip_end")
def str_rstrip(value: Text, chars: Text | None = None, /) -> str:
    """Remove white space, or any of `chars`, from the end."""
    return value.rstrip(chars)


@function(Example('str_lower("WARN")', "warn"), spl="lower({0})", inline="{}.lower()")
def str_lower(value: Text) -> str:
    """The text in lower case."""
    return value.lower()


@function(Example('str_upper("post")', "POST"), spl="upper({0})", inline="{}.upper()")
def str_upper(value: Text) -> str:
    """The text in upper case."""
    return value.upper()


@function(Example('str_title("x-request-id")', "X-Request-Id"))
def str_title(value: Text) -> str:
    """The text with each word capitalised."""
    return value.title()


@function(Example('str_capitalize("disk FULL")', "Disk full"), spl="strings.capitalize")
def str_capitalize(value: Text) -> str:
    """The text with a capital first letter, and the rest in lower case."""
    return value.capitalize()


@function(Example('str_swapcase("cAPS")', "Caps"))
def str_swapcase(value: Text) -> str:
    """The text with upper and lower case exchanged."""
    return value.swapcase()


@function(
    Example('str_split("GET  /a b", maxsplit=1)', '["GET", "/a b"]'),
    Example('str_split("a,b,", ",")', '["a", "b", ""]'),
    spl="strings.split",
    inline="{}.split({}, {})",
)
def str_split(value: Text, sep: Text | None = None, maxsplit: Integer = -1) -> list[str]:
    """Split at `sep` or else at runs of white space, at most `maxsplit` times."""
    return value.split(sep, maxsplit)


@function(
    Example(r'str_splitlines("one\r\ntwo\n")', '["one", "two"]'),
    spl="strings.split_lines",
)
def str_splitlines(value: Text, keepends: bool = False) -> list[str]:
    """A list of the lines, with their line breaks if `keepends`."""
    return value.splitlines(bool(keepends))


@function(
    Example('str_partition("k=a=b", "=")', '["k", "=", "a=b"]'), spl="strings.partition_first"
)
def str_partition(value: Text, substr: Text) -> tuple[str, str, str]:
    """What comes before the first `substr`, `substr` itself, and what comes after."""
    return value.partition(substr)


@function(
    Example('str_rpartition("app.log.gz", ".")', '["app.log", ".", "gz"]'),
    spl="strings.partition_last",
)
def str_rpartition(value: Text, substr: Text) -> tuple[str, str, str]:
    """What comes before the last `substr`, `substr` itself, and what comes after."""
    return value.rpartition(substr)


@function(Example('str_center("ok", 6, "=")', "==ok=="), spl="strings.center")
def str_center(value: Text, width: Integer, fillchar: Text = " ") -> str:
    """Pad both ends to a width."""
    check_size(width, "the padded text")
    return value.center(width, fillchar)


@function(Example('str_ljust("ok", 5, ".")', "ok..."), spl="strings.pad_end")
def str_ljust(value: Text, width: Integer, fillchar: Text = " ") -> str:
    """Pad the end to a width."""
    check_size(width, "the padded text")
    return value.ljust(width, fillchar)


@function(Example('str_rjust("4444", 8, "*")', "****4444"), spl="strings.pad_start")
def str_rjust(value: Text, width: Integer, fillchar: Text = " ") -> str:
    """Pad the start to a width."""
    check_size(width, "the padded text")
    return value.rjust(width, fillchar)


@function(Example('str_zfill("-7", 4)', "-007"), spl="strings.zero_fill")
def str_zfill(value: Text, width: Integer) -> str:
    """Pad the start with zeros to a width, after any sign."""
    check_size(width, "the padded text")
    return value.zfill(width)


@function(Example(r'str_expandtabs("id\tname", 4)', "id  name"))
def str_expandtabs(value: Text, tabsize: Integer = 8, /) -> str:
    """Replace each tab with spaces up to the next tab stop, by default every 8 columns."""
    check_size(value.count("\t") * tabsize, "the padded text")
    return value.expandtabs(tabsize)


@function(
    Example("str_uuid()", Matching(r"[0-9a-f]{8}-fce2-11ef-[89ab][0-9a-f]{3}-[0-9a-f]{12}")),
    spl_instead="write SPL's str_uuid() by hand, whose UUIDs are random ones",
    volatile=True,
    inferred="It is a version 1 UUID, as in the examples, with a random node.",
)
def str_uuid(lower: bool = True, *, context: Context) -> str:
    """A new UUID, in capitals unless `lower`."""
    from uuid import UUID

    ticks = int((context.clock() + _UUID_EPOCH_SECONDS) * 10_000_000)
    time_fields = (ticks & 0xFFFFFFFF) << 32 | (ticks >> 32 & 0xFFFF) << 16 | ticks >> 48
    text = str(UUID(int=time_fields << 64 | context.random.getrandbits(64), version=1))
    return text if lower else text.upper()
