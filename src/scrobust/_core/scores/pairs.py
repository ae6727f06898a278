"""Sums over pairs of cells: the silhouette of every node, and the moments of the smaller ones."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, vector_kernel
from ..parallel import Purpose, run_tasks, stream
from ..settings import Settings
from ..trees.tree import Tree

#: A squared distance below this share of the two squared norms is rounding, and counts as zero.
ROUNDING = 1e-13

_ALWAYS_EXACT_CELLS = 256
_WHOLLY_EXACT_CELLS = 1024  # larger data get as many pairs in all as this many cells have
_PAPER_EXACT_CELLS = 2048
_MOST_SAMPLED = 256
_SAMPLED_PER_ROOT = 4  # cells a side, times the root of the merge's size: a merge then costs the same for each cell
_TILE_PAIRS = 2**16
_PAIRS_PER_TASK = 2**20
_SAMPLES_PER_TASK = 32


class PairSums(NamedTuple):
    """Per node, with `D` the squared distances among its cells and `r` the row sums of `D`; 0 where not computed."""

    limit: int  # the size of the largest merges computed
    silhouette: np.ndarray
    r: np.ndarray  # sum of r
    r_squared: np.ndarray  # sum of r^2
    d_squared: np.ndarray  # sum of D^2


def exact_limit(n_cells: int, settings: Settings) -> int:
    """The size of the largest merges whose silhouettes use every pair."""
    return max(_ALWAYS_EXACT_CELLS, _WHOLLY_EXACT_CELLS**2 // n_cells) if settings.both else _PAPER_EXACT_CELLS


def pair_sums(points: np.ndarray, tree: Tree, limit: int, settings: Settings) -> PairSums:
    """Visit every pair of cells that shares a node of up to `limit` cells."""
    tops = tree.frontier(limit)
    tops = tops[(tree.size[tops] > 1) & (tree.size[tops] <= limit)]
    batches = np.split(tops, np.flatnonzero(np.diff((tree.size[tops] ** 2).cumsum() // _PAIRS_PER_TASK)) + 1)
    sums = np.zeros((4, tree.n_nodes))
    layout = tree.order, tree.children, tree.start, tree.size
    tasks = ((points, *layout, batch, settings.correlation, sums) for batch in batches)
    list(run_tasks(_sum_subtrees, tasks, total=len(batches), n_jobs=settings.n_jobs, label="Scoring nodes", local=True))
    return PairSums(limit, *sums)


def silhouettes(points: np.ndarray, tree: Tree, pairs: PairSums, settings: Settings) -> np.ndarray:
    """Every node's silhouette against its sibling: from `pairs`, or from a sample where the merge is too large."""
    merges = tree.n_leaves + np.flatnonzero(tree.size[tree.n_leaves :] > pairs.limit)
    batches = [merges[first : first + _SAMPLES_PER_TASK] for first in range(0, len(merges), _SAMPLES_PER_TASK)]
    tasks = ((points, tree, batch, settings) for batch in batches)
    results = run_tasks(
        _sampled_silhouettes, tasks, total=len(batches), n_jobs=settings.n_jobs, label="Sampling pairs", local=True
    )
    silhouette = pairs.silhouette.copy()
    for result, batch in zip(results, batches, strict=True):
        silhouette[tree.children[batch - tree.n_leaves].ravel()] = result
    silhouette[tree.root] = np.nan
    return silhouette


def _sampled_silhouettes(points: np.ndarray, tree: Tree, merges: np.ndarray, settings: Settings) -> np.ndarray:
    """The silhouettes of both children of each of `merges`, as those of a forest whose leaves are their samples."""
    rows, counts = _even_sample(tree, merges) if settings.both else _random_sample(tree, merges, settings.seed)
    children, first = np.arange(len(counts)).reshape(-1, 2), counts.cumsum() - counts
    start, size = np.concatenate([first, first[::2]]), np.concatenate([counts, counts[children].sum(axis=1)])
    sums = np.zeros((4, len(size)))
    _sum_subtrees(points, rows, children, start, size, np.arange(len(counts), len(size)), settings.correlation, sums)
    return sums[0, : len(counts)]


def _even_sample(tree: Tree, merges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cells of each child, and how many. Even steps along the tree give every branch its share, so few are enough."""
    sides = tree.children[merges - tree.n_leaves].ravel()
    wanted = (_SAMPLED_PER_ROOT * np.sqrt(tree.size[merges])).astype(np.int64).repeat(2)
    wanted += np.maximum(wanted - tree.size[tree.sibling[sides]], 0)  # what a small sibling leaves unused
    counts = np.minimum(tree.size[sides], np.minimum(wanted, _MOST_SAMPLED))
    rank = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    offsets = (2 * rank + 1) * tree.size[sides].repeat(counts) // (2 * counts.repeat(counts))
    return tree.order[tree.start[sides].repeat(counts) + offsets], counts


def _random_sample(tree: Tree, merges: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    samples = []
    for merge in merges:
        rng = stream(seed, Purpose.SILHOUETTE, merge)
        for child in tree.children_of(merge):
            samples.append(rng.choice(tree.cells(child), min(tree.size[child], _MOST_SAMPLED), replace=False))
    return np.concatenate(samples), np.array([len(sample) for sample in samples])


def centred_rows(points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """These rows about their mean in float64, that mean, and their squared norms. Identical rows become exactly 0."""
    y, mean, norms = np.empty((len(rows), points.shape[1])), np.zeros(points.shape[1]), np.empty(len(rows))
    _centre(points, rows, y, mean, norms)
    return y, mean + points[rows[0]], norms


@vector_kernel
def _centre(points: np.ndarray, rows: np.ndarray, y: np.ndarray, mean: np.ndarray, norms: np.ndarray) -> None:
    n, d = y.shape
    for i in range(n):
        for k in range(d):
            y[i, k] = np.float64(points[rows[i], k]) - np.float64(points[rows[0], k])
            mean[k] += y[i, k] / n
    for i in range(n):
        norm = 0.0
        for k in range(d):
            y[i, k] -= mean[k]
            norm += y[i, k] * y[i, k]
        norms[i] = norm


def _sum_subtrees(
    points: np.ndarray,
    order: np.ndarray,
    children: np.ndarray,
    start: np.ndarray,
    size: np.ndarray,
    tops: np.ndarray,
    squared: bool,
    sums: np.ndarray,
) -> None:
    """Fill the columns of `sums`, whose rows are the arrays of `PairSums`, for the nodes under `tops`.

    The arguments are the arrays of a `Tree`, or of a forest. Silhouettes use squared distances if `squared`: for unit
    vectors, those are correlation distances.
    """
    for top, offset, n in zip(tops.tolist(), start[tops].tolist(), size[tops].tolist(), strict=True):
        steps = np.empty((3 * n, 3), np.int64)
        steps = steps[: _list_steps(top, children, size, steps)]
        y, _, norms = centred_rows(points, order[offset : offset + n])
        tile_rows = max(_TILE_PAIRS // n, points.shape[1] // 8, 1)  # each tile reads all cells, however wide
        for first in range(0, n, tile_rows):
            gram = y[first : first + tile_rows] @ y.T
            _add_steps(gram, first, norms, steps, start, size, offset, squared, np.zeros((len(gram), 3)), sums)


@kernel
def _list_steps(node: int, children: np.ndarray, size: np.ndarray, steps: np.ndarray) -> int:
    """Fill rows with a node, the node that it is compared with, and the node that holds both. Parents come first."""
    n_leaves, n_steps, seen = len(size) - len(children), 0, 0
    while True:
        if node >= n_leaves:
            for side in range(2):
                steps[n_steps, 0] = children[node - n_leaves, side]
                steps[n_steps, 1] = children[node - n_leaves, 1 - side]
                steps[n_steps, 2] = node
                n_steps += 1
        elif size[node] > 1:  # a group at a leaf is compared with itself
            steps[n_steps, 0] = steps[n_steps, 1] = steps[n_steps, 2] = node
            n_steps += 1
        while seen < n_steps and steps[seen, 0] == steps[seen, 1]:
            seen += 1
        if seen == n_steps:
            return n_steps
        node = steps[seen, 0]
        seen += 1


@vector_kernel
def _add_steps(
    gram: np.ndarray,
    first: int,
    norms: np.ndarray,
    steps: np.ndarray,
    start: np.ndarray,
    size: np.ndarray,
    offset: int,
    squared: bool,
    totals: np.ndarray,
    sums: np.ndarray,
) -> None:
    """From the last step to the first, add the other node's cells to the totals of each of the node's cells.

    Before a step, a cell's totals cover its own node, which gives its silhouette against the other. After it, they
    cover both. The subtree's cells begin at `offset` in leaf order, and `gram` holds its rows from `first` on.
    """
    for step in range(len(steps) - 1, -1, -1):
        node, other, both = steps[step, 0], steps[step, 1], steps[step, 2]
        begin, a, low, b = start[node] - offset, size[node], start[other] - offset, size[other]
        silhouette = r = r_squared = d_squared = 0.0
        for i in range(max(begin, first), min(begin + a, first + len(gram))):
            row = i - first
            plain = second = fourth = 0.0
            for j in range(np.uint64(low), np.uint64(low + b)):
                distance = norms[i] + norms[j] - 2 * gram[row, j]
                distance = distance if distance > ROUNDING * (norms[i] + norms[j]) else 0.0
                plain += np.sqrt(distance)
                second += distance
                fourth += distance * distance
            if squared:
                plain = second
            if a > 1 and node != other and totals[row, 0] + plain > 0:
                inner, outer = totals[row, 0] * b, plain * (a - 1)  # the two means, times b (a - 1)
                silhouette += (outer - inner) / max(inner, outer)
            totals[row, 0] += plain
            totals[row, 1] += second
            totals[row, 2] += fourth
            r += totals[row, 1]
            r_squared += totals[row, 1] * totals[row, 1]
            d_squared += totals[row, 2]
        sums[0, node] += silhouette / a
        sums[1, both] += r
        sums[2, both] += r_squared
        sums[3, both] += d_squared
