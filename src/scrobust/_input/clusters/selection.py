"""Which cells a run covers, and their groups and samples."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._arguments import listing
from ..._core.points import without_gaps
from ..._core.ranked_trees import Groups
from ..._store.lazy import obs_column
from ..._store.matched import obs_columns

logger = logging.getLogger(__name__)

_MIN_CELLS = 3


class Selection(NamedTuple):
    """The cells of a run."""

    #: The leaf of each row of `adata`; -1 for cells left out.
    leaf: np.ndarray
    #: For an audit, the name of each leaf.
    groups: list[str] | None
    #: The `obs` column whose labels the cells left out keep.
    source: str | None
    params: dict[str, Any]
    #: The rows that are read. An audit reads all its groups, also those that `groups` leaves out of the tree.
    rows: np.ndarray
    audited: Groups | None
    unreported: list[str]


def select(
    adata: AnnData, groupby: str | None, groups: Sequence[str] | None, restrict_to: tuple[str, Sequence[str]] | None
) -> Selection:
    params: dict[str, Any] = dict.fromkeys(["groupby", "groups", "restrict_key", "restrict_categories"])
    inside, source, names, unreported = np.ones(adata.n_obs, bool), None, None, list[str]()
    if restrict_to is not None:
        if isinstance(restrict_to, str) or len(restrict_to) != 2 or not isinstance(restrict_to[0], str):
            raise ValueError(f"`restrict_to` must be `(obs_key, [categories])`, not {restrict_to!r}.")
        source = restrict_to[0]
        inside, chosen = _members(label_column_of(adata, "restrict_to", source), "restrict_to", restrict_to[1])
        params |= {"restrict_key": source, "restrict_categories": chosen}

    if groupby is None:
        if groups is not None:
            raise ValueError("`groups` names categories of `groupby`. Pass `groupby` too, or use `restrict_to`.")
        leaf, rows, audited = np.where(inside, inside.cumsum() - 1, -1), np.flatnonzero(inside), None
    else:
        values = label_column_of(adata, "groupby", groupby)
        params["groupby"], rows = groupby, np.flatnonzero(inside & (values.codes >= 0))
        if groups is not None:
            if restrict_to is not None:
                raise ValueError("`groups` and `restrict_to` both choose the cells. Pass one of them.")
            source = groupby
            inside, params["groups"] = _members(values, "groups", groups)
            if len(params["groups"]) < 2:
                raise ValueError(f"`groups` must name two or more groups to compare, not {groups!r}.")
        inside &= values.codes >= 0
        leaf = without_gaps(np.where(inside, values.codes.astype(int), -1))
        names = [str(name) for name in values.categories[np.flatnonzero(np.bincount(values.codes[inside]))]]
        of_row, unreported = with_unreported(leaf[rows], len(names), values[rows])
        audited = Groups(of_row, len(names))

    if inside.sum() < _MIN_CELLS:
        raise ValueError(f"The run covers {inside.sum()} cell(s), and a tree needs {_MIN_CELLS}. Pass more cells.")
    return Selection(leaf, names, source, params, rows, audited, unreported)


def samples(adata: AnnData, sample_key: str | None, rows: np.ndarray) -> np.ndarray | None:
    """A number for the sample of each of these rows; -1 where its name is missing."""
    if sample_key is None:
        return None
    values = label_column_of(adata, "sample_key", sample_key)
    is_blank = np.r_[values.categories.astype(str).str.strip().isin(["", "nan"]), True]  # as `astype(str)` leaves NaN
    sample = without_gaps(np.where(is_blank[values.codes], -1, values.codes.astype(int))[rows])
    if (sample < 0).all():
        raise ValueError(f"`sample_key`: `obs[{sample_key!r}]` names no sample for these cells. Fill it in.")
    if (n_missing := np.count_nonzero(sample < 0)) > 0:
        logger.warning("%d cells have no name in obs[%r], and count for no sample.", n_missing, sample_key)
    return sample


def with_unreported(leaf: np.ndarray, n_leaves: int, groups: pd.Categorical) -> tuple[np.ndarray, list[str]]:
    """`leaf`, with the `groups` of the rows that have none numbered on from the last leaf; and those groups' names."""
    others = groups[leaf < 0].remove_unused_categories()
    leaf = leaf.copy()
    leaf[leaf < 0] = n_leaves + others.codes.astype(int)
    return leaf, [str(name) for name in others.categories]


def label_column_of(adata: AnnData, argument: str, column: str) -> pd.Categorical:
    if not isinstance(column, str):
        raise ValueError(f"`{argument}` must name one column of `obs`, not {column!r}.")
    obs_columns(adata, argument, column)
    values = obs_column(adata, column)
    if pd.api.types.is_float_dtype(values) and (values.dropna() % 1 != 0).any():
        raise ValueError(f"`{argument}`: `obs[{column!r}]` holds measurements. Pass a column of labels.")
    return pd.Categorical(values)


def _members(values: pd.Categorical, argument: str, chosen: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Mask of the cells in the `chosen` categories, and their names."""
    chosen = list(dict.fromkeys(map(str, chosen if pd.api.types.is_list_like(chosen) else [chosen])))
    present = {str(values.categories[code]): code for code in np.unique(values.codes) if code >= 0}
    if missing := [name for name in chosen if name not in present]:
        raise KeyError(f"`{argument}`: no cell is labelled {listing(missing)}. Choose from {listing(present)}.")
    return np.isin(values.codes, [present[name] for name in chosen]), chosen
