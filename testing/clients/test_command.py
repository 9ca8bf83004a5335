"""`inkwash serve` as a process."""

import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import requests
from conftest import PROGRAM, Server
from PIL import Image


def test_sigterm_answers_the_clients_and_keeps_whole_pictures(folder, tmp_path):
    with ThreadPoolExecutor() as pool:
        with Server(folder, "--output", tmp_path) as server:
            body = {"model": "lcm", "size": "32", "steps": 20, "count": 100, "batch": 1}
            reply = pool.submit(requests.post, f"{server.url}/api/jobs?wait=true", json=body)
            while not list(tmp_path.glob("*.png")) and not reply.done():
                time.sleep(0.05)
        assert reply.result().status_code == 503
    assert list(tmp_path.glob("*.png"))
    for file in tmp_path.iterdir():
        Image.open(file).load()


def test_the_config_gives_defaults_and_a_pictures_command_makes_it_again(folder, tmp_path):
    (tmp_path / "config.toml").write_text('model = "lcm"\nsteps = 3\nsize = "32x48"\n')
    with Server(folder, "--steps", "2", INKWASH_CONFIG=str(tmp_path / "config.toml")) as server:
        body = {"prompt": '-a fox\'s "den"; $HOME', "seamless": "x", "lora": ["ink:0.5"]}
        job = requests.post(f"{server.url}/api/jobs?wait=true", json=body).json()
        name = job["pictures"][0]["name"]
        details = requests.get(f"{server.url}/api/gallery/{name}").json()
        assert [details["request"][key] for key in ("model", "steps", "height")] == ["lcm", 2, 48]
        again = server.command(*shlex.split(details["command"])[2:])
        assert again == Image.open(server.output / name).tobytes()


def test_a_start_that_cannot_work_says_why(server):
    for flags, cause in [
        (["--listen", "0.0.0.0"], "--token"),
        (["--port", server.url.rsplit(":", 1)[1]], "--port"),
        (["--model", "absent.safetensors"], "absent.safetensors"),
        (["--model-dir", "absent"], "--model-dir"),
        (["--output", "photo.png"], "--output"),
        (["--width", "33"], "--width"),
    ]:
        command = [PROGRAM, "serve", "--port", "0", "--device", "cpu", *flags]
        ended = subprocess.run(
            command,
            cwd=server.folder,
            env=server.environment,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        assert ended.returncode != 0 and cause in ended.stderr and not ended.stdout
