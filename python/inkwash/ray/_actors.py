"""The actors, and the loop that gives each its next task."""

import contextlib
import os
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import ray
from ray.actor import ActorHandle
from ray.exceptions import ActorUnavailableError

from .. import _native
from .._keywords import Pairs
from ..errors import Error, SettingError

# A row that kills its worker every time must not hold up the rest for ever.
_RETRIES = 2

Key = TypeVar("Key")
Stored: TypeAlias = "ray.ObjectRef[bytes]"
Result: TypeAlias = "_native.Made | Error"


@dataclass
class Task(Generic[Key]):
    """Some pictures of one row. `key` stays with the caller, and comes back with the result."""

    key: Key
    request: str
    flags: Pairs
    # A reference into the object store for each path that the request reads.
    files: dict[str, Stored]


class Worker:
    """Owns one device, and keeps its latest model loaded."""

    def __init__(self, folder: str, threads: int | None) -> None:
        # A relative path of weights then means what it means to the caller.
        with contextlib.suppress(OSError):
            os.chdir(folder)
        self._defaults = [("threads", str(threads))] if threads else []
        self._native = _native.Worker()

    def ready(self) -> None:
        """Returns once the actor has started, or started again."""

    def make(self, request: str, flags: Pairs, files: dict[str, Stored], _after: None) -> Result:
        """Ray holds the call back until a reference that is given as `_after` has its value."""
        contents = dict(zip(files, ray.get(list(files.values())), strict=True))
        try:
            device = placed(dict(flags)["device"], [str(it) for it in ray.get_gpu_ids()])
            return self._native.make(
                request, [*self._defaults, *flags, ("device", device)], contents
            )
        except Error as error:
            return error


def placed(device: str, gpus: list[str]) -> str:
    """The device of an actor to which Ray has given these `gpus`, for a row that asks for `device`."""
    kind, _, index = device.partition(":")
    if index not in ("", "0"):
        raise SettingError("device", f"Ray chooses each actor's GPU; give {kind} with no index")
    if not gpus and kind in ("cuda", "vulkan"):
        raise SettingError("device", f"this actor has no GPU; give {kind} for the whole batch")
    if not gpus or kind == "cpu":
        return "cpu"
    # Ray hides the other GPUs from CUDA, and not from Vulkan.
    return f"vulkan:{gpus[0]}" if kind == "vulkan" else "cuda"


def run(
    tasks: Iterator[Task[Key]], places: list[dict[str, Any]]
) -> Generator[tuple[Key, Result], None, None]:
    """Gives each task's result once, as it arrives. `places` has the options of each actor."""
    workers: Any = ray.remote(max_restarts=-1, max_task_retries=_RETRIES)(Worker)
    # With each call's actor and task, whether it is the task's last chance.
    running: dict[Any, tuple[Any, Task[Key], bool]] = {}

    def give(actor: ActorHandle[Worker], task: Task[Key] | None, is_last: bool = False) -> None:
        if task is None:
            # Its device is then free for an actor that has lost its node.
            ray.kill(actor)
            return
        after = actor.ready.options(max_task_retries=-1).remote() if is_last else None
        call: Any = actor.make.remote(task.request, task.flags, task.files, after)
        running[call] = actor, task, is_last

    try:
        for place, first in zip(places, tasks, strict=False):
            give(workers.options(**place).remote(os.getcwd(), place["num_cpus"]), first)
        while running:
            [arrived], _ = ray.wait(list(running))
            actor, task, is_last = running[arrived]
            try:
                result = ray.get(arrived)
            except ActorUnavailableError:
                # Ray spends its retries on a dead node before it knows that the node is dead.
                problem = "its worker died again and again; if memory ran out, give `max_memory`"
                result = Error(problem) if is_last else None
            # The device works on while the caller writes.
            give(actor, task if result is None else next(tasks, None), is_last=result is None)
            del running[arrived]
            if result is not None:
                yield task.key, result
    finally:
        for actor, _, _ in running.values():
            ray.kill(actor)
