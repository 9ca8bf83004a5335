"""A headless ComfyUI on loopback, with inkwash's nodes."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from workflows import Workflow, files_of

HERE = Path(__file__).parent
FLAGS = "--cpu --force-fp32 --fp32-vae --fp32-text-enc --disable-api-nodes --disable-auto-launch"


class Failure(Exception):
    """A check did not hold."""


def install(work: Path, native: Path) -> None:
    """Makes the package in `work`, and installs the nodes with the documented command."""
    package = work / "site/inkwash"
    shutil.rmtree(package, ignore_errors=True)
    stale = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(HERE.parents[1] / "python/inkwash", package, ignore=stale)
    shutil.copy(native, package / ("_native.pyd" if os.name == "nt" else "_native.abi3.so"))
    shutil.copytree(HERE / "pack", work / "custom_nodes/check", dirs_exist_ok=True)
    subprocess.run([sys.executable, "-m", "inkwash.comfyui", work], cwd=package.parent, check=True)
    # Its sides do not fill whole latents.
    drawing = Image.new("RGB", (91, 101), "wheat")
    ImageDraw.Draw(drawing).ellipse((10, 20, 80, 90), "tomato", "black", width=3)
    (work / "input").mkdir(exist_ok=True)
    drawing.save(work / "input/example.png")


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    work: Path

    def ask(self, path: str, body: object = None) -> Any:  # noqa: ANN401
        data = None if body is None else json.dumps(body).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}/{path}", data) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as refusal:
            raise Failure(f"{path}: {refusal.read().decode()}") from None

    def wait(self, is_done: Callable[[], object], seconds: float = 3600) -> bool:
        deadline = time.monotonic() + seconds
        while not is_done():
            if self.process.poll() is not None:
                raise Failure(f"ComfyUI has ended; see {self.work / 'comfyui.log'}")
            if time.monotonic() > deadline:
                return False
            time.sleep(0.2)
        return True

    def queue(self, workflow: Workflow) -> str:
        """First writes the models that it names."""
        for name in files_of(workflow):
            if not any((self.work / "models").glob(f"*/{name}")):
                writer = {"1": {"class_type": "WriteModel", "inputs": {"name": name}}}
                self.outputs(self.ask("prompt", {"prompt": writer})["prompt_id"])
        return str(self.ask("prompt", {"prompt": workflow})["prompt_id"])

    def outputs(self, job: str) -> list[dict[str, Any]]:
        self.wait(lambda: self.ask(f"history/{job}"))
        result = self.ask(f"history/{job}")[job]
        event, facts = result["status"]["messages"][-1]
        if event != "execution_success":
            raise Failure(f"{event} in {facts['node_type']}: {facts.get('exception_message', '')}")
        return list(result["outputs"].values())

    def pictures(self, workflow: Workflow) -> NDArray[np.float64]:
        (output,) = self.outputs(self.queue(workflow))
        files = [self.work / "output" / picture["filename"] for picture in output["images"]]
        return np.stack([np.asarray(Image.open(file), np.float64) for file in files])

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def start(comfyui: Path, work: Path, *flags: str) -> Iterator[Server]:
    """Its models, nodes and pictures are in `work`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, str(comfyui / "main.py"), *FLAGS.split(), *flags]
    command += ["--listen", "127.0.0.1", "--port", str(port), "--base-directory", str(work)]
    command += ["--database-url", "sqlite:///:memory:"]
    variables = {"PYTHONPATH": str(work / "site")}
    with (work / "comfyui.log").open("w") as log:
        process = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)
        try:
            server = Server(process, port, work)
            server.wait(server.is_listening)
            yield server
        finally:
            process.kill()
            process.wait()
