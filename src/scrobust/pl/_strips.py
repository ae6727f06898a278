"""The rows of colour under a dendrogram."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from .._core.covariates import is_numeric
from .._store.matched import MatchedResult
from ._style import GREY, INK, LABEL_SIZE, literal

_MOST_COLUMNS = 2000
_COLUMNS_PER_GROUP = 50
_GAP = 0.2
_MOST_LEGEND_ENTRIES = 40  # for one strip
_Z_LIMIT = 2


def side_bar(ax: Axes, mappable: ScalarMappable, bottom: float, height: float, label: str) -> None:
    """A colour bar to the right of the part of `ax` that spans these data coordinates."""
    inset = ax.inset_axes((1.015, bottom, 0.015, height), transform=ax.get_yaxis_transform())
    ax.figure.colorbar(mappable, cax=inset).set_label(label, size=LABEL_SIZE)
    inset.tick_params(labelsize=LABEL_SIZE)


class Strips:
    """Stacks strips below height 0. Each remaining cell, or each audited group, has a width of 1."""

    def __init__(self, ax: Axes, matched: MatchedResult, row_height: float) -> None:
        self.ax, self.matched, self.row_height = ax, matched, row_height
        self.bottom = 0.0
        self.row_names: dict[float, str] = {}
        self.legend: list[tuple[Patch, str]] = []

        tree = matched.tree
        rows = np.flatnonzero(matched.leaf >= 0)
        place = tree.start[matched.leaf[rows]]
        order = np.argsort(place)
        self.rows, self.place = rows[order], place[order]
        self.places, firsts, counts = np.unique(self.place, return_index=True, return_counts=True)
        self.width = len(self.places)
        n_columns = _COLUMNS_PER_GROUP * self.width if matched.is_audit else min(self.width, _MOST_COLUMNS)
        place, within = np.divmod(np.arange(n_columns) * self.width, n_columns)
        #: The first of `rows` that each column of an image shows.
        self.firsts = firsts[place] + within * counts[place] // n_columns

    def centre(self, nodes: np.ndarray) -> np.ndarray:
        start, size = self.matched.tree.start[nodes], self.matched.tree.size[nodes]
        return (self.places.searchsorted(start) + self.places.searchsorted(start + size)) / 2

    def add_labels(self) -> None:
        matched = self.matched
        entries = self._add_categories(matched.key, "merged" if matched.is_audit else "cluster")
        inches = self.ax.get_window_extent().width / self.ax.figure.dpi
        colors = matched.colors(matched.key)
        for node, name in zip(matched.partition.nodes, matched.names, strict=True):
            span = matched.tree.span(node)
            share = np.diff(self.places.searchsorted([span.start, span.stop]))[0] / self.width
            if name is not None and share * inches > 0.075 * len(name) + 0.02:
                entries.pop(name, None)  # a name on the strip needs no place in the legend
                is_dark = to_rgba_array(colors.get(name, GREY))[0, :3] @ (0.3, 0.59, 0.11) < 0.55
                x, y = float(self.centre(node)), self.bottom + 0.45 * self.row_height
                ink = "white" if is_dark else INK
                self.ax.text(x, y, literal(name), ha="center", va="center", size=LABEL_SIZE, color=ink)
        self._add_to_legend(list(entries.values()))

    def add_covariate(self, name: str) -> None:
        values = self.matched.column(name)
        if not is_numeric(values):
            self._add_to_legend(list(self._add_categories(name, name).values()))
            return
        numbers = self._in_order(values.to_numpy(float, na_value=np.nan))
        known = numbers[np.isfinite(numbers)]
        low, high = np.quantile(known, [0.02, 0.98]) if len(known) else (0, 1)
        shades = colormaps["cividis"]
        self._add_image(self._column_means(numbers)[None], [name], cmap=shades, vmin=low, vmax=high)
        for shade, value in (
            (0.0, f"\N{LESS-THAN OR EQUAL TO} {low:.4g}"),
            (1.0, f"\N{GREATER-THAN OR EQUAL TO} {high:.4g}"),
        ):
            self.legend.append((Patch(color=shades(shade)), f"{name} {value}"))

    def add_heatmap(self, expression: pd.DataFrame) -> None:
        rows = []
        for gene in expression:
            values = expression[gene].to_numpy(float)[self.rows]
            rows.append((self._column_means(values) - values.mean()) / (values.std() or 1))
        image = self._add_image(np.array(rows), list(expression), cmap="RdBu_r", vmin=-_Z_LIMIT, vmax=_Z_LIMIT)
        side_bar(self.ax, image, self.bottom, self.row_height * np.clip(len(rows), 2, 8), "Expression\n(z-score)")

    def finish(self) -> float:
        """Name the rows and explain their colours. Returns the height of the legend, in inches."""
        self.ax.yaxis.remove_overlapping_locs = False
        self.ax.set_yticks(list(self.row_names), map(literal, self.row_names.values()), minor=True, size=LABEL_SIZE)
        self.ax.tick_params(axis="y", which="minor", length=0)
        if not self.legend:
            return 0
        patches, names = zip(*self.legend, strict=True)
        inches = self.ax.get_window_extent().width / self.ax.figure.dpi
        legend = self.ax.legend(
            patches,
            map(literal, names),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=max(1, int(inches / (0.45 + 0.068 * max(map(len, names))))),
            fontsize=LABEL_SIZE,
            frameon=False,
            handlelength=1,
            columnspacing=1.2,
        )
        return legend.get_window_extent().height / self.ax.figure.dpi

    def _add_categories(self, column: str, title: str) -> dict[str, tuple[Patch, str]]:
        """Draw the strip, and return a legend entry for each category in it."""
        values = pd.Categorical(self.matched.column(column))
        colors = self.matched.colors(column)
        codes = self._in_order(values.codes)
        names = [str(name) for name in values.categories]
        table = to_rgba_array([*(colors[name] for name in names), "white"])
        self._add_image(table[codes[self.firsts]][None], [title])
        used = np.flatnonzero(np.bincount(codes[codes >= 0]))
        return {names[code]: (Patch(color=table[code]), f"{title}: {names[code]}") for code in used}

    def _add_to_legend(self, entries: list[tuple[Patch, str]]) -> None:
        self.legend += entries[:_MOST_LEGEND_ENTRIES]
        if (more := len(entries) - _MOST_LEGEND_ENTRIES) > 0:
            self.legend.append((Patch(visible=False), f"and {more} more"))

    def _in_order(self, values: np.ndarray) -> np.ndarray:
        """`values` in leaf order. Within a group they are sorted, so that a strip shows its make-up."""
        values = values[self.rows]
        return values[np.lexsort((values, self.place))] if self.matched.is_audit else values

    def _column_means(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.firsts) / np.maximum(np.diff(self.firsts, append=len(values)), 1)

    def _add_image(self, image: np.ndarray, names: list[str], **style: object) -> ScalarMappable:
        top = self.bottom - _GAP * self.row_height
        self.bottom = top - len(names) * self.row_height
        self.row_names |= {top - (row + 0.5) * self.row_height: name for row, name in enumerate(names)}
        extent = 0, self.width, self.bottom, top
        return self.ax.imshow(image, extent=extent, aspect="auto", interpolation="nearest", **style)  # type: ignore[arg-type]
