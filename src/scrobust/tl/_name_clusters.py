"""`tl.name_clusters`."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._core.covariates import cross_counts
from .._input.clusters.selection import label_column_of
from .._store import palette
from .._store.matched import MatchedResult, colors_of
from .._store.names import nested_names
from .._store.slots import Slots, colors_slot
from .._store.target import check_writable, target
from ._dendrogram import dendrogram

_STATE_NAME = re.compile(r".+\.[a-z]+")


def name_clusters(
    adata: AnnData, names: Mapping[str, str] | str, *, key: str | None = None, copy: bool = False
) -> AnnData | None:
    """Name the types, and with them their lineages and states. No cell changes cluster.

    Second choices, colours, reasons and scanpy's dendrogram follow. Types that get the same name stay apart, as
    `"T cells (1)"` and `"T cells (2)"`. A name that you gave a lineage or a state yourself is kept. In an audit, the
    groups after merging are named, and your own column is never changed.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    names
        New names by present name, for some types or all. Or a column of `obs` with each cell's annotation, such as
        CellTypist's predictions: each type takes its commonest.
    key
        The stored result; needed only when there are several and none is `"robustness"`.
    copy
        Return a changed copy, and leave `adata` alone.

    Returns
    -------
    The copy if `copy`, else `None`. Sets the three columns of labels, `obs[key + "_second"]`, and their colours
    and trees.
    """
    check_writable(adata, copy)
    types = MatchedResult.of(adata, key).at("default")
    present = types.every_name[: len(types.names)]
    wanted = _by_majority(types, names) if isinstance(names, str) else _by_mapping(present, names)
    outside = set(map(str, types.column(types.key)[types.leaf < 0].dropna().unique()))
    partitions = {level: types.result.levels[level].partition for level in types.result.layout.levels}
    before, after = nested_names(partitions, present), nested_names(partitions, _kept_apart(wanted, outside))

    columns = {}
    for one in types.labelled_levels:
        stored, new = types.result.levels[one.level].names, []
        for now, *automatic, name in zip(one.every_name, stored, before[one.level], after[one.level], strict=False):
            is_typed = now not in automatic and not (one.level == "fine" and _STATE_NAME.fullmatch(now))
            new.append(now if is_typed else name)
        columns[one.label_column] = _renamed(one, one.label_column, one.cluster, new)
    if (second := Slots.of(types.key).second) in adata.obs:
        # After a renaming by hand, second choices still have the names that were written.
        chosen, (labels, colors) = pd.Categorical(types.column(second)), columns[types.key]
        is_current = set(map(str, chosen.categories)) <= {*present, *outside}
        old = present if is_current else types.result.levels["default"].names
        new_name = dict(zip(old[::-1], after["default"][::-1], strict=True))
        codes = labels.categories.get_indexer([new_name.get(str(name), str(name)) for name in chosen.categories])
        columns[second] = pd.Categorical.from_codes(np.r_[codes, -1][chosen.codes], dtype=labels.dtype), colors

    adata = target(adata, copy)
    for column, (labels, colors) in columns.items():
        adata.obs[column], adata.uns[colors_slot(column)] = labels, list(colors)
    dendrogram(adata, key=types.key)
    return adata if copy else None


def _by_mapping(present: list[str], names: Mapping[str, str]) -> list[str]:
    if not hasattr(names, "items"):
        raise TypeError(
            f"`names` must be a dict of new names by old, or a column of `obs`, not a {type(names).__name__}."
        )
    given = {str(old): new for old, new in names.items()}
    if unknown := [old for old in given if old not in present]:
        raise KeyError(
            f"`names`: there is no type {listing(unknown)}. The types, or an audit's groups after merging, are "
            f"{listing(present)}."
        )
    if blank := [old for old, new in given.items() if not isinstance(new, str) or not new.strip()]:
        raise ValueError(f"`names`: the new name of {listing(blank)} is empty or not text. Give one, or leave it out.")
    return [given.get(name, name) for name in present]


def _by_majority(types: MatchedResult, column: str) -> list[str]:
    """A type with no annotated cell keeps its name."""
    values = label_column_of(types.adata, "names", column)
    counts = cross_counts(types.cluster, len(types.names), values.codes.astype(int), len(values.categories))
    if not counts.any():
        raise ValueError(f"`names`: `obs[{column!r}]` annotates none of the run's cells. Name another column.")
    return [
        str(values.categories[row.argmax()]) if row.any() else name
        for row, name in zip(counts, types.every_name, strict=False)
    ]


def _kept_apart(names: list[str], others: set[str]) -> list[str]:
    counts, taken, distinct = Counter([*names, *others]), {*names, *others}, []
    for name in names:
        if counts[name] > 1:
            name = next(new for number in range(1, len(taken) + 2) if (new := f"{name} ({number})") not in taken)
        taken.add(name)
        distinct.append(name)
    return distinct


def _renamed(
    level: MatchedResult, column: str, cluster: np.ndarray, names: list[str]
) -> tuple[pd.Categorical, list[str]]:
    """The column with the clusters' new names in the places of their old ones, and its colours."""
    old = pd.Categorical(level.column(column))
    every = np.array([*names, *map(str, old.categories)], object)
    entry = np.where(cluster >= 0, cluster, np.where(old.codes >= 0, old.codes.astype(int) + len(names), -1))
    place = np.full(len(every) + 1, -2)
    place[entry] = old.codes
    used = [index for index in np.argsort(place[:-1], kind="stable").tolist() if place[index] >= -1]
    categories = pd.Index(list(dict.fromkeys(every[used])))
    stored = list(colors_of(level.adata, column, old.categories).values()) or palette.colors(len(old.categories))
    inherited = {stored[place[index]]: every[index] for index in reversed(used) if place[index] >= 0}
    color_of, fresh = (
        {name: color for color, name in inherited.items()},
        iter(palette.colors(len(categories), inherited)),
    )
    labels = pd.Categorical.from_codes(np.r_[categories.get_indexer(every), -1][entry], categories)
    return labels, [color_of.get(name) or next(fresh) for name in categories]
