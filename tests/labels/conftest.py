import numpy as np
import pytest

from scrobust._core.labels import MIN_SIZE, default_tree, group_tree, split_pvalues
from scrobust._core.trees import cut
from scrobust._core.trees.blocks import blockwise
from scrobust._core.trees.tree import Tree
from scrobust._core.trees.ward import ward


class Rule:
    """The label rule from arrays to labels, put together as the tools do."""

    @staticmethod
    def centred(points):
        return np.ascontiguousarray(points - points.mean(axis=0), np.float32)

    @staticmethod
    def build(points):
        return ward(points) if len(points) <= 5000 else blockwise(ward, points, seed=0, n_jobs=1)

    def linkage(self, points, *, min_size=MIN_SIZE, n_jobs=1):
        return default_tree(self.centred(points), self.build, min_size=min_size, seed=0, n_jobs=n_jobs)

    def pvalues(self, points, linkage, groups=None, *, min_size=MIN_SIZE, n_jobs=1):
        tree = Tree.from_linkage(linkage, groups)
        return split_pvalues(self.centred(points), tree, min_size=min_size, seed=0, n_jobs=n_jobs)

    def partition(self, points, linkage=None, groups=None, *, min_size=MIN_SIZE):
        linkage = self.linkage(points, min_size=min_size) if linkage is None else linkage
        tree = Tree.from_linkage(linkage, groups)
        opened = cut.supported(tree, self.pvalues(points, linkage, groups, min_size=min_size), 0.05, min_size)
        return cut.partition(tree, opened, min_size, lambda: (points, tree.leaf_of_cell))

    def labels(self, points, linkage=None, **options):
        return self.partition(points, linkage, **options).of_leaf

    def audit(self, points, groups):
        groups = np.unique(groups, return_inverse=True)[1]
        return self.partition(points, group_tree(self.centred(points), groups), groups).of_leaf[groups]


@pytest.fixture
def rule():
    return Rule()


@pytest.fixture
def rng():
    return np.random.default_rng(0)
