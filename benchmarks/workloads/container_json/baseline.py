from datetime import datetime

import orjson


def flatten(record, parent, event):
    for key, value in record.items():
        if isinstance(value, dict):
            flatten(value, key, event)
        else:
            text = value if isinstance(value, str) else orjson.dumps(value).decode()
            event[f"{parent}_{key}"] = text


def transform(lines):
    for line in lines:
        try:
            event = orjson.loads(line)
        except orjson.JSONDecodeError:
            continue
        printed = event.pop("log")
        if printed.startswith("{"):
            record = orjson.loads(printed)
            event["level"], event["message"] = record.pop("level").upper(), record.pop("msg")
            if event["level"] == "DEBUG":
                continue
            flatten(record, "log", event)
        else:
            event["level"], event["message"] = "INFO", printed.strip()
        event["__time__"] = str(int(datetime.fromisoformat(event.pop("time")).timestamp()))
        yield "default", event
