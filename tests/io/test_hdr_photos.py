from pathlib import Path
from xml.etree import ElementTree

import colour
import imagecodecs
import numpy as np
import pytest
from photo_files import (
    av1_item,
    display_p3_profile,
    in_rec709,
    nclx_box,
    smooth_photo,
    write_heif,
    xmp_packet,
)
from PIL import Image

from hdrbench import open_clip
from hdrbench.commands.expansion.photos import write_photo

CODES = smooth_photo(192, 256)


def expanded(source, out):
    """Write a photo whose highlights are up to 2.5 stops brighter. Gives that HDR picture and the notes."""
    sdr = open_clip(source)
    light = sdr.light(0)
    hdr = (203 * light * 2 ** (2.5 * light.max(2, keepdims=True).clip(0, 1))).astype(np.float32)
    return hdr, write_photo(Path(source), sdr, hdr.copy(), Path(out))


def median_stops(light, other):
    return np.median(abs(np.log2(light.clip(1) / other.clip(1))))


def by_libultrahdr(name):
    return imagecodecs.ultrahdr_decode(Path(name).read_bytes())[..., :3].astype(float) * 203


def camera_exif(orientation=1):
    exif = Image.Exif()
    exif[0x010F], exif[0x0112] = "A maker", orientation
    return exif


@pytest.mark.parametrize(
    ("codes", "options"),
    [
        (CODES, {}),
        (CODES, {"quality": 50, "optimize": True}),
        (CODES, {"progressive": True, "subsampling": 0}),
        (CODES[:191, :253], {"subsampling": 1}),
        (CODES[:191, :253, 0], {"restart_marker_blocks": 5}),
        (CODES[..., 0], {"progressive": True}),
    ],
    ids=["plain", "small", "progressive", "odd size", "grey", "grey and progressive"],
)
def test_libultrahdr_decodes_our_jpeg(codes, options):
    Image.fromarray(codes).save("in.jpg", **{"quality": 92, **options})
    hdr, _ = expanded("in.jpg", "out.jpg")
    assert median_stops(by_libultrahdr("out.jpg"), hdr) < 0.1
    assert median_stops(open_clip("out.jpg", hdr=True)[0], hdr) < 0.1
    np.testing.assert_array_equal(Image.open("out.jpg"), Image.open("in.jpg").convert("RGB"))


def test_the_map_is_made_coarser_to_keep_the_file_small():
    Image.fromarray(smooth_photo(480, 640)).save("in.jpg", quality=60, optimize=True)
    hdr, notes = expanded("in.jpg", "out.jpg")
    assert Path("out.jpg").stat().st_size <= 1.5 * Path("in.jpg").stat().st_size
    assert median_stops(by_libultrahdr("out.jpg"), hdr) < 0.1
    assert "to keep the file small" in notes[1]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_keeps_its_picture_and_metadata(orientation):
    xmp = xmp_packet('xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="5"')
    metadata = {"exif": camera_exif(orientation), "icc_profile": display_p3_profile(), "xmp": xmp}
    Image.fromarray(CODES).save("in.jpg", quality=92, **metadata)
    hdr, _ = expanded("in.jpg", "out.jpg")
    before, after = Image.open("in.jpg"), Image.open("out.jpg")
    assert all(after.info[key] == before.info[key] for key in ("exif", "icc_profile"))
    assert b'xmp:Rating="5"' in after.info["xmp"]
    coded = Path("in.jpg").read_bytes().rpartition(b"\xff\xda")[2]
    assert coded in Path("out.jpg").read_bytes()
    read_back = open_clip("out.jpg", hdr=True)[0]
    assert median_stops(read_back, hdr) < 0.03
    assert read_back.min() < hdr.min() / 2 < 0  # the colours outside Rec.709 are still there


def test_a_second_gain_map_replaces_the_first_and_both_indexes_find_it():
    Image.fromarray(CODES).save("in.jpg", quality=92)
    expanded("in.jpg", "once.jpg")
    hdr, notes = expanded("once.jpg", "twice.jpg")
    data, image = Path("twice.jpg").read_bytes(), Image.open("twice.jpg")
    first, second = image._getmp()[0xB002]
    lengths = [
        value
        for node in ElementTree.fromstring(image.info["xmp"]).iter()
        for name, value in node.items()
        if name.endswith("Length")
    ]
    assert lengths == [str(second["Size"])]
    assert first["Size"] == image.info["mpoffset"] + second["DataOffset"] == len(data) - second["Size"]
    assert data[first["Size"] :].startswith(b"\xff\xd8") and data.count(b"MPF\0") == 1
    assert median_stops(by_libultrahdr("twice.jpg"), hdr) < 0.1
    assert "not kept" in notes[-1]


def test_each_form_of_the_metadata_is_enough_alone():
    Image.fromarray(CODES).save("in.jpg", quality=92)
    hdr, _ = expanded("in.jpg", "out.jpg")
    for identifier in (b"urn:iso:std", b"http://ns.adobe.com/xap"):
        Path("one.jpg").write_bytes(Path("out.jpg").read_bytes().replace(identifier, identifier.upper()))
        assert median_stops(by_libultrahdr("one.jpg"), hdr) < 0.1


@pytest.mark.parametrize("out", ["out.jpg", "out.png", "out.avif"])
def test_wide_colours_are_carried_from_any_format(out):
    write_heif("in.heic", av1_item(np.full((32, 32, 3), [255, 0, 0], np.uint8), nclx_box(12, 13)))
    expanded("in.heic", out)
    expected = in_rec709([203 * 2**2.5, 0, 0], "Display P3")
    np.testing.assert_allclose(open_clip(out, hdr=True)[0][5, 5], expected, rtol=0.03, atol=3)


@pytest.mark.parametrize("out", ["out.jpg", "out.png"])
def test_exif_follows_a_picture_that_is_turned_upright(out):
    Image.fromarray(CODES).save("in.png", exif=camera_exif(6))
    hdr, _ = expanded("in.png", out)
    assert dict(Image.open(out).getexif()) == {0x010F: "A maker", 0x0112: 1}
    assert median_stops(open_clip(out, hdr=True)[0], hdr) < 0.1


@pytest.mark.parametrize(
    ("out", "decode", "top", "tag"),
    [
        ("out.png", imagecodecs.png_decode, 65535, b"cICP" + bytes([9, 16, 0, 1])),
        ("out.avif", imagecodecs.avif_decode, 1023, b"nclx" + bytes([0, 9, 0, 16, 0, 9, 128])),
    ],
)
def test_pq_stills_by_their_reference_decoders(out, decode, top, tag):
    Image.fromarray(CODES[:37, :53]).save("in.png")
    hdr, _ = expanded("in.png", out)
    data = Path(out).read_bytes()
    assert median_stops(in_rec709(colour.models.eotf_ST2084(decode(data) / top), "ITU-R BT.2020"), hdr) < 0.03
    assert tag in data


@pytest.mark.parametrize("out", ["out.jpg", "out.png", "out.avif"])
@pytest.mark.parametrize("level", [0, 203, 1e30])
def test_a_flat_picture_of_one_pixel(out, level):
    Image.new("RGB", (1, 1), "white").save("in.png")
    write_photo(None, open_clip("in.png"), np.full((1, 1, 3), level, np.float32), Path(out))
    np.testing.assert_allclose(open_clip(out, hdr=True)[0], min(level, 10000), rtol=0.02, atol=0.1)


def test_noise_that_hardly_compresses():
    Image.fromarray(np.random.default_rng(0).integers(2, size=(400, 400, 3), dtype=np.uint8) * 255).save(
        "in.bmp"
    )
    expanded("in.bmp", "out.jpg")
    assert by_libultrahdr("out.jpg").shape == (400, 400, 3)
