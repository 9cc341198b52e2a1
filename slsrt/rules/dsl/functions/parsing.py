"""Functions that parse User-Agent headers and URLs."""

import functools
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs

from slsrt.core.examples import Example
from slsrt.core.units import KB, MB
from slsrt.rules.dsl.declarations.parameters import CodecName, Errors, PresentText
from slsrt.rules.dsl.declarations.registry import function
from slsrt.rules.dsl.declarations.values import Text
from slsrt.rules.urls import percent_decoded, url_parts

# Twice what web servers accept in one header by default.
USER_AGENT_LENGTH = 16 * KB
_REMEMBERED_BYTES = 8 * MB
_ENTRY_BYTES = 400

_PARTS = {
    "device": ("family", "brand", "model"),
    "os": ("family", "major", "minor", "patch", "patch_minor"),
    "user_agent": ("family", "major", "minor", "patch"),
}
_UNKNOWN = {"family": "Other"}
_RELEASE = "Results follow the installed release of the ua-parser patterns."
_OTHER_MANUAL = "The parameters are those of another vendor's manual for the same language."
_PHONE = {"ua": "Mozilla/5.0 (Android 14; Mobile; rv:128.0) Gecko/128.0 Firefox/128.0"}


class _Descriptions(dict[str, dict[str, str]]):
    """What each User-Agent seen of late tells of one part."""

    def __init__(self, part: str) -> None:
        self._part = part
        self._size = 0

    def __missing__(self, agent: str) -> dict[str, str]:
        if len(agent) > USER_AGENT_LENGTH:
            raise ValueError(f"a User-Agent is limited to {USER_AGENT_LENGTH // KB} KB")
        if self._size > _REMEMBERED_BYTES:
            self.clear()
            self._size = 0
        self._size += _ENTRY_BYTES + len(agent)
        found = _parser_of(self._part)(agent)
        texts = {name: getattr(found, name) for name in _PARTS[self._part]} if found else _UNKNOWN
        self[agent] = known = {name: text for name, text in texts.items() if text is not None}
        return known


@functools.cache
def _parser_of(part: str) -> Callable[[str], object]:
    """Compile only that part's patterns, since most rules never ask for the costly devices."""
    import ua_parser

    agents, systems, devices = ua_parser.load_lazy_builtins()
    matchers = (
        agents if part == "user_agent" else [],
        systems if part == "os" else [],
        devices if part == "device" else [],
    )
    parse: Callable[[str], object] = getattr(
        ua_parser.Parser.from_matchers(matchers), f"parse_{part}"
    )
    return parse


_described = {part: _Descriptions(part) for part in _PARTS}


@function(
    Example('ua_parse_device("curl/8.5.0")', '{"family": "Other"}'),
    spl_instead="match the agents that matter with e_search_dict_map",
    inferred=_RELEASE,
)
def ua_parse_device(value: PresentText) -> dict[str, str]:
    """The family, brand and model of the device in a User-Agent, where known."""
    return _described["device"][value]


@function(
    Example('ua_parse_os(v("ua"))', '{"family": "Android", "major": "14"}', _PHONE),
    spl_instead="match the agents that matter with e_search_dict_map",
    inferred=_RELEASE,
)
def ua_parse_os(value: PresentText) -> dict[str, str]:
    """The family and version of the operating system in a User-Agent, where known."""
    return _described["os"][value]


@function(
    Example(
        'ua_parse_agent(v("ua"))',
        '{"family": "Firefox Mobile", "major": "128", "minor": "0"}',
        _PHONE,
    ),
    spl_instead="match the agents that matter with e_search_dict_map",
    inferred=_RELEASE,
)
def ua_parse_agent(value: PresentText) -> dict[str, str]:
    """The family and version of the browser in a User-Agent, where known."""
    return _described["user_agent"][value]


@function(
    Example('json_select(ua_parse_all(v("ua")), "os.family")', "Android", _PHONE),
    spl_instead="match the agents that matter with e_search_dict_map",
    inferred=_RELEASE,
)
def ua_parse_all(value: PresentText) -> dict[str, dict[str, str]]:
    """All that a User-Agent tells, under the keys device, os and user_agent."""
    return {part: _described[part][value] for part in _PARTS}


@function(
    Example(
        'url_parse("//example.com/a?b=1", scheme="https")',
        '{"scheme": "https", "netloc": "example.com", "path": "/a", "params": "", '
        '"query": "b=1", "fragment": ""}',
    ),
    spl="strings.url_parts",
    inferred=_OTHER_MANUAL,
)
def url_parse(url: PresentText, scheme: Text = "", allow_fragments: bool = True) -> dict[str, str]:
    """The six parts of a URL. `scheme` is the default for a URL that has none."""
    return url_parts(url, scheme, allow_fragments)


@function(
    Example('url_parse_qs("q=green+tea&tag=a&tag=b")', '{"q": "green tea", "tag": "a"}'),
    Example('url_parse_qs("tag=a&tag=b", ignore_multi_fields=False)', '{"tag": ["a", "b"]}'),
    spl_instead='use e_kv_delimit with pair_sep="?&"',
    inferred=_OTHER_MANUAL,
)
def url_parse_qs(
    url_qs: PresentText,
    keep_blank_values: bool = False,
    strict_parsing: bool = False,
    encoding: CodecName = "utf-8",
    errors: Errors = "replace",
    ignore_multi_fields: bool = True,
) -> dict[str, Any]:
    """The first value of each name in a query string, or lists unless `ignore_multi_fields`."""
    if strict_parsing or errors != "replace" or encoding != "utf-8":
        lists = parse_qs(url_qs, keep_blank_values, strict_parsing, encoding, errors)
        return {name: texts[0] for name, texts in lists.items()} if ignore_multi_fields else lists
    fields: dict[str, Any] = {}
    for pair in url_qs.replace("+", " ").split("&"):
        name, _, text = pair.partition("=")
        if not (text or (keep_blank_values and pair)):
            continue
        if "%" in pair:
            name, text = percent_decoded(name), percent_decoded(text)
        if not ignore_multi_fields:
            fields.setdefault(name, []).append(text)
        elif name not in fields:
            fields[name] = text
    return fields
