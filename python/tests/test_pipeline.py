"""`Pipeline` gives the command's pictures, and says which keyword is wrong."""

import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import inkwash
import numpy as np
import pytest
from PIL import Image, ImageCms

pytestmark = pytest.mark.filterwarnings("ignore::inkwash.Note")


@pytest.fixture(scope="module")
def pipeline(model):
    return inkwash.Pipeline(model, device="cpu", size=(16, 24), steps=2, seed=7)


@pytest.fixture
def commands(command, model, tmp_path):
    """The command's pictures for the pipeline's settings and further flags."""

    def run(*flags):
        shared = ["-m", model, "--size", "16x24", "--steps", 2, "--seed", 7]
        paths = command("generate", "a fox", *shared, *flags, "-o", tmp_path / "command.png")
        return [Image.open(path) for path in paths]

    return run


def assert_same(ours, theirs):
    assert len(ours) == len(theirs) > 0
    for one, other in zip(ours, theirs, strict=True):
        assert (one.mode, one.size, one.tobytes()) == (other.mode, other.size, other.tobytes())
        assert one.info["parameters"] == other.info["parameters"]


def test_every_kind_of_value_gives_the_commands_pictures(pipeline, commands, model, drawing):
    ink, wash = (model.with_name("extras") / f"{name}.safetensors" for name in ("ink", "wash"))
    ours = pipeline.generate(
        "a fox",
        negative_prompt="blur",
        cfg=np.float32(5.5),
        sampler="DPM++ 2M Karras",
        count=np.int64(2),
        width=32.0,
        lora=[(ink, 0.5), wash],
        controlnet=model.with_name("extras") / "controlnet",
        control_image=Image.open(drawing),
        control_scale=[0.7],
        wildcards=True,
        max_memory="2G",
    )
    flags = ["-n", "blur", "--guidance", 5.5, "--sampler", "dpm++2m", "--schedule", "karras"]
    flags += ["--count", 2, "-W", 32, "--lora", f"{ink}:0.5", "--lora", wash, "--wildcards"]
    flags += ["--controlnet", model.with_name("extras") / "controlnet", "--control-scale", 0.7]
    assert_same(ours, commands(*flags, "--control-image", drawing))
    # Nothing of that call stays behind.
    assert_same(pipeline.generate("a fox"), commands())


def test_sigmas_may_be_an_array(pipeline, commands):
    ours = pipeline.generate("a fox", sampler="euler", sigmas=np.array([14.6, 2.5]))
    assert_same(ours, commands("--sampler", "euler", "--sigmas", "14.6,2.5"))


def test_a_picture_may_be_a_path_an_image_or_an_array_of_any_layout(pipeline, commands, drawing):
    theirs = commands("--init-image", drawing)
    for picture in (drawing, str(drawing), Image.open(drawing)):
        assert_same(pipeline.generate("a fox", init_image=picture), theirs)
    rgb = np.asarray(Image.open(drawing))
    for array in (
        rgb,
        np.asfortranarray(rgb),
        rgb[::-1, :, ::-1].copy()[::-1, :, ::-1],
        rgb.repeat(2, axis=1)[:, ::2],
        rgb.transpose(2, 0, 1).copy(),
        rgb.transpose(2, 0, 1)[None] / 255,
        (rgb / 255).astype(">f4"),
        (rgb.astype(np.uint16) * 257).astype(">u2"),
        rgb.astype(np.int64),
        np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
    ):
        [ours] = pipeline.generate("a fox", init_image=array)
        assert ours.tobytes() == theirs[0].tobytes(), (array.dtype, array.shape, array.strides)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "I;16", "clear", "turned"])
def test_an_image_is_read_as_its_file_is(pipeline, commands, drawing, mode):
    image, options = Image.open(drawing), {}
    if mode == "I;16":
        image = Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 200)
    elif mode == "clear":
        image, options = image.convert("P"), {"transparency": 0}
    elif mode == "turned":
        options = {"exif": Image.Exif()}
        options["exif"][0x112] = 6
    else:
        image = image.convert(mode)
    if mode.endswith("A"):
        image.putalpha(Image.linear_gradient("L").resize(image.size))
    image.save(path := drawing.with_name("other.png"), **options)
    ours = pipeline.generate("a fox", init_image=Image.open(path))
    assert_same(ours, commands("--init-image", path))


def test_a_mask_may_be_an_array_of_bools(pipeline, drawing):
    mask = np.zeros((96, 128), bool)
    mask[:, 64:] = True
    [ours] = pipeline.generate(
        "a fox", init_image=drawing, mask=mask, size=(128, 96), steps=1, strength=1
    )
    is_kept = (np.asarray(ours) == np.asarray(Image.open(drawing))).all(axis=(0, 2))
    assert is_kept.tolist() == [True] * 64 + [False] * 64
    assert ours.info["dpi"] == pytest.approx((300, 300), abs=0.01)


@pytest.mark.parametrize("extension", ["png", "jpg", "webp"])
def test_a_saved_picture_carries_its_settings(pipeline, command, model, tmp_path, extension):
    ours = pipeline.generate("a fox in 東京", guidance=3)
    pickle.loads(pickle.dumps(ours[0])).save(saved := tmp_path / f"fox.{extension}")
    [again] = command("generate", "--from", saved, "-m", model, "-o", tmp_path / "again.png")
    assert_same(ours, [Image.open(again)])


def test_an_edit_keeps_the_colour_profile(pipeline, drawing):
    image = Image.open(drawing)
    image.info["icc_profile"] = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    pipeline.generate("a fox", init_image=image)[0].save(saved := drawing.with_name("fox.jpg"))
    assert Image.open(saved).info["icc_profile"] == image.info["icc_profile"]


def test_from_takes_a_path_or_an_image(pipeline, model, tmp_path):
    ours = pipeline.generate("a fox", guidance=3)
    ours[0].save(saved := tmp_path / "fox.png")
    plain = inkwash.Pipeline(model_dir=model.parent, device="cpu")
    for origin in (saved, Image.open(saved), ours[0]):
        assert_same(plain.generate(from_=origin), ours)


def test_keywords_win_over_the_users_config(model, tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text(f"model = '{model}'\nsize = 16\nsteps = 3\nquiet = true")
    monkeypatch.setenv("INKWASH_CONFIG", str(tmp_path))
    [ours] = inkwash.Pipeline(device="cpu", width=8).generate("a fox")
    assert ours.size == (8, 16) and "Steps: 3," in ours.info["parameters"]


@pytest.mark.parametrize(
    ("keyword", "value", "mention"),
    [
        ("steps", 0, "1 to"),
        ("steps", 2.5, "whole number"),
        ("steps", True, "not the bool"),
        ("seed", -2, "'-2'"),
        ("seed", 2**64, "whole number"),
        ("guidance", float("nan"), "NaN"),
        ("sampler", "oiler", "euler"),
        ("prompt", ["a", "b"], "not the list"),
        ("prompt", "\udc80", "UTF-8"),
        ("mask_only", "maybe", "true or false"),
        ("mask_grow", 2, "needs a mask"),
        ("outpaint", (1, 2), "left, top, right and bottom"),
        ("size", (1, 2, 3), "512x768"),
        ("max_memory", 6, "6G"),
        ("lora", 5, "a path"),
        ("from_", Image.new("L", (8, 8)), "no settings"),
        ("init_image", b"bytes", "PIL image"),
        ("init_image", np.zeros((8, 8, 8)), "(8, 8, 8)"),
        ("init_image", np.zeros((0, 8)), "8×0"),
        ("init_image", np.zeros((2, 8, 8, 3)), "2 pictures"),
        ("init_image", np.full((8, 8), 255.0), "from 0 to 1"),
        ("init_image", np.full((8, 8), np.nan), "nan"),
        ("init_image", np.zeros((8, 8), complex), "complex"),
        ("init_image", np.broadcast_to(np.uint8(0), (20_000, 20_000)), "million pixels"),
    ],
)
def test_a_wrong_value_names_its_keyword(pipeline, keyword, value, mention):
    with pytest.raises(inkwash.SettingError) as raised:
        pipeline.generate(**({"prompt": "a fox"} | {keyword: value}))
    error = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(error, ValueError) and error.keyword == keyword
    assert str(error).startswith(f"{keyword}: ") and mention in str(error)


def test_other_errors_have_their_classes(pipeline, model, tmp_path):
    with pytest.raises(TypeError, match="'stpes'; did you mean 'steps'"):
        pipeline.generate("a fox", stpes=1)
    with pytest.raises(TypeError, match="twice"):
        pipeline.generate("a fox", guidance=1, cfg=2)
    for keyword in ("init_image", "lora", "model"):
        with pytest.raises(inkwash.FileError, match=f"^{keyword}: .*absent"):
            pipeline.generate("a fox", **{keyword: tmp_path / "absent"})
    with pytest.raises(inkwash.FileError, match="^model: "):
        inkwash.Pipeline(tmp_path / "absent", device="cpu")
    with pytest.raises(inkwash.SettingError, match="^steps: "):
        inkwash.Pipeline(model, device="cpu", steps="many")
    with pytest.raises(inkwash.DeviceError, match="cuda:99"):
        inkwash.Pipeline(model, device="cuda:99")
    with pytest.raises(MemoryError, match="keyword `max_memory`"):
        pipeline.generate("a fox", max_memory="1M")


def test_a_note_is_a_warning_at_the_callers_line(pipeline, drawing):
    with pytest.warns(inkwash.Note, match="drawing.png is 128×96") as notes:
        pipeline.generate("a fox", init_image=drawing)
    assert notes[0].filename == __file__


def test_a_closed_pipeline_opens_again(model):
    with inkwash.Pipeline(model, device="cpu", size=8, steps=1, seed=1) as pipeline:
        first = pipeline.generate("a fox")
        assert "cpu" in pipeline.device.lower()
    assert pipeline.device is None
    assert_same(pipeline.generate("a fox"), first)


def test_the_types_are_those_of_the_librarys_table():
    folder = Path(__file__).parents[1]
    written = subprocess.check_output([sys.executable, folder / "write_settings.py"])
    committed = (folder / "inkwash/settings.py").read_text("utf-8")
    assert written.decode() == committed, "run `cargo xtask codegen python`"


def test_every_flag_that_shapes_a_picture_is_a_documented_keyword():
    keywords = inspect.signature(inkwash.Pipeline.generate).parameters
    others = {setting.keyword for setting in inkwash._native.settings()} - set(keywords)
    files = {"output", "format", "quality", "grid", "save_control", "skip_existing", "preview"}
    assert others == files | {"vary", "json", "quiet", "profile", "dry_run"}
    assert (
        "hires_steps: How many steps run in it [default: `steps`]"
        in inkwash.Pipeline.generate.__doc__
    )
