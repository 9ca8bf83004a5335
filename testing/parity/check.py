#!/usr/bin/env python3
"""Runs inkwash on the cases of cases.txt, and compares its results with those in expected/."""

import argparse
import tempfile
from pathlib import Path

from cases import HERE, read_cases
from command import add_options, judge
from verdict import report
from workspace import Workspace, synthetic_beside


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="as 'sd1/*'; default: all")
    options = parser.parse_intermixed_args()
    if not options.binary.is_file():
        parser.error(f"there is no {options.binary}")
    cases, expected = read_cases(HERE / "cases.txt", options.patterns), HERE / "expected"
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(options.synthetic or synthetic_beside(options.binary), Path(folder))
        return report((case.name, judge(options, case, workspace, expected)) for case in cases)


if __name__ == "__main__":
    raise SystemExit(main())
