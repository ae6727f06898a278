"""The score of each node, as plots draw it."""

import numpy as np

from .._store.matched import MatchedResult
from ._axis_labels import is_relative

_MOST_TICKS = 7


def drawn_scores(matched: MatchedResult) -> np.ndarray:
    """`sigma_max`, or its ratio to the null. Identical cells survive any noise, and are drawn with the best others."""
    scores = matched.result.scored.scores
    values = scores.sigma_max
    if is_relative(matched):
        with np.errstate(divide="ignore", invalid="ignore"):  # the null of a tiny tree is 0
            values = np.where(values == 0, 0, values / scores.sigma_null)
    return np.minimum(values, values[np.isfinite(values)].max(initial=0) or 2.0)


def ratio_ticks(top: float) -> tuple[list[float], list[str]]:
    """0, and powers of two from the null up to `top`, with their labels."""
    doublings = int(np.log2(top))
    ticks = [0.0, *(2.0**power for power in range(0, doublings + 1, doublings // _MOST_TICKS + 1))]
    return ticks, [f"{tick:g}" for tick in ticks]
