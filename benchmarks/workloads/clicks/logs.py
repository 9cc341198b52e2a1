"""Page views, as a tracking script reports them."""

from random import Random
from urllib.parse import urlencode

from benchmarks import made_up

LINES = 120_000


def log(random: Random, number: int) -> dict[str, object]:
    parameters = {
        "q": " ".join(random.sample(made_up.CHINESE + made_up.WORDS, 2)),
        "utm_source": random.choice(("mail", "wechat", "search", "banner")),
        "ref": made_up.identifier(random, 8),
        "page": made_up.skewed(random, 50),
    }
    query = urlencode({key: value for key, value in parameters.items() if random.random() < 0.5})
    host = f"{random.choice(made_up.SERVICES)}.example"
    return {
        "__time__": f"{made_up.moment(random, number).timestamp():.0f}",
        "visitor": made_up.user(random),
        "url": f"https://{host}{made_up.path(random)}?v={random.randrange(9)}&{query}",
        "user_agent": made_up.agent(random) if random.random() < 0.995 else "-",
    }
