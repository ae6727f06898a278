import os
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError

import joblib
import pandas as pd
import pytest
import scanpy as sc
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info, threadpool_limits

import scrobust as sr
from scrobust._core import parallel
from simulate import as_adata, uneven

RUNS = {
    "blocks and null": (5000, {"linkage": "ward_approx", "n_null": 2}),
    "default": (3000, {}),
    "correlation": (2500, {"metric": "correlation"}),
    "draws": (150, {"method": "permutation", "n_draws": 8}),
}


def outcome(run, **arguments):
    n, settings = RUNS[run]
    adata = as_adata(uneven(n, 8, seed=0))
    sr.tl.robustness(adata, **settings, **arguments)
    return pd.concat([sr.get.robustness_df(adata), adata.obs["robustness"]])


@pytest.mark.parametrize("run", RUNS)
def test_results_do_not_depend_on_n_jobs(run):
    pd.testing.assert_frame_equal(outcome(run, n_jobs=3), outcome(run, n_jobs=1), check_exact=True)


def test_another_seed_gives_other_draws():
    assert not outcome("draws", rng=1)["sigma_max"].equals(outcome("draws")["sigma_max"])


def test_slow_work_shows_a_bar(monkeypatch, capsys):
    def bar():
        list(parallel.run_tasks(abs, [(1,), (2,)], total=2, n_jobs=1, label="Working"))
        return capsys.readouterr().err

    assert bar() == ""
    monkeypatch.setattr(parallel, "_SECONDS_BEFORE_BAR", 0)
    assert "Working" in bar()
    before, sc.settings.verbosity = sc.settings.verbosity, 0
    try:
        assert bar() == ""
    finally:
        sc.settings.verbosity = before


def test_the_environment_turns_bars_off():
    code = "from scrobust._core.parallel import progress; print(progress(1, '').disable)"
    environment = os.environ | {"TQDM_DISABLE": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "True"


def test_tasks_are_drawn_lazily_and_a_slow_one_holds_up_no_other():
    finished, ahead, last_done = [], [], threading.Event()

    def tasks():
        for index in range(50):
            ahead.append(index - len(finished))
            yield (index,)

    def task(index):
        assert index > 0 or last_done.wait(10)
        finished.append(index)
        if index == 49:
            last_done.set()
        return index

    assert list(parallel.run_tasks(task, tasks(), total=50, n_jobs=2, label="")) == list(range(50))
    assert max(ahead) <= 4


@pytest.mark.parametrize("order", [(True, False), (False, True)])
def test_an_interruption_stops_the_other_tasks_and_restores_blas(order):
    started, ended = threading.Event(), []

    def task(is_interrupted):
        if is_interrupted:
            started.wait(10)
            raise KeyboardInterrupt
        started.set()
        try:
            for _ in range(10_000):
                time.sleep(0.001)
                parallel.checkpoint()
        except CancelledError:
            ended.append(True)

    parallel.serial_blas()
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        with pytest.raises(KeyboardInterrupt):
            list(parallel.run_tasks(task, zip(order), total=2, n_jobs=2, label=""))
        assert ended
        assert threadpool_info() == before


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("run", ["blocks and null", "draws"])
def test_a_dask_cluster_gives_identical_results(client, run):
    def finished():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = finished()
    with joblib.parallel_config(backend="dask"):
        found = outcome(run)
    assert finished() - before >= 5
    pd.testing.assert_frame_equal(found, outcome(run), check_exact=True)


def test_a_worker_killed_mid_run_changes_nothing(client, tmp_path):
    marker = tmp_path / "killed"

    def die_at_second_draw():
        from scrobust._core.scores import permutation

        grams, calls = permutation._grams, []

        def fatal(*arguments):
            calls.append(True)
            if len(calls) == 2:
                marker.touch()
                os._exit(1)
            return grams(*arguments)

        permutation._grams = fatal

    client.run(die_at_second_draw, workers=[min(client.nthreads())])
    with joblib.parallel_config(backend="dask"):
        found = outcome("draws")
    assert marker.exists()
    pd.testing.assert_frame_equal(found, outcome("draws"), check_exact=True)
