"""Random graphics for training: captions and logos over a picture, and whole pages such as slides."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import matplotlib
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from hdrbench.methods.fusion.tone import as_rgb
from hdrbench.methods.fusion.training.scenes import chance, log_uniform

# matplotlib carries these fonts. The first two also have the other scripts.
FONTS = (
    *(f"DejaVu{style}" for style in ("Sans", "Sans-Bold", "Sans-Oblique", "Sans-BoldOblique", "SansMono")),
    *(f"DejaVu{style}" for style in ("Serif", "Serif-Bold")),
    *(f"STIXGeneral{style}" for style in ("", "Bol", "Italic")),
    "cmss10",
)
LOWER, UPPER = "eeeeetttaaaooiinnsshhrrdlcumwfgypbvk,.'", "EEETTAAOOIINNSHRDLCUMWFGYPBVKXZ"
ALPHABETS = (LOWER, LOWER, LOWER, LOWER, UPPER, UPPER, UPPER, "0123456789:%-")  # a repeat is drawn more often
OTHER_SCRIPTS = ("абвгдежзиклмнпстцчшыэюя", "ابتجحدرسشصطعفقكلمنهوي", "▦▩☰☷⊞⊠♯⌘✚✱❖₩¥◐★♥➤")
LINES, LINE_HEIGHT = 300, 56  # in the stock of rendered text
SUBPIXELS = 3  # OpenCV's drawing functions take coordinates with this many fractional bits
# For each kind of page, the ranges of how many shapes and how many blocks of text it has.
SHAPES = {"title": (0, 2), "slide": (0, 7), "cartoon": (4, 12)}
TEXTS = {"title": (1, 3), "slide": (0, 4), "cartoon": (0, 2)}
LIGHT_SIZES = {"window": (25, 110), "bulb": (4, 25), "sign": (6, 20)}  # in pixels at the working size

Colour = tuple[float, ...]


class _Ink(NamedTuple):
    colour: Colour
    opacity: float


@cache
def _line(number: int) -> np.ndarray:
    """The coverage of one line of nonsense words, from 0 to 255."""
    random = np.random.default_rng(number)
    is_latin = chance(0.85, random)
    name = random.choice(FONTS if is_latin else FONTS[:2])
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"), LINE_HEIGHT)
    letters = list(random.choice(ALPHABETS if is_latin else OTHER_SCRIPTS))
    words = ("".join(random.choice(letters, random.integers(2, 8))) for _ in range(random.integers(1, 6)))
    text, stroke = " ".join(words), int(random.choice([0, 0, 0, 1, 3]))
    image = Image.new("L", (round(font.getlength(text)) + LINE_HEIGHT, 2 * LINE_HEIGHT))
    ImageDraw.Draw(image).text((LINE_HEIGHT // 2, LINE_HEIGHT // 4), text, 255, font, stroke_width=stroke)
    return np.array(image.crop(image.getbbox()))


def _white(random: Generator) -> Colour:
    return (255.0 if chance(0.6, random) else random.uniform(205, 255),) * 3


def _dark(random: Generator) -> Colour:
    return (0.0,) * 3 if chance(0.55, random) else tuple(random.uniform(0, 60) * random.uniform(0.4, 1.4, 3))


def _vivid(random: Generator) -> Colour:
    colour = random.uniform(0, 1, 3) ** random.uniform(0.3, 2.5)
    if chance(0.25, random):
        colour = np.array([1, random.uniform(0.7, 1), random.uniform(0, 0.5)])  # the yellow of subtitles
    return tuple(colour / colour.max() * min(random.uniform(130, 330), 255))


def _any_colour(random: Generator) -> Colour:
    return (_white, _vivid, _vivid, _dark)[random.integers(4)](random)


def _paint(picture: np.ndarray, coverage: np.ndarray, colour: Colour, opacity: float = 1.0) -> None:
    left, top, width, height = cv2.boundingRect(coverage)
    if width:
        box = np.s_[top : top + height, left : left + width]
        share = as_rgb(coverage[box]) * np.float32(opacity / 255)
        flat = np.tile(np.array(colour, np.float32), (width, 1))
        picture[box] = cv2.convertScaleAbs(picture[box] + share * (flat - picture[box]))


def _text(
    shape: tuple[int, ...], size: float, centre: np.ndarray, lines: int, random: Generator
) -> np.ndarray:
    """The coverage of lines of text that are about `size` pixels high."""
    coverage = np.zeros(shape[:2], np.uint8)
    for row in range(lines):
        line = _line(int(random.integers(LINES)))
        scale = size / LINE_HEIGHT
        height, width = (max(1, round(side * scale)) for side in line.shape)
        line = cv2.resize(line, (width, height), interpolation=cv2.INTER_AREA)
        left = round(centre[0] - width / 2)
        top = round(centre[1] - height / 2 + 1.3 * size * (row - (lines - 1) / 2))
        target = coverage[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        visible = line[max(-top, 0) :, max(-left, 0) :][: len(target), : target.shape[1]]
        np.maximum(target, visible, out=target)
    return coverage


def _shape(shape: tuple[int, ...], size: float, centre: np.ndarray, random: Generator) -> np.ndarray:
    """The coverage of a box, a disc, a ring, a star or a cloud that is about `size` pixels across."""
    kind = random.choice(["box", "box", "disc", "disc", "ring", "star", "cloud"])
    angles = np.linspace(0, 2 * np.pi, 48 if kind != "star" else 2 * random.integers(2, 7), endpoint=False)
    outline = np.stack([np.cos(angles), np.sin(angles)], 1)
    if kind == "box":
        roundness = random.choice([0.01, 0.01, 0.25])
        outline = np.sign(outline) * abs(outline) ** roundness * [log_uniform(0.4, 4, random), 1]
    elif kind == "star":
        outline[::2] *= random.uniform(0.35, 1)
    elif kind == "cloud":
        outline *= (0.7 + 0.3 * abs(np.sin(angles * random.integers(1, 5))))[:, None] * [1.6, 1]
    coverage = np.zeros(shape[:2], np.uint8)
    points = [np.round((centre + outline * size / 2) * 2**SUBPIXELS).astype(np.int32)]
    style = cv2.LINE_AA if chance(0.6, random) else cv2.LINE_8
    if kind == "ring":
        return cv2.polylines(coverage, points, True, (255,), max(1, round(size / 8)), style, SUBPIXELS)
    return cv2.fillPoly(coverage, points, (255,), style, SUBPIXELS)


def _grown(coverage: np.ndarray, pixels: float) -> np.ndarray:
    side = 2 * max(1, round(pixels)) + 1
    return cv2.dilate(coverage, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))


def _somewhere(picture: np.ndarray, random: Generator) -> np.ndarray:
    return random.uniform(0.05, 0.95, 2) * picture.shape[1::-1]


def overlay(picture: np.ndarray, scale: float, random: Generator) -> np.ndarray:
    """Draw a caption, a logo or a banner on a picture, in place.

    Args:
        picture: Height × width × RGB of 8-bit codes.
        scale: The picture's pixels for each pixel at the working size.
        random: The source of all choices.

    Returns:
        Height × width: how far the graphic's bright parts cover each pixel, from 0 to 255.
    """
    centre = _somewhere(picture, random)
    colour = _white(random) if chance(0.72, random) else _vivid(random)
    opacity = 1.0 if chance(0.85, random) else random.uniform(0.6, 1)
    draw = _logo if chance(0.33, random) else _caption
    return draw(picture, scale, centre, _Ink(colour, opacity), random)


def _logo(picture: np.ndarray, scale: float, centre: np.ndarray, ink: _Ink, random: Generator) -> np.ndarray:
    size = scale * log_uniform(10, 60, random)
    coverage = _shape(picture.shape, size, centre, random)
    _paint(picture, coverage, *ink)
    if chance(0.75, random):
        text = _text(picture.shape, size * random.uniform(0.3, 0.6), centre, 1, random)
        _paint(picture, np.minimum(text, cv2.erode(coverage, np.ones((5, 5)))), _any_colour(random))
    return coverage


def _caption(
    picture: np.ndarray, scale: float, centre: np.ndarray, ink: _Ink, random: Generator
) -> np.ndarray:
    size = scale * (log_uniform(7, 24, random) if chance(0.7, random) else log_uniform(24, 70, random))
    coverage = _text(picture.shape, size, centre, int(random.choice([1, 1, 2, 4])), random)
    backing = random.choice(["outline", "outline", "none", "none", "shadow", "box"])
    if backing == "outline":
        outline = _grown(coverage, size * random.uniform(0.03, 0.12))
        _paint(picture, outline, _dark(random), random.uniform(0.7, 1))
    elif backing == "shadow":
        shadow = np.roll(coverage, max(1, round(size / 14)), (0, 1))
        _paint(picture, shadow, _dark(random), random.uniform(0.5, 1))
    elif backing == "box":
        bounds = cv2.boundingRect(_grown(coverage, 4))
        box = cv2.rectangle(np.zeros_like(coverage), bounds, (255,), cv2.FILLED)
        if chance(0.4, random):  # a solid banner, which is itself a graphic
            _paint(picture, box, _any_colour(random))
            _paint(picture, coverage, _any_colour(random))
            return box
        _paint(picture, box, _dark(random), random.uniform(0.4, 1))
        ink = ink._replace(opacity=1.0)
    _paint(picture, coverage, *ink)
    return coverage


def page(photograph: np.ndarray, random: Generator, scale: float = 1.0) -> np.ndarray:
    """Draw a picture that is all graphics: a title card, a slide, a screen or a cartoon.

    Args:
        photograph: 8-bit codes of the size wanted. A page may show it as a small inset.
        random: The source of all choices.
        scale: The picture's pixels for each pixel at the working size.

    Returns:
        Height × width × RGB of 8-bit codes.
    """
    kind = str(random.choice(["title", "slide", "slide", "cartoon"]))
    slide_paper = _white if chance(0.7, random) else _any_colour
    paper = {"title": _dark, "slide": slide_paper, "cartoon": _vivid}[kind](random)
    ends = np.array([[paper], [_any_colour(random) if chance(0.25, random) else paper]], np.float32)
    picture = cv2.convertScaleAbs(cv2.resize(ends, photograph.shape[1::-1]))
    for _ in range(random.integers(*SHAPES[kind])):
        size = scale * log_uniform(8, 130, random)
        coverage = _shape(picture.shape, size, _somewhere(picture, random), random)
        if kind == "cartoon" and chance(0.6, random):
            _paint(picture, _grown(coverage, scale * random.uniform(0.5, 2.5)), _dark(random))
        _paint(picture, coverage, _any_colour(random))
    if kind == "slide" and chance(0.15, random):
        inset = cv2.resize(photograph, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)
        top, left = (random.integers(side // 2) for side in picture.shape[:2])
        picture[top : top + len(inset), left : left + inset.shape[1]] = inset
    for _ in range(random.integers(*TEXTS[kind])):
        size = scale * log_uniform(5, 90 if kind == "title" else 30, random)
        ink = _white(random) if max(paper) < 128 else _dark(random)
        lines = int(random.integers(1, int(2 + 50 * scale / size)))
        coverage = _text(picture.shape, size, _somewhere(picture, random), lines, random)
        _paint(picture, coverage, ink if chance(0.75, random) else _vivid(random))
    return picture


def lights(shape: tuple[int, int], scale: float, random: Generator) -> np.ndarray:
    """Draw what looks like graphics and is not: barred windows, bulbs and lit signs, with their glow.

    Args:
        shape: The picture's height and width.
        scale: Its pixels for each pixel at the working size.
        random: The source of all choices.

    Returns:
        Height × width × RGB of linear light to add to a scene whose white is 1.
    """
    coverage = np.zeros(shape, np.uint8)
    kind = str(random.choice(["window", "window", "window", "bulb", "bulb", "sign"]))
    for _ in range(random.integers(1, 4)):
        size = scale * log_uniform(*LIGHT_SIZES[kind], random)
        centre = _somewhere(coverage[..., None], random)
        drawn = (
            _text(shape, size, centre, 1, random) if kind == "sign" else _shape(shape, size, centre, random)
        )
        coverage = np.maximum(coverage, drawn)
    if kind == "window":
        _bar(coverage, scale, random)
    height, width = shape
    tilt = cv2.getRotationMatrix2D((width / 2, height / 2), random.normal(0, 12 if kind == "sign" else 4), 1)
    unevenness = np.exp2(random.uniform(0.1, 0.8) * random.standard_normal((6, 8), np.float32))
    glow = (
        cv2.warpAffine(coverage, tilt, (width, height))
        / np.float32(255)
        * cv2.resize(unevenness, (width, height))
    )
    glow += log_uniform(0.04, 0.3, random) * cv2.GaussianBlur(glow, (0, 0), scale * random.uniform(1.5, 5))
    colour = np.exp(random.normal(0, 0.15 if kind == "window" else 0.6, 3)) * log_uniform(0.6, 5, random)
    return as_rgb(glow) * np.tile(colour.astype(np.float32), (width, 1))


def _bar(coverage: np.ndarray, scale: float, random: Generator) -> None:
    """Cross windows with straight bars, and perhaps with curved ones."""
    (height, width), thickness = coverage.shape, round(scale * random.choice([1, 1, 2, 3]))
    for left in range(0, width, round(scale * random.uniform(6, 40))):
        cv2.line(coverage, (left, 0), (left, height), (0,), thickness)
    for top in range(0, height, round(scale * random.uniform(6, 40))):
        cv2.line(coverage, (0, top), (width, top), (0,), thickness)
    for _ in range(random.choice([0, 0, 20, 60])):
        centre = _somewhere(coverage[..., None], random).astype(int).tolist()
        cv2.circle(coverage, centre, round(scale * random.uniform(4, 30)), (0,), thickness, cv2.LINE_AA)


def letterbox(random: Generator, *pictures: np.ndarray) -> None:
    """Put the same black bars on pictures of one size, in place: above and below, or at the sides.

    Args:
        random: The source of the choices.
        *pictures: Height × width × RGB.
    """
    axis, share = int(chance(0.3, random)), random.uniform(0.05, 0.15)
    for picture in pictures:
        rows = picture.swapaxes(0, axis)
        bar = max(1, round(share * len(rows)))
        rows[:bar] = rows[-bar:] = 0
