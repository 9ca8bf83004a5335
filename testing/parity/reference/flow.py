"""The flow transformers: Z-Image, FLUX.1, 2 and 3, Qwen-Image 1 and 2.1, and Krea 2."""

import argparse
from collections.abc import Callable
from typing import Any, TypeAlias

import diffusers
import torch
from diffusers.pipelines.flux2.pipeline_flux2_klein import compute_empirical_mu
from PIL import Image

from reference import flow_schedulers, pictures
from reference.flags import refuse
from reference.loading import add_loras

Pipeline: TypeAlias = diffusers.DiffusionPipeline | diffusers.ModularPipeline


def family(pipeline: Pipeline) -> str:
    return type(pipeline).__name__.removesuffix("Pipeline")


def guidance(pipeline: Pipeline, flags: argparse.Namespace) -> dict[str, object]:
    """Each pipeline has its own names for the scale and the negative prompt."""
    scale, negative = flags.guidance, flags.negative_prompt
    if family(pipeline) == "Flux":
        length = 512 if pipeline.transformer.config.guidance_embeds else 256
        true = {"true_cfg_scale": flags.true_guidance or 1, "negative_prompt": negative}
        return {"guidance_scale": scale, "max_sequence_length": length, **true}
    refuse(flags, "true-guidance")
    match family(pipeline):
        case "QwenImage" | "QwenImage21":
            return {"true_cfg_scale": scale, "negative_prompt": negative}
        case "Flux2Klein":
            embeds = pipeline.encode_prompt(negative)[0] if negative else None
            return {"guidance_scale": scale, "negative_prompt_embeds": embeds}
        case "Flux3Modular":
            pipeline.update_components(guider=pipeline.guider.new(guidance_scale=scale))
            return {"negative_prompt": negative}
        case "Flux3DistilledModular":
            return {}
    return {"guidance_scale": scale, "negative_prompt": negative}


def references(pipeline: Pipeline, flags: argparse.Namespace) -> dict[str, object]:
    keeps_alpha = family(pipeline) == "QwenImage21"
    if not keeps_alpha:
        refuse(flags, "reference-size")
    size = {"output_resolution": flags.reference_size} if flags.reference_size else {}
    read, files = Image.open if keeps_alpha else pictures.read, flags.reference_image
    return {"image": list(map(read, files)), **size} if files else {}


def klein_from_picture(pipeline: Pipeline, call: dict[str, Any]) -> dict[str, Any]:
    """klein's pipeline has no image to image, but it takes a start and the levels that are left."""
    picture, strength, steps = call.pop("image"), call.pop("strength"), call["num_inference_steps"]
    clean = pipeline._encode_vae_image(pipeline.image_processor.preprocess(picture), None)
    left = [1 - i / steps for i in range(int(steps - steps * strength), steps)]
    pipeline.scheduler.set_timesteps(
        sigmas=left, mu=compute_empirical_mu(clean[0, 0].numel(), steps)
    )
    noise = torch.randn(clean.shape, generator=call["generator"])
    return call | {"latents": clean.lerp(noise, pipeline.scheduler.sigmas[0]), "sigmas": left}


def sampler(
    pipeline: Pipeline, flags: argparse.Namespace
) -> Callable[[torch.Generator], Image.Image]:
    refuse(flags, "guidance-rescale clip-skip vae embedding controlnet")
    if flags.guidance is None:
        raise SystemExit("the reference needs --guidance for a flow model")
    if flags.sampler in ("euler-a", "dpm++2m-sde", "lcm"):
        raise SystemExit("diffusers' flow pipelines do not seed the noise that a step draws")
    if flags.lora:
        add_loras(pipeline, flags.lora)
    scheduler = flow_schedulers.make(
        pipeline.scheduler.config, flags.sampler, flags.schedule, flags.shift
    )
    if isinstance(pipeline, diffusers.ModularPipeline):
        pipeline.update_components(scheduler=scheduler)
    else:
        pipeline.scheduler = scheduler
    call = {"prompt": flags.prompt, "num_inference_steps": flags.steps} | guidance(pipeline, flags)
    call |= pictures.arguments(flags) | references(pipeline, flags)
    starts_by_hand = flags.init_image and family(pipeline) == "Flux2Klein"
    if starts_by_hand:
        refuse(flags, "mask reference-image")
    elif flags.init_image:
        kind = getattr(diffusers, f"{family(pipeline)}{pictures.task(flags)}Pipeline", None)
        if kind is None:
            raise SystemExit("diffusers has no image to image for this family")
        pipeline = kind(**pipeline.components)
    pipeline.set_progress_bar_config(disable=True)

    def sample(generator: torch.Generator) -> Image.Image:
        seeded = call | {"generator": generator}
        seeded = klein_from_picture(pipeline, seeded) if starts_by_hand else seeded
        picture: Image.Image = pipeline(**seeded).images[0]
        return picture

    return sample
