"""A stored result as it applies now, after cells were dropped or reordered and clusters renamed."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._core.covariates import count_levels
from .._core.trees import cut
from .._core.trees.tree import Tree
from . import identity, palette
from .lazy import obs_column
from .robustness import Result, colors_of, leaf_of_rows, read
from .slots import resolve_key


class Listed(NamedTuple):
    """What tables and plots list: the groups of an audit, and else the clusters."""

    nodes: np.ndarray
    names: list[str | None]
    #: Which of them each row of `obs` is in; -1 outside the run.
    of_row: np.ndarray


@dataclass(frozen=True)
class MatchedResult:
    """A result, matched to the rows of `adata` through the leaf that each cell carries in `obs`."""

    adata: AnnData
    key: str
    result: Result
    #: The leaf of each row; -1 for cells that were not in the run.
    leaf: np.ndarray

    @classmethod
    def of(cls, adata: AnnData, key: str | None, *, audit: bool = False) -> Self:
        key = resolve_key(adata, key, audit=audit)
        result = read(adata, key)
        identity.check_columns(adata, [key], "tl.robustness")
        leaf, n_cells = leaf_of_rows(adata, key, result), result.scored.tree.size[result.scored.tree.root]
        if (dropped := n_cells - (leaf >= 0).sum()) > 0:
            warnings.warn(
                f"{dropped:,} of the {n_cells:,} cells behind {key!r} have been dropped. Sizes and scores describe "
                "the original cells; run `tl.robustness` again to score the remaining ones.",
                stacklevel=3,
            )
        return cls(adata, key, result, leaf)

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
        return np.where(self.leaf >= 0, self.result.partition.of_leaf[self.leaf], -1)

    @cached_property
    def names(self) -> list[str | None]:
        """What each cluster is called now; None once its cells are gone."""
        return _commonest(self.cluster, self.result.names, self.column(self.key))

    @cached_property
    def group_names(self) -> list[str | None]:
        """The same for each audited group."""
        assert self.result.groups is not None
        stored = list(self.result.groups["group"])
        if (groupby := self.result.params["groupby"]) in self.adata.obs:
            column = self.column(groupby)
            named = _commonest(self.leaf, stored, column)
            # A column that was computed again no longer holds the audited groups: then their old names stand.
            if _follows(self.leaf, named, column):
                return named
        return _commonest(self.leaf, stored, pd.Series(np.nan, self.adata.obs_names))

    @property
    def is_renamed(self) -> bool:
        return not _follows(self.cluster, self.result.names, self.column(self.key))

    @cached_property
    def support(self) -> np.ndarray:
        """Mask of the merges whose split the data support."""
        params = self.result.params
        return cut.supported(self.tree, self.result.scored.pval_split, params["alpha"], params["min_size"])

    def listed(self) -> Listed:
        if self.is_audit:
            return Listed(np.arange(self.tree.n_leaves), self.group_names, self.leaf)
        return Listed(self.result.partition.nodes, self.names, self.cluster)

    units = listed  # the name under which `pl/_noise_curve.py` calls it

    def colors(self, column: str) -> dict[str, str]:
        """The colour of each category of `obs[column]`, by name."""
        categories = pd.Categorical(self.column(column)).categories
        own = dict(zip(map(str, categories), palette.colors(len(categories)), strict=True))
        return colors_of(self.adata, column, categories) or own

    def listed_colors(self) -> dict[str, str]:
        """The colour of each listed name: the one it has in `obs`, if it is still there."""
        names = [name for name in self.listed().names if name is not None]
        column = self.result.params["groupby"] if self.is_audit else self.key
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
            nodes, names = self._named(node)
            if len(matches := nodes[[name == node for name in names]]) > 1:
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
            _, names = self._named(node)
            if names is not self.names:
                return np.isin(self.leaf, [leaf for leaf, name in enumerate(names) if name == node])
            return np.asarray(pd.Categorical(self.column(self.key)).map(str, na_action="ignore") == node)
        return (self.leaf >= 0) & self.tree.within(self.node(node))[self.leaf]

    def _named(self, name: str) -> tuple[np.ndarray, list[str | None]]:
        """The nodes and names in which `name` is found: the audited groups first, then the clusters."""
        nodes, names, _ = self.listed()
        if name in names:
            return nodes, names
        if name in self.names:
            return self.result.partition.nodes, self.names
        raise KeyError(f"{name!r} is not a cluster of {self.key!r}. The clusters are {listing(filter(None, names))}.")


def obs_columns(adata: AnnData, argument: str, names: Sequence[str] | str) -> list[str]:
    names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    if missing := [name for name in names if name not in adata.obs]:
        raise KeyError(f"`{argument}`: {listing(missing)} is not in `obs`. Its columns are {listing(adata.obs)}.")
    return names


def _commonest(group: np.ndarray, stored: list[str], column: pd.Series) -> list[str | None]:
    """Each group's commonest value in `column`; its stored name if it has no value, and None if it has no rows."""
    values = pd.Categorical(column)
    counts = count_levels(group, len(stored), values.codes, len(values.categories))
    present = np.bincount(group[group >= 0], minlength=len(stored)) > 0
    return [
        str(values.categories[row.argmax()]) if row.any() else name if has_rows else None
        for row, name, has_rows in zip(counts, stored, present, strict=True)
    ]


def _follows(group: np.ndarray, names: Sequence[str | None], column: pd.Series) -> bool:
    """Whether every row of every group carries that group's name."""
    values = pd.Categorical(column)
    code = {str(category): index for index, category in enumerate(values.categories)}
    expected = np.array([code.get(str(name), -2) for name in names])
    return bool((expected[group] == values.codes)[group >= 0].all())
