"""The cases' input pictures. Integer arithmetic makes them the same on every machine."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image


def stripes(width: int, height: int) -> Image.Image:
    """At 40×24 this is `scene` of the diffusion crate's tests."""
    y, x = np.indices((height, width))
    rgb = np.dstack([x * 6, y * 9, (x // 5 + y // 3) % 2 * 200])
    return Image.fromarray((rgb % 256).astype(np.uint8))


def box(width: int, height: int) -> Image.Image:
    """A mask whose edges cut through latent pixels. At 40×24 it is those tests' `mask`."""
    y, x = np.indices((height, width))
    return Image.fromarray((255 * ((x >= 5) & (x < 30) & (y >= 7))).astype(np.uint8))


def sketch(width: int, height: int) -> Image.Image:
    """A ring and a slanted stroke, in two inks on shaded paper."""
    y, x = np.indices((height, width))
    rgb = np.dstack([250 - y // 4, 245 - x // 4, 235 - (x + y) // 8])
    rgb[abs((x - 18) ** 2 + (y - 15) ** 2 - 121) < 20] = (20, 25, 70)
    rgb[abs(2 * x + y - height - 20) < 3] = (140, 30, 20)
    return Image.fromarray(rgb.astype(np.uint8))


def veil(width: int, height: int) -> Image.Image:
    """`stripes`, fading from clear on the left to opaque on the right."""
    picture, x = stripes(width, height), np.indices((height, width))[1]
    picture.putalpha(Image.fromarray((x * 300 // width).clip(0, 255).astype(np.uint8)))
    return picture


DRAWINGS: dict[str, Callable[[], Image.Image]] = {
    f"{draw.__name__}-{width}x{height}.png": partial(draw, width, height)
    for draw in (stripes, box, sketch, veil)
    for width, height in [(32, 32), (40, 24), (48, 32), (40, 128), (90, 70), (67, 101)]
}
