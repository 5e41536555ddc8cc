"""Compressing the frames that a run stores. Unpacking them never runs code."""

import math

import cv2
import numpy as np
from imagecodecs import ZstdError, zstd_decode, zstd_encode
from safetensors import SafetensorError
from safetensors.numpy import load, save

FAILURES = (SafetensorError, ZstdError, KeyError, ValueError)  # what unpacking damaged bytes can raise

ZSTD_LEVEL = 1
CODES = 256
SAMPLED_PIXELS = 1 << 15  # about so many pixels of a frame decide its tone curve
# A frame is stored exactly if no more than this share of its pixels, or this number, leave its tone curve.
EXACT_SHARE, EXACT_PIXELS = 1 / 64, 2048
DROPPED_BITS = 12  # of float32's 23. That leaves one more than a half float has: at most 0.025% of error
# Noise does not compress, and hides a coarser rounding. A frame above this size loses up to three more bits.
BYTES_A_PIXEL, MOST_DROPPED_BITS = 2.8, 15
LARGEST = 3e38  # rounding a larger float32 could give infinity


def pack_frame(frame: np.ndarray) -> bytes:
    """Compress a frame without loss.

    Args:
        frame: An array of uint8 or float32, whose first axis is the rows.

    Returns:
        The bytes for `unpack_frame`.

    Example:
        >>> frame = np.linspace(-1, 9, 24, dtype=np.float32).reshape(2, 4, 3)
        >>> np.array_equal(unpack_frame(pack_frame(frame)), frame)
        True
    """
    words = np.ascontiguousarray(frame).view(f"u{frame.itemsize}")
    steps = _differences(words).reshape(-1, 1)
    return save({"like": np.empty((0, *frame.shape), frame.dtype), "steps": _compressed(steps)})


def unpack_frame(packed: bytes) -> np.ndarray:
    """Undo `pack_frame`.

    Args:
        packed: What it gave.

    Returns:
        The frame.
    """
    parts = load(packed)
    like = parts["like"]
    steps = _decompressed(parts["steps"], np.dtype(f"u{like.itemsize}"), 1).reshape(like.shape[1:])
    return steps.cumsum(0, dtype=steps.dtype).view(like.dtype)


def pack_output(frame: np.ndarray, codes: np.ndarray) -> bytes:
    """Compress a method's output, given the input that it was made from.

    Most of an output follows a tone curve of its input, whatever that curve is. The curve is stored as a
    table, and the pixels that lie on it are exact. The others are stored as their distance from it: exactly
    if they are few, and otherwise rounded to 12 significant bits, or to as few as 9 if they are noisy.

    Args:
        frame: The output, as finite float32 of height × width × RGB.
        codes: The input, as uint8 of the same shape.

    Returns:
        The bytes for `unpack_output`.

    Example:
        >>> codes = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
        >>> frame = np.float32(203) * (codes / np.float32(255)) ** 2
        >>> np.array_equal(unpack_output(pack_output(frame, codes), codes), frame)
        True
    """
    curve = _tone_curve(frame, codes)
    on_curve = cv2.LUT(codes, curve)
    differs = frame != on_curve
    departs = differs[..., 0] | differs[..., 1] | differs[..., 2]
    pixels = np.flatnonzero(departs)
    dropped = 0 if len(pixels) <= max(EXACT_PIXELS, EXACT_SHARE * departs.size) else DROPPED_BITS
    steps = _packed_distances(frame, on_curve, pixels, dropped)
    excess_bits = 8 * (len(steps) - BYTES_A_PIXEL * departs.size) / (3 * max(1, len(pixels)))
    if dropped and excess_bits > 0:
        dropped = min(dropped + math.ceil(excess_bits), MOST_DROPPED_BITS)
        steps = _packed_distances(frame, on_curve, pixels, dropped)
    mask = _compressed(np.packbits(departs)[:, None])
    return save({"curve": curve, "dropped": np.array([dropped]), "departs": mask, "steps": steps})


def _packed_distances(
    frame: np.ndarray, on_curve: np.ndarray, pixels: np.ndarray, dropped: int
) -> np.ndarray:
    # The distance changes slowly from pixel to pixel, and alike in the three channels.
    steps = _differences(_levels(frame, pixels, dropped) - _levels(on_curve, pixels, dropped))
    steps[:, 0] -= steps[:, 1]
    steps[:, 2] -= steps[:, 1]
    signed = steps.view(np.int32)
    return _compressed((signed << 1) ^ (signed >> 31))  # 0, -1, 1, -2 become 0, 1, 2, 3: no high bytes


def unpack_output(packed: bytes, codes: np.ndarray) -> np.ndarray:
    """Undo `pack_output`.

    Args:
        packed: What it gave.
        codes: The same input that it was given.

    Returns:
        The output, as float32 of height × width × RGB.
    """
    parts = load(packed)
    frame, dropped = cv2.LUT(codes, parts["curve"]), int(parts["dropped"][0])
    departs = np.unpackbits(_decompressed(parts["departs"], np.dtype(np.uint8), 1), count=codes.size // 3)
    pixels = np.flatnonzero(departs.view(bool))
    folded = _decompressed(parts["steps"], np.dtype(np.uint32), 3)
    steps = (folded >> 1) ^ -(folded & 1)
    steps[:, 0] += steps[:, 1]
    steps[:, 2] += steps[:, 1]
    levels = steps.cumsum(0, dtype=np.uint32)
    levels += _levels(frame, pixels, dropped)
    levels <<= dropped
    if len(pixels) == len(departs):
        return levels.view(np.float32).reshape(frame.shape)
    whole_pixel = np.dtype((np.void, 3 * frame.itemsize))  # NumPy moves these far faster than rows
    frame.reshape(-1).view(whole_pixel)[pixels] = levels.reshape(-1).view(whole_pixel)
    return frame


def _tone_curve(frame: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The median output for each code of each channel, in the shape of a table for OpenCV."""
    stride = codes.size // 3 // SAMPLED_PIXELS | 1  # odd, so as not to keep to a few columns
    values, inputs = frame.reshape(-1, 3)[::stride], codes.reshape(-1, 3)[::stride]
    curve = np.empty((CODES, 1, 3), np.float32)
    for channel in range(3):
        # The bit patterns of positive floats sort as their values do.
        ordered = np.sort(inputs[:, channel].astype(np.uint64) << 32 | values[:, channel].view(np.uint32))
        counts = np.bincount(inputs[:, channel], minlength=CODES)
        seen = np.flatnonzero(counts)
        medians = ordered[(counts.cumsum() - (counts + 1) // 2)[seen]].astype(np.uint32).view(np.float32)
        curve[:, 0, channel] = np.interp(np.arange(CODES), seen, medians)
    return curve


def _levels(frame: np.ndarray, pixels: np.ndarray, dropped: int) -> np.ndarray:
    """The rounded bit patterns of some pixels. They grow about as the logarithm of the light does."""
    values = frame.reshape(-1, 3).take(pixels, axis=0)
    levels = values.view(np.uint32)
    if dropped:
        values.clip(-LARGEST, LARGEST, out=values)
        levels += 1 << (dropped - 1)
        levels >>= dropped
    return levels


def _differences(words: np.ndarray) -> np.ndarray:
    """Each row less the row before it. Unsigned integers wrap around, so a running sum undoes it exactly."""
    steps = np.empty_like(words)
    steps[:1] = words[:1]
    np.subtract(words[1:], words[:-1], out=steps[1:])
    return steps


def _compressed(words: np.ndarray) -> np.ndarray:
    """Rows × columns of integers. Their bytes are sorted by column and weight first, which packs better."""
    planes = cv2.transpose(words.view(np.uint8)) if len(words) else np.empty(0, np.uint8)
    return np.frombuffer(zstd_encode(planes.tobytes(), level=ZSTD_LEVEL), np.uint8)


def _decompressed(packed: np.ndarray, kind: np.dtype, columns: int) -> np.ndarray:
    planes = np.frombuffer(zstd_decode(packed.tobytes()), np.uint8).reshape(columns * kind.itemsize, -1)
    return cv2.transpose(planes).view(kind) if planes.size else np.empty((0, columns), kind)
