"""One boundary as it is drawn: where the cells lie on its discriminant, all together and sample by sample."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..graph.graph import link_between
from ..labels.cells import Cells
from ..labels.cluster import Cluster
from ..labels.discriminant import Positions, positions
from ..settings import Settings
from .samples import held_out_positions, valley_z

#: Only a run of up to this many cells, and that many values, is gone through again whole.
_WHOLE_RUN_CELLS, _WHOLE_RUN_VALUES = 50_000, 2**25
#: In a larger one, each side is thinned to this many cells for its neighbour graph.
_SIDE_CELLS = 10_000


class HeldOut(NamedTuple):
    """One sample, along a direction that was fitted without it."""

    first: np.ndarray
    second: np.ndarray
    z: float


class Profile(NamedTuple):
    """The two sides of a boundary."""

    #: None if no direction separates them.
    pooled: Positions | None
    #: By their numbers, the samples that can test the boundary.
    samples: dict[int, HeldOut]


def is_quick(n_cells: int, n_features: int) -> bool:
    """Whether the neighbour graph of a whole run can be built again while the user waits for a plot."""
    return n_cells <= _WHOLE_RUN_CELLS and n_cells * n_features <= _WHOLE_RUN_VALUES


def profile_in_run(points: np.ndarray, side: np.ndarray, sample: np.ndarray | None, settings: Settings) -> Profile:
    """From all cells of a run, and so exactly as it saw them. `side` is 0, 1 or -1 for each."""
    data = Cells.of(points, settings)
    side = data.from_rows(side)
    return Profile(_pooled(data, side), _held_out(data, side, None if sample is None else data.from_rows(sample)))


def profile_alone(points: np.ndarray, side: np.ndarray, sample: np.ndarray | None, settings: Settings) -> Profile:
    """From the cells of the two sides alone."""
    sizes, rng = np.bincount(side), np.random.default_rng(settings.seed)
    strides = -(-sizes // _SIDE_CELLS)
    kept = np.concatenate([rng.permutation(np.flatnonzero(side == one))[:: strides[one]] for one in (0, 1)])
    data = Cells.of(points[kept], settings)
    if (pooled := _pooled(data, data.from_rows(side[kept]))) is not None:
        pooled = pooled._replace(first=pooled.first.repeat(strides[0]), second=pooled.second.repeat(strides[1]))
    # Samples are tested without smoothing, so they need no graph, and thinning would leave small ones untestable.
    no_graph = data.graph._replace(volume=np.zeros(len(points)))
    whole = replace(data, points=points, graph=no_graph, tags=np.zeros(len(points), np.uint32))
    return Profile(pooled, _held_out(whole, side, sample))


def _pooled(data: Cells, side: np.ndarray) -> Positions | None:
    first, second = np.flatnonzero(side == 0), np.flatnonzero(side == 1)
    if not (len(first) and len(second)):  # all are copies or far outliers
        return None
    return positions(data, Cluster.of(data, first), Cluster.of(data, second), link_between(data.graph, first, second))


def _held_out(data: Cells, side: np.ndarray, sample: np.ndarray | None) -> dict[int, HeldOut]:
    if sample is None:
        return {}
    found = held_out_positions(data, np.flatnonzero(side == 0), np.flatnonzero(side == 1), sample)
    return {one: HeldOut(first, second, valley_z(first, second, blur)) for one, first, second, blur in found}
