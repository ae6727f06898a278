"""A stored result with its tree cut anew, and its evidence measured again on the matrix of the run."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from .._core.evidence.description import Description, Rows, describe
from .._core.labels import cuts
from .._core.labels.cells import leading_components
from .._core.labels.search import Search
from .._core.parallel import serial_blas
from .._core.points import coordinates
from .._core.settings import Settings
from .._core.trees import cut
from .._store.matched import MatchedResult
from .._store.result import Result, named_levels
from .._store.robustness import CellValues
from .matrix import stored_matrix
from .selection import samples


def recut(
    matched: MatchedResult,
    params: dict[str, Any],
    opened: Mapping[str, np.ndarray],
    leading: str,
    supported: np.ndarray,
    chosen: np.ndarray | None,
) -> tuple[Result, CellValues]:
    """`supported` masks the merges that the data support. The rest is as for `cuts.nested_partitions`."""
    adata, tree, audit, rows = matched.adata, matched.tree, matched.result.audit, np.flatnonzero(matched.leaf >= 0)
    leaf, part = matched.leaf[rows], None if matched.part is None else matched.part[rows]

    @cache
    def read_points() -> tuple[np.ndarray, np.ndarray]:
        values = stored_matrix(adata, params).read(rows, params["metric"]).array
        return coordinates(values, params["metric"]), leaf

    # An audit of format version 1 had no verdict for small groups, and gave them to their nearest cluster.
    min_size = 1 if audit is not None and "fine" in opened else params["min_size"]
    partitions = cuts.nested_partitions(tree, opened, leading, min_size, read_points, chosen)
    if audit is not None and "fine" in opened:
        partitions["fine"] = cuts.with_parts(partitions["default"], audit.parts["leaf"].to_numpy())
        part = np.full(len(rows), -1) if part is None else part
    try:
        stored_matrix(adata, params)
    except (KeyError, ValueError):  # the labels themselves do not need it
        description = Description.unknown(partitions, len(rows))
    else:
        sample = samples(adata, params["sample_key"] if params["sample_key"] in adata.obs else None, rows)
        settings = Settings(min_size=int(params["min_size"]), seed=int(params["rng"]), n_jobs=-1)
        with serial_blas():
            search = Search.of(leading_components(read_points()[0], settings.seed), settings)
            types = cut.partition(tree, supported, min_size, read_points)
            mixed = None if audit is None else audit.mixed
            description = describe(search, Rows(leaf, part, sample), partitions, types, mixed)
    levels = named_levels(partitions, description.evidence, params, matched.result.groups)
    cells = CellValues(description.confidence, description.second, part)
    return replace(matched.result, params=params, levels=levels), cells
