"""Z-Image."""

import argparse
from collections.abc import Callable

import diffusers
import torch
from PIL import Image

from reference import pictures
from reference.flags import refuse


def sampler(
    pipeline: diffusers.DiffusionPipeline, flags: argparse.Namespace
) -> Callable[[torch.Generator], Image.Image]:
    refuse(flags, "sampler schedule guidance-rescale clip-skip vae lora embedding controlnet")
    if flags.guidance is None:
        raise SystemExit("the reference needs --guidance for Z-Image")
    call = pictures.arguments(flags) | {"guidance_scale": flags.guidance}
    call |= {"prompt": flags.prompt, "negative_prompt": flags.negative_prompt}
    task = getattr(diffusers, f"ZImage{pictures.task(flags)}Pipeline")(**pipeline.components)
    task.set_progress_bar_config(disable=True)
    return lambda noise: task(**call, num_inference_steps=flags.steps, generator=noise).images[0]
