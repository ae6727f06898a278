"""Checks on public arguments. Each error names the argument, the value received and what would work."""

from collections.abc import Collection, Iterable
from itertools import islice
from numbers import Integral, Real

import numpy as np

Seed = int | np.random.Generator | np.random.SeedSequence | None


def listing(values: Iterable[object], limit: int = 10) -> str:
    """The first few values, for a message."""
    shown = [repr(str(value)) for value in islice(values, limit + 1)]
    return ", ".join(shown[:limit]) + (", ..." if len(shown) > limit else "") or "none"


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"`{name}` must be one of {listing(choices)}, not {value!r}.")


def check_probability(name: str, value: object, below: float = 1) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < below:
        raise ValueError(f"`{name}` must be a number above 0 and below {below}, not {value!r}.")


def check_count(name: str, value: object, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"`{name}` must be a whole number of {minimum} or more, not {value!r}.")


def check_key(name: str, value: object) -> None:
    """Refuse a key under which results could not be saved."""
    if not isinstance(value, str) or not value or "/" in value:
        raise ValueError(f"`{name}` must be a name without '/', which h5ad and zarr cannot save, not {value!r}.")


def as_seed(rng: Seed) -> int:
    """An integer that can be stored and that repeats the run when passed as `rng`."""
    if isinstance(rng, Integral) and 0 <= int(rng) < 2**63:
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(2**63))
    except (TypeError, ValueError):
        raise ValueError(f"`rng` must be a non-negative integer, a numpy Generator or None, not {rng!r}.") from None


def as_n_jobs(n_jobs: int | None) -> int:
    """`n_jobs` for joblib: None means every core, and negative values count back from there."""
    if n_jobs is None:
        return -1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"`n_jobs` must be None for every core, or a non-zero whole number, not {n_jobs!r}.")
    return int(n_jobs)
