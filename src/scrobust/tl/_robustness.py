"""`tl.robustness`."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import __version__
from .._arguments import Seed, as_n_jobs, as_seed
from .._core.analysis import analyse
from .._core.parallel import serial_blas
from .._core.points import unit_rows
from .._core.settings import Settings
from .._core.trees.ward import ward
from .._input.clusters.fingerprint import fingerprint
from .._input.clusters.genes import genes_of_run
from .._input.clusters.matrix import Matrix, choose_matrix
from .._input.clusters.means import label_means
from .._input.clusters.request import Request
from .._input.clusters.selection import Selection, samples, select
from .._store import robustness as store
from .._store.destination import Destination
from .._store.label_tree import Context
from .._store.lazy import obs_column
from .._store.matched import obs_columns
from .._store.names import level_names
from .._store.result import OWN_CUTS, Level, Result, run_mark
from .._store.target import check_writable, target
from ._genes import warn_of_technical, with_genes

logger = logging.getLogger(__name__)


def robustness(
    adata: AnnData,
    groupby: str | None = None,
    *,
    groups: Sequence[str] | None = None,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: str | np.ndarray | None = None,
    neighbors_key: str | None = None,
    metric: Literal["euclidean", "correlation"] = Settings.metric,
    linkage: Literal["auto", "ward", "ward_approx", "average", "complete"] | np.ndarray = "auto",
    method: Literal["analytic", "permutation"] = "analytic",
    sides: Literal["both", "own"] = Settings.sides,
    nodes: Sequence[int] | None = None,
    p_threshold: float = Settings.p_threshold,
    n_shuffles: int = Settings.n_shuffles,
    n_draws: int = Settings.n_draws,
    n_null: int | None = Settings.n_null,
    alpha: float = 0.05,
    min_size: int = Settings.min_size,
    sample_key: str | None = None,
    covariates: Sequence[str] | None = None,
    rng: Seed = Settings.seed,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    r"""Label the real clusters, and score each node of a cell dendrogram by the noise it survives (Kanter et al. 2019).

    One call gives three nested levels: *types*, the *lineages* that they form, and the *states* inside them. Each
    cluster gets one verdict: discrete, continuous, piece, technical or unresolved. Where there is expression, it also
    gets its top markers. See :doc:`/clusters`, and :doc:`/labels` for the rule.

    A merge *holds* under Gaussian noise of standard deviation :math:`\sigma` if the silhouette of its two sides beats
    that of shuffled labels in more than `1 - p_threshold` of the shuffles. Its score :math:`\sigma_{max}` is the
    noise at which it holds in half of all draws. The score is in the units of the data and grows with the number of
    cells, so read it against the null. See :doc:`/robustness`.

    The matrix used is the one named by `use_rep`, `layer` or `mask_var`; else that of the result whose labels
    `groupby` or `restrict_to` names; else the one behind `sc.pp.neighbors`; else the PCA; else `X`, on its highly
    variable genes if they are marked. See :doc:`/input`.

    Parameters
    ----------
    adata
        Annotated data matrix.
    groupby
        Audit the clusters in this column of `obs`, instead of clustering cells. Each gets a verdict, and is kept,
        merged or split; see :doc:`/audit`. The column is never changed.
    groups
        Report only these categories of `groupby`, with the verdicts that they have among all.
    restrict_to
        `(obs_key, categories)`: sub-cluster these cells, with labels such as `"0,1"`, as :func:`scanpy.tl.leiden` does.
        The other cells keep their label from `obs_key`, at all three levels.
    use_rep
        A key of `obsm`, or `"X"` for all of `X` as it is.
    n_pcs
        Use this many leading columns of the embedding; 0 means all of `X`, as in scanpy.
    layer
        Use this layer.
    mask_var
        Use the expression of these genes: a boolean column of `var`, or a boolean array. With `layer` alone, the highly
        variable genes are used if they are marked.
    neighbors_key
        Use the matrix behind the graph that `sc.pp.neighbors` stored under this key. Needed only where several graphs
        were built on different matrices.
    metric
        The distance between cells: `"euclidean"` or `"correlation"`.
    linkage
        `"auto"` is the tree that labels best, at any size. `"ward"`, `"average"` and `"complete"` are exact, and
        `"ward_approx"` is near-linear. A scipy linkage matrix over the cells, or over the groups, is used as it is.
    method
        `"analytic"` solves for the score. `"permutation"` runs the paper's experiment.
    sides
        `"both"` scores a merge by the mean silhouette of its two sides, against a null of the merge's own scale.
        `"own"` gives the paper's score, from the branch's own silhouette, and the paper's null.
    nodes
        Run the experiment on these node ids only, taken from an earlier run with the same arguments. All other nodes
        keep the analytic score.
    p_threshold
        The share of shuffles that may match the true labels.
    n_shuffles
        Label shuffles in each draw of the experiment.
    n_draws
        Noise draws of the experiment.
    n_null
        Homogenized samples in the null. More only make it steadier. With `sides="own"`, a number means that many
        copies of all cells, and the default a sample.
    alpha
        The p-value at which a boundary is a gap. It decides verdicts, and changes no label.
    min_size
        The smallest cluster. Cells in smaller branches take the nearest cluster's label, and smaller audited groups are
        unresolved. A sample needs this many cells on each side to test a boundary.
    sample_key
        The column of `obs` with donors or samples. Tables then say whether each gap holds across
        them; see :doc:`/clusters`. It changes no label.
    covariates
        Columns of `obs`, such as donor or depth, to set beside the clusters. One that lies in a single category
        says so in `explained_by`.
    rng
        Seed or generator.
    n_jobs
        Workers; every core by default. Results do not depend on it.
    key_added
        Where to store the result: by default `"robustness"`, or `f"{groupby}_robustness"` for an audit. An earlier
        result there is replaced, unless you have named or edited its labels. With `restrict_to` or `groups`, a default
        key that holds a run on other cells is passed over for `"robustness_R"`, `"robustness_R2"` and so on.
    copy
        Return a changed copy, and leave `adata` alone.

    Returns
    -------
    The copy if `copy`, else `None`. Sets:

    `obs[key]` : categorical of `str`
        Types: `"0"`, `"1"`, ..., largest first. In an audit, the groups after merging, such as `"2+5"`.
    `obs[key + "_coarse"]`, `obs[key + "_fine"]` : categorical of `str`
        Lineages, such as `"0+3"`, and states, such as `"3.a"`. In an audit, the states are the parts of split groups.
    `obs[key + "_confidence"]`, `obs[key + "_second"]` : `float`, categorical of `str`
        From 0 to 1, how surely the cell belongs to its type; and the type that it would otherwise join.
    `obs[key + "_sigma"]` : `float`
        :math:`\sigma_{max}` of the cell's cluster; NaN if there is only one.
    `obs[key + "_stray"]` : `bool`
        Whether the cell took the nearest cluster's label.
    `obs[key + "_leaf"]`, `obs[key + "_run"]` : `int`, categorical
        The cell's leaf in the tree and its run, by which tables and plots recognise it. An audit adds `_part`.
    `uns[key]` : `dict`
        `params`, `linkage`, `nodes`, `null` and more; see :doc:`/formats`.
    `uns[key + "_colors"]`, `uns["dendrogram_" + key]`
        Colours and a tree over the labels, for scanpy's plots. The other two levels have theirs too.
    """
    # Check
    check_writable(adata, copy)
    settings = Settings(
        metric=metric,
        sides=sides,
        p_threshold=p_threshold,
        n_shuffles=n_shuffles,
        n_draws=n_draws,
        n_null=n_null,
        min_size=min_size,
        seed=as_seed(rng),
        n_jobs=as_n_jobs(n_jobs),
    )
    request = Request(settings, linkage, method, nodes, alpha).checked()

    # Select
    selection = select(adata, groupby, groups, restrict_to)
    covariates = obs_columns(adata, "covariates", [] if covariates is None else covariates)
    sample = samples(adata, sample_key, selection.rows)
    destination = Destination.of_run(adata, key_added, selection.params, selection.leaf, [*covariates, sample_key])
    matrix = choose_matrix(
        adata, use_rep, n_pcs, layer, mask_var, neighbors_key, [groupby, selection.params["restrict_key"]]
    )
    request = request.fitted_to(selection, len(matrix.columns))

    # Compute
    logger.info("Scoring %d cells on %d columns of %s", len(selection.rows), len(matrix.columns), matrix.name)
    with serial_blas():
        analysis = analyse(
            *matrix.read(selection.rows, request.settings.metric),
            request.linkage,
            request.settings,
            groups=selection.audited,
            sample=sample,
            alpha=request.alpha,
            permuted=request.permuted,
            is_embedding=matrix.is_embedding,
        )
    params = request.params() | selection.params | matrix.params() | OWN_CUTS
    params |= {"covariates": covariates, "neighbors_key": neighbors_key, "sample_key": sample_key}
    params |= {"run_alpha": request.alpha, "min_branch": analysis.min_branch, "version": __version__}
    names = level_names(analysis.partitions, params, selection.groups)
    levels = {
        level: Level(partition, names[level], analysis.evidence[level], selection.unreported)
        for level, partition in analysis.partitions.items()
    }
    outside = _context(selection, matrix, request.settings.metric)
    result = Result(
        params,
        run_mark(analysis.scored),
        analysis.scored,
        levels,
        analysis.audit,
        outside,
        fingerprint(matrix, selection.leaf),
        analysis.search,
    )
    result = with_genes(result, selection.leaf, analysis.part, genes_of_run(adata), settings.n_jobs)
    warn_of_technical(result)
    if restrict_to is not None and groupby is None and len(names["fine"]) == 1:
        logger.warning("These cells are one cluster in `%s`. A new PCA of just these cells may show more.", matrix.name)

    # Write
    adata, means = target(adata, copy), partial(label_means, matrix)
    store.write(adata, destination, result, selection.leaf, analysis.part, analysis.cells, selection.source, means)
    logger.info("Added %d clusters to obs[%r], and their scores to uns", len(names["default"]), destination.key)
    return adata if copy else None


def _context(selection: Selection, matrix: Matrix, metric: str) -> Context | None:
    """Ward's tree over the mean cell of each label left out, and of the run; None if there is none to build."""
    if selection.source is None:
        return None
    values = pd.Categorical(obs_column(matrix.adata, selection.source))
    codes = np.where(selection.leaf >= 0, len(values.categories), values.codes.astype(int))
    used, sizes = np.unique(codes[codes >= 0], return_counts=True)
    means = label_means(matrix, [pd.Categorical.from_codes(codes, range(len(values.categories) + 1))])[0][used]
    with np.errstate(invalid="ignore"):
        means = unit_rows(means) if metric == "correlation" else means
    if len(used) == 1 or not np.isfinite(means).all():
        return None
    return Context([str(name) for name in values.categories[used[:-1]]], ward(means, sizes))
