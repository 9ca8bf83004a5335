#!/usr/bin/env python3
"""Measures the peak memory and the time of a repair and of tiles, in a small and a large picture.

It prints the table of docs/editing.md, and runs on Linux. Each run is one step on the CPU.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import Image

REPAIR_BOX = (300, 200, 500, 400)


def measure(command: list[str]) -> str:
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return f"{usage.ru_maxrss / 1024:,.0f} | {time.monotonic() - start:.1f}"


def draw(folder: Path, size: tuple[int, int]) -> None:
    Image.radial_gradient("L").resize(size).convert("RGB").save(folder / "photo.jpg")
    mask = Image.new("L", size)
    mask.paste(255, REPAIR_BOX)
    mask.save(folder / "mask.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inkwash", type=Path, help="with inkwash-synthetic beside it")
    parser.add_argument("--model", type=Path, help="by default the synthetic tiny-sd1")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = flags.model or folder / "model"
        if not flags.model:
            synthetic = flags.inkwash.with_name("inkwash-synthetic")
            subprocess.run([synthetic, "tiny-sd1", model], check=True)
        generate = [str(flags.inkwash), "generate", "a fox", "--model", str(model), "--seed", "1"]
        generate += ["--device", "cpu", "--sampler", "euler", "--steps", "1", "--guidance", "1"]
        generate += ["--output", str(folder / "result.png")]
        print("| job | peak MiB | seconds |\n|---|--:|--:|")
        for width, height in (768, 512), (6000, 4000):
            # A child's peak starts at its parent's, so the large pictures are drawn in another.
            if (child := os.fork()) == 0:
                draw(folder, (width, height))
                os._exit(0)
            os.waitpid(child, 0)
            repair = ["--init-image", f"{name}/photo.jpg", "--mask", f"{name}/mask.png"]
            repair += ["--mask-only", "--strength", "1", "-W", "512", "-H", "512"]
            figures = measure(generate + repair)
            print(f"| a repair of 200×200 pixels in {width}×{height} | {figures} |", flush=True)
        for side in "512", "4096":
            tiles = ["-W", side, "-H", side, "--tile", "512", "--tile-overlap", "64"]
            print(f"| {side}×{side} in tiles of 512 | {measure(generate + tiles)} |", flush=True)


if __name__ == "__main__":
    main()
