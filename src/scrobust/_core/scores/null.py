"""The homogenized null: what nodes of each size score once the features no longer vary together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..parallel import Purpose, run_tasks, stream
from ..points import coordinates
from ..settings import Settings
from ..trees import linkage
from ..trees.tree import Tree
from .nodes import closed_form

_POOLED_CELLS = 2000
_WHOLE_CELLS = 4000
_SAMPLE_SHARE = 8
_CELLS_WORTH_ALL_CORES = 20_000

_QUANTILE = 0.99
_GROWTH = 0.25  # at a fixed signal, the closed form grows with this power of the size
_KNOTS = 40
_KEPT_PER_BIN = 150


class Null(NamedTuple):
    """Null nodes to draw, thinned where they crowd, and the knots of the upper envelope of all of them."""

    size: np.ndarray
    sigma: np.ndarray
    knot_size: np.ndarray
    knot_sigma: np.ndarray

    def envelope(self, size: np.ndarray) -> np.ndarray:
        return np.interp(np.log(size), np.log(self.knot_size), self.knot_sigma)


def default_replicates(n_cells: int) -> tuple[int, int]:
    """How many homogenized copies to make, and of how many cells.

    A small tree has too few nodes for an envelope, and is cheap to repeat. A large one would double the run time.
    """
    return min(10, -(-_POOLED_CELLS // n_cells)), max(min(n_cells, _WHOLE_CELLS), n_cells // _SAMPLE_SHARE)


def homogenized_null(values: np.ndarray, linkage_name: str, settings: Settings, *, rotate: bool) -> Null:
    n_null, n_cells = default_replicates(len(values)) if settings.n_null is None else (settings.n_null, len(values))
    # Large replicates run in turn, each on all cores, so that only one copy of the data exists at a time.
    in_turn = len(values) > _CELLS_WORTH_ALL_CORES or n_null == 1
    inner = settings if in_turn else replace(settings, n_jobs=1)
    tasks = ((values, linkage_name, inner, rotate, n_cells, index) for index in range(n_null))
    n_jobs = 1 if in_turn else settings.n_jobs
    replicates = run_tasks(_replicate, tasks, total=n_null, n_jobs=n_jobs, label="Homogenizing")
    size, sigma = map(np.concatenate, zip(*replicates, strict=True))
    return _summarise(size, sigma, n_cells, len(values))


def homogenize(values: np.ndarray, rng: np.random.Generator, *, rotate: bool) -> np.ndarray:
    """Shuffle each feature across cells.

    A principal component keeps its own clusters when shuffled, so an embedding is shuffled along random axes.
    """
    if not rotate:
        features = values.T.copy()
        return np.ascontiguousarray(rng.permuted(features, axis=1, out=features).T)
    axes = np.linalg.qr(rng.standard_normal((values.shape[1],) * 2))[0].astype(values.dtype)
    features = axes @ values.T
    return rng.permuted(features, axis=1, out=features).T @ axes


def _replicate(
    values: np.ndarray, linkage_name: str, settings: Settings, rotate: bool, n_cells: int, index: int
) -> tuple[np.ndarray, np.ndarray]:
    rng = stream(settings.seed, Purpose.NULL, index)
    if n_cells < len(values):
        values = values[rng.choice(len(values), n_cells, replace=False)]
    values = homogenize(values, rng, rotate=rotate)
    if settings.correlation:  # sparse or few-valued genes can be dealt into a constant cell, which has no correlation
        constant = np.flatnonzero((values == values[:, :1]).all(axis=1))
        values[constant] = 0
        values[constant, rng.integers(values.shape[1], size=len(constant))] = np.finfo(np.float32).eps
    points = coordinates(values, settings.metric)
    tree = Tree.from_linkage(linkage.build(points, linkage_name, settings))
    merges = slice(tree.n_leaves, tree.root)
    return tree.size[merges], closed_form(values, points, tree, settings)[merges]


def _summarise(size: np.ndarray, sigma: np.ndarray, n_sampled: int, n_cells: int) -> Null:
    """Take a high quantile within each doubling of size, and draw a smooth, rising curve through those to `n_cells`."""
    bins = np.log2(size).astype(int)
    log_sizes, quantiles, kept = [], [], []
    for index in np.flatnonzero(np.bincount(bins)):
        members = np.flatnonzero(bins == index)
        log_sizes.append(np.log(size[members]).mean())
        quantiles.append(np.quantile(sigma[members], _QUANTILE, method="higher"))
        kept.append(members[:: -(-len(members) // _KEPT_PER_BIN)])
    # The largest sizes have few nodes, whose maximum falls short: the best of the smaller ones is a floor for them.
    curve = np.polyfit(log_sizes, np.maximum.accumulate(quantiles), min(2, len(quantiles) - 1))
    knots = np.geomspace(2, n_cells, _KNOTS)
    fitted = np.maximum.accumulate(np.polyval(curve, np.log(np.minimum(knots, size.max()))).clip(0))
    shown = np.concatenate(kept)
    return Null(size[shown], sigma[shown], knots, fitted * np.maximum(knots / n_sampled, 1) ** _GROWTH)
