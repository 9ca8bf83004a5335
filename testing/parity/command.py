"""Runs inkwash on a case, and judges what it writes."""

import argparse
import os
import subprocess
from pathlib import Path

from cases import Case
from verdict import LEAST_PSNR, Verdict, compare
from workspace import Workspace


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="cpu", help="default: cpu")
    parser.add_argument("--precision", default="f32", choices=LEAST_PSNR, help="default: f32")
    parser.add_argument("--synthetic", type=Path, help="default: inkwash-synthetic beside BINARY")
    parser.add_argument("binary", type=Path, metavar="BINARY", help="the inkwash command")


def judge(options: argparse.Namespace, case: Case, workspace: Workspace, expected: Path) -> Verdict:
    found = workspace.folder / "found"
    case.output(found).parent.mkdir(parents=True, exist_ok=True)
    command = [options.binary.resolve(), *workspace.resolve(case.arguments)]
    command += ["--output", case.output(found), "--device", options.device]
    if case.arguments[0] == "generate":
        command += ["--precision", options.precision]
    no_defaults = {**os.environ, "INKWASH_CONFIG": ""}
    run = subprocess.run(
        command, capture_output=True, encoding="utf-8", check=False, env=no_defaults
    )
    if run.returncode:
        return Verdict(False, f"exit status {run.returncode}\n{run.stderr.rstrip()}")
    return compare(case.files(found), case.files(expected), options.precision)
