"""What each scene of the graphics dataset shows. The numbers are positions and sizes on the canvas."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hdrbench.datasets.graphics.canvas import BOLD, HEIGHT, MONO, SANS, SERIF, WIDTH, Canvas

# Draws the moment `time`, from 0 to 1. The generator starts from the same state for every frame.
Draw = Callable[[Canvas, float, np.random.Generator], None]

CENTRE = WIDTH / 2
PALETTE = ("#ff3b30", "#ffd400", "#21c45d", "#1e88ff", "#ff7ad9", "#00e5ff")
WORDS = ("harbour", "river", "signal", "morning", "window", "garden", "copper", "winter", "market", "paper")


@dataclass(frozen=True)
class Shot:
    """A stretch of the pan that lies behind the graphics.

    Attributes:
        start: The frame of the pan at which it starts.
        exposure: The factor by which it is exposed more than the meter asks for.
    """

    start: int
    exposure: float


@dataclass(frozen=True)
class Design:
    """One scene.

    Attributes:
        draw: Draws its graphics.
        shots: The shots behind them, with a cut between each two. Without any, the graphics fill the frame.
        still: Whether it is one large picture, rather than a clip.
        fade_to: If given, the clip fades to this signal: 0 for black, or 1 for white.
    """

    draw: Draw
    shots: tuple[Shot, ...] = ()
    still: bool = False
    fade_to: float | None = None


def _phrase(random: np.random.Generator, words: int) -> str:
    return " ".join(WORDS[index] for index in random.permutation(len(WORDS))[:words])


def _title_card(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    canvas.fill("black")
    canvas.text((CENTRE, 96), "PART TWO", SERIF, 44, "white")
    canvas.text((CENTRE, 138), "The long way home", SANS, 16, "white")


def _white_title(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    canvas.text((CENTRE, 80), "AFTER DARK", BOLD, 42, "white")
    canvas.text((CENTRE, 118), "Episode four", SERIF, 20, "white")


def _coloured_title(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    canvas.text((CENTRE - 10 + 20 * time, 70), "Summer", SERIF, 52, "#ffd400")
    canvas.text((CENTRE + 10 - 20 * time, 125), "IN THE PARK", BOLD, 28, "#ff3b30")


def _subtitles(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    first, second = _phrase(random, 4), _phrase(random, 3)
    canvas.text((CENTRE, 174), first.capitalize() + ",", BOLD, 17, "white", edge=True)
    if time > 0.3:
        canvas.text((CENTRE, 196), second + "?", BOLD, 17, "white", edge=True)


def _channel_logo(canvas: Canvas) -> None:
    canvas.disc((352, 28), 16, "white")
    canvas.text((352, 28), "7", BOLD, 22, "#d0021b")
    canvas.text((312, 28), "TV", BOLD, 22, "white")


def _news(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    _channel_logo(canvas)
    canvas.box((16, 152, 72, 178), "#e60012")
    canvas.text((44, 165), "LIVE", BOLD, 16, "white")
    canvas.box((72, 152, 330, 178), "white")
    canvas.text((80, 165), _phrase(random, 3).title(), BOLD, 15, "#101840", left=True)
    canvas.box((0, 186, WIDTH, 204), "#ffd400")
    canvas.text((50 - 40 * time, 195), _phrase(random, 10), SANS, 12, "black", left=True)


def _logo_and_subtitle(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    _channel_logo(canvas)
    canvas.text((CENTRE, 190), _phrase(random, 4).capitalize() + ".", BOLD, 17, "white", edge=True)


def _slide(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    canvas.fill("white")
    canvas.text((20, 24), "Rainfall by season", BOLD, 18, "#14315c", left=True)
    canvas.box((20, 40, 364, 41.5), "#1e88ff")
    for line in range(5):
        canvas.text((22, 66 + 26 * line), "• " + _phrase(random, 3), SANS, 10, "#202020", left=True)
    for bar, colour in enumerate(PALETTE):
        canvas.box((200 + 27 * bar, random.uniform(60, 150), 220 + 27 * bar, 190), colour)
    canvas.box((194, 190, 364, 191), "black")


def _screen(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    canvas.fill("#2d6a9f")
    canvas.box((12, 10, 236, 196), "white", radius=4)
    for line in range(14):
        y = 40 + 14 * line - 28 * time
        text = _phrase(random, 5)
        if 24 < y < 188:
            canvas.text((20, y), text, SANS, 9, "#1a0dab" if line % 4 == 0 else "#202124", left=True)
    canvas.box((12, 10, 236, 30), "#e4e6ea", radius=4)
    for button, colour in enumerate(PALETTE[:3]):
        canvas.disc((22 + 11 * button, 20), 3.5, colour)
    canvas.box((222, 70, 376, 180), "#121212", radius=4)
    for line in range(2 + int(5 * time)):
        colour = "#3dff6e" if line % 2 else "white"
        canvas.text((228, 82 + 14 * line), "$ " + _phrase(random, 2), MONO, 10, colour, left=True)
    canvas.box((0, 202, WIDTH, HEIGHT), "#f2f2f2")


def _cartoon(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    canvas.fill("#7fd4ff")
    canvas.disc((320, 42), 24, "#ffee33", outline="black")
    for cloud in range(3):
        x, y = 40 + 95 * cloud + 16 * time, random.uniform(28, 70)
        for offset, radius in ((-16, 11), (0, 17), (17, 12)):
            canvas.disc((x + offset, y), radius, "white")
    canvas.disc((70, 330), 190, "#3fbf4a", outline="black")
    canvas.disc((320, 370), 220, "#62d84e", outline="black")
    canvas.box((270, 122, 330, 168), "#fff6e0")
    canvas.polygon([(262, 122), (300, 92), (338, 122)], "#ff3b30")
    x, y = 90 + 90 * time, 160 - 120 * time * (1 - time)
    canvas.disc((x, y), 26, "#ff8a00", outline="black")
    for eye in (-9, 9):
        canvas.disc((x + eye, y - 6), 8, "white", outline="black")
        canvas.disc((x + eye + 2, y - 6), 3, "black")


def _brand_card(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    canvas.fill("#20407a")
    for dot, colour in enumerate(PALETTE):
        canvas.disc((CENTRE - 75 + 30 * dot, 78), 12, colour)
    canvas.text((CENTRE, 124), _phrase(random, 2).title(), SERIF, 28, "white")


def _credits(canvas: Canvas, time: float, random: np.random.Generator) -> None:
    canvas.fill("black")
    for line in range(10):
        y = 30 + 24 * line - 44 * time
        canvas.text((70, y), _phrase(random, 1), SANS, 13, "#c8c8c8", left=True)
        canvas.text((170, y), _phrase(random, 2).upper(), BOLD, 13, "white", left=True)


DESIGNS = {
    "title_on_black": Design(_title_card, still=True),
    "title_over_night": Design(_white_title, (Shot(18, 0.4),)),
    "title_over_day": Design(_coloured_title, (Shot(20, 24.0),)),
    "subtitles_over_night": Design(_subtitles, (Shot(2, 0.25),)),
    "subtitles_over_day": Design(_subtitles, (Shot(16, 3.0),)),
    "news_logos": Design(_news, (Shot(22, 4.0),)),
    "cut": Design(_logo_and_subtitle, (Shot(0, 0.15), Shot(26, 8.0))),
    "slide": Design(_slide, still=True),
    "screen": Design(_screen),
    "cartoon": Design(_cartoon),
    "fade_to_white": Design(_brand_card, fade_to=1.0),
    "credits_fade": Design(_credits, fade_to=0.0),
}
