"""Prints what `inkwash serve` adds to a job, how quickly it answers while it computes, its memory
over many jobs, and its gallery's times. It runs on Linux."""

import argparse
import http.client
import itertools
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROUTES = ["/api/jobs?wait=true", "/v1/images/generations", "/sdapi/v1/txt2img"]


class Server:
    def __init__(self, pid: int, url: str) -> None:
        self.pid = pid
        self.connection = http.client.HTTPConnection(url.removeprefix("http://"))

    def call(self, path: str, body: object = None) -> tuple[float, Any]:
        """The milliseconds until the reply's last byte, and the reply."""
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        start = time.perf_counter()
        self.connection.request(method, path, data)
        reply = self.connection.getresponse()
        text = reply.read()
        elapsed = 1000 * (time.perf_counter() - start)
        if reply.status >= 300:
            raise SystemExit(f"{path}: {text.decode()}")
        return elapsed, json.loads(text)

    def mebibytes(self, key: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{key}:")[1].split()[0]) / 1024


@contextmanager
def serve(options: argparse.Namespace, output: Path) -> Iterator[Server]:
    flags = ["--port", "0", "--device", "cpu", "--quiet", "--no-config", "--output", str(output)]
    command = [options.binary, "serve", "--model-dir", options.models, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield Server(process.pid, process.stdout.readline().strip())
        finally:
            process.terminate()


def row(label: str, times: list[float]) -> None:
    print(f"| {label} | {statistics.median(times):.1f} ms | {max(times):.1f} ms |", flush=True)


def request(model: str, side: int, seed: int, steps: int = 1) -> dict[str, object]:
    sizes = {"width": side, "height": side}
    return {"model": model, "prompt": "a fox", "steps": steps, "seed": seed, **sizes}


def overhead(server: Server, options: argparse.Namespace) -> None:
    """A reply's time, less the job's own, which like the command's ends once its file is written."""
    server.call(ROUTES[0], request(options.names[0], options.side, 0))
    for route in ROUTES:
        added = []
        for seed in range(options.repeats):
            elapsed, _ = server.call(route, request(options.names[0], options.side, seed))
            added.append(elapsed - 1000 * server.call("/api/jobs")[1]["jobs"][-1]["seconds"])
        row(f"added to a job by `{route.split('?')[0]}`", added)


def beside_the_command(server: Server, options: argparse.Namespace, folder: Path) -> None:
    """A job so small that all which the server adds shows, and the same as a row of a batch."""
    rows = [request(options.names[0], 64, seed) for seed in range(options.repeats + 1)]
    row("a 64×64 job of one step", [server.call(ROUTES[0], one)[0] for one in rows][1:])
    jobs = folder / "jobs.jsonl"
    jobs.write_text("".join(json.dumps(one) + "\n" for one in rows))
    flags = ["--model-dir", options.models, "--device", "cpu", "--quiet", "--no-config"]
    command = [options.binary, "batch", jobs, "--output", folder / "batch", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        ends = [1000 * time.perf_counter() for _ in process.stdout]
    row("the same as a row of `inkwash batch`", [b - a for a, b in itertools.pairwise(ends)])


def status(server: Server, options: argparse.Namespace) -> None:
    _, job = server.call("/api/jobs", request(options.names[0], options.side, 0, steps=999))
    for path in [f"/api/jobs/{job['id']}", "/api/jobs", "/sdapi/v1/progress"]:
        times = []
        for _ in range(10 * options.repeats):
            time.sleep(0.01)
            times.append(server.call(path)[0])
        row(f"`{path.replace(job['id'], 'ID')}` while all cores compute", times)
    if server.call(f"/api/jobs/{job['id']}/cancel", {})[1]["progress"] is None:
        raise SystemExit("the job ended too soon; give a larger --side")


def gallery(options: argparse.Namespace, output: Path) -> None:
    picture = next(output.glob("*.png"))
    for number in range(options.pictures - len(list(output.glob("*.png")))):
        shutil.copyfile(picture, output / f"copy-{number}.png")
    # Until then the server cannot be sure that the folder's time would show a change.
    time.sleep(2)
    with serve(options, output) as server:
        for label, query in [
            ("a page", f"offset={options.pictures // 2}"),
            ("a search", "search=fox"),
        ]:
            times = [server.call(f"/api/gallery?{query}")[0] for _ in range(options.repeats)]
            row(f"{label} of {options.pictures:,} pictures, just after a start", times)


def memory(server: Server, options: argparse.Namespace) -> None:
    print("\n| jobs | memory | peak |\n|--:|--:|--:|")
    for done in range(1, options.jobs + 1):
        model = options.names[done // 10 % len(options.names)]
        server.call(ROUTES[done % 3], request(model, 64, done) | {"prompt": f"a fox {done}"})
        if done % (options.jobs // 5) == 0:
            now, peak = server.mebibytes("VmRSS"), server.mebibytes("VmHWM")
            print(f"| {done:,} | {now:.0f} MiB | {peak:.0f} MiB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the inkwash command")
    parser.add_argument("models", type=Path, help="a model folder")
    parser.add_argument("names", nargs="+", help="small models in it that take text")
    parser.add_argument("--side", type=int, default=512)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--pictures", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print("| | median | most |\n|---|--:|--:|")
        with serve(options, Path(folder, "times")) as server:
            overhead(server, options)
            beside_the_command(server, options, Path(folder))
            status(server, options)
        with serve(options, Path(folder, "gallery")) as server:
            server.call(ROUTES[0], request(options.names[0], 64, 0))
        gallery(options, Path(folder, "gallery"))
        with serve(options, Path(folder, "memory")) as server:
            memory(server, options)


if __name__ == "__main__":
    main()
