"""Adding to a result what the genes say of its clusters: their top markers, and technical causes."""

import logging
import warnings
from dataclasses import replace

import numpy as np

from .._core.genes.causes import find_causes
from .._core.genes.markers import find_markers
from .._core.genes.programmes import DOUBLETS, PROGRAMMES, programme_of
from .._core.labels.cuts import family_of
from .._core.parallel import serial_blas
from .._input.expression.cluster_sums import cluster_sums
from .._input.expression.reader import Expression
from .._store.result import Result
from ..smap._genes import Genes

logger = logging.getLogger(__name__)

_TOP_MARKERS = 3
#: With fewer genes of the programmes, the features are not taken for human or mouse genes.
_KNOWN_GENES = 3


def with_genes(
    result: Result,
    leaf: np.ndarray,
    part: np.ndarray | None,
    expression: Expression | None,
    n_jobs: int,
    gene_symbols: str | None = None,
) -> Result:
    """`leaf` is for each row of the object, and `part` for those in the run."""
    if expression is None:
        return result
    partitions = {name: level.partition for name, level in result.levels.items()}
    part_of_row = np.full(len(leaf), -1)
    part_of_row[leaf >= 0] = -1 if part is None else part
    labellings = {name: (one.of_cells(leaf, part_of_row), len(one.nodes)) for name, one in partitions.items()}
    try:
        sums = cluster_sums(expression, labellings, n_jobs)
    except ValueError as error:  # the labels did not need these values, and are still worth having
        logger.warning("The clusters get no markers, and are not checked for technical causes. %s", error)
        return result
    names, is_scaled = expression.names(gene_symbols)[expression.is_gene], expression.unit == "scaled"
    programme = programme_of(_as_symbols(names))
    can_check = bool(np.count_nonzero(programme >= 0) >= _KNOWN_GENES)

    levels = {}
    for name, level in result.levels.items():
        markers = np.full(len(level.names), "", object)
        for found in find_markers(sums[name], family_of(partitions, name), _TOP_MARKERS, is_scaled=is_scaled):
            markers[found.cluster] = ", ".join(names[found.genes])
        columns = {"markers": markers}
        if can_check:
            with serial_blas():
                causes = find_causes(sums[name], programme, result.params["min_size"], is_scaled=is_scaled)
            columns["cause"] = np.array([cause.name for cause in causes], object)
            columns["relative"], columns["other_relative"] = np.array([cause.relatives for cause in causes]).T
        levels[name] = level._replace(
            evidence=level.evidence._replace(clusters=level.evidence.clusters.assign(**columns))
        )
    checked = [name for number, name in enumerate(PROGRAMMES) if number in programme] + [DOUBLETS] * (not is_scaled)
    params = result.params | {
        "expression": str(expression.source).strip("`"),
        "checked": ", ".join(checked * can_check),
    }
    return replace(result, params=params, levels=levels)


def warn_of_technical(result: Result) -> None:
    """One warning for the whole result."""
    listed = "default" if result.audit is None else "groups"
    found: list[tuple[str, str]] = []
    for name in listed, *["fine"] * ("fine" in result.levels and result.audit is None):
        level = result.levels[name]
        causes = zip(level.names, level.evidence.clusters.get("cause", ()), strict=False)
        types = tuple(f"{label}." for label, _ in found)
        found += [(label, cause) for label, cause in causes if cause and not label.startswith(types)]
    if found:
        shown = ", ".join(f"{label!r} ({cause})" for label, cause in found[:20]) + ", ..." * (len(found) > 20)
        warnings.warn(
            f"These clusters are technical, and no cell type: {shown}. Their labels stand; see `reason` in "
            "`get.clusters_df`, and the manual for what to do about each cause.",
            stacklevel=3,
        )


def _as_symbols(names: np.ndarray) -> list[str]:
    """Ensembl ids become symbols, where they are of protein-coding genes."""
    if not (len(names) and names[len(names) // 2].startswith(("ENSG", "ENSMUSG"))):
        return names.tolist()
    genes = Genes.packaged()
    position = genes.locate(names.tolist(), "mouse" if names[len(names) // 2].startswith("ENSMUSG") else "human")
    return np.where(position >= 0, genes.symbols[position], names).tolist()
