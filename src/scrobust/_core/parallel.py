"""Parallel work, expressed once: joblib threads by default, or whichever joblib backend is active."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from enum import IntEnum, auto
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_Result = TypeVar("_Result")

_SECONDS_BEFORE_BAR = 3


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, which the controller must see)

    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, which keeps results equal on any number of cores and leaves the cores to our tasks."""
    return _controller().limit(limits=1, user_api="blas")


def _call(function: Callable[..., _Result], arguments: tuple[Any, ...]) -> _Result:
    with serial_blas():  # a worker process does not inherit the caller's limit
        return function(*arguments)


def run_tasks(
    function: Callable[..., _Result],
    tasks: Iterable[tuple[Any, ...]],
    *,
    total: int,
    n_jobs: int,
    label: str,
    local: bool = False,
) -> Iterator[_Result]:
    """Yield `function(*task)` for each of `total` tasks, in order.

    Tasks are drawn lazily, so a generator of large arguments holds only a few at a time. They may run in another
    process, so they must return their result and change no argument. `local` keeps them on threads of this process,
    for work that costs less than sending its input would.
    """
    with serial_blas():
        results: Iterable[_Result] = (function(*task) for task in tasks)
        if n_jobs != 1 and total > 1:
            sharing = {"require": "sharedmem"} if local else {"prefer": "threads"}
            pool = Parallel(n_jobs=n_jobs, return_as="generator", batch_size=1, **sharing)
            results = pool(delayed(_call)(function, task) for task in tasks)
        with progress(total, label) as bar:
            for result in results:
                bar.update()
                yield result


def progress(total: int, label: str) -> tqdm:
    """A bar that appears only once the work has proved slow."""
    return tqdm(total=total, desc=label, delay=_SECONDS_BEFORE_BAR, mininterval=0.5, leave=False)


class Purpose(IntEnum):
    """The first key of a random stream, which keeps the streams of one run apart."""

    SILHOUETTE = auto()
    PERMUTATION = auto()
    NULL = auto()
    CURVE = auto()


def stream(seed: int, *key: int) -> np.random.Generator:
    """Random numbers that depend on what they are for, never on the thread that asks."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
