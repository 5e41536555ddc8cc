"""The frame rate and the timestamps with which a clip is written."""

from fractions import Fraction

from hdrbench.imaging.clip import Clip, Timing


def exact_rate(fps: float) -> Fraction:
    """Give the fraction that a frame rate stands for.

    Args:
        fps: Frames per second.

    Returns:
        A whole rate times 1000/1001 for the likes of 23.976 and 59.94, and otherwise a near fraction.
    """
    ntsc = Fraction(1000 * round(fps), 1001)
    return ntsc if abs(ntsc / fps - 1) < 1e-4 else Fraction(fps).limit_denominator(10000)


def timing_of(clip: Clip) -> Timing:
    """Give the time of each of a clip's frames.

    Args:
        clip: The clip.

    Returns:
        Its own timestamps, or else even steps at its `exact_rate`.
    """
    return clip.timing or Timing(1 / exact_rate(clip.fps), range(len(clip) + 1))
