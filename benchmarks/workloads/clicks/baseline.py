import functools
from urllib.parse import parse_qsl, urlsplit

import orjson
import ua_parser


@functools.lru_cache(10_000)
def browser_and_system(agent):
    found = ua_parser.parse_user_agent(agent), ua_parser.parse_os(agent)
    return [each.family if each else "Other" for each in found]


def transform(lines):
    for event in map(orjson.loads, lines):
        event["browser"], event["os"] = browser_and_system(event.pop("user_agent"))
        if event["browser"] == "curl":
            continue
        url = urlsplit(event.pop("url"))
        event["host"], event["path"] = url.netloc, url.path
        for name, value in parse_qsl(url.query):
            event[f"param_{name}"] = value
        yield "default", event
