"""Syslog priorities."""

from collections.abc import Mapping
from typing import Annotated

from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.dsl.declarations.registry import Action, Convert, step
from slsrt.rules.dsl.declarations.values import Text, to_text
from slsrt.rules.dsl.generate.forks import fork_on_row
from slsrt.rules.dsl.support.extraction import ByRow
from slsrt.rules.dsl.support.modes import OVERWRITE, Mode

# The labels are those of RFC 5424, section 6.2.1, and RFC 3164, section 4.1.1.
SEVERITIES = (
    "Emergency: system is unusable",
    "Alert: action must be taken immediately",
    "Critical: critical conditions",
    "Error: error conditions",
    "Warning: warning conditions",
    "Notice: normal but significant condition",
    "Informational: informational messages",
    "Debug: debug-level messages",
)
FACILITIES = (
    "kernel messages",
    "user-level messages",
    "mail system",
    "system daemons",
    "security/authorization messages",
    "messages generated internally by syslogd",
    "line printer subsystem",
    "network news subsystem",
    "UUCP subsystem",
    "clock daemon",
    "security/authorization messages",
    "FTP daemon",
    "NTP subsystem",
    "log audit",
    "log alert",
    "clock daemon",
    *(f"local use {number} (local{number})" for number in range(8)),
)
_RFCS = ("SYSLOGRFC3164", "SYSLOGRFC5424")
FIELDS = ("_facility_", "_severity_", "_severitylabel_", "_facilitylabel_")
_BY_PRIORITY = {
    str(8 * facility + severity): (str(facility), str(severity), severity_label, facility_label)
    for facility, facility_label in enumerate(FACILITIES)
    for severity, severity_label in enumerate(SEVERITIES)
}
_NO_PRIORITY = "the priority is not a number from 0 to 191"


@step(
    Example(
        'e_syslogrfc("pri", "SYSLOGRFC5424", {"_severitylabel_": "level"})',
        {
            "pri": "19",
            "_facility_": "2",
            "_severity_": "3",
            "level": "Error: error conditions",
            "_facilitylabel_": "mail system",
        },
        given={"pri": "19"},
    ),
    Example('e_syslogrfc("pri", "RFC5424")', ExpectedFate.REFUSED),
    spl="mapping.syslog",
    fork=fork_on_row,
    inferred="The vendor publishes the labels of one priority. The others are the RFCs' wording. "
    "A value that is not a number from 0 to 191 sets nothing.",
    disputed="The vendor's example of `fields_info` leaves the two numbers under their old names. "
    "Here all four fields can be renamed, as its parameter table says.",
    reads=slice(1),
)
def e_syslogrfc(
    key: Text,
    rfc: Annotated[str, Convert(to_text, _RFCS)],
    fields_info: Mapping[str, str] | None = None,
    mode: Mode = OVERWRITE,
) -> Action:
    """Decode the syslog priority number in the field `key`.

    It sets `_facility_`, `_severity_`, `_facilitylabel_` and `_severitylabel_`, or the names that
    `fields_info` maps those to. `rfc` is `SYSLOGRFC3164` or `SYSLOGRFC5424`.
    """
    if rfc not in _RFCS:
        raise ValueError(f"unknown rfc {rfc!r}; use {' or '.join(_RFCS)}")
    if not isinstance(fields_info, dict | None):
        raise TypeError("fields_info must be a dict from old names to new")
    names = [to_text((fields_info or {}).get(name, name)) for name in FIELDS]
    return ByRow(key, _BY_PRIORITY, _plain_number, _NO_PRIORITY, names, mode)


def _plain_number(text: str) -> str:
    digits = text.strip()
    return str(int(digits)) if digits.isdecimal() and len(digits) <= 3 else ""
