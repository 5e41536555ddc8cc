"""The controls: the floor, a constant guess and the ceiling."""

from dataclasses import replace

import numpy as np

from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import code_table, linearise, look_up


def linear(sdr: Clip) -> Clip:
    return sdr.linearised()


def boost(sdr: Clip, level: float) -> Clip:
    table = code_table(sdr.sdr_curve).copy()
    table[255] = level
    return sdr.map(lambda codes: look_up(table, codes), curve=None)


def oracle(sdr: Clip, reference: Clip) -> Clip:
    def read(index: int) -> np.ndarray:
        codes = sdr[index]
        return np.where(codes == 255, reference[index], linearise(codes, sdr.sdr_curve))

    return replace(sdr, read=read, curve=None)
