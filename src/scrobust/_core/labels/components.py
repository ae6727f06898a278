"""Fewer dimensions for wide data."""

import numpy as np

MAX_FEATURES = 100
N_COMPONENTS = 50
_SPARE_COMPONENTS = 14
_POWER_STEPS = 3


def leading_components(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The points themselves or, if they are wide, their leading principal components by subspace iteration."""
    if points.shape[1] <= MAX_FEATURES:
        return points
    mean = points.mean(axis=0, dtype=float).astype(np.float32)
    basis = rng.standard_normal((points.shape[1], N_COMPONENTS + _SPARE_COMPONENTS), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        scores = points @ basis - mean @ basis
        basis = np.linalg.qr((scores.T @ points).T - np.outer(mean, scores.sum(axis=0)))[0]
    scores = points @ basis - mean @ basis
    axes = np.linalg.eigh(scores.T.astype(float) @ scores)[1][:, -N_COMPONENTS:]
    return scores @ axes.astype(np.float32)
