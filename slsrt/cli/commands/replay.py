"""`slsrt replay`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from slsrt.cli.capture_options import CaptureOptions, InputsArgument, OverwriteOption
from slsrt.cli.cluster_option import SchedulerOption, open_launcher, process_count, processes_option
from slsrt.cli.console import Exit, quiet_on_closed_pipe, say
from slsrt.cli.metrics_option import MetricsPortOption, serving_metrics
from slsrt.cli.progress import byte_progress
from slsrt.cli.rule_options import RuleArgument, RuleOptions

_DEFAULT_SHARDS = min(os.cpu_count() or 1, 8)


def replay(
    rule: RuleArgument,
    inputs: InputsArgument,
    rule_options: RuleOptions,
    captures: CaptureOptions,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The result folder. By default, print JSON Lines."),
    ] = None,
    overwrite: OverwriteOption = False,
    shards: Annotated[
        int | None,
        processes_option("Worker processes. The output is the same for any.", _DEFAULT_SHARDS),
    ] = None,
    scheduler: SchedulerOption = None,
    metrics_port: MetricsPortOption = None,
) -> None:
    """Run a rule over captured logs, and say what became of every event."""
    from slsrt.captures.files import total_bytes
    from slsrt.cli.replay_summary import describe_replay
    from slsrt.engine.replay.job import Replay, run_replay
    from slsrt.runtime.prepare import CheckedRule

    # This comes first, so that the workers inherit all that the rule imports.
    checked = CheckedRule(rule_options.plan(rule), rule_options.access)
    with open_launcher(scheduler, is_warm=True) as launcher:
        request = Replay(
            rule=checked,
            inputs=inputs,
            reading=captures.reading,
            out=out,
            overwrite=overwrite,
            shards=process_count(shards, launcher, _DEFAULT_SHARDS),
        )
        prints_to_terminal = out is None and sys.stdout.isatty()
        with (
            quiet_on_closed_pipe(),
            serving_metrics(metrics_port) as publish,
            byte_progress(total_bytes(inputs), wanted=not prints_to_terminal) as advance,
        ):
            summary = run_replay(
                request,
                launcher,
                on_chunk=lambda chunk, tally: advance(
                    chunk.input_bytes, f"{tally.accept:,} events, {tally.failed:,} failed"
                ),
                on_notice=say,
                publish=publish,
            )
    say("\n".join(describe_replay(summary, rule, out)))
    raise typer.Exit(Exit.PROBLEMS if summary.found_problems else Exit.OK)
