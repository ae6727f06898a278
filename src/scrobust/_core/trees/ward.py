"""Exact linkage in linear memory, for the two rules whose cost follows from cluster centres.

Both rules have the form `cost = (|centre_i - centre_j|^2 + spread_i + spread_j) / (weight_i + weight_j)`:

- Ward has no spread and `weight = 1 / (2 size)`, and the height is the root of the cost.
- Average linkage of unit vectors has their mean squared distance to the centre as spread and a weight of 1. The cost
  is the mean correlation distance.

Under either, a merge never brings a cluster closer to a third one. So all reciprocal nearest neighbours can merge in
one round, and only clusters that lost their neighbour have to search again.
"""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, vector_kernel
from ..parallel import progress, run_tasks, serial_blas
from .tree import sorted_linkage

_TILE_ROWS, _TILE_COLUMNS = 192, 1024  # a tile of products stays in the L2 cache
_RUN = 64  # columns screened together before any is looked at alone
_PRODUCTS_PER_TASK = 400_000_000  # multiply-adds that repay handing work to a thread
_MIN_SEARCHES = 32
_SEARCHES_PER_MERGE = 3


class _Clusters(NamedTuple):
    """The clusters not yet merged, packed into the first rows of each array."""

    centre: np.ndarray  # float64 (n, d)
    rounded: np.ndarray  # the centres in float32, for BLAS
    floor: np.ndarray  # float32: |centre|^2 + spread, less the most that float32 can be off by
    weight: np.ndarray  # float32 copy of the weights, for screening
    size: np.ndarray
    spread: np.ndarray
    node: np.ndarray  # id in the tree
    nearest: np.ndarray  # row of the nearest cluster; -1 when it has to be searched for
    cost: np.ndarray  # of merging with it


def ward(points: np.ndarray, sizes: np.ndarray | None = None, *, n_jobs: int = 1) -> np.ndarray:
    """Ward's tree as a scipy linkage matrix. With `sizes`, each point is the centre of that many cells."""
    return _agglomerate(points, sizes, None, n_jobs)


def average_of_unit_vectors(means: np.ndarray, sizes: np.ndarray | None = None, *, n_jobs: int = 1) -> np.ndarray:
    """Average linkage under `1 - u . v`. With `sizes`, each row is the mean of that many unit vectors."""
    spread = np.zeros(len(means))
    if sizes is not None:
        spread[sizes > 1] = np.maximum(1 - np.einsum("ij,ij->i", means, means, dtype=float), 0)[sizes > 1]
    return _agglomerate(means, sizes, spread, n_jobs)


def _agglomerate(points: np.ndarray, sizes: np.ndarray | None, spread: np.ndarray | None, n_jobs: int) -> np.ndarray:
    n = len(points)
    is_ward = spread is None
    clusters = _Clusters(
        centre=np.ascontiguousarray(points - points.mean(axis=0, dtype=float)),
        rounded=np.empty(points.shape, np.float32),
        floor=np.empty(n, np.float32),
        weight=np.empty(n, np.float32),
        size=np.ones(n) if sizes is None else sizes.astype(float),
        spread=np.zeros(n) if spread is None else spread,
        node=np.arange(n),
        nearest=np.full(n, -1),
        cost=np.zeros(n),
    )
    children, costs = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    active, rows = n, np.arange(n)
    with serial_blas(), progress(n - 1, "Building the tree") as bar:
        while active > 1:
            _round_centres(clusters, rows, is_ward)
            _search(clusters, rows, active, is_ward, n_jobs)
            merged = _merge_reciprocal(clusters, active, is_ward, children, costs)
            active -= merged
            rows = _next_searches(clusters, active, merged)
            bar.update(merged)
    return sorted_linkage(children, np.sqrt(costs) if is_ward else costs)


def _next_searches(clusters: _Clusters, active: int, merged: int) -> np.ndarray:
    """The rows to search next: all that lost their neighbour, unless they far outnumber the merges.

    That happens when one cluster is everyone's neighbour and absorbs a cell a round, and searching them all would
    take cubic time. New clusters then go first, followed by the ends of the cheapest chains of neighbours.
    """
    nearest, cost = clusters.nearest[:active], clusters.cost[:active]
    rows = np.flatnonzero(nearest < 0)
    budget = max(_MIN_SEARCHES, _SEARCHES_PER_MERGE * merged)
    if len(rows) <= budget:
        return rows
    urgency = np.where(cost < 0, cost, np.inf)
    np.minimum.at(urgency, nearest[nearest >= 0], cost[nearest >= 0])
    return rows[np.argpartition(urgency[rows], budget)[:budget]]


def _search(clusters: _Clusters, rows: np.ndarray, active: int, is_ward: bool, n_jobs: int) -> None:
    tiles_per_task = -(-_PRODUCTS_PER_TASK // (_TILE_ROWS * active * clusters.centre.shape[1]))
    starts = range(0, len(rows), step := tiles_per_task * _TILE_ROWS)
    if n_jobs == 1 or len(starts) < 3:
        _search_rows(clusters, rows, active, is_ward)
        return
    tasks = ((clusters, rows[start : start + step], active, is_ward) for start in starts)
    list(run_tasks(_search_rows, tasks, total=len(starts), n_jobs=n_jobs, label="Finding neighbours", local=True))


def _search_rows(clusters: _Clusters, rows: np.ndarray, active: int, is_ward: bool) -> None:
    """Fill in `nearest` and `cost` for these rows, and for no others."""
    clusters.cost[rows] = np.inf
    for start in range(0, len(rows), _TILE_ROWS):
        tile_rows = rows[start : start + _TILE_ROWS]
        queries = -2 * clusters.rounded[tile_rows]
        for first in range(0, active, _TILE_COLUMNS):
            products = queries @ clusters.rounded[first : min(first + _TILE_COLUMNS, active)].T
            _scan(clusters, tile_rows, first, products, is_ward)


@vector_kernel
def _round_centres(clusters: _Clusters, rows: np.ndarray, is_ward: bool) -> None:
    """Bring the float32 copies of these rows up to date."""
    centre, rounded = clusters.centre, clusters.rounded
    slack = (centre.shape[1] + 16) * 2.0**-24
    for i in rows:
        norm = clusters.spread[i]
        for k in range(centre.shape[1]):
            rounded[i, k] = centre[i, k]
            norm += centre[i, k] * centre[i, k]
        clusters.floor[i] = norm * (1 - slack)
        clusters.weight[i] = 0.5 / clusters.size[i] if is_ward else 1.0


@vector_kernel
def _scan(clusters: _Clusters, rows: np.ndarray, first: int, products: np.ndarray, is_ward: bool) -> None:
    """Improve each row's neighbour with the columns from `first` on; `products` holds `-2 centre_i . centre_j`.

    float32 only rules columns out, by a bound that rounding cannot break. Those left are measured in float64.
    """
    centre, size, spread = clusters.centre, clusters.size, clusters.spread
    floor, weight = clusters.floor[first:], clusters.weight[first:]
    width = products.shape[1]
    for row in range(len(rows)):
        i = rows[row]
        best, nearest = clusters.cost[i], clusters.nearest[i]
        bar = np.float32(best * 1.000001)
        limit = bar * clusters.weight[i] - clusters.floor[i]
        for start in range(0, width, _RUN):
            # Unsigned indices need no wrap-around, which lets the loop vectorise.
            low, high = np.uint64(start), np.uint64(min(start + _RUN, width))
            hits = False
            for column in range(low, high):
                hits |= products[row, column] + floor[column] - bar * weight[column] <= limit
            if not hits:
                continue
            for column in range(low, high):
                if products[row, column] + floor[column] - bar * weight[column] > limit:
                    continue
                j = first + np.int64(column)
                # Breaking ties by `i ^ j` pairs duplicates off; by `j`, they would all wait for the first.
                wins_tie = i ^ j < i ^ nearest
                if j == i or (best == 0 and not wins_tie):
                    continue
                squared = 0.0
                for k in range(centre.shape[1]):
                    squared += (centre[i, k] - centre[j, k]) ** 2
                cost = squared / (0.5 / size[i] + 0.5 / size[j]) if is_ward else (squared + spread[i] + spread[j]) / 2
                if cost < best or (cost == best and wins_tie):
                    best, nearest = cost, j
                    bar = np.float32(best * 1.000001)
                    limit = bar * clusters.weight[i] - clusters.floor[i]
        clusters.cost[i], clusters.nearest[i] = best, nearest


@kernel
def _merge_reciprocal(clusters: _Clusters, active: int, is_ward: bool, children: np.ndarray, costs: np.ndarray) -> int:
    """Merge every pair of mutual neighbours, record it, pack the rest, and return the number of merges.

    A new cluster is left with no neighbour and a cost of -1.
    """
    centre, rounded, floor, weight, size, spread, node, nearest, cost = clusters
    n = len(node)
    moved_to = np.empty(active, np.int64)  # -1 for a cluster that is no more
    for i in range(active):
        moved_to[i] = i
    merged = 0
    for i in range(active):
        j = nearest[i]
        # Comparing costs, not rows, accepts ties and means that the cheapest known pair always merges.
        if j < 0 or nearest[j] < 0 or cost[j] < cost[i]:
            continue
        done = n - active + merged
        children[done, 0], children[done, 1], costs[done] = node[i], node[j], cost[i]
        share = size[j] / (size[i] + size[j])
        squared = 0.0
        for k in range(centre.shape[1]):
            step = centre[j, k] - centre[i, k]
            centre[i, k] += share * step
            squared += step * step
        if not is_ward:
            spread[i] += share * (spread[j] - spread[i]) + share * (1 - share) * squared
        size[i] += size[j]
        node[i], node[j], cost[i] = n + done, -1, -1.0
        nearest[i] = nearest[j] = moved_to[i] = moved_to[j] = -1
        merged += 1

    last = active
    for i in range(active - merged):
        if node[i] >= 0:
            continue
        last -= 1
        while node[last] < 0:
            last -= 1
        for k in range(centre.shape[1]):
            centre[i, k], rounded[i, k] = centre[last, k], rounded[last, k]
        floor[i], weight[i], size[i], spread[i] = floor[last], weight[last], size[last], spread[last]
        node[i], nearest[i], cost[i] = node[last], nearest[last], cost[last]
        if moved_to[last] >= 0:
            moved_to[last] = i
    for i in range(active - merged):
        if nearest[i] >= 0:
            nearest[i] = moved_to[nearest[i]]
    return merged
