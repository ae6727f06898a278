"""Evidence for a valley in the density of cells along a line."""

import math

import numpy as np

from ..jit import kernel

#: Bins from the centre of one side to the centre of the other.
STEPS = 12
#: One bin lies on each centre, and one more beyond it.
N_BINS = STEPS + 3
NARROWEST = 2
#: Runs of bins that are tried as the valley: all that lie strictly between the two centres.
N_WINDOWS = (STEPS - NARROWEST) * (STEPS - NARROWEST + 1) // 2


@kernel
def valley_z(position: np.ndarray, n_first: int, weight_ratio: float, max_depth: float, max_dip: float) -> float:
    """The largest z-score for a window that holds fewer cells than a log-concave density would put there.

    `position` is 0 at the centre of the first `n_first` cells and 1 at the centre of the rest. Each of the first
    stands for `weight_ratio` times as many cells as each of the rest. A window's flanks are all bins on either side
    of it. It counts only if its density is below `max_depth` times their geometric interpolation, and below `max_dip`
    times the lower of them.
    """
    # Running totals, where a cell of the more thinly sampled side has a mass of 1.
    count, mass = np.zeros(N_BINS + 1), np.zeros(N_BINS + 1)
    for cell in range(len(position)):
        place = position[cell] * STEPS + 1.5
        if 0 <= place < N_BINS:
            weight = weight_ratio if cell < n_first else 1 / weight_ratio
            count[int(place) + 1] += 1
            mass[int(place) + 1] += weight if weight < 1 else 1.0
    for edge in range(N_BINS):
        count[edge + 1] += count[edge]
        mass[edge + 1] += mass[edge]

    best = 0.0
    for low in range(2, N_BINS - 2):
        for high in range(low + NARROWEST, N_BINS - 1):
            n_left, n_right = count[low], count[N_BINS] - count[high]
            if n_left == 0 or n_right == 0:
                continue
            width, seen = high - low, mass[high] - mass[low]
            left, right = mass[low] / low, (mass[N_BINS] - mass[high]) / (N_BINS - high)
            pull = (N_BINS - low) / (N_BINS + width)  # of the left flank: more, the nearer its middle is
            expected = width * right * math.exp(pull * math.log(left / right))
            if seen >= max_depth * expected or seen >= max_dip * width * min(left, right):
                continue
            seen = seen + 0.5 if seen + 0.5 < expected else expected  # continuity correction
            # `expected` is as precise as a Poisson count of this size, so compare the two as a binomial.
            reference = 1 / (pull * pull / n_left + (1 - pull) * (1 - pull) / n_right)
            pooled = (reference + seen) / (reference + expected)
            log_ratio = seen * math.log(seen / (expected * pooled)) - reference * math.log(pooled)
            if log_ratio > best:
                best = log_ratio
    return math.sqrt(2 * best)
