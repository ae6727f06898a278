"""All scores of one tree, with their null, in the units of the user's data."""

from dataclasses import dataclass

import numpy as np

from ..settings import Settings
from ..trees.tree import Tree
from .nodes import analytic, simulated
from .null import Null
from .paper_null import paper_null
from .relative_null import node_nulls, relative_null


@dataclass(frozen=True)
class Scores:
    """Arrays over all nodes of a tree."""

    silhouette: np.ndarray
    sigma_max: np.ndarray
    #: What homogenized data reach at a node like this one.
    sigma_null: np.ndarray
    null: Null
    #: The quartiles of sigma_max over noise draws, `(2, n_nodes)`, NaN where it is analytic; None if it all is.
    quartiles: np.ndarray | None = None


def score_tree(
    values: np.ndarray,
    points: np.ndarray,
    scale: float,
    tree: Tree,
    permuted: np.ndarray | bool,
    settings: Settings,
    *,
    null_linkage: str,
    is_embedding: bool,
) -> Scores:
    """Score `tree` on `values`, whose coordinates are `points`, and report in the units of `values * scale`.

    `permuted` says whether the permutation method is to score every node, or lists the nodes for it. `null_linkage`
    builds the trees of the paper's null; that of `sides="both"` always uses Ward's, whose merges score highest.
    """
    silhouette, (sigma_max, spread) = analytic(values, points, tree, settings)
    if spread is None:
        null = paper_null(values, null_linkage, settings, rotate=is_embedding)
        null = null._replace(sigma=null.sigma * scale, knot_sigma=null.knot_sigma * scale)
        sigma_null = null.envelope(tree.size)
    else:
        null = relative_null(values, settings, is_embedding=is_embedding)
        sigma_null = node_nulls(null, tree, spread * scale)
    quartiles = None
    if permuted is not False:
        nodes = np.arange(tree.root) if permuted is True else permuted
        quartiles = np.full((2, tree.n_nodes), np.nan)
        quartiles[0, nodes], sigma_max[nodes], quartiles[1, nodes] = simulated(values, tree, nodes, settings)
        quartiles *= scale
    return Scores(silhouette, sigma_max * scale, sigma_null, null, quartiles)
