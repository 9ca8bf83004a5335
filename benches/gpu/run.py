#!/usr/bin/env python3
"""Check and time inkwash on the first GPU of each back end, and write one report.

The report is rewritten every second. The exit status is 1 if a task failed or was stopped, or if
there is no GPU.
"""

import argparse
import ctypes
import os
import shutil
import site
import sys
import tempfile
import threading
import time
from pathlib import Path

from plans import HERE, INKWASH, Planner
from report import report
from tasks import Plan, Task

PARTS = {"1": Planner.first, "2": Planner.second, "3": Planner.third, "small": Planner.small}
# Container hosts mount NVIDIA's driver here, where the loaders do not look.
MOUNTED = Path("/usr/local/nvidia/share")
DRIVERS = {
    "VK_ADD_DRIVER_FILES": MOUNTED / "vulkan/icd.d/nvidia_icd.json",
    "__EGL_VENDOR_LIBRARY_FILENAMES": MOUNTED / "glvnd/egl_vendor.d/10_nvidia.json",
}
# A back end that hangs as it is opened may take this share of the time.
PROBING = 0.08


def find_libraries() -> None:
    try:
        for library in HERE.glob("lib/*.so.*"):
            ctypes.CDLL(library.name)
    except OSError:
        paths = [os.environ.get("LD_LIBRARY_PATH"), str(HERE / "lib")]
        os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
    for variable, file in DRIVERS.items():
        if file.exists():
            os.environ.setdefault(variable, str(file))
    os.environ["INKWASH_CONFIG"] = ""
    os.environ.setdefault("INKWASH_CUDA_PATH", os.pathsep.join(site.getsitepackages()))


def is_gpu(probe: Task) -> bool:
    """One that crashed, hung or failed its self-test is kept, since the checks show why."""
    is_absent = "unavailable" in probe.output and "self-test" not in probe.output
    return not is_absent and "software" not in probe.output


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, default="1", help="what to run; default 1")
    parser.add_argument("--only", default="", help="just the tasks with this in their names")
    parser.add_argument("--device", action="append", help="as in vulkan:1; repeatable")
    parser.add_argument("--seconds", type=float, default=570, help="for everything; default 570")
    parser.add_argument("--report", type=Path, default=Path("report.md"))
    args = parser.parse_args()
    deadline, tasks, writing = time.monotonic() + args.seconds, list[Task](), threading.Lock()

    def write() -> None:
        with writing:
            draft = args.report.with_suffix(".draft")
            draft.write_text(report(tasks), encoding="utf-8")
            draft.replace(args.report)

    find_libraries()
    names = args.device or ["cuda:0", "vulkan:0"]
    probes = {d: Task(f"opening {d}", [[INKWASH, "devices", "--device", d]], 2) for d in names}
    tasks += [Task("the driver", [[smi]], 1)] if (smi := shutil.which("nvidia-smi")) else []
    tasks += probes.values()
    Plan([], tasks, []).run(2 * PROBING * args.seconds, write)
    devices = args.device or [device for device, probe in probes.items() if is_gpu(probe)]
    if not devices:
        print(f"no GPU was found; {args.report} says why")
        return 1
    with tempfile.TemporaryDirectory() as scratch:
        plan = PARTS[args.part](Planner(devices, Path(scratch)))
        for task in plan.checks + plan.rest:
            task.obstacle = task.obstacle if args.only in task.name else "left out by --only"
        tasks += plan.tasks()
        plan.run(deadline - time.monotonic(), write)
        write()
    print(f"the report is in {args.report}")
    return int(any(task.is_bad() for task in tasks))


if __name__ == "__main__":
    sys.exit(main())
