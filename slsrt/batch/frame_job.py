"""Running a rule or a flatmap: a map-only job, of the kind that may keep a partial result."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from slsrt.batch.attempt import Task
from slsrt.batch.bookmarks import Cursor, bookmark
from slsrt.batch.fingerprints import fingerprint
from slsrt.batch.job import BatchJob
from slsrt.batch.kept import renumber_lines, restore_results
from slsrt.batch.limits import refuse_over
from slsrt.batch.resume import Fingerprints, Provenance, Resumable
from slsrt.batch.scheduler import Instance
from slsrt.batch.splits import Share, Split, Stretch
from slsrt.batch.workspace import AttemptResult
from slsrt.captures.options import ReadOptions
from slsrt.tables.job import Fetched


@dataclass(frozen=True, slots=True)
class Resumption:
    earlier: Resumable
    folder: Path
    may_job_change: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class FrameJob:
    job: BatchJob
    file: Path
    definition: Sequence[object]
    """This is all else that decides what the job does: its parameters and resources."""
    fetched: Callable[[], Fetched]
    """It gives the dimension tables that `definition` lacks, as they have no stand-in."""
    reading: ReadOptions
    stretches: Sequence[Stretch]
    """They are the whole input."""
    is_typed: bool
    task: Callable[[int, Split], Task]

    def run(self, fresh: Sequence[Share], resumption: Resumption | None) -> None:
        job, shares = self.job, dict(enumerate(fresh))
        results: Mapping[int, AttemptResult] = {}
        if resumption:
            shares, results = self._resume(fresh, resumption)
        elif job.settings.always_commit:
            job.provenance = self._provenance(self._fingerprints(fresh), [self._sha256()], shares)
        instances = []
        for number, share in shares.items():
            split = Split.of(share)
            instances.append(instance := Instance("map", number, self.task(number, split), split))
            if number in results:
                instance.result, instance.status = results[number], "succeeded"
        job.scheduler.run_stage(instances, keep_going=job.settings.always_commit)

    def _resume(
        self, fresh: Sequence[Share], resumption: Resumption
    ) -> tuple[dict[int, Share], Mapping[int, AttemptResult]]:
        job, earlier, now = self.job, resumption.earlier, self._fingerprints(fresh)
        versions = earlier.versions_with(now, self._sha256(), resumption.may_job_change)
        kept, shares = earlier.kept, earlier.shares_if_unchanged(now, fresh)
        if not earlier.order and self._was_read_otherwise(is_unchanged=shares is not None):
            job.scheduler.environment.on_notice(
                "every range runs again, as slsrt 0.1.0 read this input's folders differently"
            )
            kept, shares, versions = [], dict(enumerate(fresh)), versions[-1:]
        elif shares is None:
            shares = earlier.shares_around_edits(Cursor(self.stretches, self.reading), job.settings)
            refuse_over(len(shares), job.settings.limits.map_instances, "map instances")
            now = structs.replace(now, splits=_fingerprint_splits(list(shares.values())))
        results = restore_results(kept, resumption.folder, len(versions))
        for each in kept:
            copy = job.scratch / f"failed-{each.number}"
            renumber_lines(results[each.number], each.bookmarks, shares[each.number], copy)
        job.is_resumed = True
        kept_versions = {each.number: each.version for each in kept}
        job.provenance = self._provenance(now, versions, shares, kept_versions)
        return shares, results

    def _was_read_otherwise(self, *, is_unchanged: bool) -> bool:
        """Release 0.1.0 took `_SUCCESS` for data, and gave untyped records no partition values."""
        for table, source, _, _ in self.stretches:
            if source.partition_values and not (is_unchanged and self.is_typed and table.schema):
                return True
            if not is_unchanged and Path(table.location).is_dir():
                return True
        return False

    def _provenance(
        self,
        fingerprints: Fingerprints,
        versions: Sequence[str | None],
        shares: Mapping[int, Share],
        kept_versions: Mapping[int, int] | None = None,
    ) -> Provenance:
        """The bookmarks are taken before anything runs, since the input may be edited meanwhile."""
        marks = {}
        if self.job.settings.always_commit:
            marks = {n: [bookmark(each, self.reading) for each in shares[n]] for n in shares}
        return Provenance(fingerprints, versions, marks, kept_versions or {})

    def _fingerprints(self, shares: Sequence[Share]) -> Fingerprints:
        records: list[object] = [self.reading]
        for table, source, _, _ in self.stretches:
            records += [table.schema, source.partition_values, *source.identity()]
        return Fingerprints(
            job=fingerprint([self.file, *self.definition]),
            input=fingerprint(records),
            splits=_fingerprint_splits(shares),
            split_settings=fingerprint([self.job.settings.split_bytes, self.job.settings.mappers]),
            tables={
                name: None if content is None else fingerprint(content)
                for name, content in self.fetched().items()
            },
        )

    def _sha256(self) -> str:
        return hashlib.sha256(self.file.read_bytes()).hexdigest()


def _fingerprint_splits(shares: Sequence[Share]) -> str:
    return fingerprint([sum(stretch.unit_bytes) for stretch in share] for share in shares)
