# Parse BSD syslog, name its severity, and send failed log-ins to the security team.
e_regex(
    "content",
    grok(
        r"<%{NONNEGINT:priority}>%{SYSLOGTIMESTAMP:time} %{SYSLOGHOST:host} "
        r"%{PROG:program}(?:\[%{POSINT:pid}\])?: %{GREEDYDATA:message}"
    ),
)
e_keep(e_has("message"))
e_syslogrfc("priority", "SYSLOGRFC3164", {"_facility_": "facility", "_severity_": "severity"})
e_drop(e_search("severity==7 or (program==CRON and severity > 4)"))
e_set("__time__", dt_parsetimestamp(str_format("2025 {}", v("time")), tz="Asia/Shanghai"))
e_drop_fields("content", "time", "priority", r"_\w+label_")
e_if(
    e_search('program==sshd and message: "Failed password"'),
    e_compose(
        e_regex("message", grok("for (?:invalid user )?%{USERNAME:user} from %{IP:client_ip}")),
        e_output("security"),
    ),
)
