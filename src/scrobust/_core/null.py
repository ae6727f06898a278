"""The homogenized null: what nodes of each size score once the features no longer vary together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from . import linkage
from .parallel import Purpose, run_tasks, stream
from .points import coordinates
from .scores import closed_form
from .settings import Settings
from .tree import Tree

_QUANTILE = 0.99
_GROWTH = 0.25  # at a fixed signal, the closed form grows with this power of the size
_KEPT_PER_BIN = 150
_CELLS_WORTH_ALL_CORES = 20_000
_POOLED_CELLS = 2000


class Null(NamedTuple):
    """Null nodes to draw, thinned where they crowd, and the knots of the upper envelope of all of them."""

    size: np.ndarray
    sigma: np.ndarray
    knot_size: np.ndarray
    knot_sigma: np.ndarray

    def envelope(self, size: np.ndarray) -> np.ndarray:
        beyond = np.maximum(size / self.knot_size[-1], 1) ** _GROWTH
        return np.interp(np.log(size), np.log(self.knot_size), self.knot_sigma) * beyond


def default_replicates(n_cells: int) -> int:
    """Small trees have too few nodes for an envelope, and are cheap to repeat."""
    return min(10, -(-_POOLED_CELLS // n_cells))


def homogenized_null(values: np.ndarray, linkage_name: str, settings: Settings, *, rotate: bool) -> Null:
    # Large replicates run in turn, each on all cores, so that only one copy of the data exists at a time.
    in_turn = len(values) > _CELLS_WORTH_ALL_CORES or settings.n_null == 1
    inner = settings if in_turn else replace(settings, n_jobs=1)
    tasks = ((values, linkage_name, inner, rotate, index) for index in range(settings.n_null))
    n_jobs = 1 if in_turn else settings.n_jobs
    replicates = run_tasks(_replicate, tasks, total=settings.n_null, n_jobs=n_jobs, label="Homogenizing")
    size, sigma = map(np.concatenate, zip(*replicates, strict=True))
    return summarise(size, sigma)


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
    values: np.ndarray, linkage_name: str, settings: Settings, rotate: bool, index: int
) -> tuple[np.ndarray, np.ndarray]:
    values = homogenize(values, stream(settings.seed, Purpose.NULL, index), rotate=rotate)
    points = coordinates(values, settings.metric)
    if linkage_name == "auto":
        tree = Tree.from_linkage(linkage.ward_for_size(points, settings))
    else:
        tree = Tree.from_linkage(linkage.build(points, linkage_name, settings))
    merges = slice(tree.n_leaves, tree.root)
    return tree.size[merges], closed_form(values, points, tree, settings)[merges]


def summarise(size: np.ndarray, sigma: np.ndarray) -> Null:
    """Take a high quantile within each doubling of size, and never let it fall as the size grows."""
    bins = np.log2(size).astype(int)
    knot_size, knot_sigma, kept = [], [], []
    for index in np.flatnonzero(np.bincount(bins)):
        members = np.flatnonzero(bins == index)
        knot_size.append(np.exp(np.log(size[members]).mean()))
        at_knot = sigma[members] * (knot_size[-1] / size[members]) ** _GROWTH
        knot_sigma.append(np.quantile(at_knot, _QUANTILE, method="higher"))
        kept.append(members[:: -(-len(members) // _KEPT_PER_BIN)])
    shown = np.concatenate(kept)
    return Null(size[shown], sigma[shown], np.array(knot_size), np.maximum.accumulate(knot_sigma))
