import re
from datetime import datetime

PAIR = re.compile(r'(\w+)=(?:"([^"]*)"|(\S+))')


def transform(lines):
    for line in lines:
        event = {key: quoted or bare for key, quoted, bare in PAIR.findall(line)}
        if "msg" not in event or event["level"] == "debug":
            continue
        event["__time__"] = str(int(datetime.fromisoformat(event.pop("ts")).timestamp()))
        event["file"] = event.pop("caller").partition(":")[0]
        if took := event.pop("took", None):
            event["took_ms"] = took[:-2] if took.endswith("ms") else str(int(took[:-1]) * 1000)
        yield "default", event
