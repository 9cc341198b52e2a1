"""Many applications' logs in one logstore, already in fields."""

from random import Random

from benchmarks import made_up

LINES = 640_000


def log(random: Random, number: int) -> dict[str, object]:
    event: dict[str, object] = {
        "__time__": f"{made_up.moment(random, number).timestamp():.0f}",
        "host": f"node-{made_up.skewed(random, 400)}",
        "service": random.choice(made_up.SERVICES),
        "level": random.choice(made_up.LEVELS),
        "trace_id": made_up.identifier(random, 32),
        "message": made_up.message(random),
    }
    if random.random() < 0.6:
        event["latency_ms"] = str(made_up.milliseconds(random)) if random.random() < 0.98 else "-"
    return event
