"""The expression map of a reference's modules."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._arguments import Seed, check_count
from ..smap import Reference
from ..smap._patterns import STEMNESS
from ._style import BLUE, GREEN, GREY, LABEL_SIZE, ORANGE, PURPLE, SKY, VERMILLION, finish, place_labels, tidy

_PATTERNS = {
    "AFA": (VERMILLION, "all for all"),
    "OFA": (ORANGE, "one for all"),
    "CM": (GREEN, "constitutive module"),
    "CG": (PURPLE, "constitutive gene"),
    "AFO": (BLUE, "all for one"),
    "OFO": (SKY, "one for one"),
}


def module_map(
    smap: Reference | None = None,
    *,
    direction: str = "stem",
    min_correlation: float = 0.8,
    n_labels: int = 10,
    rng: Seed = 0,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Draw recurrent modules so that those used by the same stem cell types lie together.

    Colour gives the pattern class and area grows with the number of genes. A module with no link is left out.

    Parameters
    ----------
    smap
        The reference. By default, the packaged one.
    direction
        `"stem"` for the stemness-on side, or `"differentiated"` for the stemness-off side.
    min_correlation
        Modules are linked when their use across stem cell types correlates above this.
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
    check_count("n_labels", n_labels, minimum=0)
    if not isinstance(smap, Reference | None):
        raise TypeError(f"`smap` must be a Reference, or None for the packaged one, not {type(smap).__name__}.")
    reference = Reference.packaged() if smap is None else smap
    nodes, links = reference.expression_map(direction, min_correlation=min_correlation, rng=rng)
    if links.empty:
        raise ValueError(f"No two recurrent modules correlate above `min_correlation={min_correlation}`. Lower it.")
    if ax is None:
        ax = plt.subplots(figsize=(8, 6.4), layout="constrained")[1]

    xy = nodes[["x", "y"]]
    segments = np.stack([xy.loc[links[end]] for end in ("source", "target")], axis=1)
    ax.add_collection(LineCollection(list(segments), colors=GREY, linewidths=0.25, alpha=0.3, rasterized=True))
    for pattern, (color, meaning) in _PATTERNS.items():
        if len(rows := nodes[nodes["pattern"] == pattern]):
            label = f"{pattern}: {meaning} ({len(rows)})"
            size = 12 * np.sqrt(rows["size"])
            ax.scatter(rows["x"], rows["y"], s=size, c=color, edgecolors="white", linewidths=0.3, label=label, zorder=3)
    title = f"Recurrent in {direction} cells\nAFA and OFA are stemness-{STEMNESS[direction]}"
    legend = ax.legend(title=title, fontsize=LABEL_SIZE, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    legend.get_title().set_fontsize(LABEL_SIZE)
    for handle in legend.legend_handles:
        plt.setp(handle, sizes=[30])
    tidy(ax)
    ax.set_axis_off()
    named = nodes[nodes["pattern"].isin(["AFA", "OFA"])].nlargest(n_labels, "recurrence")
    place_labels(ax, named[["x", "y"]].to_numpy(), list(named.index))
    return finish(ax, show)
