"""Reads a list of cases: on each line a name, and then inkwash's arguments."""

import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    name: str
    arguments: list[str]

    def output(self, folder: Path) -> Path:
        """The value of `--output`."""
        return folder / (self.name + (".npy" if self.arguments[0] == "lineart" else ".png"))

    def files(self, folder: Path) -> list[Path]:
        """Every file that the case has to write."""
        words = self.arguments
        count = int(words[words.index("--count") + 1]) if "--count" in words else 1
        return numbered(self.output(folder), count)


def numbered(output: Path, count: int) -> list[Path]:
    """The names that inkwash gives to `count` pictures."""
    if count == 1:
        return [output]
    return [output.with_stem(f"{output.stem}-{i + 1}") for i in range(count)]


def read_cases(file: Path, patterns: list[str]) -> list[Case]:
    """The cases that match a pattern, or all of them if there is no pattern."""
    lines = file.read_text(encoding="utf-8").replace("\\\n", "").splitlines()
    rows = [shlex.split(line, comments=True) for line in lines]
    cases = [Case(row[0], row[1:]) for row in rows if row]
    for pattern in patterns:
        if not any(fnmatchcase(case.name, pattern) for case in cases):
            raise SystemExit(f"no case of {file.name} matches {pattern}")
    return [case for case in cases if any(fnmatchcase(case.name, p) for p in patterns or ["*"])]
