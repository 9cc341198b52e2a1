# Take each page view's URL apart, and name the visitor's browser and system.
e_set("browser", json_select(ua_parse_agent(v("user_agent")), "family"))
e_drop(e_search("browser==curl"))
e_set("os", json_select(ua_parse_os(v("user_agent")), "family"))
e_set("parts", url_parse(v("url")))
e_set(
    "host", json_select(v("parts"), "netloc"),
    "path", json_select(v("parts"), "path"),
    "parameters", url_parse_qs(json_select(v("parts"), "query")),
)
e_json("parameters", prefix="param_")
e_drop_fields("url", "user_agent", "parts", "parameters")
