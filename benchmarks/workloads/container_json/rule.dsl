# Unwrap Docker's JSON log, then the application's own JSON inside it.
e_json("content", depth=1)
e_keep(e_has("log"))
e_set("__time__", dt_parsetimestamp(v("time")))
e_if_else(
    str_startswith(v("log"), "{"),
    e_json("log", fmt="parent", sep="_"),
    e_set("log_msg", str_strip(v("log"))),
)
e_rename("log_msg", "message", "log_level", "level")
e_set("level", str_upper(v("level", default="info")))
e_drop(e_search("level==DEBUG"))
e_drop_fields("content", "log", "time")
