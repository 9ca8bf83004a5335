"""The example workflows at a small size, variants of them, and their twins of stock nodes."""

import copy
import json
from pathlib import Path
from typing import Any

Workflow = dict[str, dict[str, Any]]

EXAMPLES = Path(__file__).parents[2] / "python/inkwash/comfyui/workflows"
# The latents have odd sides, which UNets and Z-Image have to round.
SMALL = {"width": 88, "height": 56}
STOCK = {
    "InkwashCheckpointLoader": "CheckpointLoaderSimple",
    "InkwashDiffusionModelLoader": "UNETLoader",
    "InkwashLoraLoader": "LoraLoader",
    "InkwashVAEDecode": "VAEDecode",
    "InkwashVAEEncode": "VAEEncode",
    "InkwashVAELoader": "VAELoader",
}


def example(name: str) -> Workflow:
    workflow: Workflow = json.loads((EXAMPLES / f"{name}.json").read_text())
    workflow = changed(changed(workflow, "Empty", **SMALL), "KSampler", steps=3)
    return changed(workflow, "Inkwash", device="cpu", precision="f32")


def changed(workflow: Workflow, kind: str, **inputs: object) -> Workflow:
    """Sets those of `inputs` that the nodes have whose class starts with `kind`."""
    workflow = copy.deepcopy(workflow)
    for node in workflow.values():
        if node["class_type"].startswith(kind):
            node["inputs"] |= {name: inputs[name] for name in inputs.keys() & node["inputs"]}
    return workflow


def sampler_input(workflow: Workflow, name: str) -> object:
    (sampler,) = (node for node in workflow.values() if node["class_type"] == "KSampler")
    return sampler["inputs"][name]


def added(workflow: Workflow, key: str, kind: str, **inputs: object) -> Workflow:
    return workflow | {key: {"class_type": kind, "inputs": inputs}}


def patched(workflow: Workflow, kind: str, **inputs: object) -> Workflow:
    """With a node between the model and the sampler."""
    workflow = added(workflow, "patch", kind, model=sampler_input(workflow, "model"), **inputs)
    return changed(workflow, "KSampler", model=["patch", 0])


def files_of(workflow: Workflow) -> list[str]:
    values = (value for node in workflow.values() for value in node["inputs"].values())
    return [value for value in values if str(value).endswith(".safetensors")]


def stock(workflow: Workflow) -> Workflow:
    """Line art stays ours, since ComfyUI has none."""
    workflow = copy.deepcopy(workflow)
    for node in workflow.values():
        kind, inputs = node["class_type"], node["inputs"]
        if kind == "InkwashLcmGuidance":
            workflow[inputs["model"][0]]["inputs"]["unet_name"] = "lcm-folded.safetensors"
            node |= {"class_type": "ModelSamplingDiscrete"}
            node["inputs"] = {"model": inputs["model"], "sampling": "eps", "zsnr": False}
        elif kind in STOCK:
            own = {name: inputs[name] for name in inputs.keys() - {"device", "precision", "batch"}}
            node |= {"class_type": STOCK[kind], "inputs": own}
            if kind == "InkwashDiffusionModelLoader":
                own["weight_dtype"] = "default"
            if kind == "InkwashLoraLoader" and "clip" not in own:
                node["class_type"] = "LoraLoaderModelOnly"
                del own["strength_clip"]
    return workflow


def inpainting() -> Workflow:
    """Nine channels, and our VAE in a stock node."""
    workflow = changed(example("sd15"), "Inkwash", ckpt_name="sd15-inpainting.safetensors")
    workflow = added(workflow, "picture", "LoadImage", image="example.png")
    workflow = added(workflow, "mask", "ImageToMask", image=["picture", 0], channel="green")
    inputs = {"pixels": ["picture", 0], "vae": ["1", 2], "mask": ["mask", 0], "grow_mask_by": 0}
    workflow = added(workflow, "latent", "VAEEncodeForInpaint", **inputs)
    return changed(workflow, "KSampler", latent_image=["latent", 0])


def traced(kind: str, **inputs: object) -> Workflow:
    """The example of a ControlNet, with another node for its lines."""
    workflow = example("sd15-line-art-controlnet")
    (key,) = (key for key, node in workflow.items() if node["class_type"] == "InkwashLineArt")
    return added(workflow, key, kind, image=workflow[key]["inputs"]["image"], **inputs)


def compared() -> dict[str, Workflow]:
    """All that must give the stock nodes' picture, with those of one model together."""
    cases = {file.stem: example(file.stem) for file in EXAMPLES.glob("*.json")}
    lora = {"lora_name": "klein_style.safetensors", "strength_model": 0.7, "strength_clip": 1.0}
    adapter = {"ckpt_name": "sd15-full.safetensors", "control_net_name": "t2i-adapter.safetensors"}
    cases |= {
        "sd15-plain": changed(cases["sd15-lora"], "Inkwash", strength_model=0, strength_clip=0),
        "sd15-six-rows-by-four": changed(cases["sd15"], "", batch_size=3, batch=4),
        "sd15-sketch-controlnet": traced("InkwashSketch"),
        "sd15-canny-controlnet": traced("InkwashCanny", low=100, high=200),
        "sd15-t2i-adapter": changed(
            cases["sd15-line-art-controlnet"], "", **adapter, width=64, height=64
        ),
        "sd15-inpainting": inpainting(),
        "klein-lora": patched(cases["klein"], "InkwashLoraLoader", **lora),
        "klein-edit-guided": changed(cases["klein-edit"], "", batch_size=2, cfg=3.0),
    }
    return dict(sorted(cases.items()))


def refused() -> dict[str, Workflow]:
    """Stock nodes that would change the network. Each must end in an error."""
    plain = example("sd15")
    lora = {"lora_name": "sd15_style.safetensors", "strength_model": 1.0}
    hooked = added(plain, "hook", "CreateHookLora", **lora, strength_clip=0.0)
    hook = {"cond_NEW": sampler_input(plain, "positive"), "hooks": ["hook", 0]}
    hooked = added(
        hooked, "set", "ConditioningSetProperties", **hook, strength=1.0, set_cond_area="default"
    )
    merged = added(plain, "merge", "ModelMergeSimple", model1=["1", 0], model2=["1", 0], ratio=0.5)
    patches: dict[str, dict[str, Any]] = {
        "LoraLoaderModelOnly": lora,
        "LoraLoaderBypassModelOnly": lora,
        "FreeU_V2": {"b1": 1.3, "b2": 1.4, "s1": 0.9, "s2": 0.2},
        "PerturbedAttentionGuidance": {"scale": 3.0},
        "TomePatchModel": {"ratio": 0.3},
        "UNetSelfAttentionMultiply": {"q": 1.1, "k": 1.0, "v": 1.0, "out": 1.0},
    }
    return {kind: patched(plain, kind, **inputs) for kind, inputs in patches.items()} | {
        "CreateHookLora": changed(hooked, "KSampler", positive=["set", 0]),
        "ModelMergeSimple": changed(merged, "KSampler", model=["merge", 0]),
        "ModelSave": added(
            {"1": plain["1"]}, "2", "ModelSave", model=["1", 0], filename_prefix="x"
        ),
    }
