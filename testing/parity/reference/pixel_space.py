"""Unconditional models in pixel space."""

import argparse
from collections.abc import Callable
from functools import partial

import diffusers
import numpy as np
import torch
from PIL import Image

from reference import lineart, pictures, schedulers
from reference.flags import refuse


def edit(
    pipeline: diffusers.DiffusionPipeline, flags: argparse.Namespace, generator: torch.Generator
) -> Image.Image:
    """diffusers has no such pipeline. This is Stable Diffusion's inpainting loop without a VAE."""
    scheduler, picture = pipeline.scheduler, 2 * lineart.planes(pictures.read(flags.init_image)) - 1
    scheduler.set_timesteps(flags.steps)
    timesteps = schedulers.start(scheduler, flags.steps - int(flags.steps * flags.strength))
    noise = torch.randn(picture.shape, generator=generator)
    sample = scheduler.add_noise(picture, noise, timesteps[:1])
    if flags.mask and flags.strength == 1:
        sample = noise
    for i, timestep in enumerate(timesteps):
        output = pipeline.unet(sample, timestep).sample
        sample = schedulers.step(scheduler, output, timestep, sample, generator)
        if flags.mask and i + 1 < len(timesteps):
            repainted = torch.tensor(np.asarray(pictures.read_mask(flags.mask)) > 0)
            kept = scheduler.add_noise(picture, noise, timesteps[i + 1 : i + 2])
            sample = torch.where(repainted, sample, kept)
    levels = ((sample[0] / 2 + 0.5).clamp(0, 1) * 255).round()
    return Image.fromarray(levels.movedim(0, -1).to(torch.uint8).numpy())


def sampler(
    pipeline: diffusers.DiffusionPipeline, flags: argparse.Namespace
) -> Callable[[torch.Generator], Image.Image]:
    refuse(flags, "prompt" if flags.init_image else "prompt width height")
    refuse(flags, "negative-prompt guidance guidance-rescale clip-skip")
    refuse(flags, "vae lora embedding controlnet")
    kinds = {"ddim": diffusers.DDIMPipeline, "ddpm": diffusers.DDPMPipeline}
    name = flags.sampler or "ddim"
    if name not in kinds:
        raise SystemExit("diffusers runs a pixel-space model with ddim or ddpm only")
    scheduler = schedulers.make(pipeline.scheduler.config, name, flags.schedule)
    task = kinds[name](pipeline.unet, scheduler)
    task.set_progress_bar_config(disable=True)
    if flags.init_image:
        return partial(edit, task, flags)
    return lambda noise: task(num_inference_steps=flags.steps, generator=noise).images[0]
