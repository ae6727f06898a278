"""The closed form of sigma_max under correlation distance.

Noise shrinks a centred cell `x` to the expected unit vector `m = x / sqrt(|x|^2 + (d - 1) sigma^2)`. Each cell shrinks
at its own rate, so nothing merges up the tree: every node is solved from its cells.
"""

from collections.abc import Iterator

import numpy as np

from ..jit import kernel, vector_kernel
from ..parallel import run_tasks
from ..trees.tree import Tree
from .shuffles import Comparisons

#: The spread of `m_i . m_j` is exact up to this many cells, and taken from this many evenly spaced cells above.
SPREAD_CELLS = 256
#: The most values that may be visited, summed over all merges. A tree that sheds one cell a merge reaches it first.
MAX_SUMMED_VALUES = 10**11

_TASK_CELLS = 2048
_TOLERANCE = 1e-4


def sigma_max(
    directions: np.ndarray, norms: np.ndarray, tree: Tree, compared: Comparisons, *, n_jobs: int
) -> np.ndarray:
    """The score of each of `compared.nodes`. The centred cells are `directions`, times the root of `norms`."""
    nodes = compared.nodes
    merges = np.unique(tree.parent[nodes])
    if (summed := int(tree.size[merges].sum()) * directions.shape[1]) > MAX_SUMMED_VALUES:
        raise ValueError(
            f"Scoring this tree under correlation distance would visit {summed:.1e} values, over the limit of "
            f"{MAX_SUMMED_VALUES:.0e}. Use the flatter `linkage='auto'`, fewer features, or `metric='euclidean'`."
        )
    # A task is either a large merge, or all merges within one small subtree.
    tops = tree.frontier(_TASK_CELLS)
    owner = tops[tree.locate(merges, tops)]
    owner = np.where(tree.size[merges] > _TASK_CELLS, merges, owner)
    tops, counts = np.unique(owner, return_counts=True)
    merges = merges[np.argsort(owner, kind="stable")]
    children = tree.children[merges - tree.n_leaves]
    weights = np.zeros((tree.n_nodes, 3))
    weights[nodes] = np.column_stack([compared.cell_weight, compared.pair_weight, compared.two_sided])

    def tasks() -> Iterator[tuple[np.ndarray, ...]]:
        for top, pairs in zip(tops, np.split(children, np.cumsum(counts)[:-1]), strict=False):
            cells, starts = tree.cells(top), tree.start[pairs]
            splits = np.column_stack([starts, starts[:, 1] + tree.size[pairs[:, 1]]]) - tree.start[top]
            yield directions[cells], norms[cells], splits, weights[pairs]

    scores = np.zeros(tree.n_nodes)
    results = list(run_tasks(_score_splits, tasks(), total=len(tops), n_jobs=n_jobs, label="Scoring nodes"))
    if results:
        scores[children] = np.concatenate(results)
    return scores[nodes]


def merge_means(of_cells: np.ndarray, tree: Tree) -> np.ndarray:
    """The mean of a number over the cells of each merge."""
    sums = np.bincount(tree.leaf_of_cell, of_cells, tree.n_nodes)
    _add_up(tree.children, sums)
    return (sums / tree.size)[tree.n_leaves :]


@kernel
def _add_up(children: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(children)):
        sums[len(children) + 1 + row] = sums[children[row, 0]] + sums[children[row, 1]]


@vector_kernel
def _score_splits(directions: np.ndarray, norms: np.ndarray, splits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Both sides' scores for each `(start, middle, stop)`.

    `weights[split, side]` holds the cell weight, the pair weight and whether the statistic is two-sided. A side
    without weights is skipped.
    """
    scores = np.zeros((len(splits), 2))
    for index in range(len(splits)):
        start, stop = splits[index, 0], splits[index, 2]
        node_directions, node_norms, n = directions[start:stop], norms[start:stop], stop - start
        sample = np.empty(min(n, SPREAD_CELLS), np.int64)
        gram = np.zeros((len(sample), len(sample)))
        for i in range(len(sample)):
            sample[i] = (2 * i + 1) * n // (2 * len(sample))
            for j in range(i):
                product = 0.0
                for k in range(directions.shape[1]):
                    product += node_directions[sample[i], k] * node_directions[sample[j], k]
                gram[i, j] = gram[j, i] = product
        for side in range(2):
            low, high = splits[index, side] - start, splits[index, side + 1] - start
            if weights[index, side, 0] + weights[index, side, 1] > 0:
                scores[index, side] = _solve(node_directions, node_norms, low, high, sample, gram, weights[index, side])
    return scores


@kernel
def _solve(
    directions: np.ndarray,
    norms: np.ndarray,
    start: int,
    stop: int,
    sample: np.ndarray,
    gram: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Where `_margin` of the rows `start:stop` falls to zero, by the Illinois method.

    The search is in the share of a typical cell's squared length that is signal, in which the margin is near linear.
    """
    typical = 0.0
    for norm in norms:
        typical += norm / len(norms)
    low, high = 0.0, 1.0
    at_high = _margin(directions, norms, start, stop, sample, gram, 0.0, weights)
    if at_high <= 1e-6:  # the precision of correlations in float32
        return 0.0
    at_low = _margin(directions, norms, start, stop, sample, gram, np.inf, weights)
    share, last_held = 2.0, 0
    for _ in range(100):
        previous, share = share, (low * at_high - high * at_low) / (at_high - at_low)
        if abs(share - previous) <= _TOLERANCE * share * (1 - share):
            break
        margin = _margin(directions, norms, start, stop, sample, gram, typical * (1 - share) / share, weights)
        if margin > 0:
            at_low /= 2 if last_held > 0 else 1
            high, at_high, last_held = share, margin, 1
        else:
            at_high /= 2 if last_held < 0 else 1
            low, at_low, last_held = share, margin, -1
    return np.sqrt(typical * (1 - share) / share / (directions.shape[1] - 1))


@vector_kernel
def _margin(
    directions: np.ndarray,
    norms: np.ndarray,
    start: int,
    stop: int,
    sample: np.ndarray,
    gram: np.ndarray,
    noise: float,
    weights: np.ndarray,
) -> float:
    """`signal - z sqrt(variance)` for the rows `start:stop` against the rest, where `noise` is `(d - 1) sigma^2`."""
    n, d = directions.shape
    a, b, s = stop - start, n - (stop - start), len(sample)
    sums = np.zeros((2, d))
    own_length = length = 0.0
    for i in range(n):
        kept = norms[i] / (norms[i] + noise)
        inside = np.int64(start <= i < stop)
        own_length += inside * kept
        length += kept
        shrink = np.sqrt(kept)
        for k in range(d):
            sums[inside, k] += shrink * directions[i, k]
    own = cross = rest = 0.0
    for k in range(d):
        own += sums[1, k] * sums[1, k]
        cross += sums[1, k] * sums[0, k]
        rest += sums[0, k] * sums[0, k]
    within = (own - own_length) / (a * (a - 1))
    if weights[2]:
        within = (within + (rest - (length - own_length)) / (b * (b - 1))) / 2
    signal = within - cross / (a * b)
    mean_k = (own + 2 * cross + rest - length) / (n * (n - 1))

    shrinks = np.empty(s)
    for i in range(s):
        shrinks[i] = np.sqrt(norms[sample[i]] / (norms[sample[i]] + noise))
    mean = row_squares = squares = 0.0
    for i in range(s):
        row = row_squared = 0.0
        for j in range(s):
            product = shrinks[j] * gram[i, j]
            row += product
            row_squared += product * product
        row *= shrinks[i] / (s - 1)
        mean += row / s
        row_squares += row * row / s
        squares += row_squared * shrinks[i] * shrinks[i] / (s * (s - 1))
    var_k = row_squares - mean * mean
    mean_h_squared = squares - mean * mean - 2 * var_k * s / (s - 1)

    r = length / n
    e = (1 - r * r) / (d - 1)
    variance = weights[0] * (var_k + (1 - r) * mean_k / (d - 1) + e / (n - 1)) + weights[1] / 4 * (mean_h_squared + e)
    return signal - np.sqrt(max(variance, 0.0))
