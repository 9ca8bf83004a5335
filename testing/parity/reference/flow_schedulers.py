"""diffusers' solver for each sampler, on the noise levels that a flow model's pipeline asks for."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import diffusers
import torch

from reference import schedulers

FLOW = {"use_flow_sigmas": True, "prediction_type": "flow_prediction"}
SOLVERS: dict[str, Callable[[], diffusers.SchedulerMixin]] = {
    "euler-a": diffusers.LTXEulerAncestralRFScheduler,
    "heun": diffusers.FlowMatchHeunDiscreteScheduler,
    "dpm++2m": partial(diffusers.DPMSolverMultistepScheduler, **FLOW),
    "dpm++2m-sde": partial(
        diffusers.DPMSolverMultistepScheduler, algorithm_type="sde-dpmsolver++", **FLOW
    ),
    "unipc": partial(diffusers.UniPCMultistepScheduler, **FLOW),
    "lcm": diffusers.FlowMatchLCMScheduler,
}


class Solved(diffusers.FlowMatchEulerDiscreteScheduler):
    """Euler's levels with another class's steps, since few of those accept a list of levels."""

    solver: diffusers.SchedulerMixin

    def set_timesteps(
        self,
        num_inference_steps: int | None = None,
        device: object = None,
        sigmas: object = None,
        mu: float | None = None,
    ) -> None:
        super().set_timesteps(num_inference_steps, device, sigmas, mu)
        levels = self.sigmas[:-1].clone()
        self.solver.set_timesteps(len(levels))
        if isinstance(self.solver, diffusers.UniPCMultistepScheduler):
            levels[0] = min(levels[0], 1 - 1e-6)
        self.order = self.solver.order
        levels = levels.repeat_interleave(self.order)[self.order - 1 :]
        self.timesteps = self.solver.timesteps = levels * self.config.num_train_timesteps
        self.sigmas: torch.Tensor = torch.cat([levels, torch.zeros(1)])
        self.solver.sigmas = self.sigmas

    def step(
        self,
        output: torch.Tensor,
        timestep: torch.Tensor,
        sample: torch.Tensor,
        generator: torch.Generator | None = None,
        return_dict: bool = True,
    ) -> diffusers.schedulers.scheduling_utils.SchedulerOutput:
        if self.step_index is None:
            self._step_index = self.begin_index or 0
            self.solver.set_begin_index(self.step_index)
        self._step_index += 1
        sample = schedulers.step(self.solver, output, timestep, sample, generator)
        # It is a tuple too, for those who ask for one.
        return diffusers.schedulers.scheduling_utils.SchedulerOutput(sample)


def make(
    config: Mapping[str, Any], sampler: str | None, schedule: str | None, shift: float | None
) -> diffusers.SchedulerMixin:
    changes: dict[str, object] = {f"use_{schedule}_sigmas": True} if schedule else {}
    if shift:
        changes |= {"shift": shift, "use_dynamic_shifting": False}
    if sampler in (None, "own", "euler", "ddim"):
        return diffusers.FlowMatchEulerDiscreteScheduler.from_config(config, **changes)
    scheduler = Solved.from_config(config, **changes)
    scheduler.solver = SOLVERS[sampler]()
    return scheduler
