"""Line art and upscaling give what their commands give."""

import inkwash
import numpy as np
import pytest
from PIL import Image


@pytest.mark.parametrize(
    ("mode", "tuning"),
    [
        ("dog", {"sigma": 1.5, "k": 2, "t": 3, "epsilon": 0.02, "factor": 3}),
        ("lines", {"sigma": 1}),
        ("edt", {"sigma": 1}),
        ("nedt", {"sigma": 1, "falloff": 20}),
        ("soft", {"sigma": 1}),
        ("canny", {"low": 50, "high": 90}),
        ("sketch", {}),
    ],
)
def test_a_map_is_the_commands(command, drawing, mode, tuning):
    flags = [f"--{name}={value}" for name, value in tuning.items()]
    [file] = command("lineart", drawing, "--mode", mode, *flags, "-o", drawing.with_suffix(".npy"))
    theirs = np.load(file)
    assert theirs.std() > 0
    for picture in (drawing, Image.open(drawing), np.asfortranarray(Image.open(drawing))):
        ours = inkwash.lineart(picture, mode, **tuning)
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_a_batch_gives_each_pictures_own_map(drawing):
    rgb = np.asarray(Image.open(drawing))
    # These are more pixels than run at once.
    batch = np.stack([np.roll(rgb, shift, axis=1) for shift in range(350)])
    maps = inkwash.lineart(batch.transpose(0, 3, 1, 2), sigma=1)
    assert maps.shape == (350, 96, 128)
    for index in (0, 1, 349):
        np.testing.assert_array_equal(maps[index], inkwash.lineart(batch[index], sigma=1))
    mixed = [drawing, Image.open(drawing).convert("RGBA"), Image.open(drawing).convert("LA")]
    expected = [inkwash.lineart(picture, sigma=1) for picture in mixed]
    np.testing.assert_array_equal(inkwash.lineart(mixed, sigma=1), expected)


def test_line_art_says_what_is_wrong_or_idle(drawing):
    for keyword, arguments in [
        ("mode", {"mode": "ink"}),
        ("sigma", {"sigma": -1}),
        ("k", {"k": "wide"}),
        ("device", {"device": "tpu"}),
        ("pictures", {"pictures": []}),
        ("pictures", {"pictures": [drawing, np.zeros((8, 8))]}),
        ("pictures", {"pictures": np.zeros((5, 8, 8))}),
    ]:
        with pytest.raises(inkwash.SettingError, match=f"^{keyword}: "):
            inkwash.lineart(**({"pictures": drawing} | arguments))
    with pytest.warns(inkwash.Note, match="`low` has no effect"):
        inkwash.lineart(drawing, low=3, sigma=1)
    with pytest.warns(inkwash.Note, match="8 rows can have no lines"):
        inkwash.lineart(np.zeros((8, 8)))


def test_an_upscaled_picture_is_the_commands(synthetic, model, command, tmp_path):
    [small] = inkwash.Pipeline(model, device="cpu").generate("a fox", size=16, steps=1)
    small.putalpha(Image.linear_gradient("L").resize(small.size))
    small.save(saved := tmp_path / "small.png")
    file = synthetic("tiny-upscalers") / "compact-x3.safetensors"
    [path] = command("upscale", saved, "--upscaler", file, "-o", tmp_path / "large.png")
    theirs = Image.open(path)

    upscaler = inkwash.Upscaler("compact-x3", model_dir=file.parent, device="cpu")
    assert upscaler.scale == 3
    for ours in (upscaler.upscale(small), inkwash.upscale(saved, file, device="cpu")):
        assert (ours.mode, ours.tobytes()) == ("RGBA", theirs.tobytes())
        assert ours.info["parameters"] == theirs.info["parameters"]
    with pytest.raises(inkwash.Cancelled):
        upscaler.upscale(small, callback=lambda *_: False)
