"""A VAE on NumPy arrays, for a sampler of your own."""

import functools
import os
from typing import Unpack

from numpy.typing import ArrayLike

from . import _keywords, _native
from ._network import DeviceSettings, Floats, Poll, Reopened, channels_first, channels_last
from .pictures import PathLike


class Vae:
    """The VAE of Stable Diffusion, FLUX or Z-Image.

    `model` is a VAE's file or folder, a checkpoint that has one, or a hub id. `poll` is as
    for a `Denoiser`. Arrays are (rows, channels, height, width), and pictures have
    values from -1 to 1. Latents are the network's own, without a family's scale and shift.
    FLUX.2's are packed and normalised, as its denoiser takes them.

    Attributes:
        channels: Those of its latents.
        scale_factor: How many pixels one latent stands for, along each side.
    """

    @_keywords.takes(DeviceSettings)
    def __init__(self, model: PathLike, **settings: Unpack[DeviceSettings]) -> None:
        """Reads the configs and the headers. The first call loads the weights."""
        pairs = _keywords.pairs(_keywords.checked(settings, DeviceSettings))
        self._native = Reopened(functools.partial(_native.Vae, os.path.expanduser(model), pairs))
        with self._native.use() as (native, _):
            self.channels: int = native.channels()
            self.scale_factor: int = native.scale_factor()

    def decode(self, latents: ArrayLike, *, poll: Poll | None = None) -> Floats:
        """The pictures of `latents`. Their values are not clamped."""
        latents = channels_last("latents", latents, self.channels)
        with self._native.use() as (native, listener):
            return channels_first(native.decode(latents, poll, listener))

    def encode(self, pictures: ArrayLike, *, poll: Poll | None = None) -> Floats:
        """The means of the latents of `pictures`, whose sides are multiples of the scale factor."""
        pictures = channels_last("pictures", pictures, 3)
        with self._native.use() as (native, listener):
            return channels_first(native.encode(pictures, poll, listener))

    def release_memory(self) -> None:
        """Frees all that it holds on the device. The next call loads the weights again."""
        self._native.close()
