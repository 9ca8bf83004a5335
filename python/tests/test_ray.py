"""`inkwash.ray.batch` on local clusters, which listen on loopback alone."""

import os
import secrets
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import inkwash
import pytest
import ray
from inkwash.ray._actors import placed
from inkwash.ray._cluster import places, private
from ray.cluster_utils import Cluster

pytestmark = pytest.mark.filterwarnings("ignore::inkwash.Note")

STORE = 80 << 20
# Other programs' memory is no reason for Ray to kill a worker.
os.environ["RAY_memory_monitor_refresh_ms"] = "0"
# Or else Ray writes one into the home folder.
os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex()


@pytest.fixture(scope="module")
def cluster():
    """Two nodes with a CPU each. A dead one is noticed within seconds."""
    node = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": STORE}
    cluster = Cluster()
    try:
        with private():
            cluster.add_node(**node, _system_config={"health_check_period_ms": 1000})
            cluster.add_node(**node)
            ray.init(cluster.address)
        yield cluster
    finally:
        ray.shutdown()
        cluster.shutdown()


def files_in(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def workers():
    """The process of each living actor."""
    actors = ray._private.state.actors().values()
    return [actor["Pid"] for actor in actors if actor["State"] == "ALIVE"]


@pytest.fixture(scope="module")
def foxes(command, model, tmp_path_factory):
    """A job file, the settings to run it with, and the command's files for it."""
    jobs = tmp_path_factory.mktemp("foxes") / "foxes.csv"
    jobs.write_text("prompt,seed\n" + "".join(f"fox {seed},{seed}\n" for seed in range(10)))
    command("batch", jobs, "-m", model, "--size", 32, "--steps", 2, "-o", jobs.parent / "theirs")
    return jobs, {"model": model, "size": 32, "steps": 2}, files_in(jobs.parent / "theirs")


def test_it_starts_a_ray_of_its_own_where_there_is_none(foxes, model, tmp_path):
    jobs, _, theirs = foxes
    script = f"""
import inkwash, ray
def check(*_):
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    assert "dashboard" not in ray._private.worker._global_node.all_processes
inkwash.ray.batch({str(jobs)!r}, "ours", model={os.path.relpath(model, tmp_path)!r},
                  size=32, steps=2, device="cpu", callback=check)
assert not ray.is_initialized()
"""
    variables = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    variables["PYTHONPATH"] = str(Path(inkwash.__file__).parents[1])
    variables["RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES"] = str(STORE)
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=variables, check=True)
    assert files_in(tmp_path / "ours") == theirs


def test_the_files_are_the_commands_with_no_shared_disk(cluster, command, model, drawing, tmp_path):
    extras = model.with_name("extras")
    (tmp_path / "jobs.csv").write_text(
        "prompt;Seed;cfg;count;init image;lora;controlnet;save-control;grid;format;output;from\n"
        "a fox;1;5,5\n"
        f"a hare;2;;11;;{extras}/ink.safetensors:0.5;;;x;jpg\n"
        f"a crow;3;;2;drawing.png;;{extras}/controlnet;x;x;;birds/crow-{{seed}}\n"
        "a wren;4;;;drawing.png;;;;;webp\n"
        ";;;;;;;;;;again;earlier.png\n"
    )
    flags = ["-m", model, "--size", 16, "--steps", 2, "--quality", 80]
    command("generate", "a {red|blue} fox", "--wildcards", *flags, "-o", tmp_path / "earlier.png")
    command("batch", tmp_path / "jobs.csv", *flags, "-o", tmp_path / "theirs")
    # No other process can open a path that starts at one of this process's descriptors.
    descriptor = os.open(tmp_path, os.O_RDONLY)
    own = Path(f"/proc/self/fd/{descriptor}")
    settings = {"model": model, "size": 16, "steps": 2, "quality": 80}
    report = inkwash.ray.batch(own / "jobs.csv", own / "ours", **settings)
    theirs = files_in(tmp_path / "theirs")
    assert files_in(tmp_path / "ours") == theirs
    assert sorted(str(path.relative_to(own / "ours")) for path in report.made) == sorted(theirs)

    gaps = [own / "ours" / name for name in ("0002-a-hare-3.jpg", "0002-a-hare-9.jpg")]
    for path in gaps:
        path.unlink()
    report = inkwash.ray.batch(own / "jobs.csv", own / "ours", **settings)
    assert sorted(report.made) == [*gaps, own / "ours/0002-a-hare-grid.jpg"]
    assert [path.read_bytes() for path in gaps] == [theirs[path.name] for path in gaps]
    os.close(descriptor)


def test_rows_are_checked_first_and_one_that_fails_stops_no_other(cluster, model, tmp_path):
    jobs, settings = tmp_path / "jobs.csv", {"model": model, "size": 16, "steps": 1}
    jobs.write_text("prompt,steps\nfine\nwrong,many")
    with pytest.raises(inkwash.SettingError, match="row 3: steps: invalid value 'many'"):
        inkwash.ray.batch(jobs, tmp_path / "out", **settings)
    with pytest.raises(inkwash.DeviceError, match="no GPU"):
        jobs.write_text("prompt\nfine")
        inkwash.ray.batch(jobs, tmp_path / "out", **settings, device="cuda")
    assert not (tmp_path / "out").exists()

    jobs.write_text("prompt,init-image,lora\na,absent.png\nb,,absent\nc")
    with pytest.raises(inkwash.ray.BatchError, match="row 2: .*absent.png") as raised:
        inkwash.ray.batch(jobs, tmp_path / "out", **settings)
    report = raised.value.report
    assert (sorted(report.failed), report.made) == ([2, 3], [tmp_path / "out/0003-c.png"])


@pytest.mark.parametrize("victim", ["workers", "node"])
def test_after_a_kill_every_picture_arrives_once_and_whole(cluster, foxes, tmp_path, victim):
    jobs, settings, theirs = foxes
    killed = []

    def kill(done, _):
        if done != 3:
            return
        # Each actor has been given a row that has not come back.
        while len(workers()) < 2:
            time.sleep(0.1)
        killed.extend(workers())
        if victim == "node":
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
        else:
            for process in killed:
                os.kill(process, signal.SIGKILL)

    report = inkwash.ray.batch(jobs, tmp_path / "ours", **settings, callback=kill)
    assert len(killed) == 2
    assert Counter(path.name for path in report.made) == Counter(theirs.keys())
    assert files_in(tmp_path / "ours") == theirs

    again = inkwash.ray.batch(jobs, tmp_path / "ours", **settings)
    assert (again.made, sorted(again.skipped)) == ([], sorted(report.made))


def test_each_gpu_gets_an_actor_that_uses_it(monkeypatch):
    nodes = [
        {"Alive": alive, "Resources": {"GPU": 4.0, "CPU": 8.0}} for alive in (True, True, False)
    ]
    monkeypatch.setattr(ray, "nodes", lambda: nodes)
    assert places("auto") == places("vulkan:0") == [{"num_gpus": 1, "num_cpus": 0}] * 8
    asked = ["auto", "cuda:0", "vulkan:0", "cpu"]
    assert [placed(device, ["3"]) for device in asked] == ["cuda", "cuda", "vulkan:3", "cpu"]
    with pytest.raises(inkwash.SettingError, match="no index"):
        places("cuda:1")
