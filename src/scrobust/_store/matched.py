"""A stored result as it applies now, after cells were dropped or reordered and clusters renamed."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import check_choice, listing
from .._core.evidence.report import Evidence
from .._core.labels.levels import LEVELS
from .._core.points import commonest
from .._core.trees.cut import Partition
from .._core.trees.tree import Tree
from . import identity, palette
from .lazy import obs_column
from .result import Result, read
from .robustness import colors_of, leaf_of_rows
from .slots import Slots, label_column, resolve_key


class Listed(NamedTuple):
    """What tables and plots list: the groups of an audit, and else the clusters."""

    nodes: np.ndarray
    names: list[str | None]
    #: Which of them each row of `obs` is in; -1 outside the run.
    of_row: np.ndarray
    evidence: Evidence


@dataclass(frozen=True)
class MatchedResult:
    """A result, matched to the rows of `adata` through the leaf that each cell carries in `obs`."""

    adata: AnnData
    key: str
    result: Result
    #: The leaf of each row; -1 for cells that were not in the run.
    leaf: np.ndarray
    #: The level that "cluster" means in all that follows.
    level: str = "default"

    @classmethod
    def of(cls, adata: AnnData, key: str | None, *, level: str = "default", audit: bool = False) -> Self:
        check_choice("level", level, LEVELS)
        key = resolve_key(adata, key, audit=audit)
        result = read(adata, key)
        if level not in result.levels:
            raise ValueError(
                f"{key!r} was made before there were three levels. Run `tl.robustness` again for {level!r}."
            )
        identity.check_columns(adata, [label_column(key, level)], "tl.robustness")
        leaf, n_cells = leaf_of_rows(adata, key, result), result.scored.tree.size[result.scored.tree.root]
        if (dropped := n_cells - (leaf >= 0).sum()) > 0:
            warnings.warn(
                f"{dropped:,} of the {n_cells:,} cells behind {key!r} have been dropped. Sizes and scores describe "
                "the original cells; run `tl.robustness` again to score the remaining ones.",
                stacklevel=3,
            )
        return cls(adata, key, result, leaf, level)

    def at(self, level: str) -> Self:
        return self if level == self.level else replace(self, level=level)

    @property
    def other_levels(self) -> list[Self]:
        """The other levels whose labels are still in `obs`, coarsest first."""
        others = [self.at(level) for level in self.result.levels if level != self.level]
        return [other for other in others if other.label_column in self.adata.obs]

    @property
    def label_column(self) -> str:
        return label_column(self.key, self.level)

    @property
    def partition(self) -> Partition:
        return self.result.levels[self.level].partition

    @property
    def lists_groups(self) -> bool:
        """Whether tables and plots list the user's groups, as they do at the default level of an audit."""
        return self.is_audit and self.level == "default"

    @cached_property
    def part(self) -> np.ndarray | None:
        """In an audit with split groups, the smaller part that each row is in, or -1."""
        if self.result.audit is None or not len(self.result.audit.parts):
            return None
        identity.check_columns(self.adata, [Slots.of(self.key).part], "tl.robustness")
        return self.column(Slots.of(self.key).part).to_numpy(np.int64, na_value=-1)

    @property
    def tree(self) -> Tree:
        return self.result.scored.tree

    @property
    def is_audit(self) -> bool:
        return self.result.groups is not None

    def column(self, name: str) -> pd.Series:
        return obs_column(self.adata, name)

    @cached_property
    def cluster(self) -> np.ndarray:
        """The cluster of each row; -1 outside the run."""
        return self.partition.of_cells(self.leaf, self.part if self.level == "fine" else None)

    @cached_property
    def names(self) -> list[str | None]:
        """What each cluster is called now; None once its cells are gone."""
        return _commonest(self.cluster, self.result.levels[self.level].names, self.column(self.label_column))

    @cached_property
    def group_names(self) -> list[str | None]:
        """The same for each audited group."""
        assert self.result.groups is not None
        stored = self.result.groups
        if (groupby := self.result.params["groupby"]) in self.adata.obs:
            column = self.column(groupby)
            named = _commonest(self.leaf, stored, column)
            # A column that was computed again no longer holds the audited groups: then their old names stand.
            if _follows(self.leaf, named, column):
                return named
        return _commonest(self.leaf, stored, pd.Series(np.nan, self.adata.obs_names))

    @property
    def renamed_columns(self) -> list[str]:
        """The columns of labels that are no longer as they were written."""
        return [
            one.label_column
            for one in (self, *self.other_levels)
            if not _follows(one.cluster, self.result.levels[one.level].names, self.column(one.label_column))
        ]

    @cached_property
    def support(self) -> np.ndarray:
        """Mask of the merges whose split the data support."""
        return self.result.supported(self.result.params["alpha"])

    def listed(self) -> Listed:
        if self.lists_groups:
            assert self.result.audit is not None
            return Listed(np.arange(self.tree.n_leaves), self.group_names, self.leaf, self.result.audit.evidence)
        return Listed(self.partition.nodes, self.names, self.cluster, self.result.levels[self.level].evidence)

    def names_of(self, entries: Iterable[int]) -> list[str | None]:
        """The names of these listed clusters or groups: as they are now or, if their cells are gone, as they were."""
        now, groups = self.listed().names, self.result.groups
        stored = groups if groups is not None and self.lists_groups else self.result.levels[self.level].names
        return [None if entry < 0 else now[entry] or stored[entry] for entry in entries]

    def colors(self, column: str) -> dict[str, str]:
        """The colour of each category of `obs[column]`, by name."""
        categories = pd.Categorical(self.column(column)).categories
        own = dict(zip(map(str, categories), palette.colors(len(categories)), strict=True))
        return colors_of(self.adata, column, categories) or own

    def listed_colors(self) -> dict[str, str]:
        """The colour of each listed name: the one it has in `obs`, if it is still there."""
        names = [name for name in self.listed().names if name is not None]
        column = self.result.params["groupby"] if self.lists_groups else self.label_column
        own = dict(zip(names, palette.colors(len(names)), strict=True))
        return own | self.colors(column) if column in self.adata.obs else own

    def covariates(self, requested: Sequence[str] | str | None) -> list[str]:
        """The `obs` columns asked for, or else those that the run named and that still exist."""
        if requested is not None:
            return obs_columns(self.adata, "covariates", requested)
        return [name for name in self.result.params["covariates"] if name in self.adata.obs]

    def node(self, node: int | str) -> int:
        """A node id, from itself or from the name of a cluster or audited group."""
        if isinstance(node, str):
            listed = self.named(node)
            if len(matches := np.unique(listed.nodes[[name == node for name in listed.names]])) > 1:
                raise ValueError(f"{node!r} names several nodes: {matches.tolist()}. Pass one of these ids.")
            return int(matches[0])
        if isinstance(node, bool) or not isinstance(node, Integral) or not 0 <= int(node) <= self.tree.root:
            raise KeyError(f"{node!r} is not a node. Pass an id from 0 to {self.tree.root}, or a cluster name.")
        return int(node)

    def nodes(self, nodes: Sequence[int | str] | int | str) -> list[int]:
        """The distinct ids of one node or several."""
        ids = [self.node(node) for node in np.ravel(np.array(nodes, object))]
        if not ids:
            raise ValueError("`nodes` is empty. Pass node ids or cluster names.")
        return list(dict.fromkeys(ids))

    def mask(self, node: int | str) -> np.ndarray:
        """The rows under a node id, or those that carry a name, strays included."""
        if isinstance(node, str):
            if self.lists_groups and node in self.group_names:
                return np.isin(self.leaf, [leaf for leaf, name in enumerate(self.group_names) if name == node])
            column = self._level_of(node).label_column
            return np.asarray(pd.Categorical(self.column(column)).map(str, na_action="ignore") == node)
        return (self.leaf >= 0) & self.tree.within(self.node(node))[self.leaf]

    def named(self, name: str) -> Listed:
        """Where `name` is found: among the audited groups, the clusters of this level, or those of another."""
        if name in (listed := self.listed()).names:
            return listed
        one = self._level_of(name)
        return Listed(one.partition.nodes, one.names, one.cluster, self.result.levels[one.level].evidence)

    def _level_of(self, name: str) -> Self:
        if name in self.names:
            return self
        for other in self.other_levels:
            if name in other.names:
                return other
        names = filter(None, self.listed().names)
        raise KeyError(f"{name!r} is not a cluster of {self.label_column!r}. The clusters are {listing(names)}.")


def obs_columns(adata: AnnData, argument: str, names: Sequence[str] | str) -> list[str]:
    names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    if missing := [name for name in names if name not in adata.obs]:
        raise KeyError(f"`{argument}`: {listing(missing)} is not in `obs`. Its columns are {listing(adata.obs)}.")
    return names


def _commonest(group: np.ndarray, stored: list[str], column: pd.Series) -> list[str | None]:
    """Each group's commonest value in `column`; its stored name if it has no value, and None if it has no rows."""
    values = pd.Categorical(column)
    known = np.where(values.codes >= 0, group, -1)
    code = np.r_[commonest(known, values.codes.astype(int)), np.full(len(stored), -1)]
    present = np.bincount(group + 1, minlength=len(stored) + 1)[1:] > 0
    return [
        str(values.categories[value]) if value >= 0 else name if has_rows else None
        for value, name, has_rows in zip(code, stored, present, strict=False)
    ]


def _follows(group: np.ndarray, names: Sequence[str | None], column: pd.Series) -> bool:
    """Whether every row of every group carries that group's name."""
    values = pd.Categorical(column)
    code = {str(category): index for index, category in enumerate(values.categories)}
    expected = np.array([code.get(str(name), -2) for name in names])
    return bool((expected[group] == values.codes)[group >= 0].all())
