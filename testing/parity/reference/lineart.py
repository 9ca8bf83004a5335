"""The maps of docs/line-art.md, by kornia, SciPy and OpenCV."""

import cv2
import kornia
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage


def planes(picture: Image.Image) -> torch.Tensor:
    """Of shape (1, 3, H, W), from 0 to 1."""
    return torch.tensor(np.asarray(picture)).movedim(-1, 0)[None] / 255


def blurred(grey: torch.Tensor, sigma: float) -> torch.Tensor:
    taps = 2 * max(int(4 * sigma), 1) + 1
    return kornia.filters.gaussian_blur2d(grey, taps, (sigma, sigma), border_type="replicate")


def make_map(picture: Image.Image, mode: str, sigma: float | None = None) -> NDArray[np.float32]:
    if mode == "canny":
        return np.asarray(cv2.Canny(np.asarray(picture), 100, 200) > 0, np.float32)
    grey, sigma = kornia.color.rgb_to_grayscale(planes(picture)), sigma or picture.height / 540
    dog = (0.49 + 2 * (blurred(grey, 1.6 * sigma) - blurred(grey, sigma)))[0, 0].numpy()
    if not (dog > 0.5).any():
        raise SystemExit("the picture has no lines at this sigma, so its map would prove nothing")
    edt = ndimage.distance_transform_edt(dog <= 0.5)
    soft = np.exp(-36 * edt / max(picture.size))
    maps = {"dog": dog, "lines": dog > 0.5, "edt": edt, "nedt": 1 - soft, "soft": soft}
    return np.asarray(maps[mode], np.float32)


def control_hint(picture: Image.Image, preprocess: str) -> torch.Tensor:
    if preprocess == "none":
        return planes(picture)
    if preprocess == "invert":
        return 1 - planes(picture)
    return torch.tensor(make_map(picture, preprocess)).repeat(1, 3, 1, 1)
