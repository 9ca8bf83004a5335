"""The caller's side: it checks the rows, reads their pictures and writes the results."""

import functools
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Unpack

import ray

from .. import _keywords, _native
from .._listener import Callback, Listener
from ..errors import DeviceError, Error, FileError
from ..pictures import PathLike
from ..settings import BatchSettings
from . import _cluster
from ._actors import Result, Stored, Task, run

# A larger row is split, so that it spreads over the devices and a crash loses little of it.
_MOST_PICTURES_IN_A_TASK = 8
# So many inputs stay in the object store, for later rows that read them too.
_INPUTS_KEPT = 64


@dataclass
class Report:
    """What became of a batch."""

    made: list[Path] = field(default_factory=list)
    """The files that were written, in the order of their arrival."""
    skipped: list[Path] = field(default_factory=list)
    """The pictures that were already there."""
    failed: dict[int, str] = field(default_factory=dict)
    """The error of each row that failed, by the row's number."""


class BatchError(Error):
    """Some rows failed. All others have run, and `report` tells of both."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        failed = sorted(self.report.failed.items())
        lines = "".join(f"\nrow {number}: {error}" for number, error in failed[:20])
        return f"{len(failed)} of the rows failed{lines}"


@_keywords.takes(BatchSettings)
def batch(
    jobs: PathLike,
    output: PathLike,
    *,
    address: str | None = None,
    skip_existing: bool = True,
    callback: Callback | None = None,
    progress: bool | None = None,
    **settings: Unpack[BatchSettings],
) -> Report:
    """Makes the pictures that the file `jobs` lists, as `inkwash batch` does, with one actor for
    each device.

    `output` is a folder or a pattern of names. This process reads the input pictures and writes
    the results, and each node needs only the weights. Pictures that are there already are left
    alone, unless `skip_existing` is false. If rows fail, the rest run, and `BatchError` is raised.

    It uses the Ray that this process is connected to, or else the cluster at `address` or
    `RAY_ADDRESS`, or else starts a local one for this call. `callback` and `progress` are as in
    `Pipeline.generate`, and count pictures.
    """
    given = _keywords.checked(settings, BatchSettings)
    pairs = _keywords.pairs(given | {"output": output, "skip_existing": skip_existing})
    with Listener(progress, callback, unit="picture") as listener:
        checked = _native.Batch(os.path.expanduser(jobs), pairs, listener)
        writer = _Writer(checked, listener)
        with (
            _cluster.connected(address),
            closing(run(writer.tasks(), _cluster.places(checked.device))) as results,
        ):
            for part, result in results:
                writer.take(part, result)
    if writer.report.failed:
        raise BatchError(writer.report)
    return writer.report


@dataclass
class _Row:
    native: _native.Row
    number: int
    unfinished: list[int]
    # The tasks that have not come back.
    waiting: int = 0
    lossless: dict[int, bytes] = field(default_factory=dict)


@dataclass
class _Part:
    row: _Row
    pictures: list[int]


class _Writer:
    """Makes tasks of the rows, one row at a time, and writes what comes back."""

    def __init__(self, checked: _native.Batch, listener: Listener) -> None:
        self._batch = checked
        self._listener = listener
        self._done, self._total = 0, checked.pictures
        self._put = functools.lru_cache(_INPUTS_KEPT)(_put)
        self.report = Report(failed=dict(checked.lacking))

    def tasks(self) -> Iterator[Task[_Part]]:
        for index, number in self._batch.order:
            try:
                tasks = self._tasks_of(index, number)
            except Error as error:
                self.report.failed[number] = str(error)
            else:
                yield from tasks

    def _tasks_of(self, index: int, number: int) -> list[Task[_Part]]:
        native = self._batch.row(index)
        row = _Row(native, number, native.unfinished)
        unfinished = set(row.unfinished)
        skipped = [path for at, path in enumerate(native.paths) if at not in unfinished]
        self.report.skipped += skipped
        self._total -= len(skipped)
        if not unfinished:
            if native.grid and not native.grid.exists():
                self.report.made.append(native.save_grid({}))
            return []
        for warning in native.warnings:
            self._listener.note(warning)
        files = {path: self._put(path) for path in native.inputs}
        tasks = [
            Task(_Part(row, part), *native.task(part[0], len(part)), files)
            for part in _parts(row.unfinished)
        ]
        row.waiting = len(tasks)
        return tasks

    def take(self, part: _Part, result: Result) -> None:
        row, made = part.row, self.report.made
        # It would fail every row that it gets, and so take most of them.
        if isinstance(result, DeviceError):
            raise result
        if isinstance(result, Error):
            self.report.failed[row.number] = str(result)
            self._total -= len(part.pictures)
            return
        for note in result["notes"]:
            self._listener.note(note)
        if part.pictures[0] == row.unfinished[0]:
            made += [row.native.save_control_map(*it) for it in result["control_maps"].items()]
        made += [row.native.save(*it) for it in zip(part.pictures, result["pictures"], strict=True)]
        row.lossless.update(zip(part.pictures, result["lossless"], strict=False))
        row.waiting -= 1
        if row.waiting == 0 and row.native.grid:
            made.append(row.native.save_grid(row.lossless))
        self._done += len(part.pictures)
        self._listener.step(self._done, self._total)


def _put(path: str) -> Stored:
    try:
        return ray.put(Path(path).read_bytes())
    except OSError as cause:
        raise FileError(f"cannot read {path}: {cause.strerror}") from cause


def _parts(indices: list[int]) -> Iterator[list[int]]:
    """Runs of consecutive pictures, each short enough for a task."""
    for _, pairs in groupby(enumerate(indices), lambda pair: pair[1] - pair[0]):
        stretch = [index for _, index in pairs]
        for start in range(0, len(stretch), _MOST_PICTURES_IN_A_TASK):
            yield stretch[start : start + _MOST_PICTURES_IN_A_TASK]
