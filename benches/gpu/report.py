"""The report of the tasks so far, in Markdown."""

import json
import statistics
from typing import Any

from tasks import Task

BASELINE = "PyTorch"
LONGEST_OUTPUT = 30_000


def report(tasks: list[Task]) -> str:
    lines = ["# inkwash on this machine", "", *speeds(tasks)]
    lines += ["| task | result | s |", "|---|---|--:|"]
    lines += [f"| {task.name} | {task.result} | {task.took:.0f} |" for task in tasks]
    for task in tasks:
        if output := task.output.strip():
            if len(output) > LONGEST_OUTPUT:
                output = f"{output[: LONGEST_OUTPUT // 2]}\n…\n{output[-LONGEST_OUTPUT // 2 :]}"
            lines += ["", f"## {task.name}", "", "```", output, "```"]
    return "\n".join(lines) + "\n"


def speeds(tasks: list[Task]) -> list[str]:
    timed = {task.times: seconds(task) for task in tasks if task.times and task.result == "passed"}
    # The median leaves out the first step's warming up.
    steps = {key: statistics.median(each["steps"]) for key, each in timed.items()}
    lines = [
        "| model | precision | engine | step, ms | steps/s | over PyTorch | load, s | decode, s |",
        "|---|---|---|--:|--:|--:|--:|--:|",
    ]
    for (model, precision, engine), step in sorted(steps.items()):
        # PyTorch has no 8-bit step of its own.
        baseline = steps.get((model, precision.replace("int8", "bf16"), BASELINE))
        cells = [model, precision, engine, f"{1e3 * step:.1f}", f"{1 / step:.1f}"]
        cells.append(f"{baseline / step:.2f}" if baseline else "")
        each = timed[model, precision, engine]
        cells += [f"{each[stage]:.2f}" if stage in each else "" for stage in ("load", "decode")]
        lines.append(f"| {' | '.join(cells)} |")
    return [*lines, ""] if steps else []


def seconds(task: Task) -> dict[str, Any]:
    line = next(line for line in task.output.splitlines() if line.startswith("{"))
    return dict(json.loads(line)["seconds"])
