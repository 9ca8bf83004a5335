"""A job's input pictures. The reference neither scales nor crops them."""

import argparse

from PIL import Image


def read(path: str) -> Image.Image:
    """Laid over white, where diffusers would drop the alpha."""
    picture = Image.open(path).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def read_mask(path: str) -> Image.Image:
    return Image.open(path).convert("L").point([0] * 128 + [255] * 128)


def arguments(flags: argparse.Namespace) -> dict[str, object]:
    """The size, the init image and the mask, under the names that diffusers gives them."""
    paths = filter(None, [flags.init_image, flags.mask, *(flags.control_image or [])])
    sizes = {read(path).size for path in paths}
    if flags.width or flags.height:
        sizes.add((flags.width, flags.height))
    if len(sizes) > 1:
        raise SystemExit("the reference needs all pictures at the size of the result")
    width, height = sizes.pop() if sizes else (None, None)
    call: dict[str, object] = {"width": width, "height": height}
    if flags.init_image:
        call |= {"image": read(flags.init_image), "strength": flags.strength}
    if flags.mask:
        call["mask_image"] = read_mask(flags.mask)
    return call


def task(flags: argparse.Namespace) -> str:
    """The part of a diffusers pipeline's name that says how it starts."""
    return "Inpaint" if flags.mask else "Img2Img" if flags.init_image else ""
