"""One whole run on arrays: the search for clusters, the tree, the verdicts at each level, and the scores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import limits
from .evidence.description import CellValues, judge_levels, rate_cells
from .evidence.judge import Judge
from .evidence.level import Evidence
from .labels import cuts
from .labels.cells import leading_components
from .labels.record import SearchRecord
from .labels.search import Search
from .labels.splits import weakest_boundaries
from .points import coordinates
from .ranked_trees import Audit, Groups, tree_of_cells, tree_of_groups
from .scores.whole_tree import Scores, score_tree
from .settings import Settings
from .trees.cut import Partition
from .trees.tree import Tree


@dataclass(frozen=True)
class ScoredTree:
    """A tree with arrays over all its nodes."""

    tree: Tree
    scores: Scores
    #: Which levels of the run make the node's split; see `labels.splits`.
    split_rank: np.ndarray
    #: The p-value of the weakest boundary between the node's children; NaN inside a cluster.
    split_pval: np.ndarray


class Analysis(NamedTuple):
    """All that a run finds. An audit has one more level, its "groups"."""

    scored: ScoredTree
    partitions: dict[str, Partition]
    evidence: dict[str, Evidence]
    cells: CellValues
    #: The fewest cells in a branch that is a cluster. An audit lets every group stand.
    min_branch: int
    #: For each row in the tree of an audit, its row of `audit.parts`, or -1.
    part: np.ndarray | None
    audit: Audit | None
    search: SearchRecord


def analyse(
    values: np.ndarray,
    scale: float,
    how: str | np.ndarray,
    settings: Settings,
    *,
    groups: Groups | None,
    sample: np.ndarray | None,
    alpha: float,
    permuted: np.ndarray | bool,
    is_embedding: bool,
) -> Analysis:
    """Analyse `values`, and report in the units of `values * scale`.

    `how` names a linkage or is one. `permuted` says whether the permutation method is to score every node, or lists
    the nodes for it.
    """
    points = coordinates(values, settings.metric)
    reduced = leading_components(points, settings.seed)
    judge = Judge(Search.of(reduced, settings), alpha)
    if groups is None:
        tree, rank, rows, audit = tree_of_cells(judge.search, points, reduced, how, settings)
    else:
        tree, rank, rows, audit = tree_of_groups(judge, points, reduced, how, groups, settings)
    if not (in_tree := rows.leaf < tree.n_leaves).all():
        values, points = values[in_tree], points[in_tree]
    if isinstance(how, str) and not settings.correlation:
        tree.linkage[:, 2] *= scale
    if isinstance(permuted, np.ndarray):
        limits.check_permutation(int(tree.size[tree.parent[permuted]].max()), values.shape[1], settings)

    min_branch = settings.min_size if audit is None else 1
    partitions = cuts.nested_partitions(
        tree, cuts.run_masks(rank), "default", min_branch, lambda: (points, tree.leaf_of_cell)
    )
    if audit is not None:
        partitions = cuts.with_groups(partitions, audit.parts["leaf"].to_numpy())
    evidence = judge_levels(judge, rows._replace(sample=sample), partitions)
    cells = rate_cells(judge.search, rows, partitions["default"])
    record = judge.search.record()
    del judge, reduced  # the scores need the memory

    null_linkage = how if isinstance(how, str) and how != "auto" and groups is None else "ward_approx"
    scores = score_tree(
        values, points, scale, tree, permuted, settings, null_linkage=null_linkage, is_embedding=is_embedding
    )
    between_types, within = (
        weakest_boundaries(tree, partitions[level].nodes, evidence[level].boundaries)
        for level in ("default", "fine" if audit is None else "groups")
    )
    scored = ScoredTree(tree, scores, rank, np.where(rank >= cuts.RANKS["default"], between_types, within))
    part = None if rows.part is None else rows.part[in_tree]
    return Analysis(scored, partitions, evidence, cells, min_branch, part, audit, record)
