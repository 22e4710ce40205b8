"""A model gets the picture that its sender saw, small and in a format that it takes."""

import random
import struct
import zlib
from io import BytesIO

import pytest
from PIL import Image

from kibitz_agent.files import Unreadable
from tests.agent.files.samples import read, saved

RED = (200, 30, 30)


def seen(data):
    picture = read(data, "notes.txt")
    image = Image.open(BytesIO(picture.data))
    assert picture.media_type == image.get_format_mimetype()
    assert image.format in ("PNG", "JPEG")
    return image


def near(colour):
    return pytest.approx(colour, abs=6)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"])
def test_a_picture_is_typed_by_its_bytes(kind):
    image = seen(saved(Image.new("RGB", (40, 20), RED), kind))
    assert image.size == (40, 20)
    assert image.getpixel((5, 5)) == near(RED)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize(("size", "scaled"), [((3200, 400), (1568, 196)), ((1, 9000), (1, 1568))])
def test_a_large_picture_is_scaled_in_proportion(kind, size, scaled):
    assert seen(saved(Image.new("RGB", size), kind)).size == scaled


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_photo_is_turned_upright_and_loses_its_metadata(kind):
    photo = Image.new("RGB", (80, 40), "white")
    photo.paste(RED, (0, 0, 40, 40))
    exif = Image.Exif()
    exif[0x0112] = 6
    exif[0x013B] = "Mara"

    image = seen(saved(photo, kind, exif=exif))

    assert image.size == (40, 80)
    assert image.getpixel((20, 10)) == near(RED)
    assert not image.getexif()


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "shown"),
    [
        ("CMYK", (55, 225, 225, 0), "JPEG", RED),
        ("I;16", 32896, "PNG", (128, 128, 128)),
        ("I;16B", 32896, "TIFF", (128, 128, 128)),
        ("F", 0.5, "TIFF", (128, 128, 128)),
        ("1", 1, "PNG", (255, 255, 255)),
        ("LA", (90, 255), "PNG", (90, 90, 90)),
        ("RGBA", (0, 0, 0, 0), "PNG", (255, 255, 255)),
    ],
)
def test_colours_survive_every_mode(mode, colour, kind, shown):
    assert seen(saved(Image.new(mode, (16, 16), colour), kind)).getpixel((8, 8)) == near(shown)


@pytest.mark.parametrize("kind", ["PNG", "GIF"])
@pytest.mark.parametrize("ink", ["black", "white"])
def test_a_drawing_on_a_transparent_ground_stays_visible(ink, kind):
    drawing = Image.new("RGBA", (20, 20))
    drawing.paste(ink, (0, 0, 10, 10))
    darkest, lightest = seen(saved(drawing, kind)).convert("L").getextrema()
    assert lightest - darkest > 150


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_its_first_frame(kind):
    first, second = (Image.new("RGB", (16, 16), colour) for colour in (RED, "blue"))
    assert seen(saved(first, kind, save_all=True, append_images=[second])).getpixel((8, 8)) == near(RED)


def test_a_screenshot_stays_lossless_and_a_heavy_png_becomes_a_jpeg():
    noise = Image.frombytes("RGB", (600, 600), random.Random(1).randbytes(600 * 600 * 3))
    assert seen(saved(Image.new("RGB", (600, 600)), "PNG")).format == "PNG"
    assert seen(saved(noise, "PNG")).format == "JPEG"


@pytest.mark.parametrize("side", [7_100, 10_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header_alone(side):
    png = saved(Image.new("1", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(Unreadable, match=r"^it is larger than 50 megapixels$"):
        read(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_half_a_picture_is_called_damaged(kind):
    data = saved(Image.effect_mandelbrot((200, 200), (-2, -1, 1, 1), 50), kind)
    with pytest.raises(Unreadable, match="damaged picture"):
        read(data[: len(data) // 2])
