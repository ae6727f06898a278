"""The rows of colour under a dendrogram."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgba_array

from .._core.covariates import is_numeric
from .._store.matched import MatchedResult, colors_of
from ._axis_labels import level_noun
from ._legends import Entry, Legends
from ._names import clipped, inches
from ._style import GREY, INK, LABEL_SIZE, VERDICT_COLORS, literal
from ._unused_colors import UnusedColors

_MOST_COLUMNS = 2000
_COLUMNS_PER_GROUP = 50
_GAP = 0.2
_Z_LIMIT = 2
_BLANK = "#f2f2f2"
_MOST_COLORS = 100  # for one covariate; its rarer categories share a grey
#: What the tree, the blank strips and the heatmap look like, and so no covariate may.
_RESERVED = ["white", _BLANK, GREY, INK]
_HEATMAP_ENDS = ["#053061", "#67001f"]


def side_bar(ax: Axes, mappable: ScalarMappable, bottom: float, height: float, label: str) -> Axes:
    """A colour bar to the right of the part of `ax` that spans these data coordinates."""
    inset = ax.inset_axes((1.015, bottom, 0.015, height), transform=ax.get_yaxis_transform())
    ax.figure.colorbar(mappable, cax=inset).set_label(label, size=LABEL_SIZE)
    inset.tick_params(labelsize=LABEL_SIZE)
    return inset


class Strips:
    """Stacks strips below height 0. Each remaining cell, or each audited group, has a width of 1."""

    def __init__(self, ax: Axes, matched: MatchedResult, row_height: float) -> None:
        self.ax, self.matched, self.row_height = ax, matched, row_height
        #: The level that is drawn in colour.
        self.chosen = "default" if matched.level == "groups" else matched.level
        self.bottom = 0.0
        self.row_names: dict[float, str] = {}
        self.legends = Legends(ax)
        self.unused = UnusedColors([*_RESERVED, *_HEATMAP_ENDS])

        tree = matched.tree
        rows = np.flatnonzero(matched.leaf >= 0)
        place = tree.start[matched.leaf[rows]]
        order = np.argsort(place)
        self.rows, self.place = rows[order], place[order]
        self.places, firsts, counts = np.unique(self.place, return_index=True, return_counts=True)
        self.width = len(self.places)
        n_columns = min(self.width, _MOST_COLUMNS)
        if matched.is_audit:
            n_columns = self.width * int(np.clip(_MOST_COLUMNS // self.width, 1, _COLUMNS_PER_GROUP))
        place, within = np.divmod(np.arange(n_columns) * self.width, n_columns)
        #: The first of `rows` that each column of an image shows.
        self.firsts = firsts[place] + within * counts[place] // n_columns

    def centre(self, nodes: np.ndarray) -> np.ndarray:
        start, size = self.matched.tree.start[nodes], self.matched.tree.size[nodes]
        return (self.places.searchsorted(start) + self.places.searchsorted(start + size)) / 2

    def add_level(self, level: MatchedResult) -> None:
        """The clusters of one level. Only the chosen level has colours, so that none stands for two clusters."""
        names, codes = self._categories(level.label_column)
        is_chosen, colors = level.level == self.chosen, [_BLANK] * len(names)
        if is_chosen:
            by_name = level.colors()
            colors = [by_name[name] for name in names]
            self.unused.take(colors)
        table = self._add_colors(codes, colors, level_noun(level))
        left, right, code = self._runs(codes)
        if not is_chosen:
            borders = left[1:]
            line_width = 0.6 if len(borders) < _MOST_COLUMNS / 10 else 0.1
            self.ax.vlines(borders, self.bottom, self.bottom + self.row_height, color=INK, linewidth=line_width)
        unnamed = dict.fromkeys(np.unique(code[code >= 0]).tolist())
        for run in np.argsort(left - right, kind="stable"):  # a cluster's strays make short runs elsewhere
            if code[run] in unnamed:
                ink = "white" if table[code[run], :3] @ (0.3, 0.59, 0.11) < 0.55 else INK
                if self._write(clipped(names[code[run]]), left[run], right[run], ink):
                    del unnamed[code[run]]
        if is_chosen:
            markers = dict(zip(level.names, level.evidence.clusters.get("markers", ()), strict=False))
            described = {index: f"{name}: {markers[name]}" for index, name in enumerate(names) if markers.get(name)}
            listed = sorted({*unnamed, *described})
            self.legends.add(
                level_noun(level), [(table[index], described.get(index, names[index])) for index in listed]
            )

    def add_verdicts(self) -> None:
        """The verdict on each cluster or group, in words where they fit."""
        names, colors = list(VERDICT_COLORS), list(VERDICT_COLORS.values())
        of_cluster = np.array([names.index(verdict) for verdict in self.matched.evidence.verdicts])
        cluster = self._in_order(self.matched.cluster)[self.firsts]
        self._add_colors(of_cluster[cluster], colors, "verdict")
        self.unused.take([colors[code] for code in np.unique(of_cluster)])
        left, right, entry = self._runs(cluster)
        if len(left) < _MOST_COLUMNS / 10:
            self.ax.vlines(left[1:], self.bottom, self.bottom + self.row_height, color="white", linewidth=0.6)
        runs = zip(of_cluster[entry].tolist(), left, right, strict=True)
        unwritten = {code for code, start, stop in runs if not self._write(names[code], start, stop, "white")}
        self.legends.add("verdict", [(colors[code], names[code]) for code in sorted(unwritten)])

    def add_stability(self) -> None:
        """A bar over the cells of each cluster or group, which fills the row at a stability of 1."""
        stability = self.matched.evidence.clusters["stability"].to_numpy()
        if np.isnan(stability).all():
            return
        left, right, entry = self._runs(self._in_order(self.matched.cluster)[self.firsts])
        self._add_colors(np.zeros(1, int), ["white"], "stability")
        values = stability[entry]
        y = self.bottom + self.row_height * np.outer(np.nan_to_num(values), [0, 0, 1, 1])
        corners = np.stack([np.column_stack([left, right, right, left]), y], axis=-1)
        edge = 0.5 * (len(left) < _MOST_COLUMNS / 10)
        bars = PolyCollection(list(corners), facecolors="#cccccc", edgecolors="white", linewidths=edge)
        self.ax.add_collection(bars, autolim=False)
        for run in np.flatnonzero(np.isfinite(values)):
            self._write(f"{values[run]:.2f}", left[run], right[run], INK)

    def add_covariate(self, name: str) -> None:
        values = self.matched.column(name)
        self.legends.add(name, self._add_numbers(name, values) if is_numeric(values) else self._add_categories(name))

    def add_heatmap(self, expression: pd.DataFrame) -> None:
        rows = []
        for gene in expression:
            values = expression[gene].to_numpy(float)[self.rows]
            rows.append((self._column_means(values) - values.mean()) / (values.std() or 1))
        image = self._add_image(np.array(rows), list(expression), cmap="RdBu_r", vmin=-_Z_LIMIT, vmax=_Z_LIMIT)
        side_bar(self.ax, image, self.bottom, self.row_height * np.clip(len(rows), 2, 8), "Expression\n(z-score)")

    def finish(self) -> float:
        """Name the rows and explain their colours. Returns the height of the legends, in inches."""
        self.ax.yaxis.remove_overlapping_locs = False
        names = [literal(clipped(name, 20)) for name in self.row_names.values()]
        self.ax.set_yticks(list(self.row_names), names, minor=True, size=LABEL_SIZE)
        self.ax.tick_params(axis="y", which="minor", length=0)
        return self.legends.draw()

    def _add_numbers(self, name: str, values: pd.Series) -> list[Entry]:
        numbers = self._in_order(values.to_numpy(float, na_value=np.nan))
        known = numbers[np.isfinite(numbers)]
        low, high = np.quantile(known, [0.02, 0.98]) if len(known) else (0, 1)
        shades = LinearSegmentedColormap.from_list(name, [_BLANK, self.unused.dark()])
        self._add_image(self._column_means(numbers)[None], [name], cmap=shades, vmin=low, vmax=high)
        return [
            (shades(0.0), f"\N{LESS-THAN OR EQUAL TO} {low:.4g}"),
            (shades(1.0), f"\N{GREATER-THAN OR EQUAL TO} {high:.4g}"),
        ]

    def _add_categories(self, column: str) -> list[Entry]:
        """A category keeps its colour from scanpy, unless that already means something else here."""
        names, codes = self._categories(column)
        stored = {name: to_hex(color) for name, color in colors_of(self.matched.adata, column, pd.Index(names)).items()}
        of_cell = pd.Categorical(self.matched.column(column)).codes[self.rows]
        counts = np.bincount(of_cell[of_cell >= 0])
        present = np.flatnonzero(counts)
        own = np.sort(present[np.argsort(-counts[present], kind="stable")[:_MOST_COLORS]])
        colors = np.full(len(names), GREY, object)
        colors[own] = self.unused.preferring([stored.get(names[code]) for code in own])
        table = self._add_colors(codes, list(colors), column)
        return [(table[code], names[code]) for code in np.r_[own, np.setdiff1d(present, own)]]

    def _categories(self, column: str) -> tuple[list[str], np.ndarray]:
        """The names in `obs[column]`, and which of them each column of an image shows."""
        values = pd.Categorical(self.matched.column(column))
        return list(map(str, values.categories)), self._in_order(values.codes)[self.firsts].astype(int)

    def _runs(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The left and right end of each stretch of columns with one code, and that code."""
        starts = np.flatnonzero(np.r_[True, np.diff(codes) != 0])
        ends = np.r_[starts, len(codes)] * self.width / len(codes)
        return ends[:-1], ends[1:], codes[starts]

    def _write(self, text: str, left: float, right: float, ink: str) -> bool:
        """Write on the last strip, if there is room."""
        room = (right - left) / self.width * self.ax.bbox.width / self.ax.figure.dpi - 0.02
        if room < 0.03 * len(text) or room < inches(text):
            return False
        x, y = (left + right) / 2, self.bottom + 0.45 * self.row_height
        self.ax.text(x, y, literal(text), ha="center", va="center", size=LABEL_SIZE, color=ink, in_layout=False)
        return True

    def _in_order(self, values: np.ndarray) -> np.ndarray:
        """`values` in leaf order. Within a group they are sorted, so that a strip shows its make-up."""
        values = values[self.rows]
        return values[np.lexsort((values, self.place))] if self.matched.is_audit else values

    def _column_means(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.firsts) / np.maximum(np.diff(self.firsts, append=len(values)), 1)

    def _add_colors(self, codes: np.ndarray, colors: list[Any], name: str) -> np.ndarray:
        table = to_rgba_array([*colors, "white"])
        self._add_image(table[codes][None], [name])
        return table

    def _add_image(self, image: np.ndarray, names: list[str], **style: object) -> ScalarMappable:
        top = self.bottom - _GAP * self.row_height
        self.bottom = top - len(names) * self.row_height
        self.row_names |= {top - (row + 0.5) * self.row_height: name for row, name in enumerate(names)}
        extent = 0, self.width, self.bottom, top
        return self.ax.imshow(image, extent=extent, aspect="auto", interpolation="nearest", **style)  # type: ignore[arg-type]
