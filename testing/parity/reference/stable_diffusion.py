"""Stable Diffusion 1.x, 2.x and XL, and LCM."""

import argparse
from collections.abc import Callable
from pathlib import Path

import diffusers
import torch
from PIL import Image
from safetensors.torch import load_file

from reference import clip_tokenizer, lineart, pictures, prompts, schedulers
from reference.loading import add_loras, load_network


def add_embedding(pipeline: diffusers.DiffusionPipeline, file: Path) -> None:
    for key, vectors in load_file(file).items():
        suffix = "_2" if key == "clip_g" else ""
        parts = {part: getattr(pipeline, part + suffix) for part in ("tokenizer", "text_encoder")}
        pipeline.load_textual_inversion(vectors, token=file.stem, **parts)


def control_arguments(flags: argparse.Namespace) -> dict[str, object]:
    count = len(flags.controlnet)
    drawn = map(pictures.read, flags.control_image)
    hints = list(map(lineart.control_hint, drawn, flags.control_preprocess or ["none"] * count))
    return {
        "control_image" if flags.init_image else "image": hints,
        "controlnet_conditioning_scale": flags.control_scale or [1.0] * count,
        "control_guidance_start": flags.control_start or [0.0] * count,
        "control_guidance_end": flags.control_end or [1.0] * count,
    }


def wrap_around(network: torch.nn.Module, axes: str) -> None:
    """Circular padding. PyTorch's own mode is for both axes, so one alone is padded by hand."""
    for layer in network.modules():
        if not isinstance(layer, torch.nn.Conv2d) or layer.padding != (1, 1):
            continue
        if axes == "xy":
            layer.padding_mode = "circular"
            continue
        sides = (1, 1, 0, 0) if axes == "x" else (0, 0, 1, 1)
        layer.padding = (1, 0) if axes == "x" else (0, 1)
        layer.register_forward_pre_hook(
            lambda _, inputs, sides=sides: torch.nn.functional.pad(inputs[0], sides, "circular")
        )


def sampler(
    pipeline: diffusers.DiffusionPipeline, flags: argparse.Namespace
) -> Callable[[torch.Generator], Image.Image]:
    is_xl = "text_encoder_2" in pipeline.components
    for name in ["tokenizer", "tokenizer_2"] if is_xl else ["tokenizer"]:
        clip_tokenizer.with_plain_text(pipeline.components[name])
    if flags.lora:
        add_loras(pipeline, flags.lora)
    for file in flags.embedding or []:
        add_embedding(pipeline, Path(file))
    parts = dict(pipeline.components)
    parts["scheduler"] = schedulers.make(pipeline.scheduler.config, flags.sampler, flags.schedule)
    if flags.vae:
        parts["vae"] = load_network(flags.vae)
    call = prompts.arguments(pipeline, flags) | pictures.arguments(flags)
    # diffusers' default depends on the task too, so this is the one in docs/commands.md.
    usual = 8.0 if pipeline.unet.config.time_cond_proj_dim else 5.0 if is_xl else 7.5
    call["guidance_scale"] = usual if flags.guidance is None else flags.guidance
    if flags.sampler == "tcd":
        # The scheduler's own default, which a pipeline replaces with 0.
        call["eta"] = 0.3
    if flags.eta is not None:
        call["eta"] = flags.eta
    if flags.guidance_rescale:
        call["guidance_rescale"] = flags.guidance_rescale
    if flags.controlnet:
        parts["controlnet"] = list(map(load_network, flags.controlnet))
        call |= control_arguments(flags)
    if flags.seamless:
        for network in parts["unet"], parts["vae"], *parts.get("controlnet", []):
            wrap_around(network, flags.seamless)
    kind = ("XL" if is_xl else "") + ("ControlNet" if flags.controlnet else "")
    task = getattr(diffusers, f"StableDiffusion{kind}{pictures.task(flags)}Pipeline")(**parts)
    task.set_progress_bar_config(disable=True)
    return lambda noise: task(**call, num_inference_steps=flags.steps, generator=noise).images[0]
