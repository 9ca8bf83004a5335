"""Diffusion image generation on CPUs, Vulkan and CUDA."""

import importlib
import os
import sys
from typing import TYPE_CHECKING

from ._native import __version__
from .denoiser import Denoiser
from .errors import Cancelled, DeviceError, Error, FileError, Note, OutOfMemoryError, SettingError
from .line_art import lineart
from .pictures import Picture
from .pipeline import Pipeline
from .upscaler import Upscaler, upscale
from .vae import Vae

__all__ = [
    "Cancelled",
    "Denoiser",
    "DeviceError",
    "Error",
    "FileError",
    "Note",
    "OutOfMemoryError",
    "Picture",
    "Pipeline",
    "SettingError",
    "Upscaler",
    "Vae",
    "__version__",
    "lineart",
    "upscale",
]

# NVIDIA's wheels may be in this environment, which a notebook's kernel does not activate.
os.environ.setdefault("INKWASH_CUDA_PATH", sys.prefix)

if TYPE_CHECKING:
    from . import ray as ray
else:

    def __getattr__(name: str) -> object:
        # Ray is optional, and slow to import.
        if name == "ray":
            return importlib.import_module(".ray", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
