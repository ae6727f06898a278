"""A stored result with its tree cut anew, and its clusters judged again on the matrix of the run."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import as_n_jobs
from .._core.evidence.description import CellValues, Rows, judge_levels, rate_cells
from .._core.evidence.judge import Judge
from .._core.evidence.level import Evidence
from .._core.labels import cuts
from .._core.labels.cells import leading_components
from .._core.labels.search import Search
from .._core.parallel import serial_blas
from .._core.points import coordinates
from .._core.settings import Settings
from .._core.trees import cut
from .._core.trees.cut import Partition
from .._input.clusters.fingerprint import matrix_of_run
from .._input.clusters.matrix import stored_matrix
from .._input.clusters.selection import samples, with_unreported
from .._store.matched import MatchedResult
from .._store.names import level_names
from .._store.result import Level, Result, run_mark
from .._store.slots import Slots

logger = logging.getLogger(__name__)


def recut(
    matched: MatchedResult,
    params: dict[str, Any],
    opened: Mapping[str, np.ndarray],
    leading: str,
    chosen: np.ndarray | None,
) -> tuple[Result, np.ndarray | None, CellValues]:
    """The arguments are as for `cuts.nested_partitions`. What is known of unchanged clusters is kept."""
    result, searched = matched.result, matched.searched_rows()
    in_tree = matched.leaf[searched] >= 0

    @cache
    def read_points() -> np.ndarray:
        values = matrix_of_run(matched).read(searched, params["metric"]).array
        return coordinates(values, params["metric"])

    partitions = _partitions(matched, opened, leading, chosen, lambda: read_points()[in_tree])
    levels = _known_levels(matched, partitions) if params["alpha"] == result.params["alpha"] else {}
    cells = _known_cells(matched.at("default"), partitions["default"])
    if (len(levels) < len(partitions) or cells is None) and _has_matrix(matched):
        rows, unreported = _rows(matched, searched)
        settings = Settings(min_size=int(params["min_size"]), seed=int(params["rng"]), n_jobs=as_n_jobs(None))
        with serial_blas():
            search = Search.of(leading_components(read_points(), settings.seed), settings, result.search)
            changed = {level: partition for level, partition in partitions.items() if level not in levels}
            for level, evidence in judge_levels(Judge(search, params["alpha"]), rows, changed).items():
                levels[level] = Level(partitions[level], [], evidence, unreported)
            cells = cells or rate_cells(search, rows, partitions["default"])

    groups = matched.at("groups").every_name[: matched.tree.n_leaves] if matched.is_audit else None
    names = level_names(partitions, params, groups)
    for level, partition in partitions.items():
        unknown = Level(partition, [], Evidence.unknown(len(partition.nodes)))
        levels[level] = levels.get(level, unknown)._replace(partition=partition, names=names[level])
    part = np.full(len(matched.leaf), -1) if matched.part is None else matched.part
    return (
        replace(result, params=params, run=result.run or run_mark(result.scored), levels=levels),
        part[matched.leaf >= 0] if "part" in result.layout.columns else None,
        cells or CellValues(np.full(in_tree.sum(), np.nan, np.float32), np.full(in_tree.sum(), -1)),
    )


def _partitions(
    matched: MatchedResult,
    opened: Mapping[str, np.ndarray],
    leading: str,
    chosen: np.ndarray | None,
    read_points: Callable[[], np.ndarray],
) -> dict[str, Partition]:
    result, tree = matched.result, matched.tree
    present = {level: one.partition for level, one in result.levels.items()}
    is_same = (np.array_equal(mask, cut.ancestors(tree, present[level].nodes)) for level, mask in opened.items())
    if chosen is None and all(is_same):  # their strays then need no matrix to be placed
        return present

    def points_and_leaves() -> tuple[np.ndarray, np.ndarray]:
        try:
            return read_points(), matched.leaf[matched.leaf >= 0]
        except KeyError as error:
            raise KeyError(
                f"This cut leaves cells in branches under `min_size`, and `{result.params['matrix']}` is needed to "
                "give them a cluster, but is gone or cut down. Restore it, or choose another cut."
            ) from error

    partitions = cuts.nested_partitions(tree, opened, leading, result.params["min_branch"], points_and_leaves, chosen)
    return partitions if result.audit is None else cuts.with_groups(partitions, result.audit.parts["leaf"].to_numpy())


def _rows(matched: MatchedResult, searched: np.ndarray) -> tuple[Rows, list[str]]:
    """What the run knew of the rows that it read, and the names of the groups that it did not report."""
    adata, params, leaf, unreported = matched.adata, matched.result.params, matched.leaf[searched], list[str]()
    if (leaf < 0).any():
        groups = pd.Categorical(matched.column(params["groupby"]))[searched]
        leaf, unreported = with_unreported(leaf, matched.tree.n_leaves, groups)
    is_mixed = np.zeros(matched.tree.n_leaves + len(unreported), bool)
    if matched.result.audit is not None:
        is_mixed[: matched.tree.n_leaves] = matched.result.audit.findings["is_mixed"]
    sample = samples(adata, params["sample_key"] if params["sample_key"] in adata.obs else None, searched)
    return Rows(leaf, is_mixed, None if matched.part is None else matched.part[searched], sample), unreported


def _has_matrix(matched: MatchedResult) -> bool:
    try:
        stored_matrix(matched.adata, matched.result.params)
    except (KeyError, ValueError):  # the labels themselves do not need it
        logger.warning("`%s` is gone or cut down, so new clusters cannot be judged.", matched.result.params["matrix"])
        return False
    return True


def _known_levels(matched: MatchedResult, partitions: Mapping[str, Partition]) -> dict[str, Level]:
    """For each level whose clusters were judged before, at that level or another."""
    known = [one for one in matched.result.levels.values() if one.evidence.is_known]
    return {level: one for level, new in partitions.items() for one in known if one.partition.same_as(new)}


def _known_cells(matched: MatchedResult, partition: Partition) -> CellValues | None:
    """The confidence and second cluster of the run's rows, if `obs` still holds them for these clusters."""
    slots, level, rows = Slots.of(matched.key), matched.result.levels["default"], matched.leaf >= 0
    if not level.partition.same_as(partition) or not {slots.confidence, slots.second} <= set(matched.adata.obs.columns):
        return None
    confidence = matched.column(slots.confidence).to_numpy(np.float32, na_value=np.nan)[rows]
    second = pd.Categorical(matched.column(slots.second))[rows].remove_unused_categories()
    number = pd.Index(level.names).get_indexer(second.categories)
    if np.isnan(confidence).any() or (number < 0).any() or matched.label_column in matched.edited_columns:
        return None
    return CellValues(confidence, np.r_[number, -1][second.codes])
