"""Each cell's nearest neighbours, searched among the blocks of cells that lie nearest to it."""

from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist

from .. import constants
from ..jit import vector_kernel
from ..parallel import run_tasks
from ..points import group_means

_CELLS_PER_TASK = 4096
_QUERIES = 256  # cells that are set against a block at once
_RUN = 16  # distances screened together before any is looked at alone


def nearest_neighbours(points: np.ndarray, sizes: np.ndarray, k: int, n_jobs: int) -> tuple[np.ndarray, np.ndarray]:
    """The `k` nearest other rows of each row, nearest first, and their squared distances.

    `points` are float32, and sorted into consecutive compact blocks of these `sizes`. Where the searched blocks hold
    too few cells, a row lists itself, at an infinite distance.
    """
    n, edges = len(points), np.r_[0, sizes.cumsum()]
    centres = group_means(points, np.repeat(np.arange(len(sizes)), sizes), len(sizes)).astype(float)
    region = np.arange(len(sizes)) // constants.BLOCKS_PER_REGION
    regions = group_means(centres, region, region[-1] + 1)
    n_tasks = max(2, n // _CELLS_PER_TASK)
    cuts = np.unique(edges.searchsorted(np.linspace(0, n, n_tasks + 1)))
    tasks = ((points, edges, centres, regions, first, last, k) for first, last in pairwise(cuts))
    index, squared = np.empty((n, k), np.int32), np.empty((n, k), np.float32)
    results = run_tasks(_search, tasks, total=len(cuts) - 1, n_jobs=n_jobs, label="Finding neighbours", local=True)
    for start, (found, distances) in zip(edges[cuts], results, strict=False):
        index[start : start + len(found)], squared[start : start + len(found)] = found, distances
    return index, squared


def _search(
    points: np.ndarray, edges: np.ndarray, centres: np.ndarray, regions: np.ndarray, first: int, last: int, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The neighbours of the cells in blocks `first:last`."""
    start, stop = edges[first], edges[last]
    searched = _blocks_to_search(points, edges, centres, _near_blocks(centres, regions, first, last), first, last)
    index = np.repeat(np.arange(start, stop, dtype=np.int32), k).reshape(-1, k)
    squared = np.full(index.shape, np.inf, np.float32)
    # Own blocks go first: they hold the best candidates, which rule out most of the rest at a glance.
    own = np.repeat(np.arange(first, last), np.diff(edges[first : last + 1]))[:, None]
    for blocks in own, searched:
        order = np.argsort(blocks.ravel(), kind="stable")
        _scan_blocks(points, edges, blocks.ravel()[order], order // max(blocks.shape[1], 1), start, index, squared)
    return index, squared


def _near_blocks(centres: np.ndarray, regions: np.ndarray, first: int, last: int) -> np.ndarray:
    """The sorted blocks of the regions nearest to any of `first:last`. A region is a run of blocks."""
    distance = cdist(centres[first:last], regions, "sqeuclidean")
    closeness = (distance - distance.min(axis=1, keepdims=True)).min(axis=0)
    closeness[first // constants.BLOCKS_PER_REGION : (last - 1) // constants.BLOCKS_PER_REGION + 1] = -np.inf
    near = np.sort(np.argsort(closeness)[: constants.NEAR_REGIONS])
    blocks = (near[:, None] * constants.BLOCKS_PER_REGION + np.arange(constants.BLOCKS_PER_REGION)).ravel()
    return np.union1d(blocks[blocks < len(centres)], np.arange(first, last))


def _blocks_to_search(
    points: np.ndarray, edges: np.ndarray, centres: np.ndarray, near: np.ndarray, first: int, last: int
) -> np.ndarray:
    """For each cell in blocks `first:last`, the other blocks among `near` with the nearest centres."""
    n_listed, n_searched = (
        min(limit, len(near)) - 1 for limit in (constants.SHORTLISTED_BLOCKS, constants.SEARCHED_BLOCKS)
    )
    if n_searched == 0:
        return np.empty((edges[last] - edges[first], 0), np.int64)
    apart = np.einsum("ij,ij->i", centres[near], centres[near]) - 2 * centres[first:last] @ centres[near].T
    apart[np.arange(last - first), near.searchsorted(np.arange(first, last))] = np.inf
    searched = []
    for block, shortlist in enumerate(near[np.argpartition(apart, n_listed - 1)[:, :n_listed]], first):
        steps = (centres[shortlist] - centres[block]).astype(np.float32)
        cells = points[edges[block] : edges[block + 1]] - centres[block].astype(np.float32)
        distance = np.einsum("ij,ij->i", steps, steps) - 2 * cells @ steps.T
        searched.append(shortlist[np.argpartition(distance, n_searched - 1)[:, :n_searched]])
    return np.concatenate(searched)


@vector_kernel
def _scan_blocks(
    points: np.ndarray,
    edges: np.ndarray,
    blocks: np.ndarray,
    rows: np.ndarray,
    start: int,
    index: np.ndarray,
    squared: np.ndarray,
) -> None:
    """Offer the cells of `blocks[i]`, which are sorted, to the neighbour list of cell `start + rows[i]`."""
    d, k = points.shape[1], index.shape[1]
    low = 0
    while low < len(blocks):
        high = low + 1
        while high < len(blocks) and high - low < _QUERIES and blocks[high] == blocks[low]:
            high += 1
        first, width = edges[blocks[low]], edges[blocks[low] + 1] - edges[blocks[low]]
        # Both sides are measured from a cell of the block, which keeps float32 precise far from the origin.
        # The last two columns make the product of a query and a candidate their squared distance.
        queries, candidates = np.empty((high - low, d + 2), np.float32), np.empty((width, d + 2), np.float32)
        for i in range(width):
            norm = np.float32(0)
            for j in range(d):
                value = points[first + i, j] - points[first, j]
                candidates[i, j] = value * np.float32(-2)
                norm += value * value
            candidates[i, d], candidates[i, d + 1] = 1, norm
        for i in range(high - low):
            norm, cell = np.float32(0), start + rows[low + i]
            for j in range(d):
                value = points[cell, j] - points[first, j]
                queries[i, j] = value
                norm += value * value
            queries[i, d], queries[i, d + 1] = norm, 1
        distances = np.dot(queries, candidates.T, np.empty((high - low, width), np.float32))

        for i in range(high - low):
            row = rows[low + i]
            bar = squared[row, k - 1]
            for run in range(0, width, _RUN):
                # Unsigned indices need no wrap-around, which lets the loop vectorise.
                left, right = np.uint64(run), np.uint64(min(run + _RUN, width))
                hits = 0
                for j in range(left, right):
                    hits += distances[i, j] < bar
                if hits == 0:
                    continue
                for j in range(left, right):
                    distance, cell = distances[i, j], first + np.int64(j)
                    if distance >= bar or cell == start + row:
                        continue
                    place = k - 1
                    while place > 0 and squared[row, place - 1] > distance:
                        squared[row, place], index[row, place] = squared[row, place - 1], index[row, place - 1]
                        place -= 1
                    squared[row, place], index[row, place] = distance, cell
                    bar = squared[row, k - 1]
        low = high
