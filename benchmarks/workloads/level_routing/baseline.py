import re

import orjson

TROUBLE = re.compile(r"timeout|failed|超时|失败", re.IGNORECASE)
TEAMS = {
    "checkout": "payments",
    "billing": "payments",
    "catalog": "discovery",
    "search": "discovery",
}


def transform(lines):
    for event in map(orjson.loads, lines):
        level, service, message = event["level"], event["service"], event["message"]
        if level == "DEBUG" or message.startswith("skipped"):
            continue
        event["team"] = team = TEAMS.get(service, "platform")
        if level == "ERROR" or TROUBLE.search(message):
            alert = {
                "__time__": event["__time__"],
                "team": team,
                "host": event["host"],
                "summary": f"[{service}] {message[:30]}",
            }
            yield "alerts", alert
        latency = event.get("latency_ms", "")
        if latency.isdigit() and int(latency) > 1000:
            yield "slow", event
        yield f"logstore=app-{team}", event
