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


def load_modular(folder: str) -> diffusers.ModularPipeline:
    """FLUX 3, with the prompt read as typed."""
    blocks = diffusers.ModularPipeline.from_pretrained(folder).blocks
    del blocks.sub_blocks["prompt_upsampler"]
    pipeline = blocks.init_pipeline(folder)
    pipeline.load_components(dtype=torch.float32)
    return pipeline


def load_pipeline(model: str) -> diffusers.DiffusionPipeline:
    """From a folder, a hub id, or a single file that lies in a folder of its configs."""
    path = Path(model)
    if (path / "modular_model_index.json").exists():
        return load_modular(model)
    folder = path.parent if path.is_file() else path
    index = diffusers.DiffusionPipeline.load_config(str(folder) if path.exists() else model)
    options: dict[str, object] = {"torch_dtype": torch.float32, **clip_tokenizer.stand_ins(folder)}
    if index["_class_name"] in ("StableDiffusionPipeline", "LatentConsistencyModelPipeline"):
        options |= {"safety_checker": None, "feature_extractor": None}
    kind = getattr(diffusers, index["_class_name"])
    if path.is_file():
        return kind.from_single_file(model, config=str(folder), local_files_only=True, **options)
    return kind.from_pretrained(model, variant=variant(folder), **options)


def add_loras(pipeline: diffusers.DiffusionPipeline, loras: list[str]) -> None:
    names, scales = [], []
    for i, lora in enumerate(loras):
        path, scale = (lora, "1") if Path(lora).exists() else lora.rsplit(":", 1)
        names.append(f"adapter_{i}")
        scales.append(float(scale))
        pipeline.load_lora_weights(path, adapter_name=names[-1])
    pipeline.set_adapters(names, scales)
