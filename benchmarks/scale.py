"""The default call beside scanpy's neighbors + leiden: time, memory and start-up.

python benchmarks/scale.py files FILE.h5ad...   real embeddings, in obsm["X_pca"]
python benchmarks/scale.py atlas N...           simulated atlases of N cells, beside Leiden and an audit
python benchmarks/scale.py memory N...          time and peak memory alone, with 30 features
python benchmarks/scale.py types N...           N types of 30 cells each
python benchmarks/scale.py start-up             importing and compiling
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import anndata as ad
import numpy as np
from atlas import RARE, atlas, seconds
from scipy.stats import gmean
from sklearn.metrics import adjusted_rand_score

import scrobust as sr

N_RARE = 200

PEAK_MEMORY = """
import resource, scrobust as sr
from atlas import atlas, seconds
sr.tl.robustness(atlas(20_000, n_features=30))
adata = atlas({n}, n_features=30)
time = seconds(lambda: sr.tl.robustness(adata))
print(f"{{time:.1f}} s, {{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f}} GB", end=", ")
print(adata.obs["robustness"].nunique(), "types")
"""
IMPORT = "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"
FIRST_CALL = """
import scrobust as sr
from atlas import atlas, seconds
adata, call = atlas(3000), sr.tl.robustness
print(seconds(lambda: call(adata)))
"""


def in_new_process(code: str, **environment: str) -> str:
    command, folder = [sys.executable, "-c", code], Path(__file__).parent
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True).strip()


def leiden(adata: ad.AnnData) -> None:
    import scanpy as sc

    sc.settings.n_jobs = os.cpu_count()
    sc.pp.neighbors(adata, use_rep="X_pca")
    sc.tl.leiden(adata, flavor="igraph", n_iterations=2)


def warm_up() -> None:
    for adata in atlas(3000), atlas(12_000):  # Leiden has one path for small data and one for large
        leiden(adata)
        sr.tl.robustness(adata)
        sr.tl.robustness(adata, "leiden", sample_key="donor")


def files(*paths: str) -> None:
    warm_up()
    ratios = {}
    for path in map(Path, paths):
        if len(points := ad.read_h5ad(path).obsm["X_pca"]) >= 1000:
            adata = ad.AnnData(obs={"cell": np.arange(len(points))}, obsm={"X_pca": points})
            ours, theirs = (seconds(partial(run, adata), 3) for run in (sr.tl.robustness, leiden))
            ratios[path.stem, len(points)] = ours / theirs
            print(f"{path.stem} | {len(points):,} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f}", flush=True)
    for name, is_large in ("below 10,000 cells", False), ("from 10,000 cells", True):
        if chosen := [ratio for (_, n), ratio in ratios.items() if (n >= 10_000) == is_large]:
            print(f"{name}: geometric mean {gmean(chosen):.2f}, worst {max(chosen):.2f}")


def atlases(*sizes: str) -> None:
    warm_up()
    print("cells | scrobust s | Leiden s | ratio | audit with 20 donors s | ARI | Leiden ARI | F1 of the rare type")
    for n in map(int, sizes):
        adata, repeats = atlas(n, n_rare=min(N_RARE, n // 100), seed=1), 3 if n <= 100_000 else 1
        ours, theirs = (seconds(partial(run, adata), repeats) for run in (sr.tl.robustness, leiden))
        audit = seconds(partial(sr.tl.robustness, adata, "leiden", sample_key="donor"), repeats)
        obs, rare = adata.obs, adata.obs["type"] == RARE
        found = obs["robustness"] == obs["robustness"][rare].mode()[0]
        f1 = 2 * (found & rare).sum() / (found.sum() + rare.sum())
        ari = [adjusted_rand_score(obs["type"], obs[key]) for key in ("robustness", "leiden")]
        figures = ours, theirs, ours / theirs, audit, *ari, f1
        print(f"{n:,}", *(f"{figure:.2f}" for figure in figures), sep=" | ", flush=True)


def memory(*sizes: str) -> None:
    for n in map(int, sizes):
        print(f"{n:,} cells: {in_new_process(PEAK_MEMORY.format(n=n))}", flush=True)


def many_types(*counts: str) -> None:
    rng = np.random.default_rng(0)
    for k in map(int, counts):
        points = rng.standard_normal((30 * k, 30)) + 3 * rng.standard_normal((k, 30)).repeat(30, axis=0)
        adata = ad.AnnData(obs={"cell": np.arange(30 * k)}, obsm={"X_pca": points.astype(np.float32)})
        time = seconds(partial(sr.tl.robustness, adata), 2)
        print(f"{k:,} types: {time:.2f} s, {adata.obs['robustness'].nunique():,} found", flush=True)


def start_up() -> None:
    ours, theirs = (
        min(float(in_new_process(IMPORT.format(name))) for _ in range(3)) for name in ("scrobust", "anndata")
    )
    print(f"import scrobust over import anndata: {ours / theirs:.2f}")
    with tempfile.TemporaryDirectory() as empty:
        first, *later = (float(in_new_process(FIRST_CALL, NUMBA_CACHE_DIR=empty)) for _ in range(3))
    print(f"first call on 3,000 cells: {first:.1f} s after installing, {min(later):.2f} s in each new process")


if __name__ == "__main__":
    commands = {"files": files, "atlas": atlases, "memory": memory, "types": many_types, "start-up": start_up}
    if not sys.argv[1:] or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
