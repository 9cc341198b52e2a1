"""What GetLogs and GetHistograms ask for, under the names that the API gives each part."""

from typing import Annotated, Final

from msgspec import Meta, Struct, field

from slsrt.query.hits import BadQueryError, TimeRange

MAX_LINE: Final = 100
SCAN_MODE: Final = "mode=scan"

_Seconds = Annotated[int, Meta(ge=0, le=2**53)]
_Nanoseconds = Annotated[int, Meta(ge=0, lt=10**9)]


class QueryRequest(Struct, frozen=True, kw_only=True, rename="camel"):
    start: _Seconds = field(name="from")
    end: _Seconds = field(name="to")
    from_ns: _Nanoseconds = 0
    to_ns: _Nanoseconds = 0
    query: str = ""
    topic: str = ""
    shard: int = -1
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0
    line: Annotated[int, Meta(ge=0)] = MAX_LINE
    reverse: bool = False
    forward: bool = True
    session: str = ""
    interval: Annotated[int, Meta(ge=0)] = 0
    """It is the width of a histogram's buckets in seconds, or 0 to let the range decide."""

    @property
    def time_range(self) -> TimeRange:
        """It is widened to whole seconds."""
        return TimeRange(self.start, self.end + bool(self.to_ns))

    @property
    def is_scan(self) -> bool:
        """In this mode SQL reads every field as text, whether it is indexed or not."""
        return bool(self.session)

    def check(self) -> None:
        if (self.start, self.from_ns) >= (self.end, self.to_ns):
            message = f"from must come before to, and {self.start} is not before {self.end}"
            raise BadQueryError(message, "InvalidTimeRange")
        if self.session and self.session.replace(" ", "").strip(";").lower() != SCAN_MODE:
            message = f"slsrt does not support the session {self.session[:40]!r}"
            raise BadQueryError(message, "NotSupported")
