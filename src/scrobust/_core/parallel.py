"""Parallel work, expressed once: joblib threads by default, or whichever joblib backend is active."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from enum import IntEnum, auto
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_Result = TypeVar("_Result")

_SECONDS_BEFORE_BAR = 3


class _SerialBlas:
    """One limit shared by all who hold it, since threads that each saved and restored their own could leave it on."""

    def __init__(self) -> None:
        import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, which the controller must see)

        self.controller, self.lock, self.holders = ThreadpoolController(), threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if self.holders == 0:
                self.limit = self.controller.limit(limits=1, user_api="blas")
            self.holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self.limit.restore_original_limits()


@cache
def serial_blas() -> AbstractContextManager[None]:
    """Hold BLAS to one thread, which keeps results equal on any number of cores and leaves the cores to our tasks."""
    return _SerialBlas()


class _Batch:
    """The tasks of one `run_tasks` call.

    joblib abandons its threads on Ctrl-C, and one that is still inside BLAS crashes the process as it exits.
    """

    def __init__(self) -> None:
        self.stopped, self.running, self.changed = False, 0, threading.Condition()

    def __reduce__(self) -> tuple[type, tuple]:
        return _Batch, ()  # another process looks after its own tasks

    def call(self, function: Callable[..., _Result], arguments: tuple[Any, ...]) -> _Result:
        with self.changed:
            self.running += 1
        token = _batch.set(self)
        try:
            checkpoint()
            with serial_blas():  # a worker process does not inherit the caller's limit
                return function(*arguments)
        finally:
            _batch.reset(token)
            with self.changed:
                self.running -= 1
                self.changed.notify_all()

    def stop(self) -> None:
        with self.changed:
            self.stopped = True
            self.changed.wait_for(lambda: self.running == 0)


_batch: ContextVar[_Batch | None] = ContextVar("batch", default=None)


def checkpoint() -> None:
    """Let a long task end early once nobody waits for its result."""
    if (batch := _batch.get()) is not None and batch.stopped:
        raise CancelledError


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
    batch = _Batch()
    with serial_blas(), progress(total, label) as bar:
        try:
            results: Iterable[_Result] = (function(*task) for task in tasks)
            if n_jobs != 1 and total > 1:
                sharing = {"require": "sharedmem"} if local else {"prefer": "threads"}
                pool = Parallel(n_jobs=n_jobs, return_as="generator", batch_size=1, **sharing)
                results = pool(delayed(_Batch.call)(batch, function, task) for task in tasks)
            for result in results:
                bar.update()
                yield result
        finally:
            batch.stop()


@contextmanager
def alongside(function: Callable[[], _Result], n_jobs: int) -> Iterator[Callable[[], _Result]]:
    """Run `function` on a thread of its own during the block, and yield what waits for its result."""
    if n_jobs == 1:
        yield function
        return
    batch = _Batch()
    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(batch.call, function, ()).result
        finally:
            batch.stop()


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
