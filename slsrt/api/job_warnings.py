"""What became of jobs' outputs, in the server's own output. A worker prints nothing itself."""

from slsrt.engine.messages import Committed, Lease
from slsrt.engine.supervisor import Observer
from slsrt.runtime.processors import ProcessorLog


class DeliveryWarnings(Observer):
    """Warns of what is no rule line's doing: discards, loops, and an ingest processor's faults."""

    def __init__(self, log: ProcessorLog) -> None:
        self._log = log

    def committed(self, worker: int, lease: Lease, commit: Committed) -> None:
        for key, problem in commit.tally.problems.items():
            if key.level == "WARNING" and key.line is None:
                what, _, why = problem.reason.partition(": ")
                self._log.warn(what, why, key.kind)
