"""The default call beside scanpy's neighbors + leiden: time, memory, accuracy and start-up.

Usage: python benchmarks/scale.py [--sizes N ...] [LABELLED.h5ad ...]
Files given must hold obsm["X_pca"] and obs["label"]; the block-wise tree is compared with the exact one on them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import anndata as ad
import numpy as np
import scanpy as sc
from atlas import RARE, atlas, seconds
from sklearn.metrics import adjusted_rand_score

import scrobust as sr

N_RARE = 200

PEAK_MEMORY = """
import psutil, threading, time, scrobust as sr
from atlas import atlas
adata, process, peak = atlas({n}), psutil.Process(), 0
call = threading.Thread(target=sr.tl.robustness, args=[adata])
call.start()
while call.is_alive():
    peak = max(peak, process.memory_info().rss)
    time.sleep(0.005)
assert "robustness" in adata.obs
print(peak / 1e9)
"""
IMPORT = "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"
FIRST_CALL = """
import scrobust as sr
from atlas import atlas, seconds
adata = atlas(3000)
print(seconds(lambda: sr.tl.robustness(adata)))
"""


def in_new_process(code: str, **environment: str) -> float:
    command, folder = [sys.executable, "-c", code], Path(__file__).parent
    return float(subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True))


def leiden(adata: ad.AnnData) -> None:
    sc.pp.neighbors(adata, use_rep="X_pca")
    sc.tl.leiden(adata, flavor="igraph", n_iterations=2)


def beside_leiden(sizes: list[int]) -> None:
    sc.settings.n_jobs = os.cpu_count()
    for warm_up in atlas(3000), atlas(12_000):  # each side has one path for small data and one for large
        leiden(warm_up)
        sr.tl.robustness(warm_up)
    print("cells | scrobust s | Leiden s | ratio | over previous size | ARI | Leiden ARI | F1 of the rare type")
    previous = float("nan")
    for n in sizes:
        adata, repeats = atlas(n, n_rare=min(N_RARE, n // 100), seed=1), 3 if n <= 100_000 else 1
        ours = seconds(lambda adata=adata: sr.tl.robustness(adata), repeats)
        theirs = seconds(lambda adata=adata: leiden(adata), repeats)
        obs, rare = adata.obs, adata.obs["type"] == RARE
        found = obs["robustness"] == obs["robustness"][rare].mode()[0]
        f1 = 2 * (found & rare).sum() / (found.sum() + rare.sum())
        ari = [adjusted_rand_score(obs["type"], obs[key]) for key in ("robustness", "leiden")]
        figures = ours, theirs, ours / theirs, ours / previous, *ari, f1
        print(f"{n:,}", *(f"{figure:.2f}" for figure in figures), sep=" | ", flush=True)
        previous = ours


def blockwise_accuracy(files: list[Path], repeats: int = 20) -> None:
    """Ward's tree is chaotic, so the two are also compared on average, with 1% of the cells dropped at random."""
    cases = {"20,000 simulated cells": (atlas(20_000, seed=1), "type")}
    cases |= {path.stem: (ad.read_h5ad(path), "label") for path in files}
    for name, (adata, truth) in cases.items():
        rng = np.random.default_rng(0)
        samples = [adata, *(adata[rng.random(adata.n_obs) > 0.01].copy() for _ in range(repeats))]
        for linkage in "ward", "ward_approx":
            for sample in samples:
                sr.tl.robustness(sample, linkage=linkage)
            whole, *rest = (adjusted_rand_score(sample.obs[truth], sample.obs["robustness"]) for sample in samples)
            print(f"ARI on {name}, {linkage}: {whole:.3f}; resampled {np.mean(rest):.3f}, SD {np.std(rest):.3f}")


def start_up() -> None:
    ours, theirs = (min(in_new_process(IMPORT.format(name)) for _ in range(3)) for name in ("scrobust", "anndata"))
    print(f"import scrobust over import anndata: {ours / theirs:.2f}")
    with tempfile.TemporaryDirectory() as empty:
        first, *later = (in_new_process(FIRST_CALL, NUMBA_CACHE_DIR=empty) for _ in range(4))
    print(f"first call on 3,000 cells: {first:.1f} s after installing, {min(later):.2f} s in each new process")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--sizes", type=int, nargs="+", default=[3000, 20_000, 100_000, 1_000_000])
    arguments = parser.parse_args()
    start_up()
    blockwise_accuracy(arguments.files)
    largest = max(arguments.sizes)
    print(f"peak memory of the process at {largest:,} cells: {in_new_process(PEAK_MEMORY.format(n=largest)):.2f} GB")
    beside_leiden(arguments.sizes)
