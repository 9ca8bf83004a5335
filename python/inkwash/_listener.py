"""Shows a call's progress, and passes its notes on as warnings."""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, Self, TypeAlias

from tqdm import tqdm

from . import _native
from .errors import Cancelled, Note
from .pictures import Picture, from_output

Callback: TypeAlias = Callable[[int, int], object]

# Configs arrive at once, and are not worth a bar.
_LEAST_BYTES = 4 << 20
_PACKAGE = Path(__file__).parent


class Listener:
    """The native module calls its methods while it works."""

    def __init__(
        self, progress: bool | None = None, callback: Callback | None = None, **style: str
    ) -> None:
        """`style` has tqdm's options for the bar of steps."""
        in_notebook = "ipykernel" in sys.modules
        in_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._shows = in_notebook or in_terminal if progress is None else progress
        self._callback = callback
        self._style = style
        self._bars: dict[str, tqdm[NoReturn]] = {}
        self._notes: set[str] = set()
        self.pictures: list[Picture] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for bar in self._bars.values():
            bar.close()

    def note(self, text: str) -> None:
        if text in self._notes:
            return
        self._notes.add(text)
        # The warning belongs to the first caller outside the package.
        level, frame = 1, sys._getframe()
        while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
            level, frame = level + 1, frame.f_back
        warnings.warn(text, Note, stacklevel=level)

    def step(self, done: int, total: int) -> None:
        self._show("", done, total, self._style)
        if self._callback and self._callback(done, total) is False:
            raise Cancelled("the callback returned False")

    def download(self, file: str, done: int, total: int, waiting: str | None) -> None:
        if waiting:
            self.note(waiting)
        elif total >= _LEAST_BYTES:
            self._show(file, done, total, {"unit": "B", "unit_scale": True})

    def picture(self, output: _native.Output) -> None:
        self.pictures.append(from_output(output))

    def _show(self, name: str, done: int, total: int, style: dict[str, Any]) -> None:
        if not self._shows:
            return
        if name not in self._bars:
            # The text bar needs no widgets, so it works in every kind of notebook.
            self._bars[name] = tqdm(desc=name, initial=done, total=total, leave=False, **style)
        bar = self._bars[name]
        bar.total = total
        bar.update(done - bar.n)
        if name and done == total:
            bar.close()
