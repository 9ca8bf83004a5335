#!/usr/bin/env python3
"""Makes the upscaler tests' expected pictures again with spandrel, and compares or replaces them."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import spandrel
import torch
from cases import HERE
from PIL import Image
from safetensors.torch import load_file
from verdict import Verdict, compare, report
from workspace import Workspace

DATA = HERE / "../../crates/diffusion/tests/data/upscaled"


def write_pickle(source: Path, target: Path) -> None:
    """As Real-ESRGAN's trainer saves a network, with other weights beside the averaged ones."""
    weights = load_file(source)
    unaveraged = {name: -weight for name, weight in weights.items()}
    torch.save({"params": unaveraged, "params_ema": weights}, target)


def upscaled(file: Path, picture: Image.Image) -> Image.Image:
    model = spandrel.ModelLoader().load_from_file(file)
    assert isinstance(model, spandrel.ImageModelDescriptor)
    levels = torch.from_numpy(np.array(picture)).permute(2, 0, 1)[None] / 255
    result = model.eval()(levels)[0].permute(1, 2, 0)
    return Image.fromarray((result * 255).round().byte().numpy())


def remake(file: Path, scratch: Path, write: bool) -> Verdict:
    committed = DATA / f"{file.stem}.png"
    made = committed if write else scratch / committed.name
    upscaled(file, Image.open(DATA / "input.png")).save(made, optimize=True)
    return Verdict(True, "written") if write else compare([made], [committed], "f32")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("synthetic", type=Path, help="the inkwash-synthetic binary")
    parser.add_argument("--write", action="store_true", help="replace the committed files")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder = Workspace(options.synthetic, scratch).make("tiny-upscalers")
        if options.write:
            DATA.mkdir(exist_ok=True)
            # Odd sides, which the networks that fold pixels into channels must pad.
            levels = np.random.default_rng(1).integers(0, 256, (13, 17, 3), np.uint8)
            Image.fromarray(levels).save(DATA / "input.png")
            write_pickle(folder / "compact-x3.safetensors", DATA / "pickled.pth")
        files = [*sorted(folder.iterdir()), DATA / "pickled.pth"]
        return report((file.name, remake(file, scratch, options.write)) for file in files)


if __name__ == "__main__":
    raise SystemExit(main())
