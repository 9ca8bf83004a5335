"""OpenAI's Images API, through the `openai` package."""

import base64
import io

import openai
import pytest
import requests
from conftest import Server
from PIL import Image

QUICK = {"seed": 5, "steps": 2}
FLAGS = ["a fox", "--seed", 5, "--steps", 2]


@pytest.fixture
def client(server):
    # It then checks every reply against its own types.
    return openai.OpenAI(
        base_url=f"{server.url}/v1", api_key="any", _strict_response_validation=True
    )


def opened(image):
    return Image.open(io.BytesIO(base64.b64decode(image.b64_json)))


def test_a_generation_is_the_commands_picture_and_is_on_disk(server, client):
    reply = client.images.generate(
        model="dall-e-2", prompt="a fox", n=2, size="32x48", quality="standard", extra_body=QUICK
    )
    assert [image.seed for image in reply.data] == [5, 6]
    assert opened(reply.data[0]).tobytes() == server.command(*FLAGS, "-m", "sd", "--size", "32x48")
    files = [file.read_bytes() for file in server.output.glob("*.png")]
    assert all(base64.b64decode(image.b64_json) in files for image in reply.data)


def test_models_formats_and_urls(client):
    assert sorted(model.id for model in client.models.list()) == ["klein", "lcm", "sd"]
    assert client.models.retrieve("gpt-image-1").id == "sd"
    reply = client.images.generate(
        model="lcm",
        prompt="a fox",
        size="32x32",
        output_format="jpeg",
        output_compression=80,
        response_format="url",
        extra_body=QUICK,
    )
    assert Image.open(io.BytesIO(requests.get(reply.data[0].url).content)).format == "JPEG"


def test_a_stream_has_its_partial_pictures_and_then_the_result(client):
    arguments = {"prompt": "a fox", "size": "32x32", "extra_body": QUICK}
    events = list(client.images.generate(stream=True, partial_images=2, **arguments))
    kinds = [event.type.removeprefix("image_generation.") for event in events]
    assert kinds == ["partial_image", "partial_image", "completed"]
    assert [event.partial_image_index for event in events[:2]] == [0, 1]
    assert {opened(event).size for event in events} == {(32, 32)}
    assert events[-1].b64_json == client.images.generate(**arguments).data[0].b64_json


def test_an_edit_repaints_what_is_transparent(server, client, folder):
    photo, erased = folder / "photo.png", folder / "erased.png"
    reply = client.images.edit(image=photo, mask=erased, prompt="a fox", extra_body=QUICK)
    flags = ["-m", "sd", "--init-image", photo, "--mask", "mask.png", "--strength", 1]
    assert opened(reply.data[0]).tobytes() == server.command(*FLAGS, *flags)

    events = list(client.images.edit(image=erased, prompt="a fox", stream=True, extra_body=QUICK))
    assert [event.type for event in events] == ["image_edit.completed"]
    left, right = (0, 0, 16, 32), (16, 0, 32, 32)
    result, original = opened(events[0]).convert("RGB"), Image.open(photo)
    assert result.crop(left).tobytes() == original.crop(left).tobytes()
    assert result.crop(right).tobytes() != original.crop(right).tobytes()


@pytest.mark.parametrize("kind", ["TIFF", "BMP", "WEBP"])
def test_an_edit_with_no_mask_starts_from_the_picture(server, client, folder, kind):
    file = io.BytesIO()
    Image.open(folder / "photo.png").save(file, kind, lossless=True)
    reply = client.images.edit(image=("../scan", file.getvalue()), prompt="a fox", extra_body=QUICK)
    expected = server.command(*FLAGS, "-m", "sd", "--init-image", "photo.png")
    assert opened(reply.data[0]).tobytes() == expected


def test_an_editing_model_reads_the_pictures_as_references(server, client, folder):
    pictures = [folder / "photo.png", folder / "mask.png"]
    extra = QUICK | {"reference_size": 32}
    reply = client.images.edit(model="klein", image=pictures, prompt="a fox", extra_body=extra)
    flags = [flag for picture in pictures for flag in ("--reference-image", picture)]
    expected = server.command(*FLAGS, "-m", "klein", "--reference-size", 32, *flags)
    assert opened(reply.data[0]).tobytes() == expected


@pytest.mark.parametrize("stream", [False, True])
def test_errors_name_their_parameter(client, stream):
    for arguments, param in [
        ({"size": "33x32"}, "size"),
        ({"n": 101}, "n"),
        ({"background": "transparent"}, "background"),
        ({"output_format": "gif"}, "output_format"),
        ({"extra_body": {"shift": 3}}, "shift"),
    ]:
        with pytest.raises(openai.BadRequestError) as refusal:
            client.images.generate(prompt="a fox", stream=stream, **arguments)
        assert refusal.value.param == param
    with pytest.raises(openai.NotFoundError) as refusal:
        client.images.generate(prompt="a fox", stream=stream, model="owner/absent")
    assert refusal.value.code == "model_not_found"


def test_the_key_is_the_token(folder):
    with Server(folder, INKWASH_TOKEN="secret") as server:
        assert openai.OpenAI(base_url=f"{server.url}/v1", api_key="secret").models.list().data
        with pytest.raises(openai.AuthenticationError):
            openai.OpenAI(base_url=f"{server.url}/v1", api_key="other").models.list()
