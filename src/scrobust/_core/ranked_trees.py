"""The tree of a run, over the cells or over the groups of an audit, with the rank of each split."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .audit import audit
from .evidence.description import Rows
from .evidence.judge import Judge
from .labels.levels import find_lineages, find_states
from .labels.search import Search
from .labels.splits import ranks_in_given_tree, ranks_in_own_tree
from .points import commonest, group_means, nearest_other, without_gaps
from .settings import Settings
from .trees import linkage
from .trees.nested import nested_linkage
from .trees.tree import Tree


class Groups(NamedTuple):
    """The groups to audit. All take part, so that a verdict is the same whichever of them are asked about."""

    of_row: np.ndarray
    #: The first this many are reported, and are the leaves of the tree.
    n_reported: int


class Audit(NamedTuple):
    """What an audit finds beside the verdicts. `docs/formats.md` describes the columns."""

    #: For each leaf.
    findings: pd.DataFrame
    #: The `leaf` and `size` of each smaller part of a split group.
    parts: pd.DataFrame


class RankedTree(NamedTuple):
    tree: Tree
    rank: np.ndarray
    rows: Rows
    audit: Audit | None = None


def tree_of_cells(
    search: Search, points: np.ndarray, reduced: np.ndarray, how: str | np.ndarray, settings: Settings
) -> RankedTree:
    """`reduced` are the `points` as they were searched."""
    data = search.data
    levels = [data.to_rows(level) for level in (find_states(search), search.type, find_lineages(search)[search.type])]
    search.rule.keep_only([])  # the tree needs the memory
    if isinstance(how, str) and how == "auto":
        order, ones = np.argsort(data.of_row, kind="stable"), np.broadcast_to(1.0, len(points))
        tree = Tree.from_linkage(nested_linkage(reduced, ones, levels, order=order, n_jobs=settings.n_jobs))
        rank = ranks_in_own_tree(tree, levels, settings.min_size)
    else:
        tree = Tree.from_linkage(linkage.build(points, how, settings) if isinstance(how, str) else how)
        rank = ranks_in_given_tree(search.rule, tree, levels)
    return RankedTree(tree, rank, Rows(tree.leaf_of_cell, np.zeros(tree.n_leaves, bool)))


def tree_of_groups(
    judge: Judge, points: np.ndarray, reduced: np.ndarray, how: str | np.ndarray, groups: Groups, settings: Settings
) -> RankedTree:
    """Its types are the groups after merging."""
    search, (leaf, n_leaves) = judge.search, groups
    data, sizes = search.data, np.bincount(leaf)
    group = data.from_rows(leaf)
    actions = audit(judge, group, len(sizes))
    cluster, centres = without_gaps(actions.cluster[:n_leaves]), group_means(reduced, leaf, len(sizes))[:n_leaves]
    of_cell = np.r_[cluster, np.full(len(sizes) - n_leaves, -1)][group]
    lineage = np.r_[without_gaps(find_lineages(search)[commonest(of_cell, search.type)]), -1][cluster]

    if not isinstance(how, str):
        matrix = how
    elif how == "auto" or n_leaves == 1:
        matrix = nested_linkage(centres, sizes[:n_leaves], [cluster, lineage], order=np.arange(n_leaves), n_jobs=1)
    else:
        matrix = linkage.build(group_means(points, leaf, len(sizes))[:n_leaves], how, settings, sizes[:n_leaves])
    tree = Tree.from_linkage(matrix, leaf[leaf < n_leaves])
    clusters, lineages = (np.where(level < 0, n_leaves + np.arange(n_leaves), level) for level in (cluster, lineage))
    rank = ranks_in_own_tree(tree, [clusters, clusters, lineages], 1)

    # A copy of a cell may have been given to another group, and then belongs to none of this one's parts.
    part = without_gaps(np.where((leaf < n_leaves) & (data.to_rows(group) == leaf), data.to_rows(actions.part), -1))
    parts = pd.DataFrame({"leaf": commonest(part, leaf), "size": np.bincount(part + 1)[1:]})
    place_by_size = np.argsort(np.argsort(-np.bincount(data.to_rows(search.type) + 1)[1:], kind="stable"))
    findings = {
        "is_split": np.isin(np.arange(n_leaves), parts["leaf"]),
        "is_mixed": actions.is_mixed[:n_leaves],
        "joins_unreported": (cluster >= 0) & np.isin(actions.cluster[:n_leaves], actions.cluster[n_leaves:]),
        "nearest": nearest_other(centres),
        "type": commonest(leaf, data.to_rows(place_by_size[search.type]))[:n_leaves],
    }
    return RankedTree(tree, rank, Rows(leaf, actions.is_mixed, part), Audit(pd.DataFrame(findings), parts))
