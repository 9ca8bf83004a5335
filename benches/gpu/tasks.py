"""Runs commands within a budget of time, so that a crash or a hang costs only its own share."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

# How often a running task's output is read.
TICK = 1.0


@dataclass
class Task:
    name: str
    # They run in turn, until one fails.
    commands: list[list[str]]
    # Its part of the budget, in proportion to the other tasks'.
    share: float = 0
    # Why it cannot run here, if it cannot.
    obstacle: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    # The model, the precision and the engine, if it prints the times of steps.
    times: tuple[str, str, str] | None = None
    result: str = "not run yet"
    output: str = ""
    took: float = 0.0

    def run(self, deadline: float, tick: Callable[[], None]) -> None:
        if self.obstacle:
            self.result = f"not run: {self.obstacle}"
            return
        start, self.result = time.monotonic(), "running"
        with tempfile.NamedTemporaryFile("ab") as log:

            def read() -> None:
                self.output = Path(log.name).read_text(errors="replace")
                self.took = time.monotonic() - start
                tick()

            results = (self.execute(each, log.fileno(), deadline, read) for each in self.commands)
            self.result = next((result for result in results if result != "passed"), "passed")
            read()

    def execute(self, command: list[str], log: int, end: float, tick: Callable[[], None]) -> str:
        environment = os.environ | {"PYTHONUNBUFFERED": "1"} | self.environment
        try:
            child = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment, start_new_session=True
            )
        except OSError as error:
            return f"FAILED to start: {error}"
        try:
            while (left := end - time.monotonic()) > 0:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    return ending(child.wait(min(TICK, left)))
                tick()
            return "STOPPED when its time was up"
        finally:
            # A process that hangs in a driver may never end.
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(child.pid, signal.SIGKILL)
                child.wait(TICK)

    def is_bad(self) -> bool:
        return self.result.startswith(("FAILED", "STOPPED"))


def ending(status: int) -> str:
    if status < 0:
        return f"FAILED: {signal.strsignal(-status)}"
    return f"FAILED with status {status}" if status else "passed"


@dataclass
class Plan:
    # They run on the processor, beside the checks, and have ended before the rest begins.
    preparations: list[Task]
    checks: list[Task]
    rest: list[Task]

    def tasks(self) -> list[Task]:
        return [*self.checks, *self.preparations, *self.rest]

    def run(self, seconds: float, tick: Callable[[], None]) -> None:
        """Each task has its share of `seconds`, and what the earlier ones have left over."""
        start, total = time.monotonic(), shares(self.tasks())

        def deadline(done: Iterable[Task]) -> float:
            return start + seconds * shares(done) / (total or 1)

        def run_in_turn(tasks: list[Task], done: list[Task]) -> None:
            for count, task in enumerate(tasks, 1):
                task.run(deadline(done + tasks[:count]), tick)
                print(f"{task.name}: {task.result}", flush=True)

        early = self.checks + self.preparations
        with ThreadPoolExecutor(len(self.preparations) or 1) as pool:
            for task in self.preparations:
                pool.submit(task.run, deadline(early), tick)
            run_in_turn(self.checks, [])
        run_in_turn(self.rest, early)


def shares(tasks: Iterable[Task]) -> float:
    return sum(task.share for task in tasks if not task.obstacle)
