"""Telling from a sample of cells whether expression values are counts, logged or scaled."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

Unit = Literal["logged", "counts", "scaled"]

#: The `log_base` of values that were not logged.
LINEAR = 0.0
_BASES = (LINEAR, 1.0, float(np.log(2)), float(np.log(10)))
# No logged value is above the first, and no natural log of a part per million above the second.
_LARGEST_LOG, _LARGEST_NATURAL_LOG = 30, 14
_LARGEST_CYCLE = 50  # qPCR cycles are logs too
_CELLS = 40
# Cells that were normalised to one total differ by less than this share.
_SAME_TOTAL = 0.02


class Reading(NamedTuple):
    """What a matrix holds."""

    #: `"counts"` stands for any values in proportion to molecules, such as fractional counts or TPM.
    unit: Unit
    #: The natural log of the base to which values were logged after adding 1.
    log_base: float = LINEAR
    #: False if neither the values nor a record show the unit, so that the fields above are a guess.
    is_known: bool = True

    @classmethod
    def of_base(cls, log_base: float, is_known: bool = True) -> "Reading":
        return cls("counts" if log_base == LINEAR else "logged", log_base, is_known)


def read_unit(cells: csr_array, recorded: float | None = None) -> Reading:
    """The unit of a sample of finite cells. `recorded` is the `log_base` to take if the values allow several.

    In the right unit, a cell's two lowest values are one molecule and two, or all cells have the same total.
    """
    values = cells.data
    if (values < 0).any():
        return Reading("scaled")
    if (values == np.round(values)).all():
        return Reading("counts")
    rows = [row[row > 0].astype(float) for row in np.split(values, cells.indptr[1:-1]) if row.any()]
    rows = rows[:: -(-len(rows) // _CELLS)]
    bases = _BASES if values.max() <= _LARGEST_LOG else _BASES[:1]
    lowest, is_discrete = _lowest_pairs(rows)
    misfit = {base: _misfit(lowest, base) for base in (*bases, *([recorded] if recorded and bases[1:] else []))}
    best, second = sorted([*misfit.values(), np.inf])[:2]
    if best < 0.002 and second > 3 * best + 1e-4:  # values near zero fit every unit
        return Reading.of_base(min(misfit, key=misfit.__getitem__))

    spread = {base: _spread([_unlog(row, base) for row in rows]) for base in misfit}
    if min(spread.values()) < _SAME_TOTAL:
        base = min(spread, key=spread.__getitem__)
    elif _has_unit_variance(cells):
        return Reading("scaled")
    elif len(bases) == 1:
        base = LINEAR
    elif recorded:
        base = recorded
    else:
        return Reading.of_base(_BASES[1] if values.max() <= _LARGEST_NATURAL_LOG else _BASES[2], is_known=False)
    # Logs that were normalised again have equal totals too, and square roots can be as large as counts.
    is_proportional = misfit[base] < 0.01 if is_discrete else _has_abundant_genes(rows, base)
    return Reading.of_base(base, is_proportional and _spread([row**2 for row in rows]) > _SAME_TOTAL / 20)


def looks_like_counts(cells: np.ndarray | csr_array) -> bool:
    """Whether some cells, a few hundred at most, hold counts or other values that still need to be logged."""
    sample = csr_array(cells, dtype=np.float32)
    largest = sample.data.max(initial=0)
    if largest <= 1 or not np.isfinite(sample.data).all():
        return False
    reading = read_unit(sample)
    return bool(reading.unit == "counts" and (reading.is_known or largest > _LARGEST_CYCLE))


def are_centred_logs(cells: csr_array) -> bool:
    """Whether these are log ratios, as from qPCR, which vary far more than scaled values or residuals do."""
    return bool((cells.data < 0).any() and np.median(_variance(cells)) > 3)


def _unlog(values: np.ndarray, log_base: float) -> np.ndarray:
    return np.expm1(values * log_base) if log_base else values


def _lowest_pairs(rows: list[np.ndarray]) -> tuple[np.ndarray, bool]:
    """Each cell's two lowest values, and whether the lowest is as common as single molecules are."""
    pairs, shares = [], []
    for row in rows:
        values, times = np.unique(row, return_counts=True)
        usual = np.flatnonzero(times >= 0.05 * times.max())  # passes over the odd fractional count
        if len(usual) > 1:
            pairs.append(values[usual[:2]])
            shares.append(times[usual[0]] / len(row) if times[usual[0]] > 1 else 0)
    return np.reshape(pairs, (-1, 2)), bool(shares and np.median(shares) > 0.1)


def _misfit(pairs: np.ndarray, log_base: float) -> float:
    """How far the pairs are from 1 to 2 in this unit."""
    return float(np.median(np.abs(np.divide(*_unlog(pairs, log_base).T) - 0.5))) if len(pairs) else np.inf


def _spread(rows: list[np.ndarray]) -> float:
    return float(np.std(np.log([row.sum() for row in rows]))) if len(rows) > 2 else np.inf


def _has_abundant_genes(rows: list[np.ndarray], log_base: float) -> bool:
    """Whether a cell's top gene has ten times the molecules of its median gene, which a log would have hidden."""
    return bool(np.median([np.divide(*_unlog(np.array([row.max(), np.median(row)]), log_base)) for row in rows]) > 10)


def _variance(cells: csr_array) -> np.ndarray:
    return (cells * cells).mean(axis=0) - cells.mean(axis=0) ** 2


def _has_unit_variance(cells: csr_array) -> bool:
    """Whether genes were divided by their spread without being centred. Otherwise rarely seen genes vary less."""
    seen = np.bincount(cells.indices, minlength=cells.shape[1]) >= 3
    return bool(seen.any() and np.mean(np.abs(_variance(cells)[seen] - 1) < 0.5) > 0.6)
