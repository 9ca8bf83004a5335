"""The exceptions that inkwash raises. Each message gives the cause and the remedy."""

from collections.abc import Sequence

from PIL.Image import Image


class Error(Exception):
    """The base of all of inkwash's exceptions."""


class SettingError(Error, ValueError):
    """An argument is out of range, or does not suit the model. `keyword` is its name."""

    def __init__(self, keyword: str, problem: str) -> None:
        super().__init__(keyword, problem)
        self.keyword = keyword
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.keyword}: {self.problem}"


class FileError(Error, OSError):
    """A model, a picture or another file cannot be found, read or written."""


class DeviceError(Error, RuntimeError):
    """The device cannot be used, is busy, or has failed."""


class OutOfMemoryError(Error, MemoryError):
    """The job would not fit, and was refused before any work."""


class Cancelled(Error):
    """A callback asked to stop. `pictures` has those of a pipeline's that were finished."""

    pictures: Sequence[Image] = ()


class Note(UserWarning):
    """The warning that a picture was fitted, or that a setting has no effect."""
