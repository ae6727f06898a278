"""Boundaries, looked at again for drawing: the map of all their cells, and the cells of each sample."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..labels.cluster import sides_of
from ..labels.neighbourhood import Pair
from ..labels.search import Search
from ..settings import Settings
from .density_map import DensityMap, density_map
from .judge import Boundary, Judge
from .samples import HeldOut, Samples

#: Only a run of up to this many cells, and that many values, is gone through again whole.
_WHOLE_RUN_CELLS, _WHOLE_RUN_VALUES = 50_000, 2**25
#: In a larger one, each side is thinned to this many cells.
_SIDE_CELLS = 10_000


class Profile(NamedTuple):
    """The two sides of a boundary."""

    boundary: Boundary
    #: None if no direction separates them.
    map: DensityMap | None
    #: Whether the map has the second side first.
    is_reversed: bool
    #: By their numbers, the samples that can test the boundary.
    samples: dict[int, HeldOut]


def is_quick(n_cells: int, n_features: int) -> bool:
    """Whether a whole run can be searched again while the user waits for a plot."""
    return n_cells <= _WHOLE_RUN_CELLS and n_cells * n_features <= _WHOLE_RUN_VALUES


def profile_in_run(
    points: np.ndarray, side: np.ndarray, sample: np.ndarray | None, settings: Settings, alpha: float
) -> Profile:
    """From all cells of a run, and so exactly as it saw them. `side` is 0, 1 or -1 for each."""
    search = Search.of(points, settings)
    side = search.data.from_rows(side)
    samples = None if sample is None else Samples(search.data, search.data.from_rows(sample))
    return Profile(*_judged(Judge(search, alpha), side), _held_out(samples, side))


def profile_alone(
    points: np.ndarray,
    side: np.ndarray,
    samples: tuple[np.ndarray, np.ndarray] | None,
    settings: Settings,
    alpha: float,
) -> Profile:
    """From the cells of the two sides alone. `samples` are those of these cells, and their sizes in the run."""
    kept = thinned(side, _SIDE_CELLS, settings.seed)
    search = Search.of(points[kept], settings)
    # Samples are tested without smoothing, so they need no graph, and thinning would leave small ones untestable.
    no_graph = search.data.graph._replace(volume=np.zeros(len(points)))
    whole = replace(search.data, points=points, graph=no_graph, tags=np.zeros(len(points), np.uint32))
    tested = _held_out(None if samples is None else Samples(whole, *samples), side)
    return Profile(*_judged(Judge(search, alpha), search.data.from_rows(side[kept])), tested)


def maps_of_pairs(
    points: np.ndarray, cluster: np.ndarray, pairs: Mapping[Pair, Boundary], settings: Settings
) -> dict[Pair, Profile]:
    """The maps of boundaries that are already judged, from one search. `cluster` is for each of the points."""
    data = Search.of(points, settings).data
    cluster, found = data.from_rows(cluster), {}
    for pair, boundary in pairs.items():
        first, second = (np.flatnonzero(cluster == one) for one in pair)
        if min(len(first), len(second)) >= settings.min_size:
            one, other, link = sides_of(data, first, second)
            is_reversed = one.tag > other.tag  # in the order in which they were judged
            drawn = density_map(data, other, one, link) if is_reversed else density_map(data, one, other, link)
            found[pair] = Profile(boundary, drawn, is_reversed, {})
    return found


def thinned(side: np.ndarray, most: int, seed: int) -> np.ndarray:
    """The places of up to `most` cells of each of the sides 0 and 1."""
    rng = np.random.default_rng(seed)
    sides = [rng.permutation(np.flatnonzero(side == one)) for one in (0, 1)]
    stride = -(-max(map(len, sides)) // most)
    # Thinning both sides alike keeps their densities, but a rare type would vanish.
    return np.concatenate([cells[: max(len(cells) // stride, most // 20)] for cells in sides])


def _judged(judge: Judge, side: np.ndarray) -> tuple[Boundary, DensityMap | None, bool]:
    first, second = np.flatnonzero(side == 0), np.flatnonzero(side == 1)
    if not (len(first) and len(second)):  # all are copies or far outliers
        return Boundary("unresolved"), None, False
    sides = sides_of(judge.search.data, first, second)
    return judge.between(*sides), judge.map_of(*sides), sides[0].tag > sides[1].tag


def _held_out(samples: Samples | None, side: np.ndarray) -> dict[int, HeldOut]:
    return {} if samples is None else samples.held_out(np.flatnonzero(side == 0), np.flatnonzero(side == 1))
