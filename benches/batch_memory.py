"""Prints the peak memory of `inkwash batch` for job files of several lengths. It runs on Linux."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path


def peak_mebibytes(binary: Path, model: Path, rows: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        jobs, pictures = Path(folder) / "jobs.csv", Path(folder) / "pictures"
        lines = (f"{row},1,a-picture-with-a-name-of-its-own-{row}\n" for row in range(rows))
        jobs.write_text("seed,steps,output\n" + "".join(lines))
        flags = ["--device", "cpu", "--threads", "1", "--quiet", "--no-config"]
        command: list[str | Path] = [binary, "batch", jobs, "-m", model, "-o", pictures, *flags]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status or len(list(pictures.iterdir())) != rows:
            raise SystemExit(f"the batch of {rows} rows failed")
        return usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the inkwash command")
    parser.add_argument("model", type=Path, help="a small model, such as tiny-ddpm")
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 10_000])
    options = parser.parse_args()
    for rows in options.rows:
        print(f"| {rows:,} | {peak_mebibytes(options.binary.resolve(), options.model, rows):.1f} |")


if __name__ == "__main__":
    main()
