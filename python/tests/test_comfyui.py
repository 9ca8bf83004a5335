"""The logic of ComfyUI's nodes. `cargo xtask comfyui` runs them in the real program."""

import subprocess
import sys
from pathlib import Path

import inkwash
import numpy as np
import pytest
from conftest import noise, waves
from inkwash.comfyui import pictures
from inkwash.comfyui.call import Adapted, Unsupported
from PIL import Image

PACKAGE = Path(pictures.__file__).parent
LATENTS, TIMESTEPS = noise(1, 3, 4, 2, 3), np.float32([999, 500.5, 3])


@pytest.fixture
def load(synthetic):
    return lambda name: Adapted(inkwash.Denoiser(synthetic(name, extras=True), device="cpu"))


def context(adapted, tokens=77):
    return noise(2, 3, tokens, adapted.denoiser.widths["context"])


def predict(adapted, latents=LATENTS, timesteps=TIMESTEPS, control=None, options=None, **more):
    return adapted.predict(latents, timesteps, context(adapted), control, options or {}, more)


def differ(a, b):
    return np.abs(a - b).max() > 1e-3


def test_long_prompts_and_each_rows_timestep_count(load):
    sd = load("tiny-sd1")
    long = context(sd, 154)
    found = sd.predict(LATENTS, TIMESTEPS, long, None, {}, {})
    np.testing.assert_allclose(found[2:], sd.denoiser(LATENTS[2:], 3, long[2:]), atol=1e-4)
    assert differ(found, sd.denoiser(LATENTS, TIMESTEPS, long[:, :77]))


def test_sdxls_y_is_the_pooled_vector_and_the_embedded_sizes(load):
    xl, pooled = load("tiny-sdxl"), noise(3, 3, 40)
    sizes = np.float32([[16, 24, 0, 8, 32, 48]] * 3) + [[0], [1], [2]]
    embedded = waves(sizes[..., None] * 10000 ** -(np.arange(4) / 4), np.cos, np.sin)
    expected = xl.denoiser(LATENTS, TIMESTEPS, context(xl), pooled=pooled, sizes=sizes)
    np.testing.assert_allclose(predict(xl, y=np.hstack([pooled, embedded])), expected, atol=1e-4)


def test_lcm_takes_its_guidance_from_the_node_or_as_an_embedding(load):
    lcm = load("tiny-lcm")
    guided = predict(lcm.with_guidance(1.5))
    assert differ(guided, predict(lcm))
    embedded = waves(500 * 10000 ** -(np.arange(16)[None] / 15), np.sin, np.cos)
    np.testing.assert_allclose(predict(lcm, timestep_cond=embedded), guided, atol=1e-3)
    with pytest.raises(Unsupported):
        load("tiny-sd1").with_guidance(4)


def test_a_controlnets_residuals_reach_their_places(load):
    sd, first, middle = load("tiny-sd1"), noise(3, 3, 32, 2, 3), noise(4, 1, 96, 1, 1)
    control = {"input": [], "output": [first] + [None] * 11, "middle": [middle]}
    expected = sd.denoiser(LATENTS, TIMESTEPS, context(sd), residuals=[first, *[None] * 11, middle])
    np.testing.assert_array_equal(predict(sd, control=control), expected)
    assert differ(expected, predict(sd, control={"input": [None], "output": [], "middle": []}))


def test_an_adapters_residuals_are_counted_from_the_end(load):
    sd, third = load("tiny-sd1"), noise(3, 1, 32, 2, 3)
    expected = sd.denoiser(LATENTS, TIMESTEPS, context(sd), down_residuals=[None, None, third])
    control = {"input": [None] * 9 + [third, None, None]}
    np.testing.assert_array_equal(predict(sd, control=control), expected)
    assert differ(expected, predict(sd))
    with pytest.raises(Unsupported):
        predict(load("klein"), noise(1, 3, 128, 2, 2), control=control)


def test_branches_of_a_workflow_keep_their_own_loras(load, synthetic):
    plain = load("tiny-sd1")
    file = str(synthetic("tiny-sd1", extras=True).with_name("extras") / "ink.safetensors")
    before = predict(plain)
    half, text_layers = plain.with_lora(file, 0.4)
    twice, again = half.with_lora(file, 0.4)
    assert text_layers == again > 0
    whole = predict(plain.with_lora(file, 0.8)[0])
    np.testing.assert_allclose(predict(twice), whole, atol=1e-4)
    assert differ(predict(half), whole) and differ(predict(half), before)
    np.testing.assert_array_equal(predict(plain), before)
    with pytest.raises(inkwash.FileError, match="match no layer"):
        load("klein").with_lora(file, 1)


@pytest.mark.parametrize(
    "given",
    [
        {"options": {"patches": {"attn2_patch": [print]}}},
        {"options": {"patches_replace": {"attn1": {("middle", 0): print}}}},
        {"options": {"optimized_attention_override": print}},
        {"options": {"rope_options": {"scale_x": 2}}},
        {"control": {"output": [noise(3, 3, 32, 2, 3)] * 9}},
        {"attention_mask": np.ones((3, 77))},
        {"timestep_cond": np.ones((3, 32))},
        {"ref_latents_method": "offset"},
    ],
)
def test_what_cannot_be_applied_is_an_error(load, given):
    with pytest.raises(Unsupported, match="cannot apply"):
        predict(load("tiny-sd1"), **given)


def test_z_image_takes_comfyuis_timesteps_and_odd_sizes(load):
    z, latents = load("z-image-narrow"), noise(1, 3, 16, 3, 2)
    unused = {"patches": {"double_block": []}, "sigmas": 1}
    found = predict(z, latents, np.float32([1, 0.5, 0.25]), options=unused, num_tokens=77)
    expected = z.denoiser(latents[:, :, [0, 1, 2, 0]], [1000, 500, 250], context(z))
    np.testing.assert_array_equal(found, expected[:, :, :3])


def test_klein_reads_reference_latents(load):
    klein, given = load("klein"), (noise(1, 3, 128, 2, 2), np.float32([0.5]))
    edited = predict(klein, *given, ref_latents=[noise(3, 3, 128, 1, 3)], guidance=3.5)
    assert differ(edited, predict(klein, *given))


def test_the_vae_takes_and_gives_comfyuis_pictures(synthetic):
    vae = inkwash.Vae(synthetic("tiny-sd1", extras=True), device="cpu")
    given = noise(1, 2, 19, 16, 4).clip(0, 1)
    latents = pictures.encode(vae, given)
    expected = vae.encode(2 * given[:, 1:17, :, :3].transpose(0, 3, 1, 2) - 1)
    np.testing.assert_array_equal(latents, expected)
    signed = vae.decode(latents).transpose(0, 2, 3, 1).clip(-1, 1)
    np.testing.assert_allclose(2 * pictures.decode(vae, latents) - 1, signed, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", ["dog", "lines", "edt", "soft", "canny", "sketch"])
def test_line_art_gives_the_commands_map_for_each_picture(command, tmp_path, mode):
    drawings = np.full((2, 120, 64, 3), 255, np.uint8)
    drawings[0, 30:33, 10:50] = drawings[1, 10:100, 5:7] = 0
    tuning = {} if mode in ("canny", "sketch") else {"sigma": 0, "k": 1.6, "falloff": 36}
    maps = pictures.line_maps(drawings / np.float32(255), mode, tuning)
    for drawing, found in zip(drawings, maps, strict=True):
        Image.fromarray(drawing).save(tmp_path / "in.png")
        command("lineart", tmp_path / "in.png", "--mode", mode, "--output", tmp_path / "map.png")
        np.testing.assert_allclose(255 * found, Image.open(tmp_path / "map.png"), atol=0.51)
        assert np.ptp(found) > 0


def test_one_command_installs_the_nodes(tmp_path):
    def install():
        line = [sys.executable, "-m", "inkwash.comfyui", tmp_path]
        return subprocess.run(
            line, check=False, capture_output=True, text=True, cwd=PACKAGE.parents[1]
        )

    assert "custom_nodes is not a folder" in install().stderr
    (tmp_path / "custom_nodes").mkdir()
    assert [install().returncode for _ in range(2)] == [0, 0]
    folder = tmp_path / "custom_nodes/inkwash_nodes"
    assert "inkwash.comfyui.nodes" in (folder / "__init__.py").read_text()
    assert (folder / "workflows/sd15.json").is_file()
