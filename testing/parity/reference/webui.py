"""Runs k-diffusion's samplers, alone and as AUTOMATIC1111's web UI calls them, on a toy model."""

import sys
from collections import defaultdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import diffusers
import torch

from .toy import SHAPE, Case, Toy, picture

LABELS = {
    "euler": "Euler",
    "euler-a": "Euler a",
    "heun": "Heun",
    "lms": "LMS",
    "dpm2": "DPM2",
    "dpm2-a": "DPM2 a",
    "dpm++2m": "DPM++ 2M",
    "dpm++2s-a": "DPM++ 2S a",
    "dpm++sde": "DPM++ SDE",
    "dpm++2m-sde": "DPM++ 2M SDE",
    "dpm++2m-sde-heun": "DPM++ 2M SDE Heun",
    "dpm++3m-sde": "DPM++ 3M SDE",
}
SCHEDULES = {"linspace": "uniform", "leading": "ddim"}
# The parts of the web UI that its samplers import, and that need a running one.
UNUSED = "images sd_vae_approx sd_samplers sd_vae_taesd sd_models script_callbacks prompt_parser"


class Options(SimpleNamespace):
    """Any that is not set is 0, which is off."""

    def __getattr__(self, name: str) -> int:
        return 0


def package(name: str, folders: list[str]) -> ModuleType:
    """A package whose `__init__` does not run."""
    module = sys.modules[name] = ModuleType(name)
    module.__path__ = folders
    return module


class WebUi:
    def __init__(self, folder: Path) -> None:
        installed = find_spec("k_diffusion")
        assert installed and installed.submodule_search_locations, "install k-diffusion"
        package("k_diffusion", list(installed.submodule_search_locations))
        self.sampling = import_module("k_diffusion.sampling")
        self.external = import_module("k_diffusion.external")
        package("modules", [str(folder / "modules")])
        self.options = Options(eta_ancestral=1, s_noise=1, beta_dist_alpha=0.6, beta_dist_beta=0.6)
        cpu = torch.device("cpu")
        self.shared = MagicMock(opts=self.options, device=cpu)
        stand_ins = {name: MagicMock() for name in UNUSED.split()}
        stand_ins |= {"shared": self.shared, "devices": MagicMock(cpu=cpu, device=cpu)}
        for name, stand_in in stand_ins.items():
            sys.modules[f"modules.{name}"] = stand_in
            setattr(sys.modules["modules"], name, stand_in)
        self.rng = import_module("modules.rng")
        import_module("modules.sd_samplers_common")
        self.samplers = import_module("modules.sd_samplers_kdiffusion")

    def choose_noise(self, source: str) -> None:
        self.options.randn_source = {"cpu": "CPU", "gpu": "NV"}[source]

    def denoiser(self, config: dict[str, Any], toy: Toy) -> torch.nn.Module:
        alphas = diffusers.DDIMScheduler.from_config(config).alphas_cumprod
        is_v = config.get("prediction_type") == "v_prediction"
        kind = (
            self.external.DiscreteVDDPMDenoiser if is_v else self.external.DiscreteEpsDDPMDenoiser
        )
        return kind(toy, alphas, quantize=False)

    def sample(self, case: Case, config: dict[str, Any], toy: Toy) -> torch.Tensor:
        self.choose_noise(case.get("noise", "cpu"))
        self.options.eta_noise_seed_delta = case.get("ensd", 0)
        denoiser, seeds = self.denoiser(config, toy), [case["steps"]]
        self.shared.sd_model = SimpleNamespace(
            is_sdxl=case["model"] == "sdxl",
            create_denoiser=lambda: denoiser,
            model=SimpleNamespace(conditioning_key=None),
        )
        listed = self.samplers.k_diffusion_samplers_map[LABELS[case["sampler"]]]
        sampler = listed.constructor(self.shared.sd_model)
        sampler.config = listed
        # Guidance and prompts are not in question.
        sampler.model_wrap_cfg.forward = lambda x, sigma, **_: denoiser(x, sigma)
        other_seed, share = case.get("variation", (0, 0))
        schedule = case.get("schedule", "Automatic").replace("-", "_")
        job = Options(
            steps=case["steps"],
            scheduler=SCHEDULES.get(schedule, schedule),
            denoising_strength=case.get("strength"),
            eta=case.get("eta"),
            s_noise=1,
            all_seeds=seeds,
            batch_size=1,
            extra_generation_params=defaultdict(str),
            rng=self.rng.ImageRNG(SHAPE, seeds, [other_seed], share),
        )
        if "strength" not in case:
            return sampler.sample(job, job.rng.next(), None, None)
        steps = case["steps"] if case.get("hires") else None
        return sampler.sample_img2img(job, picture(), job.rng.next(), None, None, steps)

    def sample_plainly(self, case: Case, config: dict[str, Any], toy: Toy) -> torch.Tensor:
        """With k-diffusion alone. Steps go on with the generator that made the start."""
        self.choose_noise("cpu")
        setattr(self.sampling, "torch", torch)  # noqa: B010 (the web UI replaces it)
        denoiser, steps = self.denoiser(config, toy), case["steps"]
        least, most = denoiser.sigma_min.item(), denoiser.sigma_max.item()
        if "sigmas" in case:
            sigmas = torch.tensor([*case["sigmas"], 0])
        elif case["schedule"] == "normal":
            sigmas = denoiser.get_sigmas(steps)
        else:
            sigmas = getattr(self.sampling, f"get_sigmas_{case['schedule']}")(steps, least, most)
        table = {label: rest for label, *rest in self.samplers.samplers_k_diffusion}
        function, _, traits = table[LABELS[case["sampler"]]]
        extra = {
            key: value for key, value in (traits | case).items() if key in ("solver_type", "eta")
        }
        torch.manual_seed(steps)
        noise = torch.randn(1, *SHAPE)
        if traits.get("brownian_noise"):
            path = self.sampling.BrownianTreeNoiseSampler(noise, sigmas[-2], sigmas[0], steps)
            extra["noise_sampler"] = path
        sigmas = sigmas[steps - int(steps * case.get("strength", 1)) :]
        start = noise * sigmas[0] + picture() * ("strength" in case)
        return getattr(self.sampling, function)(denoiser, start, sigmas, disable=True, **extra)
