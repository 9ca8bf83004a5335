#!/usr/bin/env python3
"""Races `inkwash upscale` against spandrel on the CPU, and measures its peak memory.

inkwash's time includes reading the picture and packing the weights. spandrel's is one call after a
warm-up, in f32, in the quicker of its two memory layouts. Neither writes a file. It runs on Linux.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from workspace import Workspace, synthetic_beside

# The side of the input in the race, and for memory, where both networks make 4096×4096.
SIDES = {"rrdb": 192, "compact": 512}
LARGE_SIDE = 1024


def write_input(path: Path, side: int) -> Path:
    levels = np.random.default_rng(1).integers(0, 256, (side // 8, side // 8, 3), np.uint8)
    Image.fromarray(levels).resize((side, side), Image.Resampling.BICUBIC).save(path)
    return path


def ours(binary: Path, file: Path, picture: Path, flags: list[str]) -> tuple[float, int]:
    """Seconds, and the peak resident memory in MiB. The result is `out.png` beside the picture."""
    command = [str(binary), "upscale", str(picture), "--upscaler", str(file), "--device", "cpu"]
    command += ["--output", str(picture.with_name("out.png")), "--json", *flags]
    no_defaults = os.environ | {"INKWASH_CONFIG": ""}
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env=no_defaults)
    assert process.stdout
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return json.loads(printed)["seconds"]["upscale"], usage.ru_maxrss >> 10


def theirs(file: Path, picture: Path, threads: int) -> tuple[float, Image.Image]:
    # Imported late, since a child's peak memory starts at its parent's.
    import spandrel
    import torch

    torch.set_num_threads(threads)
    model = spandrel.ModelLoader().load_from_file(file).eval()
    assert isinstance(model, spandrel.ImageModelDescriptor)
    levels = torch.from_numpy(np.array(Image.open(picture))).permute(2, 0, 1)[None] / 255
    seconds = []
    for layout in (torch.contiguous_format, torch.channels_last):
        model.model.to(memory_format=layout)
        model(levels[..., :32, :32].contiguous(memory_format=layout))
        start = time.perf_counter()
        result = model(levels.contiguous(memory_format=layout))
        seconds.append(time.perf_counter() - start)
    return min(seconds), Image.fromarray((result[0].permute(1, 2, 0) * 255).round().byte().numpy())


def race(binary: Path, files: Path, folder: Path, threads: int) -> None:
    print("| network | input | spandrel, s | inkwash, s | ratio | PSNR, dB |")
    print("|---|---|--:|--:|--:|--:|")
    for name, side in SIDES.items():
        file, picture = files / f"{name}.safetensors", write_input(folder / "in.png", side)
        own = min(ours(binary, file, picture, ["--threads", str(threads)])[0] for _ in range(2))
        peer, expected = theirs(file, picture, threads)
        error = np.array(Image.open(folder / "out.png"), np.float32) - np.array(expected)
        psnr = 10 * np.log10(255**2 / np.mean(error**2))
        figures = f"{peer:.2f} | {own:.2f} | {peer / own:.1f} | {psnr:.0f}"
        print(f"| {name} | {side}×{side} | {figures} |", flush=True)


def memory(binary: Path, files: Path, folder: Path, names: list[str], flags: list[str]) -> None:
    print("| network | result | seconds | peak memory, MiB |\n|---|---|--:|--:|")
    picture = write_input(folder / "in.png", LARGE_SIDE)
    for name in names:
        seconds, peak = ours(binary, files / f"{name}.safetensors", picture, flags)
        print(f"| {name} | 4096×4096 | {seconds:.0f} | {peak} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="inkwash, with inkwash-synthetic beside it")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--memory", nargs="+", choices=SIDES, help="measure these, with no race")
    parser.add_argument("--max-memory", help="with --memory, a limit such as 700M")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        binary, folder = options.binary.resolve(), Path(name)
        files = Workspace(synthetic_beside(binary), folder).make("upscalers")
        if options.memory:
            flags = ["--threads", str(options.threads)]
            flags += ["--max-memory", options.max_memory] if options.max_memory else []
            memory(binary, files, folder, options.memory, flags)
        else:
            race(binary, files, folder, options.threads)


if __name__ == "__main__":
    main()
