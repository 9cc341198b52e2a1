import functools
import re
from datetime import datetime
from zoneinfo import ZoneInfo

LINE = re.compile(r"<(\d+)>(\w{3} +\d+ \d\d:\d\d:\d\d) (\S+) ([^\s\[]+)(?:\[(\d+)\])?: (.+)")
LOGIN = re.compile(r"for (?:invalid user )?(\S+) from ([\d.]+)")
SHANGHAI = ZoneInfo("Asia/Shanghai")


@functools.lru_cache(1024)
def timestamp(time):
    parsed = datetime.strptime(f"2025 {time}", "%Y %b %d %H:%M:%S")
    return str(int(parsed.replace(tzinfo=SHANGHAI).timestamp()))


def transform(lines):
    for found in filter(None, map(LINE.match, lines)):
        priority, time, host, program, pid, message = found.groups()
        facility, severity = divmod(int(priority), 8)
        if severity == 7 or (program == "CRON" and severity > 4):
            continue
        event = {
            "__time__": timestamp(time),
            "host": host,
            "program": program,
            "message": message,
            "facility": str(facility),
            "severity": str(severity),
        }
        if pid:
            event["pid"] = pid
        if program == "sshd" and "Failed password" in message:
            if login := LOGIN.search(message):
                event["user"], event["client_ip"] = login.groups()
            yield "security", event
        else:
            yield "default", event
