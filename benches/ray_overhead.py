"""Prints what Ray adds to each row of a batch, on a local cluster of one node.

Both sides run the same rows of one step on one thread. The first rows load the model, and are
left out. It needs the Python package with its extra `ray`.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import inkwash.ray

WARM_UP = 20


def milliseconds_each(seconds: list[float]) -> float:
    return 1000 * (seconds[-1] - seconds[WARM_UP]) / (len(seconds) - 1 - WARM_UP)


def by_command(binary: Path, model: Path, jobs: Path) -> float:
    flags = ["--device", "cpu", "--threads", "1", "--quiet", "--no-config"]
    line: list[str | Path] = [binary, "batch", jobs, "-m", model, "-o", jobs.parent / "a", *flags]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as child:
        arrivals = [time.perf_counter() for _ in child.stdout or ()]
    if child.returncode:
        raise SystemExit("the command failed")
    return milliseconds_each(arrivals)


def by_ray(model: Path, jobs: Path) -> tuple[float, float, float]:
    """The seconds until the first picture, and for each row the time and the caller's CPU time."""
    start, arrivals, used = time.perf_counter(), [], []

    def note(_done: int, _total: int) -> None:
        arrivals.append(time.perf_counter())
        used.append(time.process_time())

    inkwash.ray.batch(
        jobs,
        jobs.parent / "b",
        address="local",
        callback=note,
        progress=False,
        model=model,
        device="cpu",
        threads=1,
        no_config=True,
    )
    return arrivals[0] - start, milliseconds_each(arrivals), milliseconds_each(used)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the inkwash command")
    parser.add_argument("model", type=Path, help="a small model, such as tiny-ddpm")
    parser.add_argument("--rows", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs = Path(folder) / "jobs.csv"
        rows = (f"{row},1\n" for row in range(WARM_UP + options.rows))
        jobs.write_text("seed,steps\n" + "".join(rows))
        command = by_command(options.binary.resolve(), options.model, jobs)
        start, ray, caller = by_ray(options.model, jobs)
    print("| measure | result |\n|---|--:|")
    print(f"| a row of `inkwash batch` | {command:.1f} ms |")
    print(f"| a row of `inkwash.ray.batch` | {ray:.1f} ms |")
    print(f"| the overhead for each row | {ray - command:.1f} ms |")
    print(f"| the caller's CPU time for each row | {caller:.1f} ms |")
    print(f"| starting a local Ray, up to the first picture | {start:.1f} s |")


if __name__ == "__main__":
    main()
