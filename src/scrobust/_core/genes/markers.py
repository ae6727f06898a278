"""The genes that are specific to each cluster."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..points import members
from .sums import GeneSums


class Markers(NamedTuple):
    """One cluster's genes, best first. The pairs hold the values of the cluster and of those it was compared with."""

    cluster: int
    #: Whether those are the other clusters of its family, rather than all others.
    is_within_family: bool
    genes: np.ndarray
    scores: np.ndarray
    means: np.ndarray
    detected: np.ndarray


def find_markers(sums: GeneSums, family: np.ndarray | None, n_genes: int, *, is_scaled: bool) -> Iterator[Markers]:
    """With `family`, such as the type of each state, a cluster is compared with the rest of its own.

    One that is a whole family gets the markers of that family.
    """
    if family is None:
        yield from _among(sums, np.arange(len(sums.sizes)), n_genes, is_scaled, False)
        return
    only = np.full(family.max() + 1, -1)
    for number, inside in enumerate(members(family)):
        if len(inside := inside[sums.sizes[inside] > 0]) == 1:
            only[number] = inside[0]
        else:
            yield from _among(sums.take(inside), inside, n_genes, is_scaled, True)
    if (only >= 0).any():
        yield from _among(sums.pooled(family, len(only)), only, n_genes, is_scaled, False)


def _among(sums: GeneSums, number: np.ndarray, n_genes: int, is_scaled: bool, is_within: bool) -> Iterator[Markers]:
    """For the groups of `sums` whose `number` is not -1."""
    if np.count_nonzero(sums.sizes) < 2:
        return
    n_cells, total, squares, detected = (values.sum(axis=0) for values in sums)
    norm = np.sqrt(squares.clip(1e-30))
    squared_cosines = (sums.per_cell(np.square(sums.total)).sum(axis=0) / norm**2).clip(1e-30)
    for group in np.flatnonzero((number >= 0) & (sums.sizes > 0)).tolist():
        sizes = np.array([[sums.sizes[group]], [n_cells - sums.sizes[group]]])
        means = np.array([sums.total[group], total - sums.total[group]]) / sizes
        if is_scaled:  # with no true zero, only the difference tells
            scores = (means[0] - means[1]) * np.sqrt(n_cells) / norm
        else:
            # The cosine between gene and cluster, less its cosines with the others (Dai et al. 2022).
            cosine = sums.total[group] / (np.sqrt(sizes[0]) * norm)
            scores = cosine * cosine * cosine / squared_cosines
            # A gene that all cells have would top a large cluster, and one that a few have by chance a small one.
            scores *= (1 - means[1] / means[0].clip(1e-30)).clip(0) * np.sqrt(sums.detected[group] / sizes[0])
        genes = top(scores, n_genes)
        genes = genes[scores[genes] > 0]
        shares = np.array([sums.detected[group, genes], detected[genes] - sums.detected[group, genes]]) / sizes
        yield Markers(int(number[group]), is_within, genes, scores[genes], means[:, genes], shares)


def top(values: np.ndarray, n: int) -> np.ndarray:
    """The places of the `n` largest values, largest first."""
    places = np.sort(np.argpartition(-values, n)[:n]) if n < len(values) else np.arange(len(values))
    return places[np.argsort(-values[places], kind="stable")]
