"""ComfyUI's pictures, which are (rows, height, width, channels) with values from 0 to 1."""

from typing import Any

import numpy as np

from .._network import Floats, Poll
from ..line_art import Mode, lineart
from ..vae import Vae


def decode(vae: Vae, latents: Floats, poll: Poll | None = None) -> Floats:
    pictures: Floats = np.clip((vae.decode(latents, poll=poll) + 1) / 2, 0, 1)
    return np.ascontiguousarray(pictures.transpose(0, 2, 3, 1))


def encode(vae: Vae, pictures: Floats, poll: Poll | None = None) -> Floats:
    """As ComfyUI does, it drops alpha and keeps the middle that fills whole latents."""
    spare = [side % vae.scale_factor for side in pictures.shape[1:3]]
    rows, columns = (slice(extra // 2, (extra // 2 - extra) or None) for extra in spare)
    return vae.encode(2 * pictures[:, rows, columns, :3].transpose(0, 3, 1, 2) - 1, poll=poll)


def line_maps(pictures: Floats, mode: Mode, tuning: dict[str, Any]) -> Floats:
    """As masks, from 0 to 1 like the command's PNGs. A `sigma` of 0 follows the height."""
    tuning = tuning | {"sigma": tuning.get("sigma") or None}
    if mode not in ("nedt", "soft"):
        tuning.pop("falloff", None)
    maps = lineart(pictures.clip(0, 1), mode, **tuning)
    if mode == "edt":
        maps = maps / maps.max(axis=(1, 2), keepdims=True, initial=1)
    return maps.clip(0, 1)
