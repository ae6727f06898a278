"""`pl.noise_curve`."""

import textwrap
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from .._arguments import as_n_jobs
from .._core.labels.levels import LevelName
from .._core.scores.curve import Curve, noise_curve_of
from .._core.settings import Settings
from .._input.clusters.fingerprint import matrix_of_run
from .._store.matched import MatchedResult
from .._store.tables import against
from ._axis_labels import SIGMA, at_alpha, noise_units
from ._names import clipped, first_few
from ._style import BLUE, INK, LABEL_SIZE, VERMILLION, finish, literal, tidy

_COLUMNS = 3
#: Up to the first number, all cells are used, so that the curve shows the stored score. No sample does, so it is small.
_MOST_CELLS, _SAMPLE = 2000, 1000
_FEWEST_PER_SIDE = 100


def noise_curve(
    adata: AnnData,
    nodes: Sequence[int | str] | int | str,
    *,
    level: LevelName = "default",
    key: str | None = None,
    n_jobs: int | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    show: bool | None = None,
) -> Axes | Sequence[Axes] | None:
    """The silhouette of a node, and of shuffled labels, as noise grows (Kanter et al. 2019).

    The node holds while its curve stays above the band. The silhouette is the one that was scored: the mean of the
    node's and its sibling's, or the node's alone after `sides="own"`. The experiment is run afresh on the same matrix.
    Where a node and its sibling have over 2,000 cells it is run on 1,000, which fail at a lower noise.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    nodes
        Node ids or cluster names, a panel for each.
    level
        The level at which names are looked up first, and whose clusters the titles name.
    key
        The stored result; needed only when there are several and none is `"robustness"`.
    n_jobs
        Threads; every core by default. The curves do not depend on it.
    ax
        Axes, one for each node.
    show
        Show the figure; `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The axes, unless the figure is shown.
    """
    matched = MatchedResult.of(adata, key, level=level)
    ids = matched.nodes(nodes)
    names = {matched.node(name): name for name in np.ravel(np.array(nodes, object)) if isinstance(name, str)}
    headings = [_heading(matched, node, names.get(node)) for node in ids]
    if ax is not None and np.size(np.array(ax, object)) != len(ids):
        raise ValueError(f"`ax` must hold one axes for each of the {len(ids)} nodes.")
    curves = [_experiment(matched, node, as_n_jobs(n_jobs)) for node in ids]
    if ax is None:
        columns = min(len(ids), _COLUMNS)
        rows = -(-len(ids) // columns)
        figure = plt.figure(figsize=(0.4 + 3.4 * columns, 3.4 * rows), layout="constrained")
        made = [figure.add_subplot(rows, columns, index + 1) for index in range(len(ids))]
        ax = made if len(made) > 1 else made[0]
    axes = np.ravel(np.array(ax, object))
    for panel, node, curve, heading in zip(axes, ids, curves, headings, strict=True):
        _draw(panel, matched, node, curve, heading)
    axes[0].legend(fontsize=LABEL_SIZE, loc="upper right", framealpha=0.9, edgecolor="none")
    return finish(ax, show)


def _heading(matched: MatchedResult, node: int, name: str | None) -> str:
    """What the node is and what it is set against; for a cluster, also its verdict and stability."""
    title, evidence = f"Node {node}", ""
    for one in matched, *matched.labelled_levels:
        found = [other for other, at in zip(one.names, one.partition.nodes, strict=True) if at == node and other]
        if not found or name not in {None, *found}:
            continue
        if len(found) > 1 and name is not None:
            raise ValueError(f"{name!r} is a part of a split group, and no node of the tree. Pass the group's name.")
        row = one.evidence.clusters.assign(verdict=one.evidence.verdicts).iloc[
            int(np.argmax(one.partition.nodes == node))
        ]
        stability = "" if np.isnan(row["stability"]) else f"; stability {row['stability']:.2f}"
        matched, title, evidence = one, clipped(found[0]), f"\n{row['verdict']} {at_alpha(one)}{stability}"
        break
    others = first_few(against(matched, node).split(", "), 24)
    return literal(textwrap.fill(f"{title} against {others}", 40)) + evidence


def _experiment(matched: MatchedResult, node: int, n_jobs: int) -> Curve:
    tree, params, scored = matched.tree, matched.result.params, matched.result.scored
    if node == tree.root:
        raise ValueError(f"Node {node} is the root, which has no sibling to be compared with. Pass a node below it.")
    own, other = (np.flatnonzero(matched.mask(int(side))) for side in (node, tree.sibling[node]))
    if len(own) < 2 or len(other) < 1:
        raise ValueError(
            f"Node {node} has {len(own)} cell(s) and its sibling {len(other)}; a silhouette needs 2 and 1. "
            "Pass a larger node."
        )
    n_cells, rng = len(own) + len(other), np.random.default_rng(params["rng"])
    share = 1 if n_cells <= _MOST_CELLS else _SAMPLE / n_cells
    own, other = (
        rng.choice(side, min(len(side), max(_FEWEST_PER_SIDE, int(share * len(side)))), replace=False)
        for side in (own, other)
    )
    rows = np.sort(np.r_[own, other])
    values, scale = matrix_of_run(matched).read(rows, params["metric"])
    score = scored.scores.sigma_max[node] if len(rows) == tree.size[tree.parent[node]] else None
    settings = Settings(
        metric=params["metric"],
        sides=params["sides"],
        p_threshold=params["p_threshold"],
        seed=int(params["rng"]),
        n_jobs=n_jobs,
    )
    return noise_curve_of(values[np.searchsorted(rows, np.r_[own, other])], len(own), scale, score, settings)


def _is_two_sided(matched: MatchedResult, node: int) -> bool:
    return bool(matched.result.params["sides"] == "both" and matched.tree.size[matched.tree.sibling[node]] > 1)


def _draw(ax: Axes, matched: MatchedResult, node: int, curve: Curve, heading: str) -> None:
    score, level = matched.result.scored.scores.sigma_max[node], matched.result.params["p_threshold"]
    ax.plot(curve.sigma, curve.silhouette, "o-", color=BLUE, markersize=3, label="True labels, $S$")
    band = f"Shuffled, $S_R$ ({100 * level:g}\N{EN DASH}{100 - 100 * level:g}%)"
    ax.fill_between(curve.sigma, curve.low, curve.high, color=VERMILLION, alpha=0.3, linewidth=0, label=band)
    if np.isfinite(curve.score):
        ax.axvline(curve.score, color=INK, linestyle="--", linewidth=0.8, ymax=0.72, label=SIGMA)
    statistic = "Silhouette of both sides" if _is_two_sided(matched, node) else "Silhouette"
    ax.set(xlabel=rf"Noise $\sigma$ ({noise_units(matched)})", ylabel=statistic)
    linear_range = 10 ** np.ceil(np.log10(max(curve.high.min(), 1e-5)))
    if curve.silhouette.max() > 3 * linear_range:  # the curves meet orders of magnitude below where they start
        ax.set_yscale("symlog", linthresh=linear_range)
        ax.set(ylim=(None, 3 * curve.silhouette.max()), ylabel=f"{statistic}\n(symmetric log scale)")
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))

    total = matched.tree.size[matched.tree.parent[node]]
    cells = f"{total:,} cells"
    if curve.n_cells < total:
        cells += f"\n({curve.score:.3g} in the {curve.n_cells:,} drawn here)"
    ax.set_title(f"{heading}\n{SIGMA} = {score:.3g} in {cells}", size=9)
    tidy(ax)
