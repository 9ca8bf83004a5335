#!/usr/bin/env python3
"""Check and time inkwash on the first GPU of each back end, and write one report.

Tasks run most important first, and the report is rewritten after each. One that the time or the
machine does not allow is listed as not run. The exit status is 1 if any failed, or none passed.
"""

import argparse
import ctypes
import json
import os
import re
import shutil
import signal
import site
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
INKWASH, CHECK = str(HERE / "inkwash"), str(HERE / "gpu-check")
PARITY, KIT = HERE / "parity", HERE / "reference"
# Container hosts mount NVIDIA's driver here, where the loader does not look.
MOUNTED_DRIVER = Path("/usr/local/nvidia/share/vulkan/icd.d/nvidia_icd.json")
QUICK_CASES = ["sd1/plain", "sdxl/plain", "controlnet/plain", "z-image/negative", "lineart/edt"]
# All but trained/, which needs the network.
GROUPS = "sd1 sd2 sdxl lcm sampler schedule prompt adapter edit controlnet lineart"
# The kit's full/ also needs minutes.
KIT_GROUPS = "core xl sampler family prompt adapter edit control lineart"
# No parity case overflows f16, so these run early too.
QUICK_KIT_CASES = ["core/*", "xl/overflowing-vae", "control/plain", "adapter/two", "lineart/edt"]
# One picture of each family of transformers.
BF16_KIT_CASES = ["zimage/overflowing", "klein/edit", "flux/plain", "flux3/edit", "qwen/plain"]
BF16_KIT_CASES += ["qwen2/edit", "krea/plain"]
# Groups of both the kit and the parity cases. The two spell Z-Image's differently.
TRANSFORMERS = "klein flux flux3 qwen qwen2 krea"
BASELINE = "step, PyTorch eager"


@dataclass
class Task:
    name: str
    command: list[str]
    most_seconds: float
    # Why it cannot run here, if it cannot.
    obstacle: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    result: str = "not run: there was no time left"
    output: str = ""
    took: float = 0.0

    def run(self, seconds_left: float) -> None:
        start = time.monotonic()
        child = subprocess.Popen(
            self.command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | self.environment,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        try:
            self.output = child.communicate(timeout=min(self.most_seconds, seconds_left))[0]
            self.result = f"FAILED with status {child.returncode}" if child.returncode else "passed"
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            self.output = child.communicate()[0]
            self.result = "FAILED, then stopped" if "FAIL" in self.output else "unfinished: stopped"
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
        self.took = time.monotonic() - start

    def step_seconds(self) -> float | None:
        """The median, which leaves out the first step's warming up."""
        steps = re.search(r'"steps":\s*(\[[^\]]+\])', self.output)
        if not (steps and self.name.startswith("step") and self.result == "passed"):
            return None
        return float(statistics.median(json.loads(steps[1])))


def prepare_vulkan() -> None:
    try:
        ctypes.CDLL("libvulkan.so.1")
    except OSError:
        paths = [os.environ.get("LD_LIBRARY_PATH"), str(HERE / "lib")]
        os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
    if MOUNTED_DRIVER.exists():
        os.environ.setdefault("VK_ADD_DRIVER_FILES", str(MOUNTED_DRIVER))


def first_gpus(listing: str) -> list[str]:
    usable = [line for line in listing.splitlines() if not re.search("unavailable|software", line)]
    return [line.split()[0] for line in usable if re.match(r"\w+:0\s", line)]


def lacking(program: str, what: str) -> str:
    probe = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    return f"this machine lacks {what}" if probe.returncode else ""


def plan(devices: list[str], scratch: Path) -> list[Task]:
    model = str(scratch / "sd15-f16")
    no_torch = lacking("import torch; assert torch.cuda.is_available()", "PyTorch with a GPU")
    no_numpy = lacking("import numpy, PIL, tomllib", "Python 3.11 with NumPy and Pillow")

    def conformance(precision: str, percent: int) -> list[Task]:
        name, share = f"conformance, {percent}% of cases, {precision}", str(percent)
        environment = {"INKWASH_CONFORMANCE_PERCENT": share}
        return [
            Task(f"{name}, {d}", [CHECK, "conformance", d, precision], 90, "", environment)
            for d in devices
        ]

    def sanitized(device: str) -> Task:
        # The libraries try calls that they expect to fail.
        command = ["compute-sanitizer", "--error-exitcode", "1", "--report-api-errors", "no"]
        obstacle = "" if shutil.which(command[0]) else f"this machine lacks {command[0]}"
        command += [CHECK, "conformance", device, "f16"]
        environment = {"INKWASH_CONFORMANCE_PERCENT": "2"}
        return Task(f"{command[0]}, {device}", command, 90, obstacle, environment)

    def cases(which: str, checker: Path, patterns: list[str], precision: str) -> list[Task]:
        command = [sys.executable, "-B", str(checker / "check.py"), INKWASH, *patterns]
        command += ["--precision", precision, "--device"]
        name, store = f"{which}, {precision}", str(scratch / "checkpoints")
        obstacle = no_numpy if checker.exists() else "the bundle was made without them"
        environment = {"INKWASH_REFERENCE_STORE": store}
        return [Task(f"{name}, {d}", [*command, d], 120, obstacle, environment) for d in devices]

    def pictures(name: str, flag: str) -> list[Task]:
        job = "generate fox --sampler euler --steps 20 --guidance 7 --seed 1 --precision f16"
        command = [INKWASH, *job.split(), flag, "-m", model, "-o", str(scratch / "picture.png")]
        return [Task(f"{name}, {d}", [*command, "--device", d], 60) for d in devices]

    def pytorch(name: str, mode: str, most_seconds: float) -> Task:
        command = [sys.executable, str(HERE / "torch_times.py"), mode]
        return Task(name, command, most_seconds, no_torch)

    everything = [f"{group}/*" for group in GROUPS.split()]
    of_the_kit = [f"{group}/*" for group in KIT_GROUPS.split()]
    transformers = [f"{group}/*" for group in TRANSFORMERS.split()]
    own_wide, kit_wide = ["z-image/*", *transformers], ["zimage/*", *transformers]
    return [
        *conformance("f16", 20),
        *conformance("bf16", 20),
        Task("writing the synthetic SD 1.5", [CHECK, "model", model], 90),
        *pictures("step", "--json"),
        pytorch(BASELINE, "eager", 60),
        *(Task(f"layers, f16, {d}", [CHECK, "layers", d, "f16"], 60) for d in devices),
        pytorch("large products, PyTorch", "products", 30),
        *(Task(f"transformers, bf16, {d}", [CHECK, "transformer", d, "bf16"], 60) for d in devices),
        pytorch("long attention, PyTorch", "attention", 30),
        *cases("some of the kit's cases", KIT, BF16_KIT_CASES, "bf16"),
        *cases("some parity cases", PARITY, QUICK_CASES, "f16"),
        *cases("some of the kit's cases", KIT, QUICK_KIT_CASES, "f16"),
        *pictures("profile", "--profile"),
        *conformance("f32", 20),
        *cases("some parity cases", PARITY, QUICK_CASES, "f32"),
        *cases("some of the kit's cases", KIT, QUICK_KIT_CASES, "f32"),
        pytorch("step, PyTorch compiled", "compiled", 180),
        *(sanitized(d) for d in devices if d.startswith("cuda")),
        *cases("all parity cases", PARITY, everything, "f16"),
        *cases("the reference kit's cases", KIT, of_the_kit, "f16"),
        *cases("all parity cases", PARITY, own_wide, "bf16"),
        *cases("the reference kit's cases", KIT, kit_wide, "bf16"),
        *conformance("f16", 100),
        *conformance("bf16", 100),
        *cases("all parity cases", PARITY, everything + own_wide, "f32"),
        *cases("the reference kit's cases", KIT, of_the_kit + kit_wide, "f32"),
        *conformance("f32", 100),
    ]


def report(listing: str, tasks: list[Task]) -> str:
    lines = ["# inkwash on this machine", "", "```", listing.rstrip(), "```", ""]
    steps = {task.name: seconds for task in tasks if (seconds := task.step_seconds())}
    if steps:
        lines += ["| guided SD 1.5 step, 512×512, f16 | ms | speed over eager |", "|---|--:|--:|"]
        for name, seconds in steps.items():
            ratio = f"{steps[BASELINE] / seconds:.2f}" if BASELINE in steps else ""
            lines.append(f"| {name.removeprefix('step, ')} | {1e3 * seconds:.1f} | {ratio} |")
    lines += ["", "| task | result | s |", "|---|---|--:|"]
    lines += [f"| {task.name} | {task.result} | {task.took:.0f} |" for task in tasks]
    if not tasks:
        lines.append("| all | not run: no GPU was found | 0 |")
    for task in tasks:
        if task.output.strip():
            lines += ["", f"## {task.name}", "", "```", task.output.strip()[-30000:], "```"]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", action="append", help="as in vulkan:1; repeatable")
    parser.add_argument("--seconds", type=float, default=570, help="for everything; default 570")
    parser.add_argument("--report", type=Path, default=Path("report.md"))
    args = parser.parse_args()
    deadline = time.monotonic() + args.seconds
    prepare_vulkan()
    os.environ.setdefault("INKWASH_CUDA_PATH", os.pathsep.join(site.getsitepackages()))
    listing = Task("devices", [INKWASH, "devices"], 60)
    listing.run(args.seconds)
    print(listing.output, end="", flush=True)
    devices = args.device or first_gpus(listing.output)
    with tempfile.TemporaryDirectory() as scratch:
        tasks = plan(devices, Path(scratch)) if devices else []
        args.report.write_text(report(listing.output, tasks), encoding="utf-8")
        for task in tasks:
            if task.obstacle:
                task.result = f"not run: {task.obstacle}"
            elif (seconds_left := deadline - time.monotonic()) > 5:
                task.run(seconds_left)
            print(f"{task.name}: {task.result}", flush=True)
            args.report.write_text(report(listing.output, tasks), encoding="utf-8")
    print(f"the report is in {args.report}" + ("" if devices else "; no GPU was found"))
    results = [task.result for task in tasks]
    return int("passed" not in results or any(result.startswith("FAILED") for result in results))


if __name__ == "__main__":
    sys.exit(main())
