"""Shopping carts as JSON, each with a list of items."""

from random import Random

import orjson

from benchmarks import made_up

LINES = 160_000


def item(random: Random) -> dict[str, object]:
    return {
        "sku": f"SKU-{made_up.skewed(random, 90_000):05}",
        "title": " ".join(random.sample(made_up.CHINESE + made_up.WORDS, 3)),
        "category": "/".join(random.sample(made_up.WORDS, 2)),
        "quantity": random.randint(1, 4),
        "cents": random.randrange(100, 90_000),
        **({"discount": random.randrange(100)} if random.random() < 0.2 else {}),
    }


def log(random: Random, number: int) -> str:
    city = random.choice(("杭州", "北京", "成都", "Singapore"))
    cart = {
        "cart": made_up.identifier(random),
        "user": made_up.user(random),
        "state": random.choice(("paid",) * 4 + ("abandoned",)),
        "address": {"city": city, "phone": made_up.phone(random)},
        "items": [item(random) for _ in range(1 + made_up.skewed(random, 8))],
    }
    return made_up.sometimes_cut(random, orjson.dumps(cart).decode())
