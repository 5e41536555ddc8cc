"""How one frame lies on the next: the camera's motion and the change of its exposure."""

from typing import NamedTuple

import cv2
import numpy as np

from hdrbench.core.encoding import TOP_CODE
from hdrbench.methods.fusion.prior import GAMMA

SMALLEST_SIDE = 24  # pixels, below which no motion is looked for
CORNERS, FEWEST_CORNERS = 200, 12
CORNER_QUALITY, TRACKER_WINDOW, INLIER_PIXELS = 0.005, (15, 15), 0.7
USABLE_SIGNALS = 0.08, 0.97  # from which the exposure is read
FEWEST_SAMPLES = 50
SETTLED_STOPS = 0.1  # after a larger change of exposure, the motion is looked for again
AGREEING_STOPS = 0.13  # samples this near to the median are averaged
CUT = 0.5  # the mismatch of a cut, as a share of the picture's own contrast


class Link(NamedTuple):
    """The way from one frame to another.

    Attributes:
        homography: The 3×3 matrix from this frame's coordinates to the other's. Both run from −1 to 1
            between the picture's edges, so that it holds for maps of any size.
        stops: By how much the other frame is darker.
    """

    homography: np.ndarray
    stops: float

    def reversed(self) -> Link:
        """Give the way back."""
        return Link(np.linalg.inv(self.homography), -self.stops)

    def carried(self, planes: np.ndarray, outside: float | None = None, sharp: bool = False) -> np.ndarray:
        """Move planes that lie on this frame to where their content is in the other.

        Args:
            planes: Height × width, or height × width × up to four channels, of any size.
            outside: The value for what this frame does not show. By default, its edge is repeated.
            sharp: Whether to interpolate cubically, which blurs less when it is done again and again.

        Returns:
            Planes of the same shape.
        """
        to_pixels = _to_pixels(planes)
        return cv2.warpPerspective(
            planes,
            to_pixels @ self.homography @ np.linalg.inv(to_pixels),
            planes.shape[1::-1],
            flags=cv2.INTER_CUBIC if sharp else cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT,
            borderValue=(outside or 0,) * 4,
        )

    def mismatch(self, here: np.ndarray, there: np.ndarray) -> np.ndarray:
        """Measure what the link does not explain, such as things that move by themselves.

        Args:
            here: This frame's signal, as height × width × RGB from 0 to 1.
            there: The other frame's.

        Returns:
            Height × width of absolute differences in grey signal, lying on the other frame.
        """
        first, second = _clipped_alike(here, there, self.stops)
        return cv2.absdiff(self.carried(first), second)


def find_link(first: np.ndarray, second: np.ndarray) -> Link | None:
    """Register two frames.

    Args:
        first: A frame's signal, as height × width × RGB from 0 to 1.
        second: The next frame's.

    Returns:
        The way from the first to the second, or None across a cut.
    """
    link = Link(np.eye(3), 0.0)
    for _ in range(2):  # the motion and the exposure each help to find the other
        moved = Link(_camera_motion(*_clipped_alike(first, second, link.stops)), 0.0)
        # Both ways, so that the bias of resampling cancels.
        stops = (_stops_darker(first, second, moved) - _stops_darker(second, first, moved.reversed())) / 2
        has_settled = abs(stops - link.stops) < SETTLED_STOPS
        link = moved._replace(stops=stops)
        if has_settled:
            break
    before, after = _clipped_alike(first, second, link.stops)
    contrast = max(float(before[::2].std()), float(after[::2].std()))
    return link if cv2.absdiff(link.carried(before), after).mean() <= CUT * contrast + 1 / TOP_CODE else None


def _to_pixels(picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    return np.array([[width / 2, 0, (width - 1) / 2], [0, height / 2, (height - 1) / 2], [0, 0, 1]])


def _clipped_alike(first: np.ndarray, second: np.ndarray, stops: float) -> tuple[np.ndarray, np.ndarray]:
    """Both in grey, at the brighter of their exposures."""

    def brightened(signal: np.ndarray, by_stops: float) -> np.ndarray:
        if by_stops > 0:
            signal = np.minimum(signal * 2 ** (by_stops / GAMMA), 1)
        return cv2.cvtColor(signal, cv2.COLOR_RGB2GRAY)

    return brightened(first, -stops), brightened(second, stops)


def _camera_motion(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A homography from tracked corners. Unlike optical flow, it holds within large clipped areas."""
    if min(first.shape) < SMALLEST_SIDE:
        return np.eye(3)
    first, second = (cv2.convertScaleAbs(grey, alpha=TOP_CODE) for grey in (first, second))
    corners = cv2.goodFeaturesToTrack(first, CORNERS, CORNER_QUALITY, min(first.shape) / 40)
    if corners is None:
        return np.eye(3)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy(), winSize=TRACKER_WINDOW)
    if found.sum() < FEWEST_CORNERS:
        return np.eye(3)
    matrix, agreeing = cv2.findHomography(corners[found > 0], moved[found > 0], cv2.RANSAC, INLIER_PIXELS)
    if matrix is None or agreeing.sum() < FEWEST_CORNERS or not 0.5 < np.linalg.det(matrix) < 2:
        return np.eye(3)
    return np.linalg.inv(_to_pixels(first)) @ matrix @ _to_pixels(first)


def _stops_darker(first: np.ndarray, second: np.ndarray, link: Link) -> float:
    before, after = (signal[::3, ::3].ravel() for signal in (link.carried(first, outside=-9), second))
    usable = (np.minimum(before, after) > USABLE_SIGNALS[0]) & (np.maximum(before, after) < USABLE_SIGNALS[1])
    if usable.sum() < FEWEST_SAMPLES:
        return 0.0
    before, after = before[usable], after[usable]
    bright = before + after >= np.quantile(before + after, 0.75)  # they change most like the highlights
    stops = GAMMA * np.log2(before[bright] / after[bright])
    median = np.partition(stops, len(stops) // 2)[len(stops) // 2]  # alone, it would stick to whole codes
    return float(stops[abs(stops - median) < AGREEING_STOPS].mean())
