"""What the stemness plots share: the colours of verdicts, their summary, and the bars of genes."""

from collections.abc import Sequence
from textwrap import shorten

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ..smap._verdict import NOT_STEM_LIKE, PARTLY, STEM_LIKE
from ._style import BLUE, INK, LABEL_SIZE, ORANGE, SKY, VERMILLION, literal, one_or_two, tidy

VERDICT_COLORS = {STEM_LIKE: VERMILLION, PARTLY: ORANGE, NOT_STEM_LIKE: "#666666"}
ARROWS = {"up": "↑", "down": "↓"}


def two_panels(ax: Axes | Sequence[Axes] | None, n_bars: int, n_rows: int = 0) -> list[Axes]:
    """The user's axes, or new ones with room for the bars, and for `n_rows` in the first panel."""
    if ax is None:
        widths = [5, 3] if n_bars else [5]
        size = (11 if n_bars else 5.8, max(4.6, 1.4 + 0.2 * max(n_bars, n_rows)))
        ax = plt.subplots(1, len(widths), figsize=size, width_ratios=widths, layout="constrained")[1]
    return one_or_two(ax)


def summary(verdicts: pd.Series) -> str:
    """The answer to "are there stem cells?" for groups with these verdicts."""
    found = [
        f"{verdict.capitalize()}: {shorten(', '.join(names), 60, placeholder=' ...')}"
        for verdict in (STEM_LIKE, PARTLY)
        if len(names := verdicts.index[verdicts == verdict])
    ]
    if found or (verdicts == NOT_STEM_LIKE).any():
        return literal("\n".join(found) or "No group is stem-like")
    return "Whether any group is stem-like is " + verdicts.iloc[0].replace(": ", ":\n", 1)


def draw_threshold(ax: Axes, threshold: float) -> None:
    """Shade the scores of stem-like cells. Call it once the data are drawn."""
    left, right = ax.get_xlim()
    left, right = min(left, threshold - 0.1), max(right, threshold + 0.12)
    ax.axvspan(threshold, right, color=VERMILLION, alpha=0.07, linewidth=0, zorder=0)
    ax.axvline(threshold, color=VERMILLION, linewidth=0.8, linestyle="--", zorder=1)
    ax.set_xlim(left, right)


def draw_genes(
    ax: Axes, names: Sequence[str], changes: Sequence[str], contributions: np.ndarray, of: str, n_genes: int
) -> None:
    """The largest of all genes' contributions as bars, with how much of the whole they are.

    `changes` are "up" or "down" in the group, or NaN if it is compared with nothing.
    """
    shown = np.argsort(-np.abs(contributions), kind="stable")[:n_genes]
    shown = shown[np.argsort(contributions[shown], kind="stable")]
    rows, values, changes = np.arange(len(shown)), contributions[shown], [changes[at] for at in shown]
    ax.barh(rows, values, color=[SKY if change == "down" else BLUE for change in changes], height=0.7)
    labels = [f"{names[at]} {ARROWS.get(change, '')}".strip() for at, change in zip(shown, changes, strict=True)]
    ax.set_yticks(rows, list(map(literal, labels)), fontsize=LABEL_SIZE)
    kinds = {"up": (BLUE, "higher here"), "down": (SKY, "lower here")}
    handles = [
        Patch(color=color, label=f"{ARROWS[way]} {text}") for way, (color, text) in kinds.items() if way in changes
    ]
    if handles:
        ax.set_ylim(-2, len(shown) - 0.4)
        ax.legend(handles=handles, fontsize=LABEL_SIZE, frameon=False, loc="lower center", ncols=2, borderaxespad=0.1)
    ax.vlines(0, -0.6, len(shown) - 0.4, color=INK, linewidth=0.6)
    ax.locator_params(axis="x", nbins=4)
    whole = f"these genes: {values.sum():+.2f}; all: {contributions.sum():+.2f}"
    ax.set_xlabel(f"Contribution to {of}\n({whole})")
    tidy(ax)
