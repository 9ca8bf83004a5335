"""A Core ML file as a `Denoiser`, and what ComfyUI's loader needs for one."""

import subprocess
import sys

import inkwash
import numpy as np
import pytest
from conftest import PROGRAMS, noise, waves
from inkwash.comfyui import coreml
from inkwash.comfyui.call import Adapted, Unsupported, plain_sizes

IS_MAC = sys.platform == "darwin"
SIZES = np.float32([[1024, 768, 0, 8, 16384, 1], [4096, 512, 64, 0, 1216, 832]])


def embedded(sizes, half):
    angles = sizes[..., None] * np.float32(10000 ** -(np.arange(half) / half))
    return waves(angles, np.cos, np.sin)


@pytest.mark.skipif(IS_MAC, reason="this system has Core ML")
def test_another_system_refuses_before_it_looks_for_the_file():
    with pytest.raises(inkwash.SettingError, match="only on macOS"):
        inkwash.Denoiser("absent.mlmodelc/", compute_units="CPU_AND_NE")


@pytest.mark.parametrize(
    ("name", "keyword", "value"),
    [
        ("a.mlpackage", "device", "cuda"),
        ("a.mlpackage", "compute_units", "tpu"),
        ("a.safetensors", "compute_units", "gpu"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(name, keyword, value):
    with pytest.raises(inkwash.SettingError, match=keyword):
        inkwash.Denoiser(name, **{keyword: value})


def test_comfyuis_embedded_sizes_become_numbers_again(synthetic):
    np.testing.assert_array_equal(plain_sizes(embedded(SIZES, 128)), SIZES)

    # Our own denoiser takes them either way, so it can stand for one that takes only numbers.
    xl = inkwash.Denoiser(synthetic("tiny-sdxl", extras=True), device="cpu")
    given, pooled = (noise(1, 2, 4, 2, 2), np.float32([5, 9]), noise(2, 2, 3, 80)), noise(3, 2, 40)
    xl.widths["sizes"], sizes = 6, SIZES % 2000
    found = Adapted(xl).predict(*given, None, {}, {"y": np.hstack([pooled, embedded(sizes, 4)])})
    np.testing.assert_array_equal(found, xl(*given, pooled=pooled, sizes=sizes))
    xl.residual_count = 0
    with pytest.raises(Unsupported, match="no inputs for one"):
        Adapted(xl).predict(*given, {"middle": [given[0]]}, {}, {})


def test_models_are_folders_and_nothing_inside_one_is_listed(tmp_path):
    for name in "a/xl/b.MLPACKAGE/c.mlmodelc", "a/d.mlmodelc", "b/d.mlmodelc", "b/plain":
        (tmp_path / name).mkdir(parents=True)
    found = coreml.models(str(tmp_path / name) for name in ("a", "b", "absent"))
    assert found == {name: str(tmp_path / "a" / name) for name in ("d.mlmodelc", "xl/b.MLPACKAGE")}
    weights = tmp_path / "a/d.mlmodelc/weights.bin"
    weights.touch()
    assert coreml.modified(found["d.mlmodelc"]) == weights.stat().st_mtime_ns


@pytest.mark.skipif(not IS_MAC, reason="Core ML needs macOS")
def test_an_export_predicts_as_its_model_does(synthetic, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    model, package = synthetic("tiny-sdxl", extras=True), tmp_path / "xl.mlpackage"
    flags = ["--model", model, "--output", package, "--width", "64", "--height", "128"]
    subprocess.run([PROGRAMS / "inkwash", "export-coreml", *flags], check=True)
    given = noise(1, 3, 4, 16, 8), [999, 500.5, 3], noise(2, 3, 77, 80)
    more = {"pooled": noise(3, 3, 40), "sizes": SIZES[1:]}
    expected = inkwash.Denoiser(model, device="cpu")(*given, **more)
    denoiser = inkwash.Denoiser(package, compute_units="cpu")
    assert (denoiser.family, denoiser.widths["sizes"]) == ("SDXL", 6)
    assert np.linalg.norm(denoiser(*given, **more) - expected) < 0.03 * np.linalg.norm(expected)
    with pytest.raises(inkwash.SettingError, match="fixed"):
        denoiser(noise(1, 3, 4, 8, 8), *given[1:], **more)
