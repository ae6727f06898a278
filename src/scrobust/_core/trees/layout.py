"""Where a dendrogram's lines go."""

import numpy as np

from .tree import Tree


def brackets(tree: Tree, tips: np.ndarray, position: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lay out the tree above `tips`, which hold every cell and stand at `position`.

    Returns the merges drawn, then `x` and `y`, both `(len(merges), 4)`: up from the first child, across, and down to
    the second. A tip is drawn down to height 0.
    """
    x, y = np.full(tree.n_nodes, np.nan), tree.height.copy()
    x[tips], y[tips] = position, 0
    borders = np.sort(tree.start[tips])
    merges = np.flatnonzero(borders.searchsorted(tree.start + tree.size) - borders.searchsorted(tree.start) > 1)
    children = tree.children[merges - tree.n_leaves]
    for merge, (first, second) in zip(merges.tolist(), children.tolist(), strict=True):
        x[merge] = (x[first] + x[second]) / 2
    first, second = children.T
    return merges, x[children].repeat(2, axis=1), np.column_stack([y[first], y[merges], y[merges], y[second]])
