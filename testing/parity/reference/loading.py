"""Loads a model with diffusers, in f32."""

from pathlib import Path

import diffusers
import torch

from reference import clip_tokenizer


def variant(folder: Path) -> str | None:
    return "fp16" if any(folder.rglob("*.fp16.safetensors")) else None


def load_network(folder: str) -> diffusers.ModelMixin:
    return diffusers.AutoModel.from_pretrained(
        folder, variant=variant(Path(folder)), torch_dtype=torch.float32
    )


def load_pipeline(model: str) -> diffusers.DiffusionPipeline:
    """From a folder, a hub id, or a single file that lies in a folder of its configs."""
    path = Path(model)
    folder = path.parent if path.is_file() else path
    index = diffusers.DiffusionPipeline.load_config(str(folder) if path.exists() else model)
    options: dict[str, object] = {"torch_dtype": torch.float32, **clip_tokenizer.stand_ins(folder)}
    if index["_class_name"] in ("StableDiffusionPipeline", "LatentConsistencyModelPipeline"):
        options |= {"safety_checker": None, "feature_extractor": None}
    kind = getattr(diffusers, index["_class_name"])
    if path.is_file():
        return kind.from_single_file(model, config=str(folder), local_files_only=True, **options)
    return kind.from_pretrained(model, variant=variant(folder), **options)
