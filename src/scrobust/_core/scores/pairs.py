"""Sums over pairs of cells: the silhouette of every node, and the moments of the smaller ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..jit import vector_kernel
from ..parallel import Purpose, run_tasks, stream
from ..points import centred, members
from ..trees.tree import Tree

#: Merges of up to this many cells have exact silhouettes.
EXACT_CELLS = 2048
#: Cells drawn from each side of a larger merge.
SAMPLED_CELLS = 256
#: A squared distance below this share of the two squared norms is rounding, and counts as zero.
ROUNDING = 1e-13

_TILE_ROWS = 64


class PairSums(NamedTuple):
    """Per node, with `D` the squared distances among its cells and `r` the row sums of `D`; 0 where not computed."""

    limit: int  # the size of the largest merges computed
    silhouette: np.ndarray
    r: np.ndarray  # sum of r
    r_squared: np.ndarray  # sum of r^2
    d_squared: np.ndarray  # sum of D^2


def pair_sums(points: np.ndarray, tree: Tree, limit: int, *, squared: bool, n_jobs: int) -> PairSums:
    """Visit every pair of cells that shares a node of up to `limit` cells.

    Silhouettes use squared distances if `squared`: for unit vectors, those are correlation distances.
    """
    tops = tree.frontier(limit)
    tops = tops[(tree.size[tops] > 1) & (tree.size[tops] <= limit)]
    # A group at a leaf is first compared with itself; then every node with its sibling, from the leaves upward.
    groups = np.flatnonzero((tree.size[: tree.n_leaves] > 1) & (tree.size[: tree.n_leaves] <= limit))
    pairs = tree.children[tree.size[tree.n_leaves :] <= limit]
    node, other = np.r_[groups, pairs.ravel()], np.r_[groups, pairs[:, ::-1].ravel()]
    steps = members(tree.locate(node, tops))

    def tasks() -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
        for top, step in zip(tops, steps, strict=True):
            first, second = tree.start[node[step]], tree.start[other[step]]
            spans = np.column_stack([first, first + tree.size[node[step]], second, second + tree.size[other[step]]])
            yield points[tree.cells(top)], spans - tree.start[top], squared

    sums = np.zeros((4, tree.n_nodes))
    results = run_tasks(_compare, tasks(), total=len(tops), n_jobs=n_jobs, label="Scoring nodes")
    for result, step in zip(results, steps, strict=True):
        scored, with_sibling = node[step], node[step] != other[step]
        sums[0, scored[with_sibling]] = result[with_sibling, 0]
        np.add.at(sums[1:].T, np.where(with_sibling, tree.parent[scored], scored), result[:, 1:])
    return PairSums(limit, *sums)


def sampled_silhouettes(
    points: np.ndarray, tree: Tree, merges: np.ndarray, *, squared: bool, seed: int, n_jobs: int
) -> np.ndarray:
    """The silhouettes of the two children of each merge, `(len(merges), 2)`, from a sample of each."""

    def tasks() -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
        for merge in merges:
            rng = stream(seed, Purpose.SILHOUETTE, merge)
            first, second = (
                rng.choice(tree.cells(child), min(tree.size[child], SAMPLED_CELLS), replace=False)
                for child in tree.children_of(merge)
            )
            a, n = len(first), len(first) + len(second)
            spans = np.array([[0, a, 0, a], [a, n, a, n], [0, a, a, n], [a, n, 0, a]])
            yield points[np.concatenate([first, second])], spans, squared

    results = run_tasks(_compare, tasks(), total=len(merges), n_jobs=n_jobs, label="Sampling silhouettes")
    return np.array([result[2:, 0] for result in results]).reshape(-1, 2)


def _compare(points: np.ndarray, spans: np.ndarray, squared: bool) -> np.ndarray:
    """Run `_add_spans` over all rows, a tile of the Gram matrix at a time."""
    points, _ = centred(points)
    norms = np.einsum("ij,ij->i", points, points)
    columns = np.ascontiguousarray(points.T)
    result = np.zeros((len(spans), 4))
    for first in range(0, len(points), _TILE_ROWS):
        _add_spans(points[first : first + _TILE_ROWS] @ columns, first, norms, spans, squared, result)
    return result


@vector_kernel
def _add_spans(
    gram: np.ndarray, first: int, norms: np.ndarray, spans: np.ndarray, squared: bool, result: np.ndarray
) -> None:
    """For each `(row start, row stop, column start, column stop)` in turn, add the columns to each row's totals.

    Before a step, a row's totals cover the step's own rows, which gives its silhouette against the columns. After it,
    they cover both. `result[step]` collects the arrays of `PairSums`. `gram` holds the rows from `first` on.
    """
    totals = np.zeros((len(gram), 3))
    for step in range(len(spans)):
        start, stop, low, high = spans[step, 0], spans[step, 1], spans[step, 2], spans[step, 3]
        for i in range(max(start, first), min(stop, first + len(gram))):
            row = i - first
            plain = second = fourth = 0.0
            for j in range(np.uint64(low), np.uint64(high)):
                distance = norms[i] + norms[j] - 2 * gram[row, j]
                distance = distance if distance > ROUNDING * (norms[i] + norms[j]) else 0.0
                plain += np.sqrt(distance)
                second += distance
                fourth += distance * distance
            if squared:
                plain = second
            if stop - start > 1 and totals[row, 0] + plain > 0:
                inner, outer = totals[row, 0] / (stop - start - 1), plain / (high - low)
                result[step, 0] += (outer - inner) / max(inner, outer) / (stop - start)
            totals[row, 0] += plain
            totals[row, 1] += second
            totals[row, 2] += fourth
            result[step, 1] += totals[row, 1]
            result[step, 2] += totals[row, 1] * totals[row, 1]
            result[step, 3] += totals[row, 2]
