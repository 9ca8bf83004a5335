"""Diffusion image generation on CPUs, Vulkan and CUDA."""

from ._native import __version__
from .errors import Cancelled, DeviceError, Error, FileError, OutOfMemoryError, SettingError

__all__ = [
    "Cancelled",
    "DeviceError",
    "Error",
    "FileError",
    "OutOfMemoryError",
    "SettingError",
    "__version__",
]
