"""Parallel work, expressed once: threads by default, or whichever joblib backend is active."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from contextvars import ContextVar
from enum import IntEnum, auto
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_Result = TypeVar("_Result")

_SECONDS_BEFORE_BAR = 3
_UNFINISHED_PER_THREAD = 2

_cores = cache(cpu_count)  # it reads several system files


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

    On Ctrl-C they are waited for, because a thread that is still inside BLAS crashes the process as it exits.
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
    results: Iterable[_Result]
    with serial_blas(), progress(total, label) as bar:
        try:
            if n_jobs == 1 or total <= 1:
                results = (function(*task) for task in tasks)
            elif local or isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend):
                n_threads = n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
                results = _on_threads(batch, function, tasks, n_threads)
            else:
                pool = Parallel(n_jobs=n_jobs, return_as="generator", batch_size=1)
                results = pool(delayed(_Batch.call)(batch, function, task) for task in tasks)
            for result in results:
                bar.update()
                yield result
        finally:
            batch.stop()


def _on_threads(
    batch: _Batch, function: Callable[..., _Result], tasks: Iterable[tuple[Any, ...]], n_threads: int
) -> Iterator[_Result]:
    """A plain pool, because joblib polls its own every 10 ms, which is longer than most tasks take."""
    in_order: deque[Future[_Result]] = deque()
    unfinished: set[Future[_Result]] = set()

    def results_until(n_unfinished: int) -> Iterator[_Result]:
        while len(unfinished) > n_unfinished:
            for future in wait(unfinished, return_when=FIRST_COMPLETED).done:
                future.result()  # an error need not wait for the tasks before it
                unfinished.remove(future)
            checkpoint()
            while in_order and in_order[0] not in unfinished:
                yield in_order.popleft().result()

    pool = ThreadPoolExecutor(n_threads)
    try:
        for task in tasks:
            in_order.append(pool.submit(batch.call, function, task))
            unfinished.add(in_order[-1])
            yield from results_until(_UNFINISHED_PER_THREAD * n_threads - 1)
        yield from results_until(0)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def progress(total: int, label: str) -> tqdm:
    """A bar that appears only once the work has proved slow.

    `scanpy.settings.verbosity = 0` turns it off, as does tqdm's environment variable `TQDM_DISABLE=1`.
    """
    scanpy_settings = getattr(sys.modules.get("scanpy"), "settings", None)  # importing scanpy would take seconds
    options = {"disable": True} if scanpy_settings is not None and scanpy_settings.verbosity == 0 else {}
    return tqdm(total=total, desc=label, delay=_SECONDS_BEFORE_BAR, mininterval=0.5, leave=False, **options)


class Purpose(IntEnum):
    """The first key of a random stream, which keeps the streams of one run apart."""

    SILHOUETTE = auto()
    PERMUTATION = auto()
    NULL = auto()
    CURVE = auto()


def stream(seed: int, *key: int) -> np.random.Generator:
    """Random numbers that depend on what they are for, never on the thread that asks."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
