#!/usr/bin/env python3
"""Computes the tables of other tools' samplers and noise again, and compares them with the files.

A line's inputs are read from the line, so a new one needs only those and then --write.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from reference.comfyui import ComfyUi
from reference.toy import Case, Toy
from reference.webui import WebUi
from remake_tables import DATA, remake, rounded
from verdict import report


def sampled(case: Case, webui: WebUi, comfyui: ComfyUi) -> Case:
    tools = {"k-diffusion": webui.sample_plainly, "webui": webui.sample, "comfyui": comfyui.sample}
    configs = json.loads((DATA / "flow-models.json").read_text())
    configs |= json.loads((DATA / "scheduler-configs.json").read_text())
    toy = Toy()
    result = tools[case["by"]](case, configs[case["model"]], toy).permute(0, 2, 3, 1)
    calls = {"calls": len(toy.timesteps), "timesteps": round(sum(toy.timesteps), 3)}
    return case | calls | {"result": rounded(result, 6)[:4]}


def gpu_noise(line: list[Any], webui: WebUi) -> list[Any]:
    seed, length = line[:2]
    generator = webui.rng.rng_philox.Generator(seed)
    draws = [torch.asarray(generator.randn([length]))[:: length // 4] for _ in range(3)]
    return [seed, length, [rounded(draw, 7) for draw in draws]]


def brownian_noise(line: list[Any], webui: WebUi) -> list[Any]:
    source, seed, (most, least), spans = line[:4]
    webui.choose_noise(source)
    path = webui.sampling.BrownianTreeNoiseSampler(torch.zeros(16), least, most, seed)
    return [*line[:4], [rounded(path(*span), 7)[:3] for span in spans]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("webui", type=Path, help="a checkout of AUTOMATIC1111's web UI")
    parser.add_argument("comfyui", type=Path, help="a checkout of ComfyUI")
    parser.add_argument("--write", action="store_true", help="replace the committed files")
    args = parser.parse_args()
    comfyui, webui = ComfyUi(args.comfyui), WebUi(args.webui)
    tables: dict[str, Callable[[Any], Any]] = {
        "tool-samplers.jsonl": partial(sampled, webui=webui, comfyui=comfyui),
        "noise-gpu.jsonl": partial(gpu_noise, webui=webui),
        "noise-brownian.jsonl": partial(brownian_noise, webui=webui),
    }
    return report((name, remake(name, compute, args.write)) for name, compute in tables.items())


if __name__ == "__main__":
    raise SystemExit(main())
