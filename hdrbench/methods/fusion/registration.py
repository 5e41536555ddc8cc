"""How one frame lies on another: the motion, the change of exposure, and where neither explains them."""

from typing import NamedTuple

import cv2
import numpy as np

from hdrbench.methods.fusion.prior import GAMMA

SMALLEST = 24  # pixels a side, below which there is no flow
FLOW_SIDE = 64  # on narrower pictures OpenCV's flow can crash
CORNERS, FEWEST_CORNERS = 300, 12
JITTER = 0.4  # pixels; smaller departures from the camera's own motion are taken as noise
USABLE = 0.08, 0.97  # signals from which the exposure is read
FEWEST_PIXELS = 50
CUT = 0.25  # the mismatch of a cut, as a share of the picture's own contrast


class Link(NamedTuple):
    field: np.ndarray  # height × width × 3: x and y to the other frame, and how far the signals differ there
    stops: float  # by which the other frame is darker


def _codes(grey: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(grey, alpha=255)


def _camera_motion(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A homography. It holds within large clipped areas, where flow has nothing to go by."""
    corners = cv2.goodFeaturesToTrack(first, CORNERS, 0.005, min(first.shape) / 40)
    if corners is not None:
        moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy(), winSize=(15, 15))
        if found.sum() >= FEWEST_CORNERS:
            matrix, agreeing = cv2.findHomography(corners[found > 0], moved[found > 0], cv2.RANSAC, 0.7)
            if matrix is not None and agreeing.sum() >= FEWEST_CORNERS and 0.5 < np.linalg.det(matrix) < 2:
                return matrix
    return np.eye(3)


def _flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    height, width = first.shape
    extra = [(0, max(0, FLOW_SIDE - side)) for side in first.shape]
    pair = np.pad(first, extra, "edge"), np.pad(second, extra, "edge")
    return cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(*pair, None)[:height, :width]  # type: ignore[call-overload]


def _seen(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _inside(places: np.ndarray, image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    return cv2.inRange(places, np.zeros(2), np.array([width - 1.0, height - 1.0])) > 0


def _stops(first: np.ndarray, second: np.ndarray, matrix: np.ndarray, grid: np.ndarray) -> float:
    places = cv2.perspectiveTransform(grid[::2, ::2].copy(), matrix)
    inside = _inside(places, first)
    a, b = first[::2, ::2][inside], _seen(second, places)[inside]
    usable = (np.minimum(a, b) > USABLE[0]) & (np.maximum(a, b) < USABLE[1])
    if usable.sum() < FEWEST_PIXELS:
        return 0.0
    a, b = a[usable], b[usable]
    bright = a + b >= np.quantile(a + b, 0.75)  # they change most like the highlights, whatever the curve
    ratios = np.log2(a[bright] / b[bright])
    middle = np.partition(ratios, len(ratios) // 2)[len(ratios) // 2]  # alone, it sticks to whole codes
    return GAMMA * float(ratios[abs(ratios - middle) < 0.06].mean())


def _alike(first: np.ndarray, second: np.ndarray, stops: float) -> tuple[np.ndarray, np.ndarray]:
    """Both in grey, at the brighter of their exposures, so that they clip alike."""
    gains = 2 ** (max(-stops, 0) / GAMMA), 2 ** (max(stops, 0) / GAMMA)
    a, b = (
        cv2.cvtColor(np.minimum(s * g, 1), cv2.COLOR_RGB2GRAY)
        for s, g in zip((first, second), gains, strict=True)
    )
    return a, b


def _link(first: np.ndarray, second: np.ndarray, matrix: np.ndarray, stops: float, grid: np.ndarray) -> Link:
    places = cv2.perspectiveTransform(grid, matrix)
    steadied = np.where(_inside(places, second), _seen(second, places), first)
    rest = _flow(_codes(first), _codes(steadied))
    moved = cv2.perspectiveTransform(grid + rest, matrix)
    steady, flowing = (cv2.GaussianBlur(abs(first - s), (0, 0), 3) for s in (steadied, _seen(second, moved)))
    own_motion = (flowing < 0.7 * steady) & (cv2.magnitude(rest[..., 0], rest[..., 1]) > JITTER)
    flow = np.where(own_motion[..., None], moved, places) - grid
    return Link(np.dstack([flow, np.where(own_motion, flowing, steady)]), stops)


def links(first: np.ndarray, second: np.ndarray) -> tuple[Link, Link] | None:
    """From the first to the second and back, or None across a cut. Signals are height × width × RGB."""
    height, width = first.shape[:2]
    if min(height, width) < SMALLEST:
        return None
    grid = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).astype(np.float32)
    matrix, stops = np.eye(3), 0.0
    for _ in range(2):  # each of the two helps to find the other
        a, b = _alike(first, second, stops)
        matrix = _camera_motion(_codes(a), _codes(b))
        # Both ways, so that the bias of resampling cancels.
        both = _stops(first, second, matrix, grid) - _stops(second, first, np.linalg.inv(matrix), grid)
        before, stops = stops, both / 2
        if abs(stops - before) < 0.05:
            break
    a, b = _alike(first, second, stops)
    there = _link(a, b, matrix, stops, grid)
    if there.field[..., 2].mean() > CUT * a.std() + 1 / 255:
        return None
    return there, _link(b, a, np.linalg.inv(matrix), -stops, grid)
