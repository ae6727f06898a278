"""`scrobust run`."""

from pathlib import Path
from typing import Any

from anndata import AnnData

import scrobust as sr

from .._store.slots import is_result
from . import anndata_files
from .destinations import Destinations
from .expression import Expression
from .results import Results
from .stemness import StemnessStep
from .terminal import print_clusters, print_stemness


def main(
    *,
    source: Path,
    output: Path | None,
    plot: Path | None,
    report: Path | None,
    overwrite: bool,
    stemness: bool,
    expression: str | None,
    organism: str | None,
    gene_symbols: str | None,
    **tool_options: Any,
) -> None:
    destinations, genes = Destinations(output, plot, report), Expression(expression, gene_symbols)
    stemness_step = StemnessStep(genes, organism)
    destinations.check(source, overwrite)
    with destinations.drafts() as drafts:
        adata = anndata_files.read(source)
        genes.check(adata)
        if stemness:
            stemness_step.check(adata)
        key = _robustness(adata, tool_options)
        genes.describe_clusters(adata, key)
        has_score = stemness and stemness_step.score(adata, tool_options.get("neighbors_key"))
        results = Results(adata, key, genes, has_score, has_index=stemness and stemness_step.compare(adata, key))
        destinations.save(results, drafts)
    print_clusters(results)
    if results.has_score or results.has_index:
        print()
        print_stemness(results)


def _robustness(adata: AnnData, options: dict[str, Any]) -> str:
    """Run the tool, and return the key that it wrote to."""
    before = dict(adata.uns)
    sr.tl.robustness(adata, **options)
    return next(key for key in adata.uns if is_result(adata, key) and adata.uns[key] is not before.get(key))
