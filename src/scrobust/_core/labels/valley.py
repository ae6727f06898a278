"""The density of cells along a discriminant, and the evidence for a valley in it."""

import math
from typing import NamedTuple

import numpy as np

from .. import constants
from ..jit import kernel
from .discriminant import Positions

STEPS, MARGIN, BANDWIDTH = constants.VALLEY_BINS, constants.VALLEY_MARGIN, constants.VALLEY_BANDWIDTH
FINE = 3  # points of the density curve in a bin
_TINY = 1e-300  # where there is no peak, there is no dip
_GRID = (np.arange(2 * STEPS * FINE) + 0.5) / (STEPS * FINE) - 0.5
_SQUARED_STEPS = (_GRID[:, None] - _GRID) ** 2
_KERNEL = np.exp(-0.5 * _SQUARED_STEPS / BANDWIDTH**2).astype(np.float32).astype(float)


class Valley(NamedTuple):
    """The thinnest place between the two medians."""

    #: The density there, as a share of the lower of the peaks on either side: 0 is an empty gap, and 1 no dip at all.
    density: float
    #: The z-score for a stretch that holds fewer cells than each side does.
    dip: float
    #: The z-score for a stretch that holds fewer cells than the flank of one bell-shaped population would.
    shoulder: float


def find_valley(positions: Positions) -> Valley:
    counts = np.zeros(len(_GRID))
    _count(positions.first, counts)
    _count(positions.second, counts)
    if positions.blur > 0:
        spread = np.exp(-0.5 * _SQUARED_STEPS / positions.blur**2)
        counts = spread @ counts / spread[len(spread) // 2].sum()
    density = _lowest(_KERNEL @ counts)
    return Valley(density, *_z_scores(counts, np.zeros(STEPS + 2 * MARGIN + 1), constants.MAX_DENSITY))


@kernel
def _count(position: np.ndarray, counts: np.ndarray) -> None:
    """Share each cell between the two nearest grid points, so that nothing jumps when a cell moves a little."""
    for value in position:
        place = (value + 0.5) * (STEPS * FINE) - 0.5
        if 0 <= place < len(counts) - 1:
            low = int(place)
            counts[low] += low + 1 - place
            counts[low + 1] += place - low


def _lowest(density: np.ndarray) -> float:
    peak = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    return float(((density + _TINY) / (peak + _TINY))[len(density) // 4 : 3 * len(density) // 4].min())


@kernel
def _deficit(seen: float, width: float, flank: float, flank_width: float) -> float:
    """The log-likelihood ratio for a lower density in a window than in its flank."""
    if seen * flank_width >= flank * width:
        return 0.0
    rate = (seen + flank) / (width + flank_width)
    return flank * math.log(flank / (flank_width * rate)) + (seen * math.log(seen / (width * rate)) if seen > 0 else 0)


@kernel
def _z_scores(counts: np.ndarray, below: np.ndarray, shoulder_density: float) -> tuple[float, float]:
    """Try every window of two bins or more between the medians. `below` gets the cells below each edge of a bin."""
    for edge in range(1, len(below)):
        below[edge] = below[edge - 1]
        for point in range(FINE):
            below[edge] += counts[(STEPS // 2 - MARGIN + edge - 1) * FINE + point]
    first, second = MARGIN, MARGIN + STEPS
    dip = shoulder = 0.0
    for low in range(first + 1, second - 2):
        for high in range(low + 2, second):
            seen, width = max(below[high] - below[low], 0.0), float(high - low)
            left = right = 0.0
            for reach in range(1, MARGIN + 1):  # flanks around each median, for narrow peaks and for broad ones
                start, stop = first - reach, min(first + reach, low)
                left = max(left, _deficit(seen, width, below[stop] - below[start], float(stop - start)))
            if left > dip:  # else the other flank cannot make this the deepest dip
                for reach in range(1, MARGIN + 1):
                    start, stop = max(second - reach, high), second + reach
                    right = max(right, _deficit(seen, width, below[stop] - below[start], float(stop - start)))
            dip = max(dip, min(left, right))

            # A log-concave density is nowhere below the geometric interpolation of its two flanks.
            start, stop = first - MARGIN // 2, second + MARGIN // 2
            n_left, n_right = below[low] - below[start], below[stop] - below[high]
            if n_left > 0 and n_right > 0:
                pull = (stop - low) / (stop - start + width)  # of the left flank: more, the nearer its middle is
                expected = (n_left / (low - start)) ** pull * (n_right / (stop - high)) ** (1 - pull)
                precision = 1 / (pull * pull / n_left + (1 - pull) * (1 - pull) / n_right)  # as a Poisson count
                if seen < shoulder_density * expected * width:
                    shoulder = max(shoulder, _deficit(seen + 0.5, width, precision, precision / expected))
    return math.sqrt(2 * dip), math.sqrt(2 * shoulder)
