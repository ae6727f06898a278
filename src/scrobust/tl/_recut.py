"""A stored result with its tree cut anew, and its evidence measured again on the matrix of the run."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import as_n_jobs
from .._core.evidence.description import Rows, rate_cells, weigh_levels
from .._core.evidence.report import Evidence
from .._core.labels import cuts
from .._core.labels.cells import leading_components
from .._core.labels.search import Search
from .._core.parallel import serial_blas
from .._core.points import coordinates
from .._core.settings import Settings
from .._core.trees import cut
from .._core.trees.cut import Partition
from .._input.clusters.matrix import stored_matrix
from .._input.clusters.selection import samples
from .._store.matched import MatchedResult
from .._store.result import Result, named_levels
from .._store.robustness import CellValues
from .._store.slots import Slots

logger = logging.getLogger(__name__)


def recut(
    matched: MatchedResult,
    params: dict[str, Any],
    opened: Mapping[str, np.ndarray],
    leading: str,
    chosen: np.ndarray | None,
) -> tuple[Result, CellValues]:
    """The arguments are as for `cuts.nested_partitions`. What is known of unchanged clusters is kept."""
    adata, result, rows = matched.adata, matched.result, np.flatnonzero(matched.leaf >= 0)
    tree, audit, part = matched.tree, result.audit, None

    @cache
    def read_points() -> tuple[np.ndarray, np.ndarray]:
        try:
            return _points(matched, rows), matched.leaf[rows]
        except KeyError as error:
            raise KeyError(
                f"This cut leaves cells in branches under `min_size`, and `{params['matrix']}` is needed to give them "
                "a cluster, but is gone or cut down. Restore it, or choose another cut."
            ) from error

    # An audit of format version 1 had no verdict for small groups, and gave them to their nearest cluster.
    min_size = 1 if audit is not None and "fine" in opened else params["min_size"]
    partitions = _stored_partitions(matched, opened) if chosen is None else None
    partitions = partitions or cuts.nested_partitions(tree, opened, leading, min_size, read_points, chosen)
    if audit is not None and "fine" in opened:
        partitions["fine"] = cuts.with_parts(partitions["default"], audit.parts["leaf"].to_numpy())
        part = np.full(len(rows), -1) if matched.part is None else matched.part[rows]

    supported = result.supported(params["alpha"])
    evidence = {level: Evidence.unknown(len(partition.nodes)) for level, partition in partitions.items()}
    kept = _stored_evidence(matched, partitions) if np.array_equal(supported, matched.support) else {}
    changed = {
        level: partition
        for level, partition in partitions.items()
        if level not in kept and not (audit is not None and level == "default")
    }
    rated = _stored_ratings(matched.at("default"), partitions["default"], rows)
    if (changed or rated is None) and _has_matrix(matched):
        searched, mixed = _searched_rows(matched), None if audit is None else audit.mixed
        sample = samples(adata, params["sample_key"] if params["sample_key"] in adata.obs else None, searched)
        known = Rows(matched.leaf[searched], None if matched.part is None else matched.part[searched], sample)
        settings = Settings(min_size=int(params["min_size"]), seed=int(params["rng"]), n_jobs=as_n_jobs(None))
        with serial_blas():
            points = read_points()[0] if len(searched) == len(rows) else _points(matched, searched)
            search = Search.of(leading_components(points, settings.seed), settings)
            types = cut.partition(tree, supported, min_size, read_points)
            evidence |= weigh_levels(search, known, changed, types, mixed)
            rated = rated or rate_cells(search, known.leaf, partitions["default"], mixed)
    rated = rated or (np.full(len(rows), np.nan, np.float32), np.full(len(rows), -1))
    levels = named_levels(partitions, evidence | kept, params, result.groups)
    return replace(result, params=params, levels=levels), CellValues(*rated, part)


def _points(matched: MatchedResult, rows: np.ndarray) -> np.ndarray:
    params = matched.result.params
    return coordinates(stored_matrix(matched.adata, params).read(rows, params["metric"]).array, params["metric"])


def _searched_rows(matched: MatchedResult) -> np.ndarray:
    """The rows that the run read. With `groups`, those were the cells of all groups, except in format version 1."""
    params, is_read = matched.result.params, matched.leaf >= 0
    if params.get("groups") is not None and "fine" in matched.result.levels and params["groupby"] in matched.adata.obs:
        is_read |= matched.column(params["groupby"]).notna().to_numpy()
    return np.flatnonzero(is_read)


def _has_matrix(matched: MatchedResult) -> bool:
    try:
        stored_matrix(matched.adata, matched.result.params)
    except (KeyError, ValueError):  # the labels themselves do not need it
        name = matched.result.params["matrix"]
        logger.warning("`%s` is gone or cut down, so new clusters get no stability, confidence or boundaries.", name)
        return False
    return True


def _stored_partitions(matched: MatchedResult, opened: Mapping[str, np.ndarray]) -> dict[str, Partition] | None:
    """The present clusters if the cuts give them again. Their strays then need no matrix to be placed."""
    present = {level: one.partition for level, one in matched.result.levels.items()}
    same = (np.array_equal(opened[level], cut.ancestors(matched.tree, one.nodes)) for level, one in present.items())
    return present if all(same) else None


def _stored_evidence(matched: MatchedResult, partitions: Mapping[str, Partition]) -> dict[str, Evidence]:
    """For each level whose clusters were weighed before, at that level or another."""
    known = [one for one in matched.result.levels.values() if one.evidence.is_known]
    return {level: one.evidence for level, new in partitions.items() for one in known if one.partition.same_as(new)}


def _stored_ratings(
    matched: MatchedResult, partition: Partition, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The confidence and second cluster of these rows, if `obs` still holds them for these clusters."""
    slots, level = Slots.of(matched.key), matched.result.levels["default"]
    if not level.partition.same_as(partition) or not {slots.confidence, slots.second} <= set(matched.adata.obs.columns):
        return None
    confidence = matched.column(slots.confidence).to_numpy(np.float32, na_value=np.nan)[rows]
    second = pd.Categorical(matched.column(slots.second))[rows].remove_unused_categories()
    number = pd.Index(level.names).get_indexer(second.categories)
    if np.isnan(confidence).any() or (number < 0).any() or matched.label_column in matched.renamed_columns:
        return None
    return confidence, np.r_[number, -1][second.codes]
