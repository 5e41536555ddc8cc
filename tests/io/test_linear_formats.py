from pathlib import Path

import colour
import numpy as np
import OpenEXR
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from material import (
    lamp_video,
    write_pfm,
)

from hdrbench import InputError, open_clip
from hdrbench.io import write_exr


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1e-6, 1, 1e6]))
def test_exr_round_trip_of_any_view(tmp_path_factory, height, width, scale):
    path = tmp_path_factory.mktemp("exr") / "picture.EXR"
    view = (lamp_video()[0] * np.float32(scale)).transpose(1, 0, 2)[::-1][:height, :width]
    write_exr(path, view)
    np.testing.assert_array_equal(open_clip(path)[0], view)


def test_exr_chromaticities_apply_unless_others_are_stated(tmp_path):
    pixels, space = lamp_video()[0], colour.RGB_COLOURSPACES["ITU-R BT.2020"]
    header = {"chromaticities": tuple(map(float, (*space.primaries.ravel(), *space.whitepoint)))}
    OpenEXR.File(header, {"RGB": pixels}).write(str(tmp_path / "wide.exr"))
    expected = colour.RGB_to_RGB(pixels, space, "ITU-R BT.709", None)
    np.testing.assert_allclose(open_clip(tmp_path / "wide.exr")[0], expected, atol=1e-4)
    np.testing.assert_array_equal(open_clip(tmp_path / "wide.exr", primaries="rec709")[0], pixels)


def test_radiance_exposure_lines_divide(tmp_path):
    header = b"#?RADIANCE\n#?RADIANCE\nEXPOSURE=2\nEXPOSURE= 4.0\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 1\n"
    (tmp_path / "two.hdr").write_bytes(header + bytes([128, 0, 0, 132, 0, 64, 128, 133]))
    assert open_clip(tmp_path / "two.hdr")[0].tolist() == [[[1, 0, 0]], [[0, 1, 2]]]


@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize("kind", ["f2", "f4"])
@pytest.mark.parametrize(
    "method", ["NO", "RLE", "ZIPS", "ZIP", "PIZ", "PXR24", "B44", "B44A", "DWAA", "DWAB"]
)
def test_exr_of_any_kind_ignores_alpha(method, kind, tiled):
    pixels = (np.mgrid[50:87, 50:103].sum(0)[..., None] * [0.03, 0.02, 0.01, 0.002]).astype(kind)
    header = {"compression": getattr(OpenEXR, f"{method}_COMPRESSION")}
    if tiled:
        header |= {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()}
    OpenEXR.File(header, {"RGBA": pixels}).write("a.exr")
    lossy = method.startswith(("PXR", "B44", "DWA"))
    np.testing.assert_allclose(open_clip("a.exr")[0], pixels[..., :3], rtol=0.02 * lossy)


def test_exr_layers_are_chosen_by_name():
    def write(*layers):
        planes = {
            f"{layer}.{c}": np.full((2, 3), i, "f4") for i, layer in enumerate(layers, 1) for c in "RGB"
        }
        OpenEXR.File({}, planes | {f"Normal.{c}": np.zeros((2, 3), "f4") for c in "XYZ"}).write("a.exr")

    write("View.Combined")
    assert (open_clip("a.exr")[0] == 1).all()
    write("View.Combined", "View.Diffuse")
    assert (open_clip("a.exr", view="View.Diffuse")[0] == 2).all()
    with pytest.raises(InputError, match=r"a\.exr.*--view: View.Combined, View.Diffuse"):
        open_clip("a.exr")
    with pytest.raises(InputError, match=r"Did you mean 'View\.Diffuse'"):
        open_clip("a.exr", view="View.Difuse")


def test_exr_without_a_picture_names_its_channels():
    OpenEXR.File({}, {"Z": np.ones((2, 2), "f4")}).write("depth.exr")
    with pytest.raises(InputError, match=r"depth\.exr.*but has Z"):
        open_clip("depth.exr")


@pytest.mark.parametrize("signs", ["-+", "--", "++", "+-"])
@pytest.mark.parametrize("columns_first", [False, True])
def test_radiance_in_any_order_of_axes(signs, columns_first):
    picture = np.arange(128, 128 + 18, dtype=np.uint8).reshape(2, 3, 3)
    stored = picture[:: 1 if signs[0] == "-" else -1, :: 1 if signs[1] == "+" else -1]
    axes = [f"{signs[0]}Y 2", f"{signs[1]}X 3"]
    if columns_first:
        stored, axes = stored.swapaxes(0, 1), axes[::-1]
    pixels = np.pad(stored, [(0, 0), (0, 0), (0, 1)], constant_values=136)
    Path("a.hdr").write_bytes(f"#?RADIANCE\n\n{' '.join(axes)}\n".encode() + pixels.tobytes())
    np.testing.assert_array_equal(open_clip("a.hdr")[0], picture)


def test_radiance_xyze():
    header = b"#?RADIANCE\nFORMAT=32-bit_rle_xyze\n\n-Y 1 +X 1\n"
    Path("a.hdr").write_bytes(header + bytes([200, 150, 100, 136]))
    np.testing.assert_allclose(
        open_clip("a.hdr")[0][0, 0], colour.XYZ_to_RGB([200, 150, 100], "ITU-R BT.709"), 1e-5
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("order", "<>")
def test_pfm_in_either_byte_order(order, newline):
    picture = lamp_video()[0] * np.float32(1e5) - 9000
    np.testing.assert_array_equal(open_clip(write_pfm("a.pfm", picture, order, newline))[0], picture)
    grey = open_clip(write_pfm("a.pfm", picture[..., 0], order, newline))[0]
    np.testing.assert_array_equal(grey, picture[..., :1].repeat(3, 2))


@pytest.mark.parametrize("kind", ["f2", "f4", "f8"])
def test_floating_point_tiff_is_linear(kind):
    picture = lamp_video()[0].astype(kind)
    tifffile.imwrite("a.tif", picture, photometric="rgb", compression="zlib", predictor=True)
    np.testing.assert_array_equal(open_clip("a.tif").require_hdr()[0], picture.astype("f4"), strict=True)
