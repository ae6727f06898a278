"""The stemness score of each cell, and the genes behind it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from .._core.jit import kernel
from .._core.parallel import serial_blas
from ._molecules import detection
from ._smoothing import Axes, nearest_neighbours, smooth
from ._weights import GeneWeights

#: Genes are looked for among this many molecules of each cell, whatever its depth.
MOLECULES = 30
# Genes that only dividing cells express. They are no part of the score, and show how far it follows division.
_DIVISION = (
    "AURKB BIRC5 CCNA2 CCNB1 CCNB2 CDC20 CDK1 CENPF MCM2 MKI67 NUSAP1 PBK PCLAF RRM2 SPC24 TK1 TOP2A TPX2 TYMS UBE2C"
)
# Genes that every cell expresses well. Filtering by expression keeps them; panels and variable genes miss many.
_HOUSEKEEPING = (
    "ARF1 BTF3 CFL1 COX4I1 EDF1 EEF1B2 EEF1D EEF2 EIF1 EIF3K EIF4G2 HINT1 HNRNPA1 HNRNPA2B1 HNRNPK NACA OAZ1 PABPC1 "
    "PCBP1 PCBP2 RHOA SERF2 SRP14 SRSF3 SUMO2 TPT1 UBL5 UQCRB YBX1 YWHAB"
)
_MIN_HOUSEKEEPING, _MIN_COVERAGE = 0.8, 0.4
_CELLS_FOR_AXES = 4000
_MIN_CELLS_TO_SMOOTH = 100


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


def is_whole_transcriptome(position: np.ndarray, weights: GeneWeights, symbols: pd.Index) -> bool:
    """Whether the genes at these positions in the reference are enough for scores to keep their scale."""
    present = np.unique(position[position >= 0])
    expected = np.flatnonzero(symbols.isin(_HOUSEKEEPING.split()))
    has_housekeeping = np.isin(expected, present).sum() >= _MIN_HOUSEKEEPING * len(expected)
    entries = weights.n_stem * weights.counted
    return bool(has_housekeeping and entries[present].sum() >= _MIN_COVERAGE * entries.sum())


def score_cells(cells: Cells, weights: ColumnWeights, links: csr_array | None) -> CellScores:
    """Score each cell, and average over its neighbours in `links`, or in a graph that is made for the purpose."""
    division = pd.Index(weights.gene).isin(_DIVISION.split())
    factors = (np.column_stack([weights.stem_share, division, weights.stem_share**2]) / MOLECULES).astype(np.float32)
    sums = np.hstack(list(cells.map_rows(partial(_cell_sums, weights.counted, cells.log_base, factors))))
    (mean, dividing, square, depth), (low, high) = sums, weights.anchors
    values = np.column_stack([np.where(np.isnan(depth), np.nan, (mean - low) / (high - low)), dividing])
    noise = np.sqrt(np.maximum(square - mean**2, 0) / depth) / (high - low)

    if links is None and cells.n_cells >= _MIN_CELLS_TO_SMOOTH:
        links = _own_links(cells, weights)
    if links is not None:
        values = smooth(values, noise, links)
    scored = values[~np.isnan(values[:, 0])]
    varies = len(scored) > 2 and np.ptp(scored, axis=0).all()
    r2 = float(np.asarray(np.corrcoef(scored.T))[0, 1] ** 2) if varies else np.nan
    return CellScores(values[:, 0], r2)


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


def _cell_sums(counted: np.ndarray, log_base: float, factors: np.ndarray, chunk: csr_array) -> np.ndarray:
    chance, depth = detection(chunk, counted, log_base, MOLECULES)
    return np.vstack([_three_sums(*_parts(chance), factors), depth])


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
    sizes = np.bincount(group[~np.isnan(depth)], minlength=n_groups)
    present = np.flatnonzero(sizes)
    sums = np.zeros((len(present), len(weight)))
    row = np.where(np.isnan(depth), -1, present.searchsorted(group)).astype(np.int64)
    _add_contributions(*_parts(chance), weight, counted, offset, row, sums)
    return present, sums, sizes


def _parts(chance: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A CSR matrix for the kernels. Unsigned indices spare them the check for negative ones."""
    return chance.indptr.astype(np.uint64), chance.indices.astype(np.int32, copy=False).view(np.uint32), chance.data


@kernel
def _three_sums(starts: np.ndarray, columns: np.ndarray, chance: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """`(chance @ factors).T` for three columns of factors, in one pass."""
    sums = np.empty((3, len(starts) - 1))
    for cell in range(len(starts) - 1):
        first = second = third = 0.0
        for at in range(starts[cell], starts[cell + 1]):
            first += chance[at] * factors[columns[at], 0]
            second += chance[at] * factors[columns[at], 1]
            third += chance[at] * factors[columns[at], 2]
        sums[0, cell], sums[1, cell], sums[2, cell] = first, second, third
    return sums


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
