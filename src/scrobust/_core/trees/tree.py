"""A dendrogram as flat arrays, with every node a contiguous run of cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..jit import kernel


@dataclass(frozen=True)
class Tree:
    """A binary tree whose leaves are cells, or groups of cells.

    Node ids follow scipy: leaves are `0 .. m - 1`, and row `i` of `linkage` makes node `m + i`. Children therefore
    precede their parent, and a loop over ids replaces recursion.
    """

    linkage: np.ndarray
    #: `(m - 1, 2)`: the two children of node `m + i`.
    children: np.ndarray
    #: Cells under each node.
    size: np.ndarray
    #: Where each node's cells begin in `order`. The first child's cells come first.
    start: np.ndarray
    leaf_of_cell: np.ndarray

    @classmethod
    def from_linkage(cls, linkage: np.ndarray, leaf_of_cell: np.ndarray | None = None) -> Self:
        """Lay out a scipy linkage matrix. With `leaf_of_cell`, each leaf is a group, of one cell or more."""
        n_leaves = len(linkage) + 1
        children = linkage[:, :2].astype(np.int64)
        leaf_of_cell = np.arange(n_leaves) if leaf_of_cell is None else leaf_of_cell
        size = np.bincount(leaf_of_cell, minlength=2 * n_leaves - 1)
        start = np.zeros_like(size)
        _lay_out(children, size, start)
        return cls(linkage, children, size, start, leaf_of_cell)

    @property
    def n_leaves(self) -> int:
        return len(self.children) + 1

    @property
    def n_nodes(self) -> int:
        return len(self.size)

    @property
    def root(self) -> int:
        return self.n_nodes - 1

    @cached_property
    def order(self) -> np.ndarray:
        """Cell indices in leaf order."""
        return np.argsort(self.start[self.leaf_of_cell], kind="stable")

    @cached_property
    def parent(self) -> np.ndarray:
        """Each node's parent; -1 at the root."""
        parent = np.full(self.n_nodes, -1)
        parent[self.children] = np.arange(self.n_leaves, self.n_nodes)[:, None]
        return parent

    @cached_property
    def sibling(self) -> np.ndarray:
        """Each node's sibling; -1 at the root."""
        sibling = np.full(self.n_nodes, -1)
        sibling[self.children] = self.children[:, ::-1]
        return sibling

    @cached_property
    def height(self) -> np.ndarray:
        """Each node's merge height; 0 for a leaf."""
        return np.r_[np.zeros(self.n_leaves), self.linkage[:, 2]]

    def children_of(self, node: int) -> tuple[int, int]:
        first, second = self.children[node - self.n_leaves]
        return int(first), int(second)

    def span(self, node: int) -> slice:
        """The node's rows in anything that is sorted in leaf order."""
        return slice(int(self.start[node]), int(self.start[node] + self.size[node]))

    def cells(self, node: int) -> np.ndarray:
        return self.order[self.span(node)]

    def within(self, node: int, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Mask of `node` and the nodes below it, over all nodes or those `among`."""
        span, start = self.span(node), self.start[among]
        return (start >= span.start) & (start + self.size[among] <= span.stop)

    def locate(self, nodes: np.ndarray, tops: np.ndarray) -> np.ndarray:
        """For each of `nodes`, which of `tops` holds its first cell. `tops` are disjoint and in leaf order."""
        return np.searchsorted(self.start[tops], self.start[nodes], side="right") - 1

    def frontier(self, limit: int) -> np.ndarray:
        """The largest nodes of at most `limit` cells, and any leaves above it, in leaf order. They hold every cell."""
        return self.below((self.size > limit) & (np.arange(self.n_nodes) >= self.n_leaves))

    def below(self, opened: np.ndarray) -> np.ndarray:
        """The nodes just under the top part of the tree that `opened` masks, in leaf order."""
        nodes = np.r_[self.children[opened[self.n_leaves :]].ravel(), self.root]
        nodes = nodes[~opened[nodes]]
        return nodes[np.argsort(self.start[nodes])]


def sorted_linkage(children: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """A scipy linkage matrix from merges in any order that has children before parents.

    Row `i` of `children` makes node `n + i`. A merge lower than one of its children is raised to that height.
    """
    n_leaves = len(children) + 1
    heights = np.r_[np.zeros(n_leaves), heights]
    size = np.ones(len(heights))
    _accumulate(children, heights, size)
    by_height = np.argsort(heights[n_leaves:], kind="stable")
    renamed = np.arange(len(heights))
    renamed[n_leaves + by_height] = np.arange(n_leaves, len(heights))
    linkage = np.empty((n_leaves - 1, 4))
    linkage[:, 2], linkage[:, 3] = heights[n_leaves:][by_height], size[n_leaves:][by_height]
    del heights, size
    first, second = (renamed[side[by_height]] for side in children.T)
    linkage[:, 0], linkage[:, 1] = np.minimum(first, second), np.maximum(first, second)
    return linkage


@kernel
def _accumulate(children: np.ndarray, heights: np.ndarray, size: np.ndarray) -> None:
    n_leaves = len(children) + 1
    for row in range(n_leaves - 1):
        first, second = children[row, 0], children[row, 1]
        heights[n_leaves + row] = max(heights[n_leaves + row], heights[first], heights[second])
        size[n_leaves + row] = size[first] + size[second]


@kernel
def _lay_out(children: np.ndarray, size: np.ndarray, start: np.ndarray) -> None:
    """Complete `size` upward from the leaves, then fill `start` downward from the root."""
    n_leaves = len(children) + 1
    for row in range(n_leaves - 1):
        size[n_leaves + row] = size[children[row, 0]] + size[children[row, 1]]
    for row in range(n_leaves - 2, -1, -1):
        start[children[row, 0]] = start[n_leaves + row]
        start[children[row, 1]] = start[n_leaves + row] + size[children[row, 0]]
