"""What the tests share. `cargo xtask test-all --only python` builds what they need and runs them."""

import functools
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

PROGRAMS = Path(os.environ.get("INKWASH_PROGRAMS", Path(__file__).parents[2] / "target/debug"))

# The user's own defaults and the hub are out of reach.
os.environ.update(INKWASH_CONFIG="", HF_HUB_OFFLINE="1")


def noise(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def waves(angles, *functions):
    return np.concatenate([function(angles) for function in functions], -1).reshape(len(angles), -1)


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """Gives the folder of a model of `inkwash-synthetic`. Its `extras` go beside that."""

    @functools.cache
    def write(name, extras=False):
        folder = tmp_path_factory.mktemp(name) / name
        folders = [folder, folder.with_name("extras")] if extras else [folder]
        subprocess.run([PROGRAMS / "inkwash-synthetic", name, *folders], check=True)
        return folder

    return write


@pytest.fixture(scope="session")
def command():
    """Runs the command on the CPU, and gives the paths that it prints."""

    def run(*arguments):
        line = [PROGRAMS / "inkwash", *map(str, arguments), "--device", "cpu"]
        done = subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True)
        return [Path(path) for path in done.stdout.splitlines()]

    return run


@pytest.fixture(scope="session")
def model(synthetic):
    return synthetic("tiny-sd1", extras=True)


@pytest.fixture
def drawing(tmp_path):
    """The file of a colourful picture with lines in it."""
    image = Image.fromarray(np.random.default_rng(1).integers(128, 256, (6, 8, 3), np.uint8))
    image = image.resize((128, 96))
    ImageDraw.Draw(image).ellipse((20, 10, 100, 80), outline="black", width=2)
    image.save(tmp_path / "drawing.png", dpi=(300, 300))
    return tmp_path / "drawing.png"
