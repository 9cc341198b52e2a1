"""Docker's JSON log of programs that mostly print JSON, with optional keys."""

from random import Random

import orjson

from benchmarks import made_up

LINES = 320_000


def log(random: Random, number: int) -> str:
    printed = made_up.message(random)
    if random.random() < 0.9:
        optional = {
            "trace": made_up.identifier(random, 32),
            "ms": made_up.milliseconds(random),
            "retry": random.random() < 0.2,
            "user": {"name": made_up.user(random), "ip": made_up.address(random)},
            "http": {"path": made_up.path(random), "status": random.choice(made_up.STATUSES)},
            random.choice(made_up.WORDS[3:]): random.getrandbits(24),
        }
        record = {"level": random.choice(made_up.LEVELS).lower(), "msg": printed}
        record |= {key: value for key, value in optional.items() if random.random() < 0.5}
        printed = orjson.dumps(record).decode()
    wrapper = {
        "log": f"{printed}\n",
        "stream": "stderr" if random.random() < 0.1 else "stdout",
        "time": f"{made_up.moment(random, number):%FT%T.%f}{random.randrange(1000):03}Z",
    }
    return made_up.sometimes_cut(random, orjson.dumps(wrapper).decode())
