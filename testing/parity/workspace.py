"""A folder in which a command line finds the synthetic models and drawings that it names."""

import re
import subprocess
from pathlib import Path

from drawings import DRAWINGS


def synthetic_beside(binary: Path) -> Path:
    return binary.with_stem("inkwash-synthetic")


class Workspace:
    def __init__(self, synthetic: Path, folder: Path) -> None:
        if not synthetic.is_file():
            raise SystemExit(f"there is no {synthetic}: build the package inkwash-synthetic")
        self.synthetic, self.folder = synthetic.resolve(), folder.resolve()

    def resolve(self, arguments: list[str]) -> list[str]:
        """Replaces each `{NAME}` with the path of that drawing or model."""
        return [re.sub(r"^{([\w.-]+)}", lambda m: str(self.make(m[1])), a) for a in arguments]

    def make(self, name: str) -> Path:
        """A drawing, a model of inkwash-synthetic, or with `-extras` that model's adapters."""
        path = self.folder / name
        if path.exists():
            return path
        if name in DRAWINGS:
            DRAWINGS[name]().save(path)
            return path
        model = name.removesuffix("-extras")
        folders = [self.folder / model] + ([path] if model != name else [])
        if subprocess.run([self.synthetic, model, *folders], check=False).returncode:
            raise SystemExit(f"inkwash-synthetic did not write {name}")
        return path
