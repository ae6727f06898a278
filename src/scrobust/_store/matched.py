"""A stored result as it applies now, after cells were dropped or reordered and clusters renamed."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import check_choice, listing
from .._core.evidence.level import Evidence
from .._core.labels.levels import LEVELS
from .._core.trees.cut import Partition
from .._core.trees.tree import Tree
from . import identity, palette
from .lazy import in_memory, obs_column
from .migration import UNMARKED
from .result import Result, read
from .slots import Slots, colors_slot, label_column, resolve_key

_TOOL = "tl.robustness"


@dataclass(frozen=True)
class MatchedResult:
    """A result, matched to the rows of `adata` through the leaf that each cell carries in `obs`."""

    adata: AnnData
    key: str
    result: Result
    #: The leaf of each row; -1 for cells that were not in the run.
    leaf: np.ndarray
    #: The level that "cluster" means in all that follows. An audit's groups are the level "groups".
    level: str = "default"
    _at_level: dict[str, Self] = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, adata: AnnData, key: str) -> Self:
        result = read(adata, key)
        return cls(adata, key, result, _leaf_of_rows(adata, key, result))

    @classmethod
    def of(cls, adata: AnnData, key: str | None, *, level: str = "default", audit: bool = False) -> Self:
        """As a user asks for it. At the default level of an audit, that is the groups."""
        check_choice("level", level, LEVELS)
        matched = cls.read(adata, key := resolve_key(adata, key, audit=audit))
        if level not in matched.result.levels:
            raise ValueError(f"{key!r} was made before there were three levels. Run `{_TOOL}` again for {level!r}.")
        identity.check_columns(adata, [label_column(key, level)], _TOOL)
        n_cells = matched.tree.size[matched.tree.root]
        if (dropped := n_cells - (matched.leaf >= 0).sum()) > 0:
            warnings.warn(
                f"{dropped:,} of the {n_cells:,} cells behind {key!r} have been dropped. Sizes and scores describe "
                f"the original cells; run `{_TOOL}` again to score the remaining ones.",
                stacklevel=3,
            )
        return matched.at("groups" if level == "default" and matched.is_audit else level)

    def at(self, level: str) -> Self:
        return self._at_level.setdefault(level, replace(self, level=level))

    @property
    def labelled_levels(self) -> list[Self]:
        """The levels whose labels are still in `obs`, coarsest first. The user's own groups are not among them."""
        return [one for one in map(self.at, self.result.layout.levels) if one.label_column in self.adata.obs]

    @property
    def label_column(self) -> str:
        return self.result.params["groupby"] if self.level == "groups" else label_column(self.key, self.level)

    @property
    def partition(self) -> Partition:
        return self.result.levels[self.level].partition

    @property
    def evidence(self) -> Evidence:
        return self.result.levels[self.level].evidence

    @property
    def tree(self) -> Tree:
        return self.result.scored.tree

    @property
    def is_audit(self) -> bool:
        return self.result.audit is not None

    def column(self, name: str) -> pd.Series:
        return obs_column(self.adata, name)

    @cached_property
    def part(self) -> np.ndarray | None:
        """In an audit with split groups, the smaller part that each row is in, or -1."""
        if self.result.audit is None or not len(self.result.audit.parts):
            return None
        identity.check_columns(self.adata, [Slots.of(self.key).part], _TOOL)
        return self.column(Slots.of(self.key).part).to_numpy(np.int64, na_value=-1)

    @cached_property
    def cluster(self) -> np.ndarray:
        """The cluster of each row; -1 outside the run."""
        return self.partition.of_cells(self.leaf, self.part if self.level == "fine" else None)

    @cached_property
    def names(self) -> list[str | None]:
        """What each cluster is called now; None once its cells are gone."""
        if (names := self._present_names) is None:
            column, audited = self.label_column, self.level == "groups"
            raise ValueError(
                f"`obs[{column!r}]` no longer holds the {'groups' if audited else 'clusters'} of {self.key!r}: cells "
                "have changed label, so its sizes, verdicts and markers would be those of other cells. Restore the "
                f"column, or judge the labels as they are now with `{_TOOL}(adata, {column!r})`."
            )
        return names

    @cached_property
    def _present_names(self) -> list[str | None] | None:
        """None unless each cluster's cells still share one label. A cluster that has lost its label keeps its name."""
        stored, rows = self.result.levels[self.level].names, np.flatnonzero(self.cluster >= 0)
        is_there = self.label_column in self.adata.obs
        values = pd.Categorical(self.column(self.label_column) if is_there else np.full(len(self.leaf), np.nan))
        code = np.full(len(stored), -2)
        code[self.cluster[rows]] = values.codes[rows]
        if (code[self.cluster[rows]] != values.codes[rows]).any():
            return None
        names = [str(name) for name in values.categories]
        return [names[at] if at >= 0 else old if at == -1 else None for at, old in zip(code, stored, strict=True)]

    @property
    def edited_columns(self) -> list[str]:
        """The columns of labels that are no longer as they were written."""
        return [
            one.label_column
            for one in sorted(self.labelled_levels, key=lambda one: one.level != "default")
            if one._present_names is None or one.every_name[: len(one.names)] != self.result.levels[one.level].names
        ]

    @cached_property
    def every_name(self) -> list[str]:
        """The names as they are now or, where the cells are gone, as they were; and then the unreported groups."""
        stored = self.result.levels[self.level]
        names = [old if now is None else now for now, old in zip(self.names, stored.names, strict=True)]
        return [*names, *stored.unreported]

    def names_of(self, clusters: Iterable[int]) -> list[str | None]:
        """None for -1."""
        return [None if cluster < 0 else self.every_name[cluster] for cluster in clusters]

    def colors(self) -> dict[str, str]:
        """The colour of each name: the one it has in scanpy's plots, if it has one."""
        names = list(dict.fromkeys(name for name in self.names if name is not None))
        if self.label_column not in self.adata.obs:
            return dict(zip(names, palette.colors(len(names)), strict=True))
        categories = pd.Categorical(self.column(self.label_column)).categories
        every = list(dict.fromkeys([*map(str, categories), *names]))
        own = dict(zip(every, palette.colors(len(every)), strict=True))
        return own | colors_of(self.adata, self.label_column, categories)

    def covariates(self, requested: Sequence[str] | str | None) -> list[str]:
        """The `obs` columns asked for, or else those that the run named and that still exist."""
        if requested is not None:
            return obs_columns(self.adata, "covariates", requested)
        return [name for name in self.result.params["covariates"] if name in self.adata.obs]

    def searched_rows(self) -> np.ndarray:
        """The rows that the run read: its own, and those of the groups that an audit did not report."""
        params, is_read = self.result.params, self.leaf >= 0
        if params.get("groups") is not None and params["groupby"] in self.adata.obs:
            is_read |= self.column(params["groupby"]).notna().to_numpy()
        return np.flatnonzero(is_read)

    def named(self, name: str) -> Self:
        """The level where `name` is found: this one, the audited groups, or another."""
        for one in self, *[self.at("groups")] * self.is_audit, *self.labelled_levels:
            if name in one.names:
                return one
        names = dict.fromkeys(filter(None, self.names))
        raise KeyError(f"{name!r} is not a cluster of {self.label_column!r}. Choose from {listing(names)}.")

    def node(self, node: int | str) -> int:
        """A node id, from itself or from the name of a cluster or audited group."""
        if isinstance(node, str):
            one = self.named(node)
            if len(matches := np.unique(one.partition.nodes[[name == node for name in one.names]])) > 1:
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
            one = self.named(node)
            return np.array([name == node for name in (*one.names, None)])[one.cluster]
        return (self.leaf >= 0) & self.tree.within(self.node(node))[self.leaf]


def obs_columns(adata: AnnData, argument: str, names: Sequence[str] | str) -> list[str]:
    names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    if missing := [name for name in names if name not in adata.obs]:
        raise KeyError(f"`{argument}`: {listing(missing)} is not in `obs`. Its columns are {listing(adata.obs)}.")
    return names


def colors_of(adata: AnnData, column: str, categories: pd.Index) -> dict[str, str]:
    """The colours that scanpy gives the categories of `obs[column]`; empty if it has stored none that fit."""
    stored = list(in_memory(adata.uns.get(colors_slot(column), ())))
    return dict(zip(map(str, categories), stored, strict=False)) if len(stored) >= len(categories) else {}


def _leaf_of_rows(adata: AnnData, key: str, result: Result) -> np.ndarray:
    """The leaf of each row, or -1 outside the run. Cells of another run are refused."""
    slots, sizes = Slots.of(key), result.scored.tree.size[: result.scored.tree.n_leaves]
    if result.run != UNMARKED:
        return identity.places(adata, key, result.run, slots.leaf, sizes, _TOOL)
    # Without a mark, the cells of another run still show by their other scores.
    leaf = identity.unmarked_places(adata, key, slots.leaf, sizes, _TOOL)
    for column, expected in (
        (slots.sigma, result.sigma_of_leaf),
        (slots.stray, result.levels["default"].partition.stray),
    ):
        if column in adata.obs:
            found = obs_column(adata, column)[leaf >= 0].to_numpy(float, na_value=np.nan)
            if not np.allclose(found, expected[leaf[leaf >= 0]], rtol=1e-6, atol=0, equal_nan=True):
                raise identity.foreign_cells(key, _TOOL)
    return leaf
