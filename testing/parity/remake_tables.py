#!/usr/bin/env python3
"""Computes the tables of crates/diffusion/tests/data again, and compares them with the files.

A line's inputs are read from the line, so a new one needs only those and then --write.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import diffusers
import numpy as np
import torch
from cases import HERE
from diffusers.pipelines.flux.pipeline_flux import calculate_shift
from diffusers.pipelines.flux2.pipeline_flux2_klein import compute_empirical_mu
from reference import clip_tokenizer, flow_schedulers, schedulers, trained_text
from verdict import Verdict, report

DATA = HERE / "../../crates/diffusion/tests/data"


def rounded(values: torch.Tensor, digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values.flatten().tolist()]


def noise(line: dict[str, Any]) -> dict[str, Any]:
    generator = torch.Generator().manual_seed(line["seed"])
    draws = [torch.randn(len(draw), generator=generator) for draw in line["draws"]]
    return {"seed": line["seed"], "draws": [rounded(draw, 7) for draw in draws]}


def tokens(line: list[Any]) -> list[Any]:
    return [line[0], clip_tokenizer.published()(line[0], add_special_tokens=False).input_ids]


def discrete(line: list[Any], strength: float) -> tuple[diffusers.SchedulerMixin, int]:
    """A line's scheduler, and how many of its steps the strength skips."""
    config, sampler, schedule, steps = line[:4]
    configs = json.loads((DATA / "scheduler-configs.json").read_text())
    scheduler = schedulers.make(configs[config], sampler, schedule)
    scheduler.set_timesteps(steps)
    return scheduler, steps - int(steps * strength)


def flow(line: list[Any], strength: float) -> tuple[diffusers.SchedulerMixin, int]:
    """As `discrete`, with the levels that diffusers' flow pipelines ask for."""
    name, sampler, schedule, steps = line[:4]
    model = json.loads((DATA / "flow-models.json").read_text())[name]
    scheduler = flow_schedulers.make(model["scheduler"], sampler, schedule, model.get("shift"))
    keys = "base_image_seq_len", "max_image_seq_len", "base_shift", "max_shift"
    mu = model.get("mu") or calculate_shift(model["tokens"], *map(scheduler.config.get, keys))
    if mu == "empirical":
        mu = compute_empirical_mu(model["tokens"], steps)
    sigmas = model.get("sample_sigmas") or np.linspace(1, 1 / steps, steps)
    scheduler.set_timesteps(sigmas=sigmas, mu=mu)
    # The flow schedulers lack these, or have another name for them.
    scheduler.init_noise_sigma = 1
    scheduler.scale_model_input = lambda sample, _: sample
    scheduler.add_noise = lambda clean, noise, at: scheduler.scale_noise(clean, at, noise)
    return scheduler, int(steps - steps * strength)


def sampled(
    line: list[Any],
    make: Callable[[list[Any], float], tuple[diffusers.SchedulerMixin, int]],
    masked: bool,
) -> list[Any]:
    """What `solve` in the diffusion crate's sampler tests computes."""
    steps, (scheduler, skipped) = line[3], make(line, 0.7 if masked else 1)
    timesteps = schedulers.start(scheduler, skipped)
    generator = torch.Generator().manual_seed(steps)
    first_noise = torch.randn(1, 1, 4, 4, generator=generator)
    picture = torch.full_like(first_noise, 0.5)
    sample = first_noise * scheduler.init_noise_sigma
    if masked:
        sample = scheduler.add_noise(picture, first_noise, timesteps[:1])
    for i, timestep in enumerate(timesteps):
        x = scheduler.scale_model_input(sample, timestep)
        output = 0.8 * x + 0.2 * torch.sin(x + timestep / 100) + 0.1 * masked * x.roll(-1)
        sample = schedulers.step(scheduler, output, timestep, sample, generator)
        if masked and i + 1 < len(timesteps):
            kept = scheduler.add_noise(picture, first_noise, timesteps[i + 1 : i + 2])
            sample = torch.where(torch.arange(4) % 2 == 1, kept, sample)
    total = round(timesteps.double().sum().item(), 3)
    return [*line[:4], len(timesteps), total, rounded(sample, 6)[:3]]


def hidden_states(line: dict[str, Any]) -> dict[str, Any]:
    ids, states = trained_text.hidden_states(line, torch.float64)
    return line | {"ids": ids, "states": rounded(states.flatten()[:: trained_text.STRIDE], 7)}


TABLES: dict[str, Callable[[Any], Any]] = {
    "noise.jsonl": noise,
    "tokens.jsonl": tokens,
    "tokens-qwen-t5.jsonl": trained_text.tokens,
    "hidden-states.jsonl": hidden_states,
    "samplers.jsonl": partial(sampled, make=discrete, masked=False),
    "samplers-masked.jsonl": partial(sampled, make=discrete, masked=True),
    "flow-samplers.jsonl": partial(sampled, make=flow, masked=False),
    "flow-samplers-masked.jsonl": partial(sampled, make=flow, masked=True),
}


def agree(new: object, old: object) -> bool:
    if isinstance(new, dict) and isinstance(old, dict):
        return agree(list(new.values()), list(old.values()))
    if isinstance(new, list) and isinstance(old, list):
        return len(new) == len(old) and all(map(agree, new, old))
    if isinstance(new, float) and isinstance(old, float):
        return bool(np.isclose(new, old, rtol=1e-5, atol=1e-5))
    return new == old


def remake(name: str, compute: Callable[[Any], Any], write: bool) -> Verdict:
    old = [json.loads(line) for line in (DATA / name).read_bytes().splitlines()]
    new = list(map(compute, old))
    if write:
        lines = (json.dumps(line, ensure_ascii=False, separators=(",", ":")) for line in new)
        (DATA / name).write_bytes("".join(f"{line}\n" for line in lines).encode())
        return Verdict(True, "written")
    wrong = [f"\n{b} is now {a}" for a, b in zip(new, old, strict=True) if not agree(a, b)]
    return Verdict(not wrong, f"{len(old) - len(wrong)} of {len(old)} lines{''.join(wrong)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the committed files")
    write = parser.parse_args().write
    return report((name, remake(name, compute, write)) for name, compute in TABLES.items())


if __name__ == "__main__":
    raise SystemExit(main())
