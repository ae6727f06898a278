"""A near-linear tree: exact linkage inside compact blocks, over ever fewer and larger clusters."""

from collections.abc import Callable

import numpy as np

from ..parallel import run_tasks, stream
from ..points import group_means, nearest_centre
from .tree import sorted_linkage

BLOCK_SIZE = 2048
_SHRINK = 4  # clusters per cluster of the next level; more is faster, but fixes more merges across block borders
_FAN_OUT = 16
_SAMPLE_PER_CENTRE = 64
_LLOYD_STEPS = 6
_CHUNK = 16_384


def blockwise(
    link: Callable[[np.ndarray, np.ndarray], np.ndarray],
    points: np.ndarray,
    sizes: np.ndarray | None = None,
    *,
    seed: int,
    n_jobs: int,
    run_length: int | None = None,
) -> np.ndarray:
    """Approximate the linkage matrix that `link(centres, sizes)` would give on all points.

    Each level links every block on its own and keeps only the lowest merges of all blocks together. One height for
    all blocks is what saves a rare type: however its cells are scattered, joining them to a neighbour costs more
    than the merges kept, so they wait for a later level, where they meet.

    If near points already come in turn, `run_length` saves the search for blocks: they are runs of at most that many.
    """
    n = len(points)
    centres, sizes, nodes = points, np.ones(n) if sizes is None else sizes, np.arange(n)
    place, children, heights = nodes, [], []
    while len(nodes) > 1:
        if run_length is None:
            blocks = compact_blocks(centres, BLOCK_SIZE, seed=seed)
        else:
            blocks = np.array_split(np.argsort(place), -(-len(nodes) // run_length))
        tasks = ((centres[block], sizes[block]) for block in blocks)
        linkages = list(run_tasks(link, tasks, total=len(blocks), n_jobs=n_jobs, label="Building the tree"))
        keep = len(nodes) - (len(nodes) // _SHRINK if len(blocks) > 1 else 1)
        pairs, level_heights = _lowest_merges(blocks, linkages, keep)

        first_id = 2 * n - len(nodes)
        ids = np.r_[nodes, first_id : first_id + len(pairs)]
        children.append(ids[pairs])
        heights.append(level_heights)
        roots, one_member, cluster = np.unique(_roots(pairs, len(nodes)), return_index=True, return_inverse=True)
        place = place[one_member]
        centres, sizes, nodes = (
            group_means(centres, cluster, len(roots), sizes),
            np.bincount(cluster, sizes),
            ids[roots],
        )
    return sorted_linkage(np.concatenate(children), np.concatenate(heights))


def _lowest_merges(blocks: list[np.ndarray], linkages: list[np.ndarray], keep: int) -> tuple[np.ndarray, np.ndarray]:
    """Children and heights of the `keep` lowest merges, as one forest in which merge `i` makes node `n + i`."""
    heights = np.concatenate([linkage[:, 2] for linkage in linkages])
    kept = np.zeros(len(heights), bool)
    kept[np.argsort(heights, kind="stable")[:keep]] = True
    made = sum(map(len, blocks)) + np.cumsum(kept) - 1
    made_in_block = np.split(made, np.cumsum([len(linkage) for linkage in linkages])[:-1])
    pairs = [
        np.concatenate([block, ids])[linkage[:, :2].astype(int)]
        for block, ids, linkage in zip(blocks, made_in_block, linkages, strict=True)
    ]
    return np.concatenate(pairs)[kept], heights[kept]


def _roots(pairs: np.ndarray, n_leaves: int) -> np.ndarray:
    """The top of the tree that each leaf of a forest is in."""
    above = np.arange(n_leaves + len(pairs))
    above[pairs] = np.arange(n_leaves, len(above))[:, None]
    while not np.array_equal(above, further := above[above]):
        above = further
    return above[:n_leaves]


def compact_blocks(points: np.ndarray, block_size: int, *, seed: int) -> list[np.ndarray]:
    """Partition the row indices into blocks of at most `block_size` nearby points, by nested k-means."""
    rng = stream(seed)
    blocks, pending = [], [np.arange(len(points))]
    while pending:
        rows = pending.pop()
        if len(rows) <= block_size:
            blocks.append(rows)
            continue
        part = _kmeans(points, rows, min(_FAN_OUT, -(-5 * len(rows) // (4 * block_size))), rng)
        counts = np.bincount(part)
        rows = rows[np.argsort(part.astype(np.uint8), kind="stable")]
        if counts.max() > 0.95 * len(rows):  # duplicates, or outliers only: halving keeps the depth logarithmic
            pending += np.array_split(rows, 2)
        else:
            pending += np.split(rows, np.cumsum(counts[counts > 0])[:-1])
    return blocks


def _kmeans(points: np.ndarray, rows: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """A part for each row, from a few Lloyd steps on a sample."""
    sample = points[rng.choice(rows, min(len(rows), max(k, 8) * _SAMPLE_PER_CENTRE), replace=False)]
    origin = sample.mean(axis=0)
    sample = sample - origin
    centres = sample[:k]
    for _ in range(_LLOYD_STEPS):
        centres = _means_by_nearest(sample, centres)
    chunks = (points.take(rows[start : start + _CHUNK], axis=0) - origin for start in range(0, len(rows), _CHUNK))
    return np.concatenate([nearest_centre(chunk, centres) for chunk in chunks])


def _means_by_nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """One Lloyd step. A centre that is nearest to no point is dropped."""
    # For so few points, `group_means` takes twice as long.
    is_nearest = (nearest_centre(points, centres) == np.arange(len(centres))[:, None]).astype(points.dtype)
    counts = is_nearest.sum(axis=1, keepdims=True)
    return (is_nearest @ points / counts.clip(1))[counts[:, 0] > 0]
