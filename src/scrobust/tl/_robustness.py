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
from .._core.analysis import analyse, nearest_groups
from .._core.parallel import serial_blas
from .._core.points import coordinates
from .._core.settings import Settings
from .._core.trees import cut
from .._input.matrix import Matrix, choose_matrix
from .._input.means import label_means
from .._input.request import Request
from .._input.selection import Selection, cluster_names, context, select
from .._store import robustness as store
from .._store.keys import key_for_run
from .._store.matched import obs_columns
from .._store.target import check_writable, target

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
    metric: str = Settings.metric,
    linkage: Literal["auto", "ward", "ward_approx", "average", "complete"] | np.ndarray = "auto",
    method: Literal["analytic", "permutation"] = "analytic",
    sides: str = Settings.sides,
    nodes: Sequence[int] | None = None,
    p_threshold: float = Settings.p_threshold,
    n_shuffles: int = Settings.n_shuffles,
    n_draws: int = Settings.n_draws,
    n_null: int | None = Settings.n_null,
    alpha: float = 0.05,
    min_size: int = Settings.min_size,
    covariates: Sequence[str] | None = None,
    rng: Seed = Settings.seed,
    n_jobs: int | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    r"""Score every node of a cell dendrogram by the noise it survives (Kanter et al. 2019), and label the clusters.

    A branch *holds* under Gaussian noise of standard deviation :math:`\sigma` if its silhouette against its sibling
    beats that of shuffled labels in more than `1 - p_threshold` of the shuffles. Its score :math:`\sigma_{max}` is
    the noise at which it holds in half of all draws. The score is in the units of the data and grows with the
    branch's size, so read it against the null. See :doc:`/robustness` for the score and :doc:`/labels` for the labels.

    The matrix used is the one named by `use_rep`, `layer` or `mask_var`; else the one behind `sc.pp.neighbors`; else
    the PCA; else `X`, on its highly variable genes if they are marked. See :doc:`/input`.

    Parameters
    ----------
    adata
        Annotated data matrix.
    groupby
        Audit the clusters in this column of `obs`, instead of clustering cells: build the tree over them, and join
        those with no real boundary. The column is never changed.
    groups
        Audit only these categories of `groupby`. The labels then keep the groups' names, as in `"Alpha+Beta"`.
    restrict_to
        `(obs_key, categories)`: sub-cluster these cells, with labels such as `"0,1"`, as :func:`scanpy.tl.leiden` does.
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
        Homogenized copies of all cells in the null. By default, small data get up to 10, and data of over 4,000 cells
        get one copy of a sample.
    alpha
        Bound on the chance of any false split. Cells, not donors, are the replicates.
    min_size
        The smallest cluster. Cells in smaller branches take the nearest cluster's label.
    covariates
        Columns of `obs`, such as donor or depth, to set beside the clusters in tables and plots.
    rng
        Seed or generator.
    n_jobs
        Workers; every core by default. Results do not depend on it.
    key_added
        Where to store the result: by default `"robustness"`, or `f"{groupby}_robustness"` for an audit. An earlier
        result there is replaced, and nothing else is. With `restrict_to` or `groups`, a default key that holds a run on
        other cells is passed over for `"robustness_R"`, `"robustness_R2"` and so on.
    copy
        Return a changed copy, and leave `adata` alone.

    Returns
    -------
    The copy if `copy`, else `None`. Sets:

    `obs[key]` : categorical of `str`
        Cluster labels `"0"`, `"1"`, ..., largest first.
    `obs[key + "_sigma"]` : `float`
        :math:`\sigma_{max}` of the cell's cluster; NaN if there is only one.
    `obs[key + "_stray"]` : `bool`
        Whether the cell took the nearest cluster's label.
    `obs[key + "_leaf"]`, `obs[key + "_run"]` : `int`, categorical
        The cell's leaf in the tree and its run, by which tables and plots recognise it.
    `uns[key]` : `dict`
        `params`, `linkage`, `nodes`, `null` and more; see :doc:`/formats`.
    `uns[key + "_colors"]`, `uns["dendrogram_" + key]`
        Colours and a tree over the labels, for scanpy's plots.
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
    key = key_for_run(adata, key_added, selection.params, selection.leaf, covariates)
    matrix = choose_matrix(adata, use_rep, n_pcs, layer, mask_var, neighbors_key)
    request = request.fitted_to(selection, len(matrix.columns))

    # Compute
    result = _compute(matrix, selection, request, {"covariates": covariates, "neighbors_key": neighbors_key})

    # Write
    adata = target(adata, copy)
    store.write(adata, key, result, selection.leaf, selection.source, partial(label_means, matrix))
    logger.info("Added %d clusters to obs[%r], and their scores to uns[%r]", len(result.names), key, key)
    return adata if copy else None


def _compute(matrix: Matrix, selection: Selection, request: Request, other_params: dict[str, object]) -> store.Result:
    settings, rows = request.settings, np.flatnonzero(selection.leaf >= 0)
    metric, min_size, leaf_of_cell = settings.metric, settings.min_size, selection.leaf[rows]
    logger.info("Scoring %d cells on %d columns of %s", len(rows), len(matrix.columns), matrix.name)
    with serial_blas():
        values, scale = matrix.read(rows, metric)
        leaves = None if selection.groups is None else leaf_of_cell
        scored = analyse(
            values, scale, request.linkage, leaves, request.permuted, settings, is_embedding=matrix.is_embedding
        )
        opened = cut.supported(scored.tree, scored.pval_split, request.alpha, min_size)
        partition = cut.partition(scored.tree, opened, min_size, lambda: (coordinates(values, metric), leaf_of_cell))
        audited = None
        if selection.groups is not None:
            nearest = nearest_groups(coordinates(values, metric), leaf_of_cell)
            audited = pd.DataFrame({"group": selection.groups, "nearest": nearest})

    params = request.params() | selection.params | matrix.params() | other_params
    params |= {"run_alpha": params["alpha"], "cut": "alpha", "version": __version__}
    names = cluster_names(partition, params, selection.groups)
    outside = context(matrix.adata, selection, matrix, metric)
    return store.Result(params, store.run_mark(scored), scored, partition, names, audited, outside)
