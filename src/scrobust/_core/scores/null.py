"""Homogenized data, whose features no longer vary together, and what is kept of their scores."""

from typing import NamedTuple

import numpy as np

from ..points import coordinates
from ..settings import Settings
from ..trees import linkage
from ..trees.tree import Tree
from .nodes import ClosedForm, closed_form

_KNOTS = 40
_KEPT_PER_DOUBLING = 150


class Null(NamedTuple):
    """Nodes of homogenized data to draw, thinned where they crowd, and the knots of their upper envelope.

    Under `sides="own"`, scores are in the units of the data, and a real node's `sigma_null` is `envelope(its size)`.

    Under `sides="both"`, they have no units: `envelope(size)` is the null of a merge of two sides of `size` cells
    each, with a spread of 1. A real node's `sigma_null` also depends on its sibling's size and on their spread, so
    only ratios can share a plot. `sigma / envelope(size)` is each null node's own `sigma_max / sigma_null`.
    """

    size: np.ndarray
    sigma: np.ndarray
    knot_size: np.ndarray
    knot_sigma: np.ndarray

    def envelope(self, size: np.ndarray) -> np.ndarray:
        return np.interp(np.log(size), np.log(self.knot_size), self.knot_sigma)


def knot_sizes(n_cells: int) -> np.ndarray:
    return np.geomspace(2, n_cells, _KNOTS)


def thinned(size: np.ndarray) -> np.ndarray:
    """The indices of the null nodes to keep for drawing."""
    doubling = np.log2(size).astype(int)
    bins = (np.flatnonzero(doubling == index) for index in np.unique(doubling))
    return np.concatenate([members[:: -(-len(members) // _KEPT_PER_DOUBLING)] for members in bins])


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


def score_copy(
    values: np.ndarray, linkage_name: str, settings: Settings, rng: np.random.Generator
) -> tuple[np.ndarray, Tree, ClosedForm]:
    """The coordinates, tree and scores of homogenized `values`, which may be changed."""
    if settings.correlation:  # sparse or few-valued genes can be dealt into a constant cell, which has no correlation
        constant = np.flatnonzero((values == values[:, :1]).all(axis=1))
        values[constant] = 0
        values[constant, rng.integers(values.shape[1], size=len(constant))] = np.finfo(np.float32).eps
    points = coordinates(values, settings.metric)
    tree = Tree.from_linkage(linkage.build(points, linkage_name, settings))
    return points, tree, closed_form(values, points, tree, settings)
