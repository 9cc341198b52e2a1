"""A Go service's lines of keys and values."""

from random import Random

from benchmarks import made_up

LINES = 300_000


def log(random: Random, number: int) -> str:
    if random.random() < 0.005:
        return f"goroutine {random.randrange(9000)} [running]:"
    level, took = random.choice(made_up.LEVELS).lower(), made_up.milliseconds(random)
    optional = (
        f"tenant={made_up.user(random)}",
        f"trace={made_up.identifier(random)}",
        f"path={made_up.path(random)} status={random.choice(made_up.STATUSES)}",
        f"took={took}ms" if took < 1000 else f"took={took // 1000}s",
    )
    pairs = [
        f"ts={made_up.moment(random, number):%FT%TZ} level={level}",
        f"caller={random.choice(made_up.WORDS)}.go:{random.randrange(600)}",
        f'msg="{made_up.message(random)}"',
        *(pair for pair in optional if random.random() < 0.6),
    ]
    if level == "error":
        pairs.append(f'err="{made_up.message(random)}"')
    return " ".join(pairs)
