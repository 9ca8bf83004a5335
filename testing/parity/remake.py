#!/usr/bin/env python3
"""Makes the expected results again with diffusers, and compares them with the committed ones."""

import argparse
import tempfile
from pathlib import Path

from cases import HERE, Case, read_cases
from reference import run
from verdict import Verdict, compare, report
from workspace import Workspace


def remake(case: Case, workspace: Workspace, committed: Path, write: bool) -> Verdict:
    files = case.files(committed if write else workspace.folder / "remade")
    run.write_results(workspace.resolve(case.arguments), files)
    return Verdict(True, "written") if write else compare(files, case.files(committed), "f32")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("synthetic", type=Path, help="the inkwash-synthetic binary")
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="default: all")
    parser.add_argument("--crate", action="store_true", help="the pictures of the diffusion crate")
    parser.add_argument("--write", action="store_true", help="replace the committed files")
    options = parser.parse_intermixed_args()
    listing, committed = HERE / "cases.txt", HERE / "expected"
    if options.crate:
        listing, committed = HERE / "crate-cases.txt", HERE / "../../crates/diffusion/tests/data"
    cases = read_cases(listing, options.patterns)
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(options.synthetic, Path(folder))
        return report((c.name, remake(c, workspace, committed, options.write)) for c in cases)


if __name__ == "__main__":
    raise SystemExit(main())
