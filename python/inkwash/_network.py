"""What the denoiser and the VAE share."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._listener import Listener
from .errors import SettingError

Floats = NDArray[np.float32]
Poll = Callable[[], object]
Native = TypeVar("Native")


class DeviceSettings(TypedDict, total=False):
    """The device and its limits, as a `Pipeline` takes them."""

    device: str | None
    precision: str | None
    threads: int | None
    max_memory: int | str | None
    max_device_memory: int | str | None
    max_host_memory: int | str | None


class Reopened(Generic[Native]):
    """A native network that is opened when it is needed, and used by one thread at a time."""

    def __init__(self, open_network: Callable[[Listener], Native]) -> None:
        self._open = open_network
        self._network: Native | None = None
        self.lock = threading.RLock()

    @contextmanager
    def use(self) -> Iterator[tuple[Native, Listener]]:
        with self.lock, Listener() as listener:
            if self._network is None:
                self._network = self._open(listener)
            yield self._network, listener

    def close(self) -> None:
        with self.lock:
            self._network = None


def channels_last(name: str, array: ArrayLike, channels: int | None) -> Floats:
    """A view of `array`, which must be (rows, channels, height, width)."""
    array = np.asarray(array)
    if array.ndim != 4 or channels not in (None, array.shape[1]):
        wanted = f"(rows, {channels or 'channels'}, height, width)"
        raise SettingError(name, f"it has shape {array.shape}; give {wanted}")
    return array.transpose(0, 2, 3, 1)


def channels_first(array: Floats) -> Floats:
    return np.ascontiguousarray(array.transpose(0, 3, 1, 2))
