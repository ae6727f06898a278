"""The stemness score of each cell, and the genes behind it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from .._core.jit import kernel
from .._core.parallel import serial_blas
from ._coverage import Coverage
from ._molecules import detection
from ._smoothing import Axes, nearest_neighbours, smooth
from ._weights import GeneWeights

#: Genes are looked for among this many molecules of each cell, whatever its depth.
MOLECULES = 30
# Genes that only dividing cells express. They are no part of the score, and show how far it follows division.
_DIVISION = (
    "AURKB BIRC5 CCNA2 CCNB1 CCNB2 CDC20 CDK1 CENPF MCM2 MKI67 NUSAP1 PBK PCLAF RRM2 SPC24 TK1 TOP2A TPX2 TYMS UBE2C"
)
_CELLS_FOR_AXES = 4000
_MIN_CELLS_TO_SMOOTH = 3


@dataclass(frozen=True)
class Cells:
    """Expression values, to be read a few rows at a time."""

    #: `map_rows(function, *per_cell, rows=None)` yields `function(chunk, *per_cell at its rows)` for each chunk.
    map_rows: Callable[..., Iterator[Any]]
    n_cells: int
    #: The natural log of the base to which values were logged after adding 1; 0 if they were not.
    log_base: float


@dataclass(frozen=True)
class ColumnWeights:
    """A reference's weights, laid out along the columns of a matrix."""

    #: The column's gene in the reference, or "".
    gene: np.ndarray
    counted: np.ndarray
    stem_share: np.ndarray
    #: The mean weights that become scores 0 and 1.
    anchors: tuple[float, float]

    @classmethod
    def at(cls, position: np.ndarray, weights: GeneWeights, symbols: pd.Index) -> Self:
        """From each column's position in the reference, which is -1 for unknown genes."""
        gene = np.append(symbols.to_numpy(), "")[position]
        counted, stem_share = np.append(weights.counted, False)[position], np.append(weights.stem_share, 0)[position]
        return cls(gene, counted, stem_share, weights.anchors())


class CellScores(NamedTuple):
    #: NaN for a cell with too few molecules.
    score: np.ndarray
    #: The share of the score's variance among these cells that their expression of division genes explains.
    proliferation_r2: float
    #: Whether the cells have whole transcriptomes, without which scores lose their scale.
    is_whole: bool
    #: How many cells have no score because most of their genes were filled with zeros.
    n_filled: int


def score_cells(
    cells: Cells, weights: ColumnWeights, coverage: Coverage, links: csr_array | None, batches: Iterable[np.ndarray]
) -> CellScores:
    """Score each cell, and average over its neighbours in `links`, or in a graph that is made for the purpose.

    `batches` are groupings of the cells, in which :meth:`Coverage.unmeasured` looks for genes filled with zeros.
    """
    division = pd.Index(weights.gene).isin(_DIVISION.split())
    factors = np.column_stack([weights.stem_share, weights.stem_share**2, division, coverage.bit > 0]) / MOLECULES
    add_up = partial(_cell_sums, weights.counted, cells.log_base, factors.astype(np.float32), coverage.bit)
    sums, seen, depth = (np.concatenate(part) for part in zip(*cells.map_rows(add_up), strict=True))
    (mean, square, dividing, housekeeping, n_values), (low, high) = sums.T, weights.anchors
    noise = np.sqrt(np.maximum(square - mean**2, 0) / depth) / (high - low)
    mean = np.where(np.isnan(depth), np.nan, mean)

    is_whole, n_filled = coverage.is_whole, 0
    if is_whole:
        unmeasured = coverage.unmeasured(seen, n_values, batches)
        completed = coverage.completed(mean, housekeeping, unmeasured)
        if np.isnan(completed).all() and not np.isnan(mean).all():  # a panel that was padded with zeros
            is_whole = False
        else:
            mean, n_filled = completed, int(np.isnan(completed).sum() - np.isnan(mean).sum())
    values = np.column_stack([(mean - low) / (high - low), dividing])

    if links is None and cells.n_cells >= _MIN_CELLS_TO_SMOOTH:
        links = _own_links(cells, weights)
    if links is not None:
        values = smooth(values, noise, links)
    scored = values[~np.isnan(values[:, 0])]
    varies = len(scored) > 2 and np.ptp(scored, axis=0).all()
    r2 = float(np.asarray(np.corrcoef(scored.T))[0, 1] ** 2) if varies else np.nan
    return CellScores(values[:, 0], r2, is_whole, n_filled)


def gene_contributions(
    cells: Cells, weights: ColumnWeights, group: np.ndarray, n_groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's part of the summed scores of each group's cells, before smoothing; and the cells in each sum."""
    low, high = weights.anchors
    add_up = partial(_group_sums, weights.counted, cells.log_base, weights.stem_share / MOLECULES, low, n_groups)
    sums, sizes = np.zeros((n_groups, len(weights.gene))), np.zeros(n_groups)
    for groups, chunk_sums, chunk_sizes in cells.map_rows(add_up, group):
        sums[groups] += chunk_sums
        sizes += chunk_sizes
    return sums / (high - low), sizes


def _own_links(cells: Cells, weights: ColumnWeights) -> csr_array:
    """Each cell's nearest neighbours, on principal axes that are fitted to a sample."""
    profile, step = partial(_profile, weights.counted, cells.log_base), -(-cells.n_cells // _CELLS_FOR_AXES)
    sample = vstack(list(cells.map_rows(profile, rows=np.arange(0, cells.n_cells, step))), format="csr")
    with serial_blas():
        axes = Axes.fit(sample)
        points = [axes.project(sample)] if step == 1 else list(cells.map_rows(partial(_project, axes, profile)))
        return nearest_neighbours(np.concatenate(points))


def _cell_sums(
    counted: np.ndarray, log_base: float, factors: np.ndarray, bit: np.ndarray, chunk: csr_array
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    chance, depth = detection(chunk, counted, log_base, MOLECULES)
    return *_sum_rows(*_parts(chance), factors, bit), depth


def _group_sums(
    counted: np.ndarray,
    log_base: float,
    weight: np.ndarray,
    offset: float,
    n_groups: int,
    chunk: csr_array,
    group: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The groups with scored cells in this chunk, their sums for each column, and the cells of every group."""
    chance, depth = detection(chunk, counted, log_base, MOLECULES)
    is_scored = ~np.isnan(depth) & (group >= 0)
    sizes = np.bincount(group[is_scored], minlength=n_groups)
    present = np.flatnonzero(sizes)
    sums = np.zeros((len(present), len(weight)))
    row = np.where(is_scored, present.searchsorted(group), -1).astype(np.int64)
    _add_contributions(*_parts(chance), weight, counted, offset, row, sums)
    return present, sums, sizes


def _parts(chance: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A CSR matrix for the kernels. Unsigned indices spare them the check for negative ones."""
    return chance.indptr.astype(np.uint64), chance.indices.astype(np.int32, copy=False).view(np.uint32), chance.data


@kernel
def _sum_rows(
    starts: np.ndarray, columns: np.ndarray, chance: np.ndarray, factors: np.ndarray, bit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, `chance @ factors` (four columns) and its number of genes; and the union of these genes' bits."""
    sums, seen = np.empty((len(starts) - 1, 5)), np.empty(len(starts) - 1, np.uint64)
    for cell in range(len(starts) - 1):
        first = second = third = fourth = n_genes = 0.0
        union = np.uint64(0)
        for at in range(starts[cell], starts[cell + 1]):
            value, gene = chance[at], columns[at]
            if value > 0:
                first += value * factors[gene, 0]
                second += value * factors[gene, 1]
                third += value * factors[gene, 2]
                fourth += value * factors[gene, 3]
                n_genes += 1
                union |= bit[gene]
        sums[cell, 0], sums[cell, 1], sums[cell, 2], sums[cell, 3] = first, second, third, fourth
        sums[cell, 4], seen[cell] = n_genes, union
    return sums, seen


@kernel
def _add_contributions(
    starts: np.ndarray,
    columns: np.ndarray,
    chance: np.ndarray,
    weight: np.ndarray,
    counted: np.ndarray,
    offset: float,
    group: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each cell's terms to its group's row of `sums`. Its genes bear `offset` in proportion to their chances."""
    for cell in np.flatnonzero(group >= 0):
        total, row = 0.0, sums[group[cell]]
        for at in range(starts[cell], starts[cell + 1]):
            total += chance[at] * counted[columns[at]]
        borne = offset / total
        for at in range(starts[cell], starts[cell + 1]):
            row[columns[at]] += chance[at] * (weight[columns[at]] - borne * counted[columns[at]])


def _profile(counted: np.ndarray, log_base: float, chunk: csr_array) -> csr_array:
    """What neighbours are compared on. The root evens out the noise of rare and abundant genes."""
    chance = detection(chunk, counted, log_base, MOLECULES)[0]
    return csr_array((np.sqrt(chance.data) * counted[chance.indices], chance.indices, chance.indptr), chance.shape)


def _project(axes: Axes, profile: Callable[[csr_array], csr_array], chunk: csr_array) -> np.ndarray:
    return axes.project(profile(chunk))
