"""The null of `sides="both"`: what homogenized data reach at a merge of the same sizes and the same spread.

A score divided by its merge's spread follows one law at every number of cells. So a small sample sets the level of
the envelope, and the law carries it to the size of the data.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..parallel import Purpose, run_tasks, stream
from ..settings import Settings
from ..trees.tree import Tree
from .null import Null, knot_sizes, score_copy, thinned
from .shuffles import can_hold, dimensions, two_sided_z

_FEWEST_CELLS = 512
_CELLS_PER_ROOT = 12
_DEVIATIONS = 3  # of the envelope above the mean; a high quantile of so few nodes would be twice as unsteady
# Measured on Gaussian clouds: chance gaps stop shrinking with size in merges this small, and shrink half as fast in
# this many dimensions as in very many.
_PLATEAU_CELLS = 10
_HALVING_DIMENSIONS = 10
_FEWEST_IN_LAW = 128  # below this, the law would put the envelope too low for data of thousands of genes


class _Copy(NamedTuple):
    """One homogenized sample: its nodes of two cells or more, and the two terms of its envelope."""

    size: np.ndarray
    mean_side: np.ndarray
    relative_score: np.ndarray
    halved: float
    chance: float


def relative_null(values: np.ndarray, settings: Settings, *, is_embedding: bool) -> Null:
    """Homogenize samples of `values`. More copies steady the envelope, and leave its expected value as it is."""
    n_copies, n_cells = settings.n_null or 1, len(values)
    inner = settings if n_copies == 1 else replace(settings, n_jobs=1)
    streams = (stream(settings.seed, Purpose.NULL, index) for index in range(n_copies))
    tasks = ((_sample(values, rng, is_embedding=is_embedding), inner, rng) for rng in streams)
    copies = list(run_tasks(_score, tasks, total=n_copies, n_jobs=settings.n_jobs, label="Homogenizing"))
    halved, chance = np.mean([(copy.halved, copy.chance) for copy in copies], axis=0)
    size, mean_side, relative_score = np.concatenate([copy[:3] for copy in copies], axis=1)

    def envelope(side: np.ndarray, among: int) -> np.ndarray:
        return np.sqrt(side * (halved + chance * _decay(side, among, values.shape[1])))

    knots = knot_sizes(n_cells)
    shown = thinned(size)
    shown = shown[size[shown] <= n_cells]
    ratio = relative_score[shown] / envelope(mean_side[shown], _sample_size(n_cells))
    null = Null(size[shown].astype(int), ratio, knots, np.maximum.accumulate(envelope(knots, n_cells)))
    return null._replace(sigma=ratio * null.envelope(null.size))


def node_nulls(null: Null, tree: Tree, spread: np.ndarray) -> np.ndarray:
    """Each node's `sigma_null`, from the `spread` of each merge. The root, with no sibling, has its children's."""
    sigma_null = np.full(tree.n_nodes, np.nan)
    sigma_null[tree.children] = (spread * null.envelope(_mean_side(tree)))[:, None]
    sigma_null[tree.root] = sigma_null[tree.root - 1]
    return sigma_null


def _mean_side(tree: Tree) -> np.ndarray:
    """Per merge, the harmonic mean of its sides' sizes: two equal sides of that size measure a gap as precisely."""
    a, b = tree.size[tree.children.T]
    return 2 * a * b / (a + b)


def _sample_size(n_cells: int) -> int:
    return max(_FEWEST_CELLS, int(_CELLS_PER_ROOT * np.sqrt(n_cells)))


def _sample(values: np.ndarray, rng: np.random.Generator, *, is_embedding: bool) -> np.ndarray:
    """Cells that take each gene from another real cell.

    A principal component would keep its own clusters that way, so an embedding is replaced by a round cloud.
    """
    shape = _sample_size(len(values)), values.shape[1]
    if is_embedding:
        return rng.standard_normal(shape, values.dtype)
    return np.take_along_axis(values, rng.integers(len(values), size=shape), axis=0)


def _score(sample: np.ndarray, settings: Settings, rng: np.random.Generator) -> _Copy:
    points, tree, (sigma_max, spread) = score_copy(sample, "ward_approx", settings, rng)
    assert spread is not None
    nodes = np.arange(tree.n_leaves, tree.root)
    merge = tree.parent[nodes] - tree.n_leaves
    mean_side = _mean_side(tree)[merge]
    relative_score = np.divide(sigma_max[nodes], spread[merge], out=np.zeros(len(nodes)), where=spread[merge] > 0)

    halved = _halved_cloud(points, settings)
    excess = (relative_score**2 / mean_side - halved) / _decay(mean_side, *points.shape)
    excess = excess[np.isin(nodes, can_hold(tree, settings))]
    chance = excess.mean() + _DEVIATIONS * excess.std()
    return _Copy(tree.size[nodes], mean_side, relative_score, halved, max(float(chance), 0))


def _halved_cloud(points: np.ndarray, settings: Settings) -> float:
    """`(sigma_max / spread)^2` per cell of a side, for an endless Gaussian cloud cut across its widest feature."""
    variances = points.var(axis=0, dtype=float) + np.finfo(float).tiny  # a constant sample counts as round
    d = dimensions(len(variances), settings)
    squared_gap = 8 / np.pi * variances.max()
    within = (variances.sum() - squared_gap / 4) / d
    return float(squared_gap / within / (2 * two_sided_z(len(variances), settings) * np.sqrt(2 * d)))


def _decay(mean_side: np.ndarray, n_cells: int, n_features: int) -> np.ndarray:
    """How the squared gap that a tree finds by chance falls as its sides grow, and leave fewer cells to choose from."""
    power = 0.5 * n_features / (n_features + _HALVING_DIMENSIONS)
    return (1 - np.sqrt(mean_side / max(n_cells, _FEWEST_IN_LAW))) / (mean_side + _PLATEAU_CELLS) ** power
