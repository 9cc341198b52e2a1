"""Finishing a partial result, by running only the input that it lacks."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

import msgspec
from msgspec import Struct

from slsrt.batch.bookmarks import Bookmark, Cursor
from slsrt.batch.fingerprints import fingerprint
from slsrt.batch.kept import KeptInstance
from slsrt.batch.scheduler import Instance
from slsrt.batch.settings import Settings
from slsrt.batch.splits import Share, split_by_count, split_by_size
from slsrt.captures.partial_inputs import Range
from slsrt.captures.results import SUMMARY
from slsrt.core.errors import InputError

_AFRESH: Final = "Run it afresh with --overwrite."


class Fingerprints(Struct, frozen=True):
    job: str
    """It covers the job's code, parameters and resources."""
    input: str
    splits: str
    split_settings: str | None = None
    tables: dict[str, str | None] = {}
    """They cover each table that has no stand-in. One that is not read whole has None."""


class JobVersion(Struct):
    """One state of a job that changed between runs, and what ran under it."""

    version: int
    sha256: str | None
    """That of the job's file. Something else, such as a module or a table, may be what differed."""
    instances: list[int]
    input: list[Range]


class Resumable(Struct):
    settings: dict[str, str]
    fingerprints: Fingerprints
    kept: list[KeptInstance]
    order: list[int] = []
    """All the instances' numbers, in the order of their input. Release 0.1.0 wrote none."""
    versions: list[str | None] = msgspec.field(default_factory=lambda: [None])
    """The SHA-256 of the job's file in each of its versions, where it is known."""

    def versions_with(self, now: Fingerprints, sha256: str, may_change: bool) -> list[str | None]:
        """Return the job's versions, of which the last is today's."""
        latest = (each for each in self.kept if each.version == len(self.versions))
        modules = sorted({module for each in latest for module in each.modules.items()})
        changes = list(self._changes_to_tables(now))
        changes += [
            f"the job's module {path} has changed"
            for path, then in modules
            if not Path(path).is_file() or fingerprint([Path(path)]) != then
        ]
        if now.job != self.fingerprints.job:
            changes.append("the job, its parameters or its resources have changed")
        if not changes:
            return [*self.versions[:-1], sha256]
        if not may_change:
            raise InputError(
                f"cannot resume: {changes[-1]}. To keep what has run, and run the rest "
                f"with the job as it is now, add --allow-changed-job. Or {_AFRESH.lower()}"
            )
        return [*self.versions, sha256]

    def _changes_to_tables(self, now: Fingerprints) -> Iterator[str]:
        for name, content in now.tables.items():
            if None in (content, then := self.fingerprints.tables.get(name)):
                yield f"the table {name} may have changed, as its earlier content is not known"
            elif content != then:
                yield f"the table {name} has changed"

    def shares_if_unchanged(
        self, now: Fingerprints, fresh: Sequence[Share]
    ) -> dict[int, Share] | None:
        """Number the splits of a fresh run as before, if they are the very same."""
        then = self.fingerprints
        if (now.input, now.splits) == (then.input, then.splits):
            return dict(zip(self.order or range(len(fresh)), fresh, strict=True))
        if now.split_settings != then.split_settings and (self.order or now.input == then.input):
            raise InputError(
                "cannot resume: the split size or the number of map instances has changed. "
                + _AFRESH
            )
        return None

    def shares_around_edits(self, cursor: Cursor, settings: Settings) -> dict[int, Share]:
        """Find each kept instance's input, and deal what lies between to the missing ones."""
        if not self.order:
            raise InputError(
                "cannot resume: the input, or how it is read, has changed, and slsrt 0.1.0 did "
                f"not record enough to tell where. {_AFRESH}"
            )
        kept = {each.number: each for each in self.kept}
        shares: dict[int, Share] = {}
        missing: list[int] = []
        spare = itertools.count(max(self.order) + 1)

        def deal(gap: Share) -> None:
            if gap and not missing:
                raise _changed(f"{gap[0].segment().range} is new")
            if len(gap) > 1 and not settings.mappers:
                splits = split_by_size(gap, settings.split_bytes)
            else:
                splits = split_by_count(gap, len(missing))
            shares.update(zip(itertools.chain(missing, spare), splits, strict=False))
            missing.clear()

        for number in self.order:
            if number not in kept:
                missing.append(number)
                continue
            share = []
            for mark in kept[number].bookmarks:
                if not (passed := cursor.advance(mark, may_skip=bool(missing))):
                    where = f" from line {mark.first_line}" if mark.first_line else ""
                    raise _changed(f"{mark.name}{where} is not as instance {number} read it")
                deal(passed[0])
                share.append(passed[1])
            shares[number] = share
        deal(cursor.rest)
        return shares


@dataclass(frozen=True, slots=True)
class Provenance:
    """What a job's instances run on and under. A partial result records it."""

    fingerprints: Fingerprints
    versions: Sequence[str | None]
    bookmarks: Mapping[int, list[Bookmark]]
    """They go by instance. There are none unless the job may keep a partial result."""
    kept_versions: Mapping[int, int] = field(default_factory=dict)

    def resumable(self, settings: Settings, instances: Sequence[Instance]) -> Resumable:
        kept = [
            KeptInstance.of(each.number, each.result, self._of(each), self.bookmarks[each.number])
            for each in instances
            if each.result
        ]
        order = [instance.number for instance in instances]
        return Resumable(dict(settings.given), self.fingerprints, kept, order, list(self.versions))

    def job_versions(self, instances: Sequence[Instance]) -> list[JobVersion]:
        if len(self.versions) == 1:
            return []
        versions = [JobVersion(n, sha256, [], []) for n, sha256 in enumerate(self.versions, 1)]
        for instance in instances:
            if instance.result:
                version = versions[self._of(instance) - 1]
                version.instances.append(instance.number)
                version.input += instance.split.ranges
        return [version for version in versions if version.instances]

    def _of(self, instance: Instance) -> int:
        return self.kept_versions.get(instance.number, len(self.versions))


def read_resumable(folder: Path | None) -> Resumable:
    if folder is None:
        raise InputError("--resume needs --out, to name the partial result")
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        return msgspec.convert(summary["resume"], Resumable)
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(f"cannot resume: {folder} holds no partial result") from None


def _changed(where: str) -> InputError:
    return InputError(
        "cannot resume: the input, or how it is read, has changed outside the missing ranges: "
        f"{where}. {_AFRESH}"
    )
