"""The denoiser and the VAE on arrays."""

import os
import shutil

import inkwash
import numpy as np
import pytest
from conftest import noise


@pytest.fixture
def denoiser(model):
    return inkwash.Denoiser(model, device="cpu")


INPUTS = noise(1, 5, 4, 2, 3), [999, 500.5, 0.25, 17, 800], noise(2, 5, 7, 32)


def test_a_row_depends_on_neither_the_batch_nor_the_layout(model, denoiser):
    alone = np.concatenate([denoiser(x[None], t, c[None]) for x, t, c in zip(*INPUTS, strict=True)])
    assert (alone.shape, alone.dtype) == ((5, 4, 2, 3), np.float32)
    latents = np.asfortranarray(INPUTS[0].astype(">f8"))
    for batch in 2, 3:
        together = inkwash.Denoiser(model, batch=batch, device="cpu")(latents, *INPUTS[1:])
        np.testing.assert_allclose(together, alone, atol=1e-4)


def test_it_says_what_the_model_takes(synthetic, denoiser):
    assert (denoiser.prediction, denoiser.residual_count) == ("epsilon", 13)
    assert denoiser.widths == {"latents": 4, "timestep": 32, "context": 32}
    assert denoiser.alphas_cumprod[[0, 999]] == pytest.approx([0.99915, 0.00466], abs=1e-5)
    flow = inkwash.Denoiser(synthetic("klein"), device="cpu")
    assert (flow.prediction, flow.alphas_cumprod, flow.residual_count) == ("flow", None, 0)


def test_loras_outlive_freed_memory_and_a_refused_file(model, denoiser):
    plain = denoiser(*INPUTS)
    assert denoiser.set_loras([(model.with_name("extras") / "ink.safetensors", 0.7)]) > 0
    adapted = denoiser(*INPUTS)
    assert np.abs(adapted - plain).max() > 1e-3
    with pytest.raises(inkwash.FileError):
        denoiser.set_loras([(model / "missing.safetensors", 1)])
    denoiser.release_memory()
    np.testing.assert_array_equal(denoiser(*INPUTS), adapted)


def test_a_lora_that_is_gone_can_be_taken_off(model, denoiser, tmp_path):
    file = shutil.copy(model.with_name("extras") / "ink.safetensors", tmp_path)
    denoiser.set_loras([(file, 1)])
    denoiser.release_memory()
    os.remove(file)
    with pytest.raises(inkwash.FileError):
        denoiser(*INPUTS)
    denoiser.set_loras([])
    assert denoiser(*INPUTS).shape == (5, 4, 2, 3)


def test_an_exception_from_poll_stops_the_work(model, denoiser):
    vae = inkwash.Vae(model, device="cpu")
    with pytest.raises(ZeroDivisionError):
        denoiser(*INPUTS, poll=lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        vae.decode(INPUTS[0], poll=lambda: 1 / 0)
    assert vae.encode(vae.decode(denoiser(*INPUTS))).shape == (5, 4, 2, 3)


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("latents", noise(1, 5, 2, 3, 4)),
        ("timestep", [1, 2]),
        ("timestep", "late"),
        ("context", None),
        ("context", noise(1, 5, 7, 31)),
        ("guidance", 8),
        ("residuals", [None] * 12),
    ],
)
def test_an_error_names_the_keyword(denoiser, keyword, value):
    given = dict(zip(["latents", "timestep", "context"], INPUTS, strict=True)) | {keyword: value}
    with pytest.raises(inkwash.SettingError) as caught:
        denoiser(**given)
    assert caught.value.keyword == keyword
