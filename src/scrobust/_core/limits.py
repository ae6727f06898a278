"""Requests that cannot fit, refused before anything is allocated."""

from joblib import effective_n_jobs

from .memory import available_bytes
from .settings import Settings
from .trees.linkage import needs_all_distances

#: Exact Ward, and average linkage under correlation, take quadratic time.
MAX_EXACT_CELLS = 300_000
#: The other exact linkages hold every distance, twice.
MAX_ALL_DISTANCES_CELLS = 50_000
#: The permutation method holds three square matrices over a node and its sibling, in each worker.
MAX_PERMUTATION_CELLS = 10_000

_WORKING_COPIES = 4  # the values, their coordinates under correlation, and the search's ordered and smoothed copies
_BYTES_PER_CELL = 350  # the neighbour graph while its communities are sought, or else the tree and its scores
#: Asking the system takes a millisecond, and Python itself needs more than this to go on.
_NEGLIGIBLE_BYTES = 20_000_000


def check_matrix(n_cells: int, n_features: int) -> None:
    need = n_cells * (_WORKING_COPIES * 4 * n_features + _BYTES_PER_CELL)
    _check_memory(
        need,
        f"Working on {n_cells:,} cells x {n_features:,} features",
        "Use an embedding (`sc.pp.pca`, then `use_rep`), or fewer genes (`mask_var`).",
    )


def check_linkage(name: str, n_leaves: int, settings: Settings) -> None:
    request = f"Exact {name} linkage of {n_leaves:,} cells"
    remedy = "Use `linkage='auto'` or `'ward_approx'`, which take near-linear time and memory."
    if needs_all_distances(name, settings):
        _check_cells(n_leaves, MAX_ALL_DISTANCES_CELLS, 8 * n_leaves**2, request, remedy)
    elif name in {"ward", "average"} and n_leaves > MAX_EXACT_CELLS:
        raise ValueError(
            f"{request} would measure about {3 * n_leaves**2:.0e} distances; the limit is {MAX_EXACT_CELLS:,} cells. "
            f"{remedy}"
        )


def check_permutation(n_cells: int, n_features: int, settings: Settings) -> None:
    workers = min(effective_n_jobs(settings.n_jobs), settings.n_draws)
    _check_cells(
        n_cells,
        MAX_PERMUTATION_CELLS,
        workers * 8 * n_cells * (3 * n_cells + 2 * n_features + 2 * settings.n_shuffles),
        f"`method='permutation'` on a merge of {n_cells:,} cells, in {workers} worker(s),",
        "Use `method='analytic'`, choose smaller nodes with `nodes=[...]`, or lower `n_jobs`.",
    )


def _check_cells(n_cells: int, limit: int, need: int, request: str, remedy: str) -> None:
    if n_cells > limit:
        raise ValueError(f"{request} would need about {need / 1e9:,.1f} GB; the limit is {limit:,} cells. {remedy}")
    _check_memory(need, request, remedy)


def _check_memory(need: int, request: str, remedy: str) -> None:
    if need > _NEGLIGIBLE_BYTES and need > (available := available_bytes()):
        raise ValueError(
            f"{request} would need about {need / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB is available. {remedy}"
        )
