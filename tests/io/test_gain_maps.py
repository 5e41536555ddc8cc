import csv
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from colour import RGB_to_RGB
from photo_files import (
    APPLE_MAP,
    apple_exif,
    av1_item,
    box,
    display_p3_profile,
    in_rec709,
    iso_metadata,
    iso_segment,
    jpeg_bytes,
    nclx_box,
    smooth_photo,
    srgb_light,
    write_heif,
    write_two_jpegs,
    xmp_packet,
    xmp_segment,
)
from PIL import Image, ImageOps

from hdrbench import InputError, open_clip
from hdrbench.io import has_gain_map

GREY, MAP = np.full((16, 24, 3), 128, np.uint8), np.full((8, 12), 153, np.uint8)  # the map's signal is 0.6
SDR = float(srgb_light(128))
HDRGM = 'xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0" '
APPLE = 'xmlns:HDRGainMap="http://ns.apple.com/HDRGainMap/1.0/"'
HEADROOM = "<HDRGainMap:HDRGainMapHeadroom>5</HDRGainMap:HDRGainMapHeadroom>"
TWO_STOPS = (0, 2, 1, 0, 0)


def hdr_side(path):
    """With SDR white at 1."""
    clip = open_clip(path, hdr=True)
    assert has_gain_map(Path(path)) and clip.absolute and clip.curve is None
    assert clip.shape == open_clip(path).shape
    return clip[0] / 203


def iso_light(lowest, highest, gamma, sdr_offset, hdr_offset):
    return (SDR + sdr_offset) * 2 ** (lowest + (highest - lowest) * 0.6 ** (1 / gamma)) - hdr_offset


def test_what_libultrahdr_writes_is_read_as_it_reads_it():
    light = srgb_light(smooth_photo()) ** 2 * 6 + 0.02
    rgba = np.dstack([light, np.ones(light.shape[:2])]).astype(np.float16)
    Path("a.jpg").write_bytes(imagecodecs.ultrahdr_encode(rgba, gamut=imagecodecs.ULTRAHDR.CG.DISPLAY_P3))
    theirs = imagecodecs.ultrahdr_decode(Path("a.jpg").read_bytes())[..., :3].astype(float)
    ours = RGB_to_RGB(hdr_side("a.jpg"), "ITU-R BT.709", "Display P3", None)
    assert np.median(abs(np.log2(ours / theirs))) < 0.02


def test_xmp_with_its_defaults():
    write_two_jpegs("a.jpg", GREY, jpeg_bytes(MAP, xmp_segment(HDRGM + 'hdrgm:GainMapMax="2"')))
    np.testing.assert_allclose(hdr_side("a.jpg"), iso_light(0, 2, 1, 1 / 64, 1 / 64), rtol=1e-5)
    assert (open_clip("a.jpg").curve, open_clip("a.jpg").notes) == ("srgb", ())
    np.testing.assert_array_equal(open_clip("a.jpg")[0], GREY)


def test_xmp_with_a_value_for_each_channel_and_its_own_prefix():
    values = "".join(f"<rdf:li>{stops}</rdf:li>" for stops in (1, 2, 3))
    highest = f"<g:GainMapMax><rdf:Seq>{values}</rdf:Seq></g:GainMapMax>"
    xmp = xmp_segment(HDRGM.replace("hdrgm", "g") + "g:GainMapMin='-1' g:Gamma='2' g:OffsetSDR='0'", highest)
    write_two_jpegs("a.jpg", GREY, jpeg_bytes(MAP, xmp))
    expected = [iso_light(-1, highest, 2, 0, 1 / 64) for highest in (1, 2, 3)]
    np.testing.assert_allclose(hdr_side("a.jpg")[0, 0], expected, rtol=1e-5)


def test_iso_metadata_takes_precedence_and_a_preview_is_passed_over():
    channels = (-1, 1, 1, 0.125, 0), (0, 2, 0.5, 0, 0.0625), (0.5, 3, 2, 0, 0)
    gain_map = jpeg_bytes(MAP, xmp_segment(HDRGM + 'hdrgm:GainMapMax="7"'), iso_segment(*channels))
    write_two_jpegs("a.jpg", GREY, jpeg_bytes(GREY) + gain_map + b"a motion photo's video", progressive=True)
    np.testing.assert_allclose(hdr_side("a.jpg")[0, 0], [iso_light(*each) for each in channels], rtol=1e-5)


@pytest.mark.parametrize("whose", ["picture", "map"])
def test_the_gain_applies_in_the_primaries_that_the_file_names(whose):
    channels, profile = [(stops, stops, 1, 0, 0) for stops in (2, 0, 0)], display_p3_profile()
    if whose == "picture":
        write_two_jpegs("a.jpg", GREY, jpeg_bytes(MAP, iso_segment(*channels)), icc_profile=profile)
    else:
        write_two_jpegs("a.jpg", GREY, jpeg_bytes(MAP, iso_segment(*channels, flags=0), icc_profile=profile))
    np.testing.assert_allclose(
        hdr_side("a.jpg")[0, 0], in_rec709([4 * SDR, SDR, SDR], "Display P3"), atol=1e-4
    )


@pytest.mark.parametrize("tag", range(1, 9))
def test_the_map_turns_with_its_picture(tag):
    exif, corner = Image.Exif(), np.zeros((16, 24), np.uint8)
    exif[0x0112], corner[:8, :8] = tag, 255
    write_two_jpegs("a.jpg", GREY, jpeg_bytes(corner, iso_segment(TWO_STOPS)), exif=exif)
    Image.fromarray(corner).save("corner.png", exif=exif)
    upright = np.array(ImageOps.exif_transpose(Image.open("corner.png"))) / 255
    np.testing.assert_allclose(hdr_side("a.jpg")[..., 1], SDR * 4**upright, rtol=1e-5)


@pytest.mark.parametrize(
    ("notes", "stops"), [((0.8, 0.005), 1.7), ((0.8, 1), 1.5), ((1.2, 0.005), 2.65), ((1.2, 1), 2.0)]
)
def test_apples_headroom_from_the_maker_notes(notes, stops):
    write_two_jpegs("a.jpg", GREY, jpeg_bytes(MAP, xmp_segment(APPLE)), exif=apple_exif(*notes))
    np.testing.assert_allclose(hdr_side("a.jpg"), SDR * (1 + (2**stops - 1) * srgb_light(153)), rtol=1e-5)


def test_apples_headroom_from_xmp_in_jpeg_and_heif():
    write_two_jpegs("a.jpg", GREY, jpeg_bytes(MAP, xmp_segment(APPLE, HEADROOM)), exif=apple_exif(1.2, 1))
    auxiliary = av1_item(MAP, box("auxC", bytes(4), APPLE_MAP, b"\0"), auxl=[1])
    write_heif("a.heic", av1_item(GREY), auxiliary, ("mime", xmp_packet(APPLE, HEADROOM), (), {"cdsc": [2]}))
    for name in ("a.jpg", "a.heic"):
        np.testing.assert_allclose(hdr_side(name), SDR * (1 + 4 * srgb_light(153)), rtol=1e-5)


@pytest.mark.parametrize("map_is_turned_too", [False, True])
def test_avif_with_an_iso_gain_map(map_is_turned_too):
    codes, gains, turn = smooth_photo(16, 24), smooth_photo(16, 24, seed=1), box("irot", b"\1")
    pair = "tmap", b"\0" + iso_metadata(TWO_STOPS), (), {"dimg": [1, 2]}
    gain_map = av1_item(gains, turn) if map_is_turned_too else av1_item(gains)
    write_heif("a.avif", av1_item(codes, nclx_box(1, 13), turn), gain_map, pair)
    np.testing.assert_allclose(
        hdr_side("a.avif"), np.rot90(srgb_light(codes) * 4 ** (gains / 255)), rtol=1e-5
    )


def test_other_files_are_opened_as_they_are():
    Image.fromarray(GREY).save("plain.jpg")
    Image.fromarray(GREY).save("stereo.jpg", "MPO", save_all=True, append_images=[Image.fromarray(GREY)])
    for name in ("plain.jpg", "stereo.jpg"):
        assert not has_gain_map(Path(name))
        assert open_clip(name, hdr=True).curve == "gamma2.2"
    assert not has_gain_map(Path("video.mp4"))


def test_a_map_that_an_editor_dropped_is_noted():
    assert "gain map" in " ".join(open_clip(write_two_jpegs("a.jpg", GREY, b""), hdr=True).notes)


@pytest.mark.parametrize(
    ("gain_map", "cause"),
    [
        (jpeg_bytes(MAP, xmp_segment(HDRGM)), "missing or out of range"),
        (jpeg_bytes(MAP, xmp_segment(HDRGM + 'hdrgm:GainMapMax="nan"')), "out of range"),
        (jpeg_bytes(MAP, iso_segment((0, 2, 0, 0, 0))), "out of range"),
        (jpeg_bytes(MAP, xmp_segment(APPLE)), "headroom"),
        (jpeg_bytes(smooth_photo(), iso_segment(TWO_STOPS))[:-2000], "truncated"),
    ],
    ids=["no maximum", "not a number", "gamma of 0", "no headroom", "cut off"],
)
def test_a_bad_map_is_refused_and_leaves_the_sdr_side_readable(gain_map, cause):
    write_two_jpegs("a.jpg", GREY, gain_map)
    np.testing.assert_array_equal(open_clip("a.jpg")[0], GREY)
    with pytest.raises(InputError, match=rf"a\.jpg.*{cause}"):
        open_clip("a.jpg", hdr=True)[0]


def test_a_makers_own_kind_of_map_is_refused_by_name():
    kind = box("auxC", bytes(4), b"urn:com:maker:aux:hdrgainmap\0")
    write_heif("a.heic", av1_item(GREY), av1_item(MAP, kind, auxl=[1]))
    with pytest.raises(InputError, match="urn:com:maker:aux:hdrgainmap"):
        open_clip("a.heic", hdr=True)[0]


@pytest.mark.slow
@pytest.mark.parametrize("row", range(15))
def test_phones_photos_match_independent_decoders(shared, row):
    expected = list(csv.DictReader((shared / "expected/gain_maps.csv").read_text().splitlines()))[row]
    path, space = (
        shared / "data" / expected["path"],
        "P3-D65" if expected["primaries"] == "p3" else "ITU-R BT.709",
    )
    to_own = RGB_to_RGB(np.eye(3), "ITU-R BT.709", space, None)
    sides = {"sdr": open_clip(path).light(0)[::3, ::3] @ to_own, "hdr": hdr_side(path)[::3, ::3] @ to_own}
    assert open_clip(path).shape == (1, int(expected["height"]), int(expected["width"]))
    for side, light in sides.items():
        np.testing.assert_allclose(
            light.mean((0, 1)), [float(expected[f"{side}_{c}"]) for c in "rgb"], rtol=0.02
        )
    assert np.quantile(sides["hdr"].max(2), 0.999) == pytest.approx(float(expected["hdr_q999"]), rel=0.02)
