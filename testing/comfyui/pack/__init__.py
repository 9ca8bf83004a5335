"""Nodes that only the check uses. It puts this folder among ComfyUI's custom nodes."""

import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import folder_paths
import safetensors.torch
from comfy.model_patcher import ModelPatcher

from .models import FILES, narrow_qwen

narrow_qwen()


class WriteModel:
    """Writes one of the synthetic files, unless it is there."""

    RETURN_TYPES, FUNCTION, OUTPUT_NODE = (), "run", True

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:
        return {"required": {"name": (list(FILES),)}}

    def run(self, name: str) -> tuple[()]:
        folder, tensors = FILES[name]
        file = Path(folder_paths.models_dir, folder, name)
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            whole = {key: tensor.contiguous().clone() for key, tensor in tensors().items()}
            safetensors.torch.save_file(whole, file.with_suffix(".partial"))
            file.with_suffix(".partial").rename(file)
        return ()


class TimeSteps:
    """Writes the seconds of each step but the first, which loads the model, to `steps.txt`."""

    RETURN_TYPES, FUNCTION = ("MODEL",), "run"

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:
        return {"required": {"model": ("MODEL",)}}

    def run(self, model: ModelPatcher) -> tuple[ModelPatcher]:
        ends = []

        def note(step: dict[str, object]) -> object:
            ends.append(time.perf_counter())
            seconds = " ".join(str(end - start) for start, end in pairwise(ends))
            Path(folder_paths.get_output_directory(), "steps.txt").write_text(seconds)
            return step["denoised"]

        model = model.clone()
        model.set_model_sampler_post_cfg_function(note)
        return (model,)


NODE_CLASS_MAPPINGS = {"WriteModel": WriteModel, "TimeSteps": TimeSteps}
