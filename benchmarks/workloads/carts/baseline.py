import orjson


def transform(lines):
    for line in lines:
        try:
            cart = orjson.loads(line)
        except orjson.JSONDecodeError:
            continue
        if cart["state"] != "paid":
            continue
        for item in cart["items"]:
            event = {f"item_{key}": str(value) for key, value in item.items()}
            event["cart"], event["user"] = cart["cart"], cart["user"]
            event["cents"] = str(item["quantity"] * item["cents"] - item.get("discount", 0))
            event["department"] = item["category"].partition("/")[0]
            event["city"] = cart["address"]["city"]
            yield "default", event
