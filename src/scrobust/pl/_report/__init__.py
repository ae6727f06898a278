"""`pl.report`."""

from os import PathLike
from pathlib import Path

from anndata import AnnData

from ..._input.clusters.genes import genes_of_run
from ..._store.matched import MatchedResult
from .page import write_page


def report(adata: AnnData, path: str | PathLike[str], *, key: str | None = None) -> None:
    """Write one page with the verdicts and their evidence, for a reader who does not know this package.

    The page opens offline. It has the answer in sentences, a table, a section for each cluster or audited group, and a
    methods paragraph. Maps need `obsm["X_umap"]`, markers need expression, shares by sample need a run with
    `sample_key`, and stemness needs :func:`~scrobust.tl.stemness_score`; a part with no data is left out.

    Boundaries are drawn for up to 40 clusters, those that are not discrete first, and given in numbers for all. The dot
    plot has the 40 largest clusters. `adata` is not changed.

    Parameters
    ----------
    adata
        Annotated data matrix, after :func:`~scrobust.tl.robustness`.
    path
        The HTML file to write. One that exists is replaced, once the new one is complete.
    key
        The stored result; needed only when there are several and none is `"robustness"`.
    """
    write_page(MatchedResult.of(adata, key), Path(path), genes_of_run(adata))
