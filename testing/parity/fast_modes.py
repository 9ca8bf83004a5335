"""Prints how far each fast mode's pictures lie from those of f32, on a trained model."""

import argparse
import json
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

MODEL = "google/ddpm-cifar10-32"
EXACT = "--precision f32"
MODES = ["--precision bf16", "--precision int8", "--precision f32 --step-cache 0.4", "--fast"]
SHOWN_SEEDS = 12
ZOOM = 2
LABEL_HEIGHT = 14


@dataclass(frozen=True)
class Run:
    pictures: NDArray[np.uint8]
    cached_share: float


def generate(options: argparse.Namespace, mode: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        command = [options.binary.resolve(), "generate", "--model", MODEL, "--json"]
        command += ["--device", options.device, "--sampler", options.sampler]
        command += ["--steps", str(options.steps), "--seed", "0", "--count", str(options.seeds)]
        command += ["--output", Path(folder) / "picture.png", "--no-config", *shlex.split(mode)]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        pictures = np.stack([np.asarray(Image.open(path)) for path in report["images"]])
    return Run(pictures, report["cached_steps"] / len(report["seconds"]["steps"]))


def psnr(found: Run, exact: Run) -> NDArray[np.float64]:
    """Of each picture, in dB."""
    errors = found.pictures.astype(np.float64) - exact.pictures
    with np.errstate(divide="ignore"):
        return np.asarray(10 * np.log10(255**2 / np.mean(errors**2, axis=(1, 2, 3))))


def side_by_side(runs: dict[str, Run], seeds: list[int]) -> Image.Image:
    rows = [np.concatenate(list(run.pictures[seeds]), axis=1) for run in runs.values()]
    rows = [row.repeat(ZOOM, axis=0).repeat(ZOOM, axis=1) for row in rows]
    height = LABEL_HEIGHT + rows[0].shape[0]
    sheet = Image.new("RGB", (rows[0].shape[1], height * len(rows)), "white")
    for i, (mode, row) in enumerate(zip(runs, rows, strict=True)):
        ImageDraw.Draw(sheet).text((2, i * height + 1), mode, fill="black")
        sheet.paste(Image.fromarray(row), (0, i * height + LABEL_HEIGHT))
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, metavar="BINARY", help="the inkwash command")
    parser.add_argument("--mode", action="append", help="flags, as in --mode=--fast; repeatable")
    parser.add_argument("--device", default="cpu", help="default: cpu")
    parser.add_argument("--sampler", default="ddim", help="default: ddim")
    parser.add_argument("--steps", type=int, default=20, help="default: 20")
    parser.add_argument("--seeds", type=int, default=64, help="default: 64")
    parser.add_argument("--picture", type=Path, help="the first seeds, and the last mode's worst")
    options = parser.parse_args()

    runs = {mode: generate(options, mode) for mode in [EXACT, *(options.mode or MODES)]}
    print("| flags | cached steps | median PSNR, dB | worst |\n|---|--:|--:|--:|")
    for mode, run in list(runs.items())[1:]:
        each = psnr(run, runs[EXACT])
        print(f"| `{mode}` | {run.cached_share:.0%} | {np.median(each):.1f} | {each.min():.1f} |")
    if options.picture:
        worst = int(psnr(list(runs.values())[-1], runs[EXACT]).argmin())
        seeds = [*range(min(SHOWN_SEEDS - 1, options.seeds)), worst]
        side_by_side(runs, seeds).save(options.picture, optimize=True)


if __name__ == "__main__":
    main()
