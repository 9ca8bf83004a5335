"""diffusers' own pipelines, with our denoiser in place of their UNet. They need PyTorch."""

import diffusers
import inkwash
import numpy as np
import pytest
import torch

UNUSED = ("text_encoder", "text_encoder_2", "tokenizer", "tokenizer_2", "safety_checker")


def replace_unet(pipeline, denoiser):
    """As in docs/python.md."""

    def forward(sample, timestep, encoder_hidden_states, **more):
        added = more.get("added_cond_kwargs") or {}
        skips = more.get("down_block_additional_residuals")
        output = denoiser(
            sample,
            timestep,
            encoder_hidden_states,
            pooled=added.get("text_embeds"),
            sizes=added.get("time_ids"),
            guidance=more.get("timestep_cond"),
            residuals=[*skips, more["mid_block_additional_residual"]] if skips else [],
        )
        return (torch.from_numpy(output),)

    pipeline.unet.forward = forward


def load(folder):
    index = diffusers.DiffusionPipeline.load_config(folder)
    unused = dict.fromkeys([name for name in UNUSED if name in index])
    if "text_encoder_2" not in index:
        unused |= {"safety_checker": None, "feature_extractor": None}
    variant = "fp16" if any(folder.rglob("*.fp16.*")) else None
    return diffusers.DiffusionPipeline.from_pretrained(
        folder, variant=variant, torch_dtype=torch.float32, **unused
    )


def check(pipeline, folder, **call):
    """Three guided pictures are six rows, which leave the second chunk of four half empty."""
    denoiser = inkwash.Denoiser(folder, batch=4, device="cpu")
    noise = torch.Generator().manual_seed(1)
    for start in "", "negative_":
        shape = 1, 154, denoiser.widths["context"]
        call[f"{start}prompt_embeds"] = torch.randn(shape, generator=noise)
        if width := denoiser.widths.get("pooled"):
            call[f"{start}pooled_prompt_embeds"] = torch.randn(1, width, generator=noise)
    call |= {"width": 40, "height": 24, "num_inference_steps": 3, "num_images_per_prompt": 3}

    def draw():
        return pipeline(**call, generator=noise.manual_seed(2), output_type="np").images

    expected = draw()
    replace_unet(pipeline, denoiser)
    for weight in pipeline.unet.parameters():
        weight.data.fill_(torch.nan)
    psnr = -10 * np.log10(np.square(draw() - expected).mean())
    assert psnr > 60 and expected.std() > 0.05


@pytest.mark.parametrize("name", ["tiny-sd1", "tiny-sd2", "tiny-sdxl", "tiny-lcm"])
def test_the_pipeline_makes_the_same_pictures(synthetic, name):
    check(load(synthetic(name)), synthetic(name))


def test_diffusers_controlnet_steers_our_denoiser(synthetic):
    folder = synthetic("tiny-sd1", extras=True)
    net = diffusers.ControlNetModel.from_pretrained(folder.with_name("extras") / "controlnet")
    parts = load(folder).components
    pipeline = diffusers.StableDiffusionControlNetPipeline(**parts, controlnet=net)
    check(pipeline, folder, image=torch.rand(1, 3, 24, 40, generator=torch.manual_seed(3)))
