"""A VAE as ComfyUI's VAE, for its stock nodes as well as ours."""

from collections.abc import Callable
from functools import cached_property
from typing import NoReturn

import torch
from comfy import model_management

from .._network import Floats, Poll
from ..errors import Error
from ..vae import Vae
from . import pictures
from .model import to_numpy
from .patcher import Patcher

# Both halves of Stable Diffusion's VAE in f32. FLUX's are as large.
SIZE = 335 << 20


class ComfyVae:
    """It is opened when it is first used, since a checkpoint may have none."""

    def __init__(self, open_vae: Callable[[], Vae], size: int) -> None:
        self._open, self._size = open_vae, size

    @cached_property
    def vae(self) -> Vae:
        return self._open()

    @cached_property
    def patcher(self) -> Patcher:
        return Patcher.of(torch.nn.Module(), self.vae.release_memory, self._size)

    def decode(self, samples: torch.Tensor) -> torch.Tensor:
        return self._run(pictures.decode, samples)

    def encode(self, pixels: torch.Tensor) -> torch.Tensor:
        return self._run(pictures.encode, pixels)

    def _run(
        self, half: Callable[[Vae, Floats, Poll], Floats], given: torch.Tensor
    ) -> torch.Tensor:
        model_management.load_models_gpu([self.patcher])
        poll = model_management.throw_exception_if_processing_interrupted
        result = torch.from_numpy(half(self.vae, to_numpy(given), poll))
        return result.to(model_management.intermediate_device())

    def decode_tiled(self, *_: object, **__: object) -> NoReturn:
        raise Error("an inkwash VAE splits large pictures by itself; use the node without tiles")

    encode_tiled = decode_tiled

    def spacial_compression_decode(self) -> int:
        return self.vae.scale_factor

    spacial_compression_encode = spacial_compression_decode
    downscale_ratio = upscale_ratio = property(spacial_compression_decode)

    def temporal_compression_decode(self) -> None:
        return None

    @property
    def latent_channels(self) -> int:
        return self.vae.channels
