"""How often simulated single populations are split, and simulated types found. Takes no arguments."""

from collections.abc import Callable

import numpy as np
from labelled import blind

import scrobust as sr

SIZES, REPEATS, N_FEATURES = (60, 200, 800, 3000), 25, 30
Generator = np.random.Generator


def along_first(rng: Generator, *shifts: np.ndarray) -> np.ndarray:
    points = rng.standard_normal((len(shifts[0]), N_FEATURES))
    points[:, : len(shifts)] += np.transpose(shifts)
    return points


def ring(rng: Generator, n: int, radius: float) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi, n)
    return along_first(rng, radius * np.cos(angle), radius * np.sin(angle))


def sparse_panel(rng: Generator, n: int) -> np.ndarray:
    depth = rng.lognormal(0, 0.3, (n, 1))
    return np.log1p(4 * rng.poisson(depth * rng.uniform(0.05, 1, 25)) / depth)


def dropout(rng: Generator, n: int) -> np.ndarray:
    counts = rng.poisson(rng.choice([0.5, 40], 20) * rng.lognormal(0, 0.4, (n, 20)))
    return np.arcsinh(counts * (rng.random((n, 20)) > 0.15) / 5)


POPULATIONS: dict[str, Callable[[Generator, int], np.ndarray]] = {
    "Gaussian": lambda rng, n: rng.standard_normal((n, N_FEATURES)),
    "Student's t, 5 degrees of freedom": lambda rng, n: (
        along_first(rng, np.zeros(n)) / np.sqrt(rng.gamma(2.5, 0.4, (n, 1)))
    ),
    "Gaussian, rounded to 1 SD": lambda rng, n: rng.standard_normal((n, 8)).round(),
    "Five near-copies of each cell": lambda rng, n: (
        along_first(rng, np.zeros(n // 5)).repeat(5, axis=0) + 0.01 * rng.standard_normal((n, N_FEATURES))
    ),
    "25 sparse genes": sparse_panel,
    "20 markers with 15% dropout": dropout,
    "Even gradient, 15 SD long": lambda rng, n: along_first(rng, rng.uniform(0, 15, n)),
    "Even gradient, 40 SD long": lambda rng, n: along_first(rng, rng.uniform(0, 40, n)),
    "A quarter of the cells in a flat tail of 8 SD": lambda rng, n: along_first(
        rng, rng.uniform(0, 8, n) * (np.arange(n) % 4 == 0)
    ),
    "The same, 16 SD": lambda rng, n: along_first(rng, rng.uniform(0, 16, n) * (np.arange(n) % 4 == 0)),
    "Square, in 2 dimensions": lambda rng, n: rng.random((n, 2)),
    "Ring of radius 3 SD": lambda rng, n: ring(rng, n, 3),
}


def run(points: np.ndarray) -> tuple[int, int]:
    """The number of types and of states."""
    sr.tl.robustness(adata := blind(points), n_jobs=1)
    return adata.obs["robustness"].nunique(), adata.obs["robustness_fine"].nunique()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print("population | split into types | into states")
    for name, make in POPULATIONS.items():
        split = np.mean([np.greater(run(make(rng, n)), 1) for n in SIZES for _ in range(REPEATS)], axis=0)
        print(f"{name} | {split[0]:.0%} | {split[1]:.0%}", flush=True)
    print("two types of n cells: runs of 10 that find both, at 4, 6 and 10 SD")
    for n in 10, 30, 100, 1000:
        found = [sum(run(along_first(rng, np.repeat([0, gap], n)))[0] == 2 for _ in range(10)) for gap in (4, 6, 10)]
        print(n, *found, sep=" | ")
