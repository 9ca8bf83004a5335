"""Compares results with the expected ones, and reports: verdict.py FOUND EXPECTED PRECISION"""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

LEAST_PSNR = {"f32": 60.0, "f16": 48.0, "bf16": 42.0, "int8": 32.0}
MAP_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Verdict:
    passed: bool
    note: str


def compare_file(found: Path, expected: Path, precision: str) -> Verdict:
    for file in found, expected:
        if not file.is_file():
            return Verdict(False, f"there is no {file}")
    is_map = expected.suffix == ".npy"
    ours, theirs = (np.load(f) if is_map else np.asarray(Image.open(f)) for f in (found, expected))
    if ours.shape != theirs.shape:
        return Verdict(False, f"the shape is {ours.shape} and not {theirs.shape}")
    errors = np.abs(ours.astype(np.float64) - theirs)
    if is_map:
        return Verdict(bool(errors.max() <= MAP_TOLERANCE), f"off by {errors.max():.1e} at most")
    if not errors.any():
        return Verdict(True, "identical")
    psnr = 10 * math.log10(255**2 / np.mean(errors**2))
    return Verdict(psnr >= LEAST_PSNR[precision], f"{psnr:.1f} dB")


def compare(found: list[Path], expected: list[Path], precision: str) -> Verdict:
    each = [compare_file(*pair, precision) for pair in zip(found, expected, strict=True)]
    return Verdict(all(one.passed for one in each), ", ".join(one.note for one in each))


def report(verdicts: Iterable[tuple[str, Verdict]]) -> int:
    """Prints each verdict as it comes, and returns the exit status."""
    passes = []
    for name, verdict in verdicts:
        print(f"{'pass' if verdict.passed else 'FAIL'}  {name:<28}{verdict.note}", flush=True)
        passes.append(verdict.passed)
    print(f"{sum(passes)} of {len(passes)} passed")
    return 0 if passes and all(passes) else 1


if __name__ == "__main__":
    found, expected = map(Path, sys.argv[1:3])
    sys.exit(report([(expected.name, compare_file(found, expected, sys.argv[3]))]))
