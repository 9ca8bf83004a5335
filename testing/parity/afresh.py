#!/usr/bin/env python3
"""Runs one command line in both diffusers and inkwash, and compares the results."""

import argparse
import tempfile
from pathlib import Path

from cases import Case
from command import add_options, judge
from reference import run
from verdict import report
from workspace import Workspace, synthetic_beside


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="generate ... or lineart ...")
    options = parser.parse_args()
    case = Case("afresh", options.arguments)
    if not options.binary.is_file() or not case.arguments:
        parser.error("give the path of the inkwash command, and then its arguments")
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(options.synthetic or synthetic_beside(options.binary), Path(folder))
        expected = workspace.folder / "expected"
        run.write_results(workspace.resolve(case.arguments), case.files(expected))
        return report([(case.name, judge(options, case, workspace, expected))])


if __name__ == "__main__":
    raise SystemExit(main())
