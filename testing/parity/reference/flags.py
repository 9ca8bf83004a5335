"""The flags that the reference understands. Any other is an error, and so is never ignored."""

import argparse

from reference.schedulers import SAMPLERS, SCHEDULES


def add_generate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("prompt", nargs="?")
    add("-n", "--negative-prompt")
    add("-m", "--model", default="google/ddpm-cifar10-32")
    add("-W", "--width", type=int)
    add("-H", "--height", type=int)
    add("--seed", type=int, required=True)
    add("--steps", type=int, default=20)
    add("--count", type=int, default=1)
    add("--batch", type=int, help="changes no picture")
    add("--guidance", type=float)
    add("--guidance-rescale", type=float)
    add("--true-guidance", type=float)
    add("--shift", type=float)
    add("--sampler", choices=SAMPLERS)
    add("--schedule", choices=SCHEDULES)
    add("--eta", type=float)
    add("--clip-skip", type=int)
    add("--vae")
    add("--init-image")
    add("--strength", type=float, default=0.75)
    add("--mask")
    add("--seamless", choices=["x", "y", "xy"])
    add("--reference-image", action="append")
    add("--reference-size", type=int)
    for name in "lora", "embedding", "controlnet", "control-image", "control-preprocess":
        add(f"--{name}", action="append")
    for name in "control-scale", "control-start", "control-end":
        add(f"--{name}", action="append", type=float)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="reference")
    commands = parser.add_subparsers(dest="command", required=True)
    add_generate(commands.add_parser("generate", allow_abbrev=False))
    lineart = commands.add_parser("lineart", allow_abbrev=False)
    lineart.add_argument("picture")
    lineart.add_argument("--mode", default="nedt")
    lineart.add_argument("--sigma", type=float)
    return parser.parse_args(arguments)


def refuse(flags: argparse.Namespace, names: str) -> None:
    for name in names.split():
        if getattr(flags, name.replace("-", "_")) is not None:
            raise SystemExit(f"the reference has no {name} for this model")
