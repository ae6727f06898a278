"""The expression map of a reference's modules."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.typing import ColorType

from .._arguments import Seed, check_choice, check_count
from .._store import palette
from ..smap import Reference
from ..smap._patterns import STEMNESS
from ..smap._reference import as_reference
from ._stemness import short_name
from ._style import BLUE, GREEN, GREY, LABEL_SIZE, ORANGE, PURPLE, SKY, VERMILLION, finish, literal, place_labels

_PATTERNS = {
    "AFA": (VERMILLION, "AFA: all for all"),
    "OFA": (ORANGE, "OFA: one for all"),
    "CM": (GREEN, "CM: constitutive module"),
    "CG": (PURPLE, "CG: constitutive gene"),
    "AFO": (BLUE, "AFO: all for one"),
    "OFO": (SKY, "OFO: one for one"),
    "": (GREY, "not recurrent"),
}


def module_map(
    smap: Reference | None = None,
    *,
    direction: str = "stem",
    color: str = "pattern",
    min_correlation: float = 0.8,
    n_modules: int = 400,
    n_labels: int = 10,
    rng: Seed = 0,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Draw recurrent modules so that those used by the same stem cell types lie together.

    Area grows with the number of genes. A module with no link is left out.

    Parameters
    ----------
    smap
        The reference. By default, the packaged one.
    direction
        `"stem"` for the stemness-on side, or `"differentiated"` for the stemness-off side.
    color
        `"pattern"` for the class of each module, or `"cell_type"` for the stem cell type that uses it most.
    min_correlation
        Modules are linked when their use across stem cell types correlates above this.
    n_modules
        How many of the most recurrent modules to consider.
    n_labels
        How many of the most recurrent stemness modules to name.
    rng
        The seed of the layout.
    ax
        The axes to draw on.
    show
        Whether to show the figure. By default, as `scanpy.settings.autoshow` says.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    check_choice("color", color, ("pattern", "cell_type"))
    check_count("n_labels", n_labels, minimum=0)
    reference = as_reference(smap)
    nodes, links = reference.expression_map(direction, min_correlation=min_correlation, n_modules=n_modules, rng=rng)
    if links.empty:
        raise ValueError(f"No two recurrent modules correlate above `min_correlation={min_correlation}`. Lower it.")
    if ax is None:
        ax = plt.subplots(figsize=(8, 6.4), layout="constrained")[1]

    xy = nodes[["x", "y"]]
    segments = np.stack([xy.loc[links[end]] for end in ("source", "target")], axis=1)
    ax.add_collection(LineCollection(list(segments), colors=GREY, linewidths=0.25, alpha=0.3, rasterized=True))
    for value, (fill, meaning) in (_PATTERNS if color == "pattern" else _type_styles(nodes["cell_type"])).items():
        if len(rows := nodes[nodes[color] == value]):
            label = literal(f"{meaning} ({len(rows)})")
            size = 12 * np.sqrt(rows["size"])
            ax.scatter(rows["x"], rows["y"], size, color=fill, ec="white", lw=0.3, label=label, zorder=3)
    key = f"AFA and OFA are stemness-{STEMNESS[direction]}" if color == "pattern" else "by the type that uses each most"
    title = f"Modules in {direction} cells\n{key}"
    legend = ax.legend(
        title=title, alignment="left", fontsize=LABEL_SIZE, frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
    )
    legend.get_title().set_fontsize(LABEL_SIZE)
    for handle in legend.legend_handles:
        plt.setp(handle, sizes=[30])
    ax.set_axis_off()
    named = nodes[nodes["pattern"].isin(["AFA", "OFA"])].nlargest(n_labels, "recurrence")
    place_labels(ax, named[["x", "y"]].to_numpy(), list(map(short_name, named.index)))
    return finish(ax, show)


def _type_styles(cell_types: pd.Series) -> dict[str, tuple[ColorType, str]]:
    """The commonest types take the most distinct colours."""
    ranked = cell_types.value_counts().index
    return {name: (color, name) for name, color in zip(ranked, palette.colors(len(ranked)), strict=True)}
