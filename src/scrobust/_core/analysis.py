"""One whole run on arrays: the search for clusters, the tree, the evidence on each level, and the scores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from . import limits
from .evidence.description import Description, Rows, describe
from .evidence.report import Evidence, Weigher
from .labels import cuts, own_trees
from .labels.audit import audit
from .labels.cells import leading_components
from .labels.search import Search
from .labels.splits import Splits, splits_of_given_tree, splits_of_own_tree
from .points import coordinates, group_means, nearest_other, without_gaps
from .scores.whole_tree import Scores, score_tree
from .settings import Settings
from .trees import linkage
from .trees.cut import Partition
from .trees.tree import Tree


@dataclass(frozen=True)
class ScoredTree:
    """A tree with arrays over all its nodes."""

    tree: Tree
    scores: Scores
    splits: Splits


class Groups(NamedTuple):
    """The groups to audit. All take part, so that a verdict is the same whichever of them are asked about."""

    of_row: np.ndarray
    #: The groups that are the leaves of the tree, in order.
    shown: np.ndarray


class Audit(NamedTuple):
    """The findings on the leaves of an audit."""

    #: Its `clusters` also hold `status`, `pval`, `joined_outside` and `nearest`.
    evidence: Evidence
    #: The `leaf` and `size` of each smaller part of a split group.
    parts: pd.DataFrame

    @property
    def mixed(self) -> np.ndarray:
        return (self.evidence.clusters["status"] == "mixed").to_numpy(bool)


class Analysis(NamedTuple):
    """All that a run finds."""

    scored: ScoredTree
    partitions: dict[str, Partition]
    description: Description
    audit: Audit | None
    #: For each row in the tree of an audit, its row of `audit.parts`, or -1.
    part: np.ndarray | None


class _Labelled(NamedTuple):
    tree: Tree
    splits: Splits
    rows: Rows
    audit: Audit | None = None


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
    search, name = Search.of(reduced, settings), how if isinstance(how, str) else None
    given = None if name == "auto" else _plain_linkage(points, how, groups, settings)
    if groups is None:
        tree, splits, rows, audited = _label_cells(search, reduced, given, sample, settings)
    else:
        tree, splits, rows, audited = _audit_groups(search, reduced, given, groups, sample, settings)
        values, points = (one if (rows.leaf >= 0).all() else one[rows.leaf >= 0] for one in (values, points))
    if name is not None and not settings.correlation:
        tree.linkage[:, 2] *= scale
    if isinstance(permuted, np.ndarray):
        limits.check_permutation(int(tree.size[tree.parent[permuted]].max()), values.shape[1], settings)

    opened = cuts.supported(tree, splits, alpha, settings.min_size, is_audit=audited is not None)
    partitions = cuts.nested_partitions(
        tree,
        cuts.run_masks(splits, opened),
        "default",
        settings.min_size if audited is None else 1,
        lambda: (points, tree.leaf_of_cell),
    )
    if audited is not None:
        partitions["fine"] = cuts.with_parts(partitions["default"], audited.parts["leaf"].to_numpy())
    description = describe(search, rows, partitions, partitions["default"], None if audited is None else audited.mixed)
    del search, reduced  # the scores need the memory

    null_linkage = name if name not in {None, "auto"} and groups is None else "ward_approx"
    scores = score_tree(
        values, points, scale, tree, permuted, settings, null_linkage=str(null_linkage), is_embedding=is_embedding
    )
    part = None if rows.part is None else rows.part[rows.leaf >= 0]
    return Analysis(ScoredTree(tree, scores, splits), partitions, description, audited, part)


def _plain_linkage(points: np.ndarray, how: str | np.ndarray, groups: Groups | None, settings: Settings) -> np.ndarray:
    """The user's tree, or one built without regard to the clusters."""
    if not isinstance(how, str):
        return how
    if groups is None:
        return linkage.build(points, how, settings)
    if len(groups.shown) == 1:
        return np.empty((0, 4))
    sizes = np.bincount(groups.of_row)
    centres = group_means(points, groups.of_row, len(sizes))
    return linkage.build(centres[groups.shown], how, settings, sizes[groups.shown])


def _label_cells(
    search: Search, points: np.ndarray, given: np.ndarray | None, sample: np.ndarray | None, settings: Settings
) -> _Labelled:
    levels = own_trees.levels_of_cells(search)
    if given is None:
        tree = Tree.from_linkage(own_trees.cell_linkage(points, search.data, levels, settings.n_jobs))
        splits = splits_of_own_tree(search.test, tree, levels)
    else:
        splits = splits_of_given_tree(search.test, tree := Tree.from_linkage(given), levels)
    return _Labelled(tree, splits, Rows(tree.leaf_of_cell, sample=sample))


def _audit_groups(
    search: Search,
    points: np.ndarray,
    given: np.ndarray | None,
    groups: Groups,
    sample: np.ndarray | None,
    settings: Settings,
) -> _Labelled:
    data, shown, n_groups = search.data, groups.shown, int(groups.of_row.max()) + 1
    group = data.from_rows(groups.of_row)
    verdicts = audit(search, group, n_groups)
    leaf = pd.Index(shown).get_indexer(np.arange(n_groups))[groups.of_row]
    levels = own_trees.levels_of_groups(points, leaf, verdicts.cluster[shown])
    matrix = own_trees.group_linkage(points, leaf, levels) if given is None else given
    tree = Tree.from_linkage(matrix, leaf[leaf >= 0])

    cluster, status = verdicts.cluster[shown], verdicts.status[shown]
    tested = np.where((verdicts.status == "mixed")[group], -1, group)
    by_cell = None if sample is None else data.from_rows(sample)
    evidence = Weigher(search, verdicts.cluster[group], by_cell).weigh(tested, shown)
    hidden = np.setdiff1d(np.arange(n_groups), shown)
    table = evidence.clusters.assign(
        stability=np.where(status == "mixed", 0.0, evidence.clusters["stability"]),
        status=pd.Categorical(status),
        pval=verdicts.pval[shown],
        joined_outside=(cluster >= 0) & np.isin(cluster, verdicts.cluster[hidden]),
        nearest=nearest_other(group_means(points, leaf, len(shown))),
    )
    # A copy of a cell may have been given to another group, and then belongs to none of this one's parts.
    part = without_gaps(np.where((leaf >= 0) & (data.to_rows(group) == groups.of_row), data.to_rows(verdicts.part), -1))
    leaf_of_part = np.empty(part.max() + 1, int)
    leaf_of_part[part[part >= 0]] = leaf[part >= 0]
    parts = pd.DataFrame({"leaf": leaf_of_part, "size": np.bincount(part + 1)[1:]})
    splits = own_trees.splits_of_groups(tree, levels, verdicts, shown)
    return _Labelled(tree, splits, Rows(leaf, part, sample), Audit(evidence._replace(clusters=table), parts))
