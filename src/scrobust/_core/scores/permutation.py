"""The paper's experiment: real noise, shuffled labels and silhouettes."""

from collections.abc import Iterator

import numpy as np

from ..jit import kernel, vector_kernel
from ..parallel import Purpose, checkpoint, run_tasks, stream
from ..points import centred
from ..settings import Settings
from ..trees.tree import Tree
from .pairs import ROUNDING

_TIE = 1e-11  # a shuffle that repeats the true labels may differ from them by rounding
_DOUBLINGS = 16
_BISECTIONS = 6
_TILE_ROWS = 128


def sigma_max_draws(values: np.ndarray, tree: Tree, nodes: np.ndarray, settings: Settings) -> np.ndarray:
    """The noise at which each of `nodes` first fails, in each draw: `(n_draws, len(nodes))`, infinite if never."""
    n_draws, merges = settings.n_draws, np.unique(tree.parent[nodes])
    # Merges share their noise, and its Gram matrices, with the topmost merge that holds them.
    merges = merges[np.lexsort((-merges, tree.start[merges]))]
    stops = np.maximum.accumulate(tree.start[merges] + tree.size[merges])
    families = np.split(merges, np.flatnonzero(np.diff(stops)) + 1) if len(merges) else []
    wanted = np.zeros(tree.n_nodes, bool)
    wanted[nodes] = True

    def tasks() -> Iterator[tuple]:
        for family in families:
            top, children = family[0], tree.children[family - tree.n_leaves]
            splits = np.column_stack([tree.start[children], tree.start[family] + tree.size[family]]) - tree.start[top]
            cells = values[tree.cells(top)]
            for draw in range(n_draws):
                rng = stream(settings.seed, Purpose.PERMUTATION, top, draw)
                yield cells, splits, wanted[children], settings, rng

    column = np.full(tree.n_nodes, len(nodes))  # unwanted siblings go to a spare column
    column[nodes] = np.arange(len(nodes))
    draws = np.zeros((n_draws, len(nodes) + 1))
    results = run_tasks(_draw, tasks(), total=len(families) * n_draws, n_jobs=settings.n_jobs, label="Drawing noise")
    for index, result in enumerate(results):
        draws[index % n_draws, column[tree.children[families[index // n_draws] - tree.n_leaves]]] = result
    return draws[:, :-1]


def silhouettes_under_noise(
    values: np.ndarray, noise: np.ndarray, size: int, sigmas: np.ndarray, settings: Settings, rng: np.random.Generator
) -> np.ndarray:
    """Silhouettes of the first `size` cells against the rest in one draw of `noise`, a row for each of `sigmas`.

    Column 0 is for the true labels, and the others are for shuffles.
    """
    grams = _grams(values, noise, settings.correlation)
    labels = _labels(len(values), size, settings.n_shuffles, rng)
    both = settings.both and len(values) - size > 1
    return np.array([_silhouettes(grams, 0, labels, size, sigma, settings.correlation, both) for sigma in sigmas])


def _draw(
    values: np.ndarray, splits: np.ndarray, wanted: np.ndarray, settings: Settings, rng: np.random.Generator
) -> np.ndarray:
    """One draw for the wanted sides of each `(start, middle, stop)`."""
    correlation, n_shuffles, n_features = settings.correlation, settings.n_shuffles, values.shape[1]
    grams = _grams(values, rng.standard_normal(values.shape), correlation)
    allowed = settings.p_threshold * n_shuffles * (1 - 1e-9)  # 0.07 * 100 is a little over 7
    scores = np.zeros((len(splits), 2))
    for index, (start, middle, stop) in enumerate(splits.tolist()):
        labels = _labels(stop - start, middle - start, n_shuffles, rng)
        sizes = middle - start, stop - middle
        both = settings.both and min(sizes) > 1
        for side, size in enumerate(sizes):
            if wanted[index, side]:
                checkpoint()
                members = 1 - labels if side else labels
                scores[index, side] = _first_failure(
                    grams, start, members, size, correlation, both, allowed, n_features
                )
                if both:
                    scores[index] = scores[index, side]
                    break
    return scores


def _grams(values: np.ndarray, noise: np.ndarray, correlation: bool) -> np.ndarray:
    """`G` such that the Gram matrix of `values + sigma * noise` is `G[0] + sigma G[1] + sigma^2 G[2]`."""
    if correlation:
        values = values - values.mean(axis=1, keepdims=True, dtype=float)
        noise = noise - noise.mean(axis=1, keepdims=True)
    else:
        values, _ = centred(values)
    grams = np.empty((3, len(values), len(values)))
    np.matmul(values, noise.T, out=grams[0])
    np.add(grams[0], grams[0].T, out=grams[1])
    np.matmul(values, values.T, out=grams[0])
    np.matmul(noise, noise.T, out=grams[2])
    return grams


def _labels(n: int, size: int, n_shuffles: int, rng: np.random.Generator) -> np.ndarray:
    """0/1 membership, cells by labellings: the first `size` cells in column 0, then shuffles of that."""
    labels = np.zeros((n, n_shuffles + 1))
    labels[:size] = 1
    rng.permuted(labels[:, 1:], axis=0, out=labels[:, 1:])
    return labels


@kernel
def _first_failure(
    grams: np.ndarray,
    start: int,
    labels: np.ndarray,
    size: int,
    correlation: bool,
    both: bool,
    allowed: float,
    n_features: int,
) -> float:
    """Double the noise until the labelled cells stop holding, then bisect."""
    if not _holds(grams, start, labels, size, 0.0, correlation, both, allowed):
        return 0.0
    # Begin well below the node's own spread per feature, so that the search scales with the data.
    spread = 0.0
    for i in range(start, start + len(labels)):
        spread += grams[0, i, i] + grams[0, start, start] - 2 * grams[0, i, start]
    low, high = 0.0, np.sqrt(abs(spread) / (len(labels) * n_features)) / 4
    for _ in range(_DOUBLINGS):
        if not _holds(grams, start, labels, size, high, correlation, both, allowed):
            break
        low, high = high, 2 * high
    else:
        return np.inf
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if _holds(grams, start, labels, size, middle, correlation, both, allowed):
            low = middle
        else:
            high = middle
    return (low + high) / 2


@kernel
def _holds(
    grams: np.ndarray,
    start: int,
    labels: np.ndarray,
    size: int,
    sigma: float,
    correlation: bool,
    both: bool,
    allowed: float,
) -> bool:
    silhouettes = _silhouettes(grams, start, labels, size, sigma, correlation, both)
    failures = 0
    for shuffled in silhouettes[1:]:
        failures += shuffled >= silhouettes[0] - _TIE
    return failures < allowed


@vector_kernel
def _silhouettes(
    grams: np.ndarray, start: int, labels: np.ndarray, size: int, sigma: float, correlation: bool, both: bool
) -> np.ndarray:
    """Mean silhouette of the `size` cells marked in each column of `labels`, whose rows are the cells from `start`.

    With `both`, it is averaged with that of the other cells.
    """
    n, n_labellings = labels.shape
    rest = n - size
    marked_weight, rest_weight = (0.5 / size, 0.5 / rest) if both else (1 / size, 0.0)
    norms = np.empty(n)
    for i in range(n):
        at = start + i
        norms[i] = grams[0, at, at] + sigma * (grams[1, at, at] + sigma * grams[2, at, at])
        if correlation:
            norms[i] = 1 / np.sqrt(norms[i])
    means = np.zeros(n_labellings)
    for first in range(0, n, _TILE_ROWS):
        distances = np.empty((min(_TILE_ROWS, n - first), n))
        totals = np.empty(len(distances))
        for row in range(len(distances)):
            i = first + row
            plain, mixed, noisy = grams[0, start + i, start:], grams[1, start + i, start:], grams[2, start + i, start:]
            total = 0.0
            for j in range(n):
                product = plain[j] + sigma * (mixed[j] + sigma * noisy[j])
                if correlation:
                    distance = 1 - product * norms[i] * norms[j]
                    distance = distance if distance > ROUNDING else 0.0
                else:
                    distance = norms[i] + norms[j] - 2 * product
                    distance = np.sqrt(distance) if distance > ROUNDING * (norms[i] + norms[j]) else 0.0
                distances[row, j] = distance
                total += distance
            totals[row] = total
        sums = np.dot(distances, labels)
        for row in range(len(distances)):
            if totals[row] == 0:
                continue
            for column in range(n_labellings):
                to_marked, to_rest = sums[row, column], totals[row] - sums[row, column]
                is_marked = labels[first + row, column] > 0
                inner = to_marked * (1 / (size - 1)) if is_marked else to_rest * (1 / max(rest - 1, 1))
                outer = to_rest * (1 / rest) if is_marked else to_marked * (1 / size)
                means[column] += (marked_weight if is_marked else rest_weight) * (outer - inner) / max(inner, outer)
    return means
