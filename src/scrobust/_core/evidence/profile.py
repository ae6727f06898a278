"""A boundary, looked at again for drawing: the map of all its cells, and the cells of each sample."""

from typing import NamedTuple

import numpy as np

from ..labels.cluster import sides_of
from .density_map import DensityMap
from .judge import Boundary, Judge
from .samples import HeldOut, Samples


class Profile(NamedTuple):
    """The two sides of a boundary."""

    boundary: Boundary
    #: None if no direction separates them.
    map: DensityMap | None
    #: Whether the map has the second side first.
    is_reversed: bool
    #: By their numbers, the samples that can test the boundary.
    samples: dict[int, HeldOut]


def profile(
    judge: Judge,
    first: np.ndarray,
    second: np.ndarray,
    samples: Samples | None = None,
    *,
    stored: Boundary | None = None,
) -> Profile:
    """Of two sets of the search's cells. With a `stored` boundary, they are not judged again."""
    if not (len(first) and len(second)):  # all are copies or far outliers
        return Profile(Boundary("unresolved"), None, False, {})
    sides = sides_of(judge.search.data, first, second)
    tested = {} if samples is None else samples.held_out(first, second)
    return Profile(stored or judge.between(*sides), judge.map_of(*sides), sides[0].tag > sides[1].tag, tested)
