"""Ward's tree for a few hundred points, from a full matrix of costs. At that size it beats `ward` severalfold."""

import numpy as np

from ..jit import vector_kernel

#: The matrix of this many points stays in the L2 cache.
MAX_POINTS = 384


def dense_ward(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The merges in order of height, as a scipy linkage matrix without the counts."""
    centred = np.subtract(points, points[len(points) // 2], dtype=float)
    n, cost = len(points), centred @ centred.T
    merges = np.empty((n - 1, 3))
    _to_costs(cost, cost.diagonal().copy(), sizes := sizes.astype(float))
    # Costs are not negative, so their bits sort as they do, and the minimum of integers vectorises.
    _follow_chains(cost, cost.view(np.int64), sizes, np.zeros(n), np.arange(n), np.empty(n, np.int64), merges)
    by_height = np.argsort(merges[:, 2], kind="stable")
    renamed = np.arange(2 * len(points) - 1)
    renamed[len(points) + by_height] = renamed[len(points) :].copy()
    merges[:, :2] = renamed[merges[:, :2].astype(int)]
    return merges[by_height]


@vector_kernel
def _to_costs(gram: np.ndarray, norm: np.ndarray, size: np.ndarray) -> None:
    for i in range(len(gram)):
        for j in range(len(gram)):
            gram[i, j] = max(norm[i] + norm[j] - 2 * gram[i, j], 0.0) * 2 * size[i] * size[j] / (size[i] + size[j])
        gram[i, i] = np.inf


@vector_kernel
def _follow_chains(
    cost: np.ndarray,
    bits: np.ndarray,
    size: np.ndarray,
    height: np.ndarray,
    node: np.ndarray,
    chain: np.ndarray,
    merges: np.ndarray,
) -> None:
    """Follow nearest neighbours until two are mutual, and merge them. `bits` is a view of `cost`."""
    n, length = len(size), 0
    for active in range(n, 1, -1):  # the clusters are the first `active` rows
        if length == 0:
            chain[0], length = 0, 1
        while True:
            i = chain[length - 1]
            least = bits[i, 0]
            for j in range(np.uint64(active)):
                least = min(least, bits[i, j])
            if length > 1 and bits[i, chain[length - 2]] == least:
                break
            nearest = 0
            while bits[i, nearest] != least:
                nearest += 1
            chain[length] = nearest
            length += 1
        length -= 2
        kept, gone = min(chain[length], chain[length + 1]), max(chain[length], chain[length + 1])
        between, a, b, last = cost[kept, gone], size[kept], size[gone], active - 1
        height[kept] = max(np.sqrt(between), height[kept], height[gone])
        merges[n - active, 0], merges[n - active, 1], merges[n - active, 2] = node[kept], node[gone], height[kept]
        for j in range(np.uint64(active)):  # Lance and Williams' update, which rounding must not take below `between`
            merged = (a + size[j]) * cost[kept, j] + (b + size[j]) * cost[gone, j] - size[j] * between
            cost[kept, j] = max(merged / (a + b + size[j]), min(cost[kept, j], cost[gone, j]))
        cost[kept, kept], size[kept], node[kept] = np.inf, a + b, 2 * n - active
        cost[last, kept], cost[kept, gone] = cost[kept, last], cost[kept, last]
        for j in range(np.uint64(active)):
            cost[gone, j] = cost[last, j]
        cost[gone, gone], size[gone], node[gone], height[gone] = np.inf, size[last], node[last], height[last]
        for j in range(last):
            cost[j, kept], cost[j, gone] = cost[kept, j], cost[gone, j]
        for link in range(length):
            chain[link] = gone if chain[link] == last else chain[link]
