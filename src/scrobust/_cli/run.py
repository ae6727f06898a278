"""`scrobust run`."""

from pathlib import Path
from typing import Any

from anndata import AnnData

import scrobust as sr

from .._store.slots import is_result
from . import anndata_files
from .destinations import Destinations
from .report import Results, print_clusters, print_stemness
from .stemness import StemnessStep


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
    destinations, stemness_step = Destinations(output, plot, report), StemnessStep(expression, organism, gene_symbols)
    destinations.check(source, overwrite)
    with destinations.drafts() as drafts:
        adata = anndata_files.read(source)
        if stemness:
            stemness_step.check(adata)
        key = _robustness(adata, tool_options)
        results = Results(adata, key, has_stemness=stemness and stemness_step.run(adata, key))
        destinations.save(results, drafts)
    print_clusters(results)
    if results.has_stemness:
        print()
        print_stemness(results)


def _robustness(adata: AnnData, options: dict[str, Any]) -> str:
    """Run the tool, and return the key that it wrote to."""
    before = dict(adata.uns)
    sr.tl.robustness(adata, **options)
    return next(key for key in adata.uns if is_result(adata, key) and adata.uns[key] is not before.get(key))
