#!/usr/bin/env python3
"""Lists the tensors that diffusers and transformers save for each of the synthetic flow models'
networks, and compares the list with testing/synthetic/flow/tensors.txt."""

import argparse
import json
import math
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from cases import HERE
from reference import run
from safetensors.torch import load_file
from verdict import Verdict, report

FLOW = HERE / "../synthetic/flow"
HEADER = """\
# Written by testing/parity/remake_tensors.py. Under each network of parts.json: names, a shape, and
# the centre and half-width of the values. Braces expand as in a shell.
"""
# A larger network would not fit in memory, so its parameters stand for its file.
LARGEST_SAVED = 10**9
# A matrix keeps its input's deviation, unless its name matches one of these.
GAINS = {
    r"decoder\.conv_out": 0.6,  # Pictures stay inside the range of a pixel, where errors show.
    r"SelfAttention\.q": 0.3,  # T5 does not scale its scores.
    r"mod(ulations?)?[._]": 2.0,  # So that the gates let the blocks count.
}


def build(config: dict[str, Any]) -> torch.nn.Module:
    if "architectures" in config:
        kind = getattr(transformers, config["architectures"][0])
        return kind(kind.config_class.from_dict(config))
    return getattr(diffusers, config["_class_name"]).from_config(config)


def hollow(_module: torch.nn.Module, _name: str, weight: torch.Tensor) -> torch.Tensor:
    """Of a matrix, only the shape is needed."""
    is_kept = weight.ndim < 2 or weight.is_meta
    return weight if is_kept else torch.nn.Parameter(weight.to("meta"))


def saved_tensors(config: dict[str, Any]) -> dict[str, torch.Tensor]:
    with torch.nn.modules.module.register_module_parameter_registration_hook(hollow):
        outline = dict(build(config).named_parameters())
    if sum(weight.numel() for weight in outline.values()) > LARGEST_SAVED:
        return outline
    network = build(config)
    with tempfile.TemporaryDirectory() as folder:
        network.save_pretrained(folder)
        (file,) = Path(folder).glob("*.safetensors")
        return {name: tensor.clone() for name, tensor in load_file(file).items()}


def spread(name: str, initial: torch.Tensor) -> tuple[float, float]:
    """The centre and the half-width of a tensor's values."""
    if name.endswith("bias"):
        return 0, 0.1
    if re.search(r"(embed_tokens|embedding|pos_embed|shared|attention_bias)\.weight|_table", name):
        return 0, 1
    if initial.ndim < 2 or name.endswith("gamma"):
        # Some norms add 1 to their weight. Sharper attention makes a wrong position show.
        sharpening = 0.5 if re.search(r"norm_(added_)?[qk]\.|[qk]_norm", name) else 0
        return initial.flatten()[0].item() + sharpening, 0.3
    # Of a causal convolution in time, only the last frame meets a picture.
    inputs = initial[0, :, -1].numel() if initial.ndim == 5 else initial[0].numel()
    gain = next((gain for pattern, gain in GAINS.items() if re.search(pattern, name)), 1)
    return 0, float(f"{gain * math.sqrt(3 / inputs):.2g}")


def braced(words: list[str]) -> str:
    if len(words) > 2 and sorted(words) == sorted(map(str, range(len(words)))):
        return f"{{0..{len(words) - 1}}}"
    return f"{{{','.join(sorted(words))}}}" if words[1:] else words[0]


def patterns(names: list[str]) -> list[str]:
    """Joins the names that differ in one of their dotted words, for each word in turn."""
    split = [tuple(name.split(".")) for name in names]
    for i in range(max(map(len, split))):
        groups = defaultdict(list)
        for words in split:
            groups[words[:i], words[i + 1 :], i < len(words)].append("".join(words[i : i + 1]))
        split = [(*a, *[braced(each)] * long, *b) for (a, b, long), each in groups.items()]
    return sorted(map(".".join, split))


def lines(config: dict[str, Any]) -> Iterator[str]:
    alike = defaultdict(list)
    for name, tensor in saved_tensors(config).items():
        centre, half_width = spread(name, tensor)
        alike[f"[{','.join(map(str, tensor.shape))}] {centre:g} {half_width:g}"].append(name)
    return (f"{pattern} {rest}\n" for rest, names in alike.items() for pattern in patterns(names))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the committed file")
    write, file, text = parser.parse_args().write, FLOW / "tensors.txt", HEADER
    run.silence()
    for name, config in json.loads((FLOW / "parts.json").read_text()).items():
        if "architectures" in config or re.search("Model|Autoenc", config.get("_class_name", "")):
            text += f"\n{name}\n{''.join(sorted(lines(config)))}"
    if write:
        file.write_text(text)
    same = file.read_text() == text
    return report([(file.name, Verdict(same, "identical" if same else "differs"))])


if __name__ == "__main__":
    raise SystemExit(main())
