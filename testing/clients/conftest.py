"""Starts `inkwash serve` on synthetic models, for the tests with other programs' own packages.

INKWASH_PROGRAM and INKWASH_SYNTHETIC name the two programs; the default is cargo's debug build.
"""

import os
import subprocess
from pathlib import Path

import pytest
from PIL import Image

BUILD = Path(__file__).parents[2] / "target" / "debug"
PROGRAM = Path(os.environ.get("INKWASH_PROGRAM", BUILD / "inkwash")).absolute()
SYNTHETIC = Path(os.environ.get("INKWASH_SYNTHETIC", BUILD / "inkwash-synthetic")).absolute()
# The packages would send even loopback's requests to a proxy that the environment names.
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"


class Server:
    def __init__(self, folder, *flags, **variables):
        self.folder, self.output = folder, folder / "out"
        self.environment = os.environ | {
            "HF_HUB_CACHE": str(folder / "hub"),
            "HF_HUB_OFFLINE": "1",
            "INKWASH_CONFIG": "",
            "INKWASH_TOKEN": "",
        }
        self.shared = ["--model-dir", "models", "--device", "cpu", "--threads", "1"]
        self.process = subprocess.Popen(
            [PROGRAM, "serve", "--port", "0", "--output", "out", *self.shared, *flags],
            cwd=folder,
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self.process.stdout.readline().strip()
        assert self.url.startswith("http://127.0.0.1:")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0

    def command(self, *flags):
        """The pixels that `inkwash generate` makes."""
        command = [PROGRAM, "generate", *self.shared, "--quiet", "--output", "command.png"]
        subprocess.run(
            [*command, *map(str, flags)], cwd=self.folder, env=self.environment, check=True
        )
        return Image.open(self.folder / "command.png").tobytes()


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    for arguments in ["tiny-sd1 sd .", "tiny-lcm lcm", "klein klein", "tiny-upscalers ."]:
        (folder / "models").mkdir(exist_ok=True)
        subprocess.run([SYNTHETIC, *arguments.split()], cwd=folder / "models", check=True)
    photo = Image.radial_gradient("L").resize((32, 32)).convert("RGB")
    photo.save(folder / "photo.png")
    mask = Image.new("L", (32, 32))
    mask.paste(255, (16, 0, 32, 32))
    mask.save(folder / "mask.png")
    photo.putalpha(mask.point(lambda level: 255 - level))
    photo.save(folder / "erased.png")
    return folder


@pytest.fixture(scope="session")
def server(folder):
    with Server(folder, "--model", "sd") as server:
        yield server
