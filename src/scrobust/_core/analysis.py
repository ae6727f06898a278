"""One whole run on arrays: the tree, its scores, the null and the evidence for each split."""

from dataclasses import dataclass

import numpy as np

from . import labels, limits
from .points import coordinates, group_means
from .scores.whole_tree import Scores, score_tree
from .settings import Settings
from .trees import linkage
from .trees.tree import Tree


@dataclass(frozen=True)
class ScoredTree:
    """A tree with arrays over all its nodes."""

    tree: Tree
    scores: Scores
    pval_split: np.ndarray


def analyse(
    values: np.ndarray,
    scale: float,
    how: str | np.ndarray,
    leaf_of_cell: np.ndarray | None,
    permuted: np.ndarray | bool,
    settings: Settings,
    *,
    is_embedding: bool,
) -> ScoredTree:
    """Analyse `values`, and report in the units of `values * scale`.

    `how` names a linkage or is one, over the cells or over the groups in `leaf_of_cell`. `permuted` says whether the
    permutation method is to score every node, or lists the nodes for it.
    """
    points = coordinates(values, settings.metric)
    matrix = _link(points, how, leaf_of_cell, settings) if isinstance(how, str) else how
    if isinstance(how, str) and not settings.correlation:
        matrix[:, 2] *= scale
    tree = Tree.from_linkage(matrix, leaf_of_cell)
    if isinstance(permuted, np.ndarray):
        limits.check_permutation(int(tree.size[tree.parent[permuted]].max()), values.shape[1], settings)

    rounded = points.astype(np.float32, copy=False)
    pval_split = labels.split_pvalues(
        rounded, tree, min_size=settings.min_size, seed=settings.seed, n_jobs=settings.n_jobs
    )
    is_plain = isinstance(how, str) and how != "auto" and leaf_of_cell is None
    null_linkage = str(how) if is_plain else "ward_approx"
    scores = score_tree(
        values, points, scale, tree, permuted, settings, null_linkage=null_linkage, is_embedding=is_embedding
    )
    return ScoredTree(tree, scores, pval_split)


def _link(points: np.ndarray, name: str, leaf_of_cell: np.ndarray | None, settings: Settings) -> np.ndarray:
    if leaf_of_cell is None and name == "auto":
        return labels.default_tree(
            points.astype(np.float32, copy=False),
            lambda part: linkage.build(part, "ward_approx", settings),
            min_size=settings.min_size,
            seed=settings.seed,
            n_jobs=settings.n_jobs,
        )
    if leaf_of_cell is None:
        return linkage.build(points, name, settings)
    sizes = np.bincount(leaf_of_cell)
    if len(sizes) == 1:
        return np.empty((0, 4))
    if name == "auto":
        return labels.group_tree(
            points.astype(np.float32, copy=False), leaf_of_cell, min_size=settings.min_size, seed=settings.seed
        )
    return linkage.build(group_means(points, leaf_of_cell, len(sizes)), name, settings, sizes)


def nearest_groups(points: np.ndarray, leaf_of_cell: np.ndarray) -> np.ndarray:
    """For each group, the other group with the nearest centre; -1 if there is none."""
    from scipy.spatial import KDTree

    n_groups = int(leaf_of_cell.max()) + 1
    centres = group_means(points, leaf_of_cell, n_groups)
    first, second = KDTree(centres).query(centres, k=2)[1].T
    nearest = np.where(first == np.arange(n_groups), second, first)  # among equal centres, a group may not come first
    return np.where(nearest < n_groups, nearest, -1)
