"""How often simulated single populations are split or get a gap, and simulated types do. Takes no arguments."""

from collections.abc import Callable

import numpy as np
from labelled import blind
from scipy.stats import ortho_group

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


def fork(rng: Generator, n: int) -> np.ndarray:
    angle, length = 2 * np.pi / 3 * rng.integers(3, size=n), rng.uniform(0, 10, n)
    return along_first(rng, length * np.cos(angle), length * np.sin(angle))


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
    "The same, rotated as by a PCA": lambda rng, n: sparse_panel(rng, n) @ ortho_group.rvs(25, random_state=rng),
    "20 markers with 15% dropout": dropout,
    "Even gradient, 15 SD long": lambda rng, n: along_first(rng, rng.uniform(0, 15, n)),
    "Even gradient, 40 SD long": lambda rng, n: along_first(rng, rng.uniform(0, 40, n)),
    "A quarter of the cells in a flat tail of 8 SD": lambda rng, n: along_first(
        rng, rng.uniform(0, 8, n) * (np.arange(n) % 4 == 0)
    ),
    "The same, 16 SD": lambda rng, n: along_first(rng, rng.uniform(0, 16, n) * (np.arange(n) % 4 == 0)),
    "Square, in 2 dimensions": lambda rng, n: rng.random((n, 2)),
    "Ring of radius 3 SD": lambda rng, n: ring(rng, n, 3),
    "Ring of radius 6 SD": lambda rng, n: ring(rng, n, 6),
    "Fork with three arms of 10 SD": fork,
}


def run(points: np.ndarray) -> tuple[bool, bool, bool]:
    """Whether there are several types, several states, and a gap at either level."""
    sr.tl.robustness(adata := blind(points), n_jobs=1)
    verdicts = [
        verdict for level in ("default", "fine") for verdict in sr.get.boundaries_df(adata, level=level)["verdict"]
    ]
    return adata.obs["robustness"].nunique() > 1, adata.obs["robustness_fine"].nunique() > 1, "gap" in verdicts


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print("population | split into types | into states | with a gap")
    for name, make in POPULATIONS.items():
        rates = np.mean([run(make(rng, n)) for n in SIZES for _ in range(REPEATS)], axis=0)
        print(name, *(f"{rate:.0%}" for rate in rates), sep=" | ", flush=True)
    print("two types of n cells: runs of 10 with a gap, at 4, 6 and 10 SD")
    for n in 10, 30, 100, 1000:
        found = [sum(run(along_first(rng, np.repeat([0, gap], n)))[2] for _ in range(10)) for gap in (4, 6, 10)]
        print(n, *found, sep=" | ")
