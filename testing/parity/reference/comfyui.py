"""Runs ComfyUI's samplers and schedules on a toy model."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from diffusers.pipelines.flux.pipeline_flux import calculate_shift

from .toy import SHAPE, Case, Toy, picture

NAMES = {
    "euler-a": "euler_ancestral",
    "euler-cfg++": "euler_ancestral_cfg_pp",
    "res-multistep": "res_multistep_ancestral",
    "dpm2": "dpm_2",
    "dpm2-a": "dpm_2_ancestral",
    "dpm++2s-a": "dpmpp_2s_ancestral",
    "dpm++2m": "dpmpp_2m",
    "dpm++sde": "dpmpp_sde",
    "dpm++2m-sde": "dpmpp_2m_sde",
    "dpm++2m-sde-heun": "dpmpp_2m_sde_heun",
    "dpm++3m-sde": "dpmpp_3m_sde",
    "er-sde": "er_sde",
    "pndm": "ipndm",
    "leading": "ddim_uniform",
    "sgm-uniform": "sgm_uniform",
    "kl-optimal": "kl_optimal",
}
WITHOUT_ETA = {"euler-cfg++": "euler_cfg_pp", "res-multistep": "res_multistep"}


class Guider:
    """Stands in for the guider, the model and its patcher, as far as a sampler looks at them."""

    def __init__(self, levels: torch.nn.Module, toy: Toy, time_scale: float) -> None:
        self.model_sampling, self.toy, self.time_scale = levels, toy, time_scale
        self.inner_model = self.model_patcher = self

    def get_model_object(self, _name: str) -> torch.nn.Module:
        return self.model_sampling

    def __call__(
        self, x: torch.Tensor, sigma: torch.Tensor, model_options: dict[str, Any], seed: int
    ) -> torch.Tensor:
        levels = self.model_sampling
        seen = levels.calculate_input(sigma, x)
        outputs = self.toy(seen, levels.timestep(sigma) * self.time_scale), self.toy.negative(seen)
        clean, negative = (levels.calculate_denoised(sigma, output, x) for output in outputs)
        hooks: list[Callable[..., None]] = model_options.get("sampler_post_cfg_function", [])
        for hook in hooks:
            hook({"denoised": clean, "uncond_denoised": negative})
        return clean


class ComfyUi:
    def __init__(self, folder: Path) -> None:
        sys.path.insert(0, str(folder))
        import_module("comfy.cli_args").args.cpu = True
        self.samplers = import_module("comfy.samplers")
        self.models = import_module("comfy.model_sampling")
        self.aligned = import_module("comfy_extras.nodes_align_your_steps").AlignYourStepsScheduler

    def guider(self, name: str, config: dict[str, Any], toy: Toy) -> Guider:
        models, settings = self.models, {}
        if name == "z-image":
            kinds, settings = (models.ModelSamplingDiscreteFlow, models.CONST), config["scheduler"]
        elif name == "flux":
            kinds = models.ModelSamplingFlux, models.CONST
            settings = {"shift": calculate_shift(config["tokens"])}
        else:
            kinds = models.ModelSamplingDiscrete, models.V_PREDICTION if name == "v" else models.EPS
        levels = type("Levels", kinds, {})(SimpleNamespace(sampling_settings=settings))
        return Guider(levels, toy, 1000 if name == "flux" else 1)

    def sample(self, case: Case, config: dict[str, Any], toy: Toy) -> torch.Tensor:
        guider, steps = self.guider(case["model"], config, toy), case["steps"]
        names = NAMES if "eta" in case else NAMES | WITHOUT_ETA
        sampler, schedule = (names.get(case[key], case[key]) for key in ("sampler", "schedule"))
        if schedule == "align-your-steps":
            sigmas = self.aligned.execute("SDXL" if case["model"] == "sdxl" else "SD1", steps, 1)[0]
        else:
            sigmas = self.samplers.KSampler(guider, steps, "cpu", sampler, schedule).sigmas
        sigmas = sigmas[steps - int(steps * case.get("strength", 1)) :]
        noise = torch.randn(1, *SHAPE, generator=torch.manual_seed(steps))
        method = self.samplers.ksampler(sampler, {"eta": case["eta"]} if "eta" in case else {})
        extra = {"seed": steps, "model_options": {}}
        start = picture() * ("strength" in case)
        return method.sample(guider, sigmas, extra, None, noise, start, disable_pbar=True)
