"""diffusers' scheduler for each sampler and schedule, as docs/samplers.md pairs them."""

import inspect
from collections.abc import Mapping

import diffusers
import torch

SAMPLERS = {
    "ddpm": "DDPMScheduler",
    "ddim": "DDIMScheduler",
    "pndm": "PNDMScheduler",
    "euler": "EulerDiscreteScheduler",
    "euler-a": "EulerAncestralDiscreteScheduler",
    "heun": "HeunDiscreteScheduler",
    "dpm++2m": "DPMSolverMultistepScheduler",
    "dpm++2m-sde": "DPMSolverMultistepScheduler",
    "unipc": "UniPCMultistepScheduler",
    "lcm": "LCMScheduler",
    "dpm2": "KDPM2DiscreteScheduler",
    "dpm2-a": "KDPM2AncestralDiscreteScheduler",
    "lms": "LMSDiscreteScheduler",
    "deis": "DEISMultistepScheduler",
    "tcd": "TCDScheduler",
}
SPACINGS = ["leading", "trailing", "linspace"]
SCHEDULES = [*SPACINGS, "karras", "exponential"]


def make(
    config: Mapping[str, object], sampler: str | None, schedule: str | None
) -> diffusers.SchedulerMixin:
    changes: dict[str, object] = {}
    if sampler == "pndm":
        changes["skip_prk_steps"] = True
    if sampler == "dpm++2m-sde":
        changes["algorithm_type"] = "sde-dpmsolver++"
    if schedule in SPACINGS:
        changes["timestep_spacing"] = schedule
    elif schedule:
        changes[f"use_{schedule}_sigmas"] = True
    name = SAMPLERS[sampler] if sampler else str(config["_class_name"])
    return getattr(diffusers, name).from_config(config, **changes)


def start(scheduler: diffusers.SchedulerMixin, skipped_steps: int) -> torch.Tensor:
    """The timesteps that remain, as in diffusers' image-to-image pipelines."""
    if hasattr(scheduler, "set_begin_index"):
        scheduler.set_begin_index(skipped_steps * scheduler.order)
    return scheduler.timesteps[skipped_steps * scheduler.order :]


def step(
    scheduler: diffusers.SchedulerMixin,
    output: torch.Tensor,
    timestep: torch.Tensor,
    sample: torch.Tensor,
    generator: torch.Generator | None,
) -> torch.Tensor:
    draws = "generator" in inspect.signature(scheduler.step).parameters
    extra = {"generator": generator} if draws else {}
    return scheduler.step(output, timestep, sample, **extra).prev_sample
