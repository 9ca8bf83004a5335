"""Carries out a command line."""

import warnings
from pathlib import Path

import diffusers
import numpy as np
import torch
import transformers
from PIL import Image

from reference import flow, lineart, pictures, pixel_space, stable_diffusion
from reference.flags import parse, refuse
from reference.loading import load_pipeline


def silence() -> None:
    """The synthetic configs leave out many keys, and both libraries remark on each."""
    warnings.simplefilter("ignore")
    for library in diffusers, transformers:
        library.utils.logging.set_verbosity_error()
        library.utils.logging.disable_progress_bar()


def write_results(arguments: list[str], files: list[Path]) -> None:
    flags = parse(arguments)
    files[0].parent.mkdir(parents=True, exist_ok=True)
    if flags.command == "lineart":
        np.save(files[0], lineart.make_map(pictures.read(flags.picture), flags.mode, flags.sigma))
        return
    silence()
    pipeline = load_pipeline(flags.model)
    if "transformer" in pipeline.components:
        sampler = flow.sampler
    elif "text_encoder" in pipeline.components:
        sampler = stable_diffusion.sampler
    else:
        sampler = pixel_space.sampler
    if sampler is not flow.sampler:
        refuse(flags, "shift true-guidance reference-image reference-size")
    if sampler is not stable_diffusion.sampler:
        refuse(flags, "seamless eta")
    with torch.no_grad():
        sample = sampler(pipeline, flags)
        for i, file in enumerate(files):
            picture = sample(torch.Generator().manual_seed(flags.seed + i))
            if flags.mask:
                # Unlike diffusers, inkwash keeps every pixel outside the mask.
                original, mask = pictures.read(flags.init_image), pictures.read_mask(flags.mask)
                picture = Image.composite(picture, original, mask)
            picture.save(file, optimize=True)
