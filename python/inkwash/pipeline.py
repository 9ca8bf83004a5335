"""Pictures from prompts."""

import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Self, Unpack

from PIL import Image

from . import _keywords, _native
from ._listener import Callback, Listener
from .errors import Cancelled, SettingError
from .pictures import PathLike, Picture, save_with_settings
from .settings import CallSettings, Settings


class Pipeline:
    """A model on a device. It stays loaded between calls, and threads take turns with it."""

    @_keywords.takes(Settings)
    def __init__(self, model: PathLike | None = None, **settings: Unpack[Settings]) -> None:
        """Opens `model`: a file, a diffusers folder, a name in a model folder, or a hub id.

        The keywords are the long flags of `inkwash generate`, and hold for every call that does
        not give its own. Those that are left open come from `config.toml`, and then from the model.
        """
        self._settings = _keywords.checked(settings, Settings) | {"model": model}
        self._lock = threading.RLock()
        self._native = _native.Pipeline()
        self._device = None
        # A picture's settings may name the model and its parts, so those wait for the first call.
        if self._settings.get("from_") is None:
            with Listener() as listener:
                self._device = self._native.load(_keywords.pairs(self._settings, {}), listener)

    @property
    def device(self) -> str | None:
        """What it last computed on, for people. It is `None` until a model is open."""
        return self._device

    @_keywords.takes(CallSettings)
    def generate(
        self,
        prompt: str | None = None,
        *,
        callback: Callback | None = None,
        progress: bool | None = None,
        **settings: Unpack[CallSettings],
    ) -> list[Picture]:
        """Makes `count` pictures, as PIL images that carry their settings.

        A picture goes in as a PIL image, an array or a path. `callback(done, total)` is called
        before the first step and after each. It stops the work if it raises, or if it returns
        `False`, which raises `Cancelled`. A bar shows in a terminal and a notebook, unless
        `progress` says otherwise.
        """
        own = _keywords.checked(settings, CallSettings) | (
            {} if prompt is None else {"prompt": prompt}
        )
        # The call's own come last, so that its `width` wins over the pipeline's `size`.
        merged = {name: it for name, it in self._settings.items() if name not in own} | own
        pictures: dict[str, _native.Input] = {}
        with (
            self._lock,
            ExitStack() as stack,
            Listener(progress, callback, unit="step") as listener,
        ):
            if isinstance(origin := merged.get("from_"), Image.Image):
                merged["from_"] = _file_of(origin, stack)
            pairs = _keywords.pairs(merged, pictures)
            try:
                self._device = self._native.generate(pairs, pictures, listener)
            except Cancelled as cancelled:
                cancelled.pictures = listener.pictures
                raise
        return listener.pictures

    def close(self) -> None:
        """Frees the model's memory and the device. A later call opens them again."""
        with self._lock:
            self._native.close()
            self._device = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<inkwash.Pipeline of {self._settings['model']} on {self._device}>"


def _file_of(image: Image.Image, stack: ExitStack) -> PathLike:
    """A file with the image's settings. Its own is best, since the files that it names may be near."""
    if name := getattr(image, "filename", ""):
        return str(name)
    if "parameters" not in image.info:
        raise SettingError("from_", "the image carries no settings; give the path of its file")
    path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "from.png"
    save_with_settings(image, path)
    return path
