"""The user's UMAP at each level, and each cluster's place on it. Names are laid over the pictures, as text."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.colors import to_hex

from ..._core.genes.markers import top
from ..._store.lazy import in_memory
from ..._store.matched import MatchedResult
from .._names import clipped
from .pictures import as_picture, new_axes

_MOST_CELLS, _LEAST_OF_CLUSTER = 30_000, 20
_MOST_LABELS, _CELLS_AROUND = 60, 12
#: The room that a letter and a line take, as shares of the map's side. The style sheet scales the text to match.
_LETTER, _LINE = 0.018, 0.042
_GRID = 70  # a small map has one dot for each of its squares that holds a cell


class Label(NamedTuple):
    """A name on a map, at shares of its side from the top left."""

    number: int
    text: str
    x: float
    y: float


class Map(NamedTuple):
    """One level."""

    level: str
    n_clusters: int
    picture: str
    labels: list[Label]


class Maps(NamedTuple):
    """The reported level comes first. `outline` and `places` are SVG paths in a square of side `grid`."""

    levels: list[Map]
    is_thinned: bool
    outline: str
    places: list[str]
    grid: int = _GRID


def draw_maps(matched: MatchedResult) -> Maps | None:
    if "X_umap" not in matched.adata.obsm:
        return None
    xy = np.asarray(in_memory(matched.adata.obsm["X_umap"]))[:, :2].astype(float)
    usable = np.flatnonzero((matched.cluster >= 0) & np.isfinite(xy).all(axis=1))
    if xy.shape[1] < 2 or not len(usable):
        return None
    rows = np.random.default_rng(0).permutation(usable)  # so that no cluster is drawn on top of the others
    rank = pd.Series(rows).groupby(matched.cluster[rows]).cumcount().to_numpy()
    rows = rows[(np.arange(len(rows)) < _MOST_CELLS) | (rank < _LEAST_OF_CLUSTER)]
    xy = xy[rows]
    xy = 0.5 + (xy - (xy.min(axis=0) + xy.max(axis=0)) / 2) * [0.92, -0.92] / (np.ptp(xy, axis=0).max() or 1)
    levels = [matched, *(one for one in matched.labelled_levels if one.level != matched.level)]
    if matched.is_audit and len(matched.at("default").names) == len(matched.names):  # nothing was merged
        levels = [one for one in levels if one.level != "default"]
    places = [_dots(xy[matched.cluster[rows] == number]) for number in range(len(matched.names))]
    return Maps([_draw(one, rows, xy) for one in levels], len(rows) < len(usable), _dots(xy), places)


def _draw(level: MatchedResult, rows: np.ndarray, xy: np.ndarray) -> Map:
    import scanpy as sc

    cluster, colors = level.cluster[rows], level.colors()
    numbers, codes = np.unique(cluster, return_inverse=True)
    obs = pd.DataFrame({"cluster": pd.Categorical.from_codes(codes, pd.Index(numbers.astype(str)))})
    cells = AnnData(obs=obs.rename(index=str), obsm={"X_umap": xy})
    cells.uns["cluster_colors"] = [to_hex(colors[level.every_name[number]]) for number in numbers]
    ax, size = new_axes(6, 6, constrained=False), float(np.clip(100_000 / len(rows), 5, 90))
    sc.pl.umap(cells, color="cluster", size=size, legend_loc=None, frameon=False, title="", ax=ax, show=False)
    ax.set(position=(0, 0, 1, 1), xlim=(0, 1), ylim=(1, 0))
    n_clusters = sum(name is not None for name in level.names)
    return Map(level.level, n_clusters, as_picture(ax), _labels(level.every_name, cluster, xy))


def _labels(names: list[str], cluster: np.ndarray, xy: np.ndarray) -> list[Label]:
    """The largest clusters first. A name moves by up to a line to be clear of the others, or else is left out."""
    labels: list[Label] = []
    for number in pd.Series(cluster).value_counts().index[:_MOST_LABELS].tolist():
        own, text = xy[cluster == number], clipped(names[number], 22)
        # On a cell, as the middle of a cluster in two parts may lie in another.
        x, y = own[np.square(own - np.median(own, axis=0)).sum(axis=1).argmin()]
        around = top(-np.square(xy - (x, y)).sum(axis=1), _CELLS_AROUND)
        if (cluster[around] == number).mean() < 0.3:  # it would be read as the name of the cells around
            continue
        x = np.clip(x, half := _LETTER * (len(text) + 1) / 2, 1 - half)
        beside = [one.y for one in labels if abs(one.x - x) < half + _LETTER * (len(one.text) + 1) / 2]
        spots = y + _LINE * np.array([0, 0.5, -0.5, 1, -1])
        if free := [spot for spot in spots if all(abs(spot - other) >= _LINE for other in beside)]:
            labels.append(Label(number, text, float(x), float(free[0])))
    return labels


def _dots(xy: np.ndarray) -> str:
    return "".join(f"M{x} {y}h0" for x, y in np.unique((xy * _GRID).round().astype(int), axis=0).tolist())
