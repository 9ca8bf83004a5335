"""AUTOMATIC1111's API: through `webuiapi`, and with the calls that other clients make."""

import base64
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import webuiapi
from conftest import Server
from PIL import Image

QUICK = {"prompt": "a fox", "seed": 5, "steps": 2, "width": 32, "height": 32}
# With webuiapi's own defaults.
FLAGS = [
    "a fox",
    *[
        "-m",
        "sd",
        "--seed",
        "5",
        "--steps",
        "2",
        "--size",
        "32",
        "--sampler",
        "euler-a",
        "--guidance",
        "7",
    ],
]


@pytest.fixture
def api(server):
    api = webuiapi.WebUIApi(baseurl=f"{server.url}/sdapi/v1")
    yield api
    api.set_options({"sd_model_checkpoint": "sd"})


def call(server, route, body=None):
    """As Open WebUI and SillyTavern call with no password set: with an empty Basic header."""
    method = "GET" if body is None else "POST"
    url, headers = f"{server.url}/sdapi/v1/{route}", {"Authorization": "Basic"}
    reply = requests.request(method, url, json=body, headers=headers)
    assert reply.ok, reply.text
    return reply.json()


def test_txt2img_is_the_commands_picture(server, api):
    assert api.txt2img(**QUICK).image.tobytes() == server.command(*FLAGS)
    result = api.txt2img(**QUICK, batch_size=2, n_iter=2)
    assert (result.info["seed"], result.info["all_seeds"]) == (5, [5, 6, 7, 8])
    assert result.info["infotexts"][0] == result.image.info["parameters"]
    assert result.info["comments"] == ""
    read = api.png_info(result.image)
    assert (read.info, read.parameters["Seed"]) == (result.info["infotexts"][0], "5")


def test_a_second_pass_a_variation_and_a_lora(server, api):
    arguments = QUICK | {"prompt": "a fox <lora:ink:0.5>", "subseed": 9, "subseed_strength": 0.3}
    result = api.txt2img(**arguments, enable_hr=True, hr_scale=1.5)
    flags = "--hires 1.5 --hires-strength 0.7 --hires-upscaler latent"
    flags += " --variation-seed 9 --variation-strength 0.3"
    assert result.image.tobytes() == server.command(arguments["prompt"], *FLAGS[1:], *flags.split())


def test_the_web_uis_noise(server, api):
    overrides = {"randn_source": "GPU", "eta_noise_seed_delta": 31337}
    result = api.txt2img(**QUICK, eta=0.5, override_settings=overrides)
    flags = "--noise gpu --ensd 31337 --eta 0.5"
    assert result.image.tobytes() == server.command(*FLAGS, *flags.split())


def test_img2img_and_inpainting(server, api, folder):
    photo, mask = Image.open(folder / "photo.png"), Image.open(folder / "mask.png")
    result = api.img2img(images=[photo], **QUICK)
    assert result.image.tobytes() == server.command(*FLAGS, "--init-image", "photo.png")

    result = api.img2img(images=[photo], mask_image=mask, **QUICK)
    flags = "--init-image photo.png --mask mask.png --mask-only --mask-padding 0 --mask-feather 4"
    assert result.image.tobytes() == server.command(*FLAGS, *flags.split())
    layer = Image.new("RGB", mask.size)
    layer.putalpha(mask)
    assert api.img2img(images=[photo], mask_image=layer, **QUICK).image.tobytes() == (
        result.image.tobytes()
    )

    wide = photo.resize((64, 32), Image.Resampling.LANCZOS)
    stretched, given = (api.img2img(images=[it], **QUICK | {"width": 64}) for it in (photo, wide))
    assert stretched.image.tobytes() == given.image.tobytes()


def test_controlnet(server, api, folder):
    assert api.controlnet_model_list() == ["controlnet"]
    unit = webuiapi.ControlNetUnit(
        image=Image.open(folder / "mask.png"), model="controlnet", module="canny", weight=0.5
    )
    off = webuiapi.ControlNetUnit(model="absent", enabled=False)
    result = api.txt2img(**QUICK, controlnet_units=[unit, off], alwayson_scripts={})
    flags = "--controlnet controlnet --control-image mask.png --control-preprocess canny"
    flags += " --control-scale 0.5 --control-low 64 --control-high 64"
    assert result.image.tobytes() == server.command(*FLAGS, *flags.split())


def test_upscaling(api, folder):
    photo = Image.open(folder / "photo.png")
    doubled = api.extra_single_image(photo, upscaler_1=webuiapi.Upscaler.Lanczos).image
    assert doubled.tobytes() == photo.resize((64, 64), Image.Resampling.LANCZOS).tobytes()
    assert api.extra_single_image(photo, upscaler_1="compact-x3").image.size == (64, 64)
    sizes = {"resize_mode": 1, "upscaling_resize_w": 80, "upscaling_resize_h": 40}
    assert api.extra_single_image(photo, upscaler_1="compact-x3", **sizes).image.size == (80, 40)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"restore_faces": True}, "restore_faces"),
        ({"script_name": "x/y/z plot"}, "script_name"),
        ({"sampler_name": "Absent"}, "sampler_name"),
        ({"cfg_scale": 1e9}, "cfg_scale"),
        ({"batch_size": 20, "n_iter": 20}, "batch_size"),
        ({"enable_hr": True, "hr_prompt": "a hare"}, "hr_prompt"),
        ({"enable_hr": True, "hr_upscaler": "LDSR"}, "hr_upscaler"),
        ({"override_settings": {"token_merging_ratio": 0.5}}, "token_merging_ratio"),
        ({"adetailer": [webuiapi.ADetailer(ad_model="face.pt")]}, "ADetailer"),
        ({"controlnet_units": [webuiapi.ControlNetUnit(module="openpose")]}, "module"),
    ],
)
def test_what_we_lack_is_a_422_that_names_it(api, arguments, named):
    with pytest.raises(RuntimeError) as refusal:
        api.txt2img(**QUICK, alwayson_scripts={}, **arguments)
    status, text = refusal.value.args
    assert status == 422 and named in json.loads(text)["detail"]


def test_progress_and_interrupt(server, api):
    with ThreadPoolExecutor() as pool:
        job = pool.submit(call, server, "txt2img", QUICK | {"steps": 500, "n_iter": 100})
        while not (progress := api.get_progress())["current_image"] and not job.done():
            time.sleep(0.05)
        api.interrupt()
        assert progress["progress"] > 0 and progress["state"]["job_count"] == 1
        assert json.loads(job.result()["info"])["interrupted"]
    progress = api.get_progress()
    assert (progress["progress"], progress["state"]["job_count"]) == (0, 0)


def test_open_webuis_calls(server, api):
    options = call(server, "options")
    titles = {model["model_name"]: model["title"] for model in call(server, "sd-models")}
    call(server, "options", options | {"sd_model_checkpoint": titles["lcm"]})
    assert api.util_get_current_model() == titles["lcm"]
    body = {"prompt": "a fox", "batch_size": 1, "width": 32, "height": 32, "steps": 2}
    assert json.loads(call(server, "txt2img", body)["info"])["sd_model_name"] == "lcm"


@pytest.mark.parametrize("model", ["sd", "lcm", "klein"])
def test_sillytaverns_calls(server, api, model):
    assert requests.options(f"{server.url}/v1/images/generations").ok
    assert call(server, "upscalers")[0]["name"] == "None"
    assert call(server, "latent-upscale-modes") == [{"name": "Latent"}]
    assert "DDIM" in api.util_get_sampler_names()
    assert "karras" in [scheduler["name"] for scheduler in call(server, "schedulers")]
    assert [vae["model_name"] for vae in call(server, "sd-vae")] == ["taesd"]
    call(server, "options", {"sd_model_checkpoint": model})
    # Its settings before its user has changed any.
    body = QUICK | {
        "url": server.url,
        "auth": "me:password",
        "negative_prompt": "lowres",
        "sampler_name": "DDIM",
        "scheduler": "normal",
        "cfg_scale": 7,
        "restore_faces": False,
        "enable_hr": False,
        "hr_upscaler": "Latent",
        "hr_scale": 2.0,
        "hr_additional_modules": [],
        "denoising_strength": 0.7,
        "hr_second_pass_steps": 0,
        "override_settings": {"CLIP_stop_at_last_layers": 1},
        "override_settings_restore_afterwards": True,
        "clip_skip": 1,
        "save_images": True,
        "send_images": True,
        "do_not_save_grid": False,
        "do_not_save_samples": False,
    }
    reply = call(server, "txt2img", body)
    assert Image.open(io.BytesIO(base64.b64decode(reply["images"][0]))).size == (32, 32)
    assert "password" not in json.dumps(reply) and "not known" not in reply["info"]


def test_a_gimp_plug_ins_calls(server, api):
    overrides = {"sd_vae": "taesd", "CLIP_stop_at_last_layers": 2}
    body = {"sampler_index": "DPM++ 2M Karras", "seed": -1, "override_settings": overrides}
    info = json.loads(call(server, "txt2img", QUICK | body | {"stray": 1})["info"])
    assert info["all_seeds"] == [info["seed"]] and info["seed"] >= 0
    for part in ["Sampler: DPM++ 2M, Schedule type: Karras", "VAE: taesd", "Clip skip: 2"]:
        assert part in info["infotexts"][0]
    assert "stray" in info["comments"]
    assert api.get_options()["sd_vae"] == "Automatic"


def test_the_password_is_the_token(folder):
    with Server(folder, "--token", "secret") as server:
        address = f"{server.url}/sdapi/v1"
        assert webuiapi.WebUIApi(baseurl=address, username="me", password="secret").get_samplers()[
            0
        ]
        assert requests.get(f"{address}/samplers", auth=("me", "other")).status_code == 401
