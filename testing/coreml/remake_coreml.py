#!/usr/bin/env python3
"""Makes the expected results again with PyTorch, and compares them with the committed ones. It also
checks the interpreter on a UNet that coremltools converts."""

import argparse
import copy
import json
import logging
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import diffusers
import numpy as np
import torch
from conversion import Named, convert, every_op
from exports import CASES, CONTEXT, EXPECTED, F16_ERROR, OUTPUT, UNROUNDED_ERROR, Case, seeded
from interpreter import error, run
from mil_ops import Tensor
from mlpackage import load

# What is compared, its relative error, and the limit.
Finding = tuple[str, float, float]


def load_network(folder: Path) -> diffusers.ModelMixin:
    variant = "fp16" if any(folder.glob("*.fp16.safetensors")) else None
    return diffusers.AutoModel.from_pretrained(
        str(folder), variant=variant, torch_dtype=torch.float32
    )


def load_unet(case: Case, folder: Path) -> diffusers.ModelMixin:
    """In f32, with the LoRAs merged and then the weights rounded to f16, as an export has them."""
    model, extras = case.checkpoint(folder)
    unet = load_network(model / "unet")
    is_xl = unet.config.get("addition_embed_type")
    loader = diffusers.StableDiffusionXLPipeline if is_xl else diffusers.StableDiffusionPipeline
    for name in case.loras:
        tensors, alphas = loader.lora_state_dict(str(extras), weight_name=f"{name}.safetensors")
        loader.load_lora_into_unet(tensors, alphas, unet, adapter_name=name)
    if case.loras:
        unet.set_adapters(list(case.loras), list(case.loras.values()))
        unet.fuse_lora()
        unet.unload_lora()
    return unet.half().float()


def call(network: diffusers.ModelMixin, inputs: Named, **options: object) -> torch.Tensor:
    """Passes inputs that have Core ML's names."""
    rest = dict(inputs)
    residuals = [rest.pop(name) for name in inputs if name.startswith("additional_residual")]
    if residuals:
        options["down_block_additional_residuals"] = residuals[:-1]
        options["mid_block_additional_residual"] = residuals[-1]
    if "time_ids" in rest:
        options["added_cond_kwargs"] = {key: rest.pop(key) for key in ("time_ids", "text_embeds")}
    return network(**rest, **options, return_dict=False)


def predict(unet: diffusers.ModelMixin, inputs: dict[str, Tensor]) -> Tensor:
    tensors = {name: torch.from_numpy(value).to(unet.dtype) for name, value in inputs.items()}
    return np.asarray(call(unet, tensors)[0].float())


def input_shapes(case: Case, unet: diffusers.ModelMixin, folder: Path) -> dict[str, list[int]]:
    """From diffusers' config, and for the residuals from a run of its ControlNet."""
    config = unet.config
    context = config.get("cross_attention_dim")
    scale = 8 if context else 1
    rows = {"sample": [config.in_channels, case.height // scale, case.width // scale]}
    rows["timestep"] = []
    if context:
        rows[CONTEXT] = [77, context]
    if config.get("time_cond_proj_dim"):
        rows["timestep_cond"] = [config.time_cond_proj_dim]
    if config.get("addition_embed_type"):
        pooled = config.projection_class_embeddings_input_dim - 6 * config.addition_time_embed_dim
        rows |= {"time_ids": [6], "text_embeds": [pooled]}
    shapes = {name: [case.batch, *row] for name, row in rows.items()}
    if case.control:
        controlnet = load_network(case.checkpoint(folder)[1] / "controlnet")
        zeros = {name: torch.zeros(shape) for name, shape in shapes.items()}
        hint = torch.zeros(case.batch, 3, case.height, case.width)
        skips, middle = call(controlnet, zeros, controlnet_cond=hint)
        shapes |= {f"additional_residual_{i}": [*x.shape] for i, x in enumerate([*skips, middle])}
    return shapes


def remake_case(case: Case, folder: Path, write: bool) -> Iterator[Finding]:
    unet = load_unet(case, folder)
    shapes = input_shapes(case, unet, folder)
    inputs, listing = case.draw(shapes), EXPECTED / f"{case.name}.json"
    output = predict(unet, inputs)
    if write:
        listing.write_text(json.dumps(shapes) + "\n")
        np.save(EXPECTED / f"{case.name}.npy", output)
    assert json.loads(listing.read_text()) == shapes, f"{listing} has other inputs"
    yield f"{case.name}: the committed output", error(case.expected(), output), UNROUNDED_ERROR
    in_f16 = predict(copy.deepcopy(unet).half(), inputs)
    yield f"{case.name}: diffusers in f16", error(in_f16, output), F16_ERROR


def remake_every_op(folder: Path, write: bool) -> Iterator[Finding]:
    inputs = {"x": seeded("x", [2, 4, 3, 5]).astype(np.float32)}
    outputs = {name: y.numpy() for name, y in every_op(torch.from_numpy(inputs["x"])).items()}
    package = convert(lambda tensors: every_op(tensors["x"]), inputs, folder / "ops.mlpackage")
    if write:
        shutil.rmtree(EXPECTED / package.name, ignore_errors=True)
        unread = shutil.ignore_patterns("executorch_debug_*")
        shutil.copytree(package, EXPECTED / package.name, ignore=unread)
        np.savez_compressed(EXPECTED / "ops.npz", x=inputs["x"], **outputs)
    sources = {
        "the committed outputs": np.load(EXPECTED / "ops.npz"),
        "the committed program": run(load(EXPECTED / package.name).main, inputs),
        "a new conversion": run(load(package).main, inputs),
    }
    for source, found in sources.items():
        worst = max(error(found[name], output) for name, output in outputs.items())
        yield f"every op: {source}", worst, UNROUNDED_ERROR


def converted_unet(case: Case, folder: Path) -> Iterator[Finding]:
    unet = load_unet(case, folder)
    inputs = {name: value.astype(np.float32) for name, value in case.inputs().items()}
    package = folder / "converted.mlpackage"
    convert(lambda tensors: {OUTPUT: call(unet, tensors)[0]}, inputs, package, unet)
    found = run(load(package).main, inputs)[OUTPUT]
    yield f"{case.name}: coremltools' conversion", error(found, case.expected()), UNROUNDED_ERROR


def findings(folder: Path, write: bool) -> Iterator[Finding]:
    yield from remake_every_op(folder, write)
    for case in CASES.values():
        yield from remake_case(case, folder, write)
    yield from converted_unet(CASES["sdxl"], folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the committed files")
    write, passes = parser.parse_args().write, []
    # The libraries remark on each key that a synthetic config leaves out, and on each traced size.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        for what, found, limit in findings(Path(folder), write):
            passes.append(found <= limit)
            print(f"{'pass' if passes[-1] else 'FAIL'}  {what:<40}{found:.1e}", flush=True)
    print(f"{sum(passes)} of {len(passes)} passed")
    return 0 if all(passes) else 1


if __name__ == "__main__":
    raise SystemExit(main())
