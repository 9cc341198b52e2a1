"""Syslog from a fleet of hosts, in the form of RFC 3164."""

from random import Random

from benchmarks import made_up

LINES = 440_000


def log(random: Random, number: int) -> str:
    program = random.choice(("sshd", "sshd", "CRON", "kernel", "systemd", *made_up.SERVICES))
    message = made_up.message(random)
    if program == "sshd":
        start = random.choice(
            ("Accepted publickey for", "Failed password for", "Failed password for invalid user")
        )
        peer = f"{made_up.address(random)} port {random.randrange(1024, 65536)}"
        message = f"{start} {made_up.user(random)} from {peer} ssh2"
    if program != "kernel":
        program += f"[{random.randrange(1, 60_000)}]"
    priority = 8 * random.choice((0, 1, 3, 4, 16)) + random.choice((3, 4, 5, 6, 6, 6, 6, 7))
    time = made_up.moment(random, number)
    host = f"{random.choice(('web', 'db', 'mq'))}-{made_up.skewed(random, 400)}"
    line = f"<{priority}>{time:%b} {time.day:2} {time:%T} {host} {program}: {message}"
    return made_up.sometimes_cut(random, line)
