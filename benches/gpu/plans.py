"""What each part of the bundle runs, the most informative first. Shares are about seconds."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from report import BASELINE
from tasks import Plan, Task

HERE = Path(__file__).resolve().parent
INKWASH, PARITY, PACKED_KIT = str(HERE / "inkwash"), HERE / "parity", HERE / "reference.tar.gz"
PYTHON = [sys.executable, "-B"]

UNET_CASES = "sd1/plain sdxl/plain controlnet/plain lineart/edt"
TRANSFORMER_CASES = (
    "z-image/negative klein/plain flux/plain flux3/plain qwen/plain qwen2/plain krea/plain"
)
# No parity case overflows f16, or has quantised weights.
HARSH_KIT_CASES = (
    "zimage/overflowing parts/flux-gguf-lora parts/klein-fp8 parts/zimage-int8-convrot"
)
# All but trained/, which needs the network, and the kit's full/, which needs minutes.
UNETS = (
    "sd1/* sd2/* sdxl/* lcm/* sampler/* schedule/* prompt/* adapter/* edit/* controlnet/* lineart/*"
)
KIT_UNETS = "core/* xl/* sampler/* family/* prompt/* adapter/* edit/* control/* lineart/*"
TRANSFORMERS = "klein/* flux/* flux3/* qwen/* qwen2/* krea/*"


@dataclass(frozen=True)
class Model:
    # Its name for inkwash-synthetic and torch_times.py.
    name: str
    side: int
    flags: str
    # For the picture that the processor makes too, and for a timing.
    few_steps: int
    steps: int


SD15 = Model("sd15-f16", 512, "--sampler euler --guidance 7", 2, 20)
SDXL = Model("sdxl-f16", 1024, "--sampler euler --guidance 5", 2, 20)
KLEIN = Model("klein-4b", 1024, "--guidance 1", 1, 4)
Z_IMAGE = Model("z-image-turbo", 1024, "--guidance 0", 1, 8)
TINY_SD = Model("tiny-sd1", 32, "--sampler euler --guidance 7", 1, 2)
TINY_KLEIN = Model("klein", 32, "--guidance 1", 1, 2)


def lacking(program: str, what: str) -> str:
    probe = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    return f"this machine lacks {what}" if probe.returncode else ""


class Planner:
    def __init__(self, devices: list[str], scratch: Path) -> None:
        self.devices, self.scratch, self.kit = devices, scratch, scratch / "reference"
        if PACKED_KIT.exists():
            self.kit.mkdir()
            subprocess.run(["tar", "--no-same-owner", "-xzf", PACKED_KIT], cwd=self.kit, check=True)
        # Importing PyTorch may hang with the driver, so only its own tasks do that.
        has_torch = "import importlib.util; assert importlib.util.find_spec('torch')"
        self.no_torch = lacking(has_torch, "PyTorch")
        self.no_numpy = lacking("import numpy, PIL, tomllib", "Python 3.11 with NumPy and Pillow")

    def first(self) -> Plan:
        """Does it work, is it right at full size, and how fast is it?"""
        models = {SD15: "f16", SDXL: "f16", KLEIN: "bf16"}
        checks = [
            *self.check("f16", 2, 40),
            *self.check("bf16", 1, 25),
            *self.cases(PARITY, UNET_CASES, "f16", 15),
            *self.cases(PARITY, TRANSFORMER_CASES, "bf16", 20),
        ]
        rest = [task for pair in models.items() for task in self.full_size(*pair, 25)]
        rest += [
            *self.profile(SD15, "f16", 7),
            *self.profile(KLEIN, "bf16", 10),
            *self.layers("layers", "f16", 12),
            self.pytorch("products", 12),
        ]
        return Plan([self.prepare(model, 10) for model in models], checks, rest)

    def second(self) -> Plan:
        """The other precisions, Z-Image, and PyTorch at its best."""
        checks = [
            *self.cases(self.kit, "xl/overflowing-vae", "f16", 10),
            *self.cases(self.kit, HARSH_KIT_CASES, "bf16", 15),
            *self.cases(PARITY, TRANSFORMER_CASES, "int8", 15),
            *self.check("f32", 2, 25),
            *self.layers("transformer", "bf16", 25),
        ]
        rest = [
            *self.full_size(Z_IMAGE, "bf16", 30),
            *self.full_size(Z_IMAGE, "int8", 25),
            *self.full_size(SD15, "bf16", 15),
            *self.full_size(SD15, "f32", 15),
            self.pytorch("attention", 10),
            self.pytorch_step(SD15, "f16", 120, is_compiled=True),
        ]
        return Plan([self.prepare(model, 10) for model in (Z_IMAGE, SD15)], checks, rest)

    def third(self) -> Plan:
        """The whole suites."""
        checks = [
            *self.sanitized(60),
            *self.check("f16", 100, 50),
            *self.check("bf16", 100, 40),
            *self.cases(PARITY, UNETS, "f16", 40),
            *self.cases(PARITY, f"z-image/* {TRANSFORMERS}", "bf16", 25),
            *self.cases(self.kit, KIT_UNETS, "f16", 40),
            *self.cases(self.kit, f"zimage/* parts/* {TRANSFORMERS}", "bf16", 35),
            *self.check("f32", 100, 25),
        ]
        return Plan([], checks, [])

    def small(self) -> Plan:
        """One task of most kinds, small enough for a software device."""
        checks = [*self.check("f16", 1, 100), *self.cases(PARITY, "lineart/edt", "f32", 20)]
        rest = [
            *self.picture(TINY_SD, "f16", 30),
            *self.speed(TINY_SD, "f16", 10),
            *self.picture(TINY_KLEIN, "bf16", 30),
            *self.profile(TINY_KLEIN, "bf16", 10),
        ]
        return Plan([self.prepare(model, 5) for model in (TINY_SD, TINY_KLEIN)], checks, rest)

    def each(self, name: str, command: list[str], share: float, obstacle: str = "") -> list[Task]:
        """A task for each device."""
        return [
            Task(f"{name}, {device}", [[*command, "--device", device]], share, obstacle)
            for device in self.devices
        ]

    def check(self, precision: str, percent: int, share: float) -> list[Task]:
        name = f"self-test and {percent}% of the conformance suite, {precision}"
        tasks = self.each(name, [INKWASH, "devices", "--check", "--precision", precision], share)
        for task in tasks:
            task.environment = {"INKWASH_CONFORMANCE_PERCENT": str(percent)}
        return tasks

    def sanitized(self, share: float) -> list[Task]:
        # The libraries try calls that they expect to fail.
        sanitizer = ["compute-sanitizer", "--error-exitcode", "1", "--report-api-errors", "no"]
        tasks = [task for task in self.check("f16", 1, share) if "cuda" in task.name]
        for task in tasks:
            task.name += f", under {sanitizer[0]}"
            task.commands[0][:0] = [*sanitizer, "--target-processes", "all"]
            task.obstacle = "" if shutil.which(sanitizer[0]) else "this machine lacks the sanitizer"
        return tasks

    def cases(self, checker: Path, patterns: str, precision: str, share: float) -> list[Task]:
        command = [*PYTHON, str(checker / "check.py"), INKWASH, *patterns.split()]
        obstacle = self.no_numpy if checker.exists() else "the bundle was made without them"
        name = f"{checker.name} cases, {precision}"
        tasks = self.each(name, [*command, "--precision", precision], share, obstacle)
        for task in tasks:
            task.environment = {"INKWASH_REFERENCE_STORE": str(self.scratch / "checkpoints")}
        return tasks

    def layers(self, which: str, precision: str, share: float) -> list[Task]:
        command = [str(HERE / "gpu-check"), which, "--precision", precision]
        return self.each(f"single {which}, {precision}", command, share)

    def generate(self, model: Model, precision: str, steps: int, output: Path) -> list[str]:
        flags = f"{model.flags} --width {model.side} --height {model.side} --steps {steps}"
        command = [INKWASH, "generate", "a fox", "--seed", "1", "--precision", precision]
        return [*command, *flags.split(), "-m", str(self.scratch / model.name), "-o", str(output)]

    def expected(self, model: Model) -> Path:
        return self.scratch / f"{model.name}.png"

    def prepare(self, model: Model, share: float) -> Task:
        write = [str(HERE / "inkwash-synthetic"), model.name, str(self.scratch / model.name)]
        make = self.generate(model, "f32", model.few_steps, self.expected(model))
        name = f"writing {model.name}, and its picture on the processor"
        return Task(name, [write, [*make, "--device", "cpu"]], share)

    def full_size(self, model: Model, precision: str, share: float) -> list[Task]:
        tasks = self.picture(model, precision, 0.6 * share)
        tasks += self.speed(model, precision, 0.4 * share)
        baseline = [] if precision == "int8" else [self.pytorch_step(model, precision, 15)]
        return tasks + baseline

    def picture(self, model: Model, precision: str, share: float) -> list[Task]:
        found = self.scratch / "found.png"
        name = f"{model.name} against the processor's picture, {precision}"
        command = self.generate(model, precision, model.few_steps, found)
        tasks = self.each(name, command, share, self.no_numpy)
        compare = [str(PARITY / "verdict.py"), str(found), str(self.expected(model)), precision]
        for task in tasks:
            task.commands.append([*PYTHON, *compare])
        return tasks

    def speed(self, model: Model, precision: str, share: float) -> list[Task]:
        command = self.generate(model, precision, model.steps, self.scratch / "timed.png")
        tasks = self.each(f"{model.name} timed, {precision}", [*command, "--json"], share)
        for task, device in zip(tasks, self.devices, strict=True):
            task.times = model.name, precision, device
        return tasks

    def profile(self, model: Model, precision: str, share: float) -> list[Task]:
        command = self.generate(model, precision, model.steps, self.scratch / "timed.png")
        return self.each(f"{model.name} profiled, {precision}", [*command, "--profile"], share)

    def pytorch(self, arguments: str, share: float) -> Task:
        command = [*PYTHON, str(HERE / "torch_times.py"), *arguments.split()]
        return Task(f"PyTorch, {arguments}", [command], share, self.no_torch)

    def pytorch_step(
        self, model: Model, precision: str, share: float, is_compiled: bool = False
    ) -> Task:
        mode = "compiled" if is_compiled else "eager"
        task = self.pytorch(f"{mode} {model.name} {precision}", share)
        task.times = model.name, precision, BASELINE + " compiled" * is_compiled
        return task
