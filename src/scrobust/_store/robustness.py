"""Writing a robustness result to an AnnData."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import listing
from .._core.evidence.description import CellValues
from . import identity, palette
from .destination import Destination
from .label_tree import LabelMeans, add_correlations, label_tree
from .lazy import obs_column
from .matched import colors_of
from .result import Result, pack
from .slots import Slots, colors_slot, dendrogram_slot, is_result, label_column


def write(
    adata: AnnData,
    destination: Destination,
    result: Result,
    leaf: np.ndarray,
    part: np.ndarray | None,
    cells: CellValues,
    source: str | None,
    label_means: LabelMeans | None,
) -> None:
    """`leaf` is -1 for cells left out, which keep their label in `obs[source]`. `part` and `cells` are for the rest."""
    key, earlier = destination
    slots, inside, tree = Slots.of(key), leaf >= 0, result.scored.tree
    part = None if part is None else _spread(part.astype(np.int32), inside, -1)
    obs: dict[str, Any] = {}
    uns: dict[str, Any] = {key: pack(result)}
    trees = []
    for name in sorted(result.layout.levels, key=lambda name: name != "default"):
        column, (partition, names, *_) = label_column(key, name), result.levels[name]
        labels, uns[colors_slot(column)] = _labels(adata, names, partition.of_cells(leaf, part), source)
        obs[column] = labels
        if column in earlier.obs and column in adata.obs and labels.equals(obs_column(adata, column).array):
            uns[colors_slot(column)] = (
                list(colors_of(adata, column, labels.categories).values()) or uns[colors_slot(column)]
            )
        if entry := label_tree(column, tree, partition.nodes, names, result.context, labels.categories.tolist()):
            uns[dendrogram_slot(column)] = entry
            trees.append((entry, labels))
    add_correlations(trees, label_means)

    default = result.levels["default"]
    obs[slots.sigma] = np.where(inside, result.sigma_of_leaf[leaf], np.nan)
    obs[slots.stray] = inside & default.partition.stray[leaf]
    obs[slots.confidence] = _spread(cells.confidence, inside, np.nan)
    code = {name: index for index, name in enumerate(obs[key].categories.tolist())}
    second = np.array([*(code[name] for name in default.names), -1], np.int32)[_spread(cells.second, inside, -1)]
    obs[slots.second] = pd.Categorical.from_codes(second, dtype=obs[key].dtype)
    uns[colors_slot(slots.second)] = list(uns[colors_slot(key)])
    if part is not None:
        obs[slots.part] = part
    if source is not None and is_result(adata, source):
        _inherit(adata, obs, slots, Slots.of(source), ~inside)

    for column, values in obs.items():  # the first turns a view into an object of its own
        adata.obs[column] = values
    identity.mark_cells(adata, key, result.run, slots.leaf, leaf)
    for column in set(earlier.obs) - {*obs, slots.leaf, slots.run}:
        if column in adata.obs:
            del adata.obs[column]
    for slot in set(earlier.uns) - set(uns):
        adata.uns.pop(slot, None)
    adata.uns.update(uns)


def _spread(values: np.ndarray, inside: np.ndarray, elsewhere: float) -> np.ndarray:
    spread = np.full(len(inside), elsewhere, values.dtype)
    spread[inside] = values
    return spread


def _inherit(adata: AnnData, obs: dict[str, Any], slots: Slots, earlier: Slots, outside: np.ndarray) -> None:
    """Cells left out of a run keep the values that came with their labels."""
    for name, missing in ("sigma", np.nan), ("stray", False), ("confidence", np.nan):
        if (column := getattr(earlier, name)) in adata.obs:
            values = obs[getattr(slots, name)]
            values[outside] = obs_column(adata, column).to_numpy(values.dtype, na_value=missing)[outside]
    if earlier.second in adata.obs:  # unless that type is one that the run has divided
        before, second = pd.Categorical(obs_column(adata, earlier.second)), obs[slots.second]
        kept = np.r_[second.categories.get_indexer(before.categories.astype(str)), -1][before.codes]
        obs[slots.second] = pd.Categorical.from_codes(np.where(outside, kept, second.codes), dtype=second.dtype)


def _labels(adata: AnnData, names: list[str], cluster: np.ndarray, source: str | None) -> tuple[pd.Categorical, list]:
    """The label column and its colours. The run's clusters take the place of the categories that they came from."""
    categories, inherited = names, {}
    codes = cluster
    if source is not None:
        before = pd.Categorical(obs_column(adata, source))
        outside = (cluster < 0) & (before.codes >= 0)
        kept = np.unique(before.codes[outside])
        kept_names = [str(name) for name in before.categories[kept]]
        if clash := set(kept_names) & set(names):
            raise ValueError(f"`obs[{source!r}]` already uses {listing(clash)} for other cells. Rename them first.")
        at = int(np.searchsorted(kept, before.codes[cluster >= 0].min(initial=len(before.categories))))
        categories = [*kept_names[:at], *names, *kept_names[at:]]
        rank = np.searchsorted(kept, before.codes)
        codes = np.select([cluster >= 0, outside], [cluster + at, rank + len(names) * (rank >= at)], -1)
        stored = colors_of(adata, source, before.categories)
        inherited = {name: stored[name] for name in kept_names if name in stored}
    fresh = iter(palette.colors(len(categories), taken=list(inherited.values())))
    colors = [inherited[name] if name in inherited else next(fresh) for name in categories]
    return pd.Categorical.from_codes(codes, categories), colors
