#!/usr/bin/env python3
"""Times a guided step and a VAE decode in inkwash and its peers, in f32 on the CPU, on Linux.

The engines take turns, each in processes of its own, and each figure is the best of the rounds.
A peer holds one network at a time, and inkwash makes the whole picture.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import HERE
from workspace import synthetic_beside

PEERS = ["pytorch", "openvino", "onnxruntime"]
# These turn off the usage reports of OpenVINO and ONNX Runtime.
ENVIRONMENT = {**os.environ, "CI": "true", "ORT_DISABLE_TELEMETRY": "1", "INKWASH_CONFIG": ""}


@dataclass
class Lap:
    step: float
    decode: float
    gibibytes: float
    # Of a peer's two results, to show that all peers computed the same thing.
    means: Sequence[float] = ()


def run(command: Sequence[object]) -> tuple[str, float]:
    """What the command prints, and its peak resident memory in GiB."""
    words = list(map(str, command))
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(words, stdout=output, cwd=HERE, env=ENVIRONMENT)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise SystemExit(f"exit status {child.returncode} from {' '.join(words)}")
        output.seek(0)
        return output.read(), usage.ru_maxrss / 2**20


def job(module: str, *arguments: object) -> list[object]:
    return [sys.executable, "-W", "ignore", "-m", f"peers.{module}", *arguments]


def cached(folder: Path, writer: Callable[[Path], Sequence[object]]) -> Path:
    """The folder gets its name only when it is whole."""
    if not folder.exists():
        print(f"writing {folder}", file=sys.stderr)
        partial = folder.with_name("partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        run(writer(partial))
        partial.rename(folder)
    return folder


class Race:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.cache = options, options.cache.resolve() / options.model
        synthetic = (options.synthetic or synthetic_beside(options.binary)).resolve()
        self.model = cached(self.cache / "model", lambda to: [synthetic, options.model, to])

    def exported(self, peer: str) -> Path:
        side = self.options.size
        folder = self.cache / f"{peer}-{side}"
        return cached(folder, lambda to: job("export", peer, self.model, side, to))

    def lora(self, rank: int) -> Path:
        name, folder = "lora.safetensors", self.cache / f"lora-{rank}"
        return cached(folder, lambda to: job("lora", self.model, rank, to / name)) / name

    def peer_lap(self, peer: str) -> Lap:
        reports: list[dict[str, Any]] = []
        for stage in "step", "decode":
            counts = self.options.threads, self.options.runs
            printed, peak = run(job("timer", peer, stage, self.exported(peer), *counts))
            reports.append(json.loads(printed.splitlines()[-1]) | {"peak": peak})
        seconds, peaks, means = ([r[key] for r in reports] for key in ("seconds", "peak", "mean"))
        return Lap(seconds[0], seconds[1], max(peaks), means)

    def inkwash_lap(self) -> Lap:
        options = self.options
        command = [options.binary.resolve(), "generate", "a fox", "--model", self.model]
        command += f"-W {options.size} -H {options.size} --steps {options.runs} --seed 1".split()
        command += ["--sampler", "euler", "--guidance", "5", "--device", "cpu", "--json"]
        command += ["--precision", "f32", "--threads", options.threads]
        if options.lora_rank:
            command += ["--lora", self.lora(options.lora_rank)]
        printed, peak = run([*command, "--output", self.cache / "picture.png"])
        seconds = json.loads(printed)["seconds"]
        return Lap(min(seconds["steps"]), seconds["decode"], peak)


def best(laps: list[Lap]) -> list[float]:
    return [min(getattr(lap, key) for lap in laps) for key in ("step", "decode", "gibibytes")]


def print_table(peers: dict[str, list[Lap]], ours: list[Lap]) -> None:
    rows = {name: best(laps) for name, laps in peers.items()} | {"inkwash": best(ours)}
    theirs = best([lap for laps in peers.values() for lap in laps])
    rows["best peer / inkwash"] = [a / b for a, b in zip(theirs, best(ours), strict=True)]
    print("| engine | step, s | decode, s | peak memory, GiB |\n|---|--:|--:|--:|")
    for name, figures in rows.items():
        print(f"| {name} |", *(f"{figure:.2f} |" for figure in figures))


def require_agreement(peers: dict[str, list[Lap]]) -> None:
    means = {name: laps[0].means for name, laps in peers.items()}
    for stage in zip(*means.values(), strict=True):
        if not all(math.isclose(mean, stage[0], rel_tol=1e-4) for mean in stage):
            raise SystemExit(f"the peers computed different results, whose means are {means}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, shown = parser.add_argument, "; default: %(default)s"
    add("binary", type=Path, metavar="BINARY", help="the inkwash command, built with --release")
    add("--synthetic", type=Path, help="default: inkwash-synthetic beside BINARY")
    add("--peers", nargs="+", choices=PEERS, default=PEERS, help="default: all")
    add("--model", default="sd15-f16", help="a UNet model of inkwash-synthetic" + shown)
    add("--size", type=int, default=512, help="the picture's side" + shown)
    add("--lora-rank", type=int, help="give inkwash a LoRA of this rank")
    add("--rounds", type=int, default=2, help="each engine's turns" + shown)
    add("--runs", type=int, default=3, help="steps in a turn, of which the best counts" + shown)
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all cores")
    add("--cache", type=Path, default=HERE.parents[1] / "target/race", help="for models" + shown)
    options = parser.parse_args()
    for program in options.binary, options.synthetic or synthetic_beside(options.binary):
        if not program.is_file():
            parser.error(f"there is no {program}")
    if min(options.rounds, options.runs, options.threads) < 1:
        parser.error("--rounds, --runs and --threads are at least 1")
    return options


def main() -> None:
    options = parse_options()
    race, ours = Race(options), []
    peers: dict[str, list[Lap]] = {peer: [] for peer in options.peers}
    # Exports come first, so that the timed turns lie close together.
    for peer in peers:
        race.exported(peer)
    for _ in range(options.rounds):
        for peer, laps in peers.items():
            laps.append(race.peer_lap(peer))
        ours.append(race.inkwash_lap())
    print(f"{options.model} at {options.size}×{options.size}; threads: {options.threads}\n")
    print_table(peers, ours)
    require_agreement(peers)


if __name__ == "__main__":
    main()
