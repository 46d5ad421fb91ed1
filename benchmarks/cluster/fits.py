"""The fits that are timed. Each runs in a fresh process, which starts a cluster of its own."""

import logging
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster, wait
from scipy.special import expit

import separatrix as sx
from benchmarks import data, machine
from benchmarks.cluster import traffic
from benchmarks.run import Result

LOOPBACK = "127.0.0.1"
N_WORKERS, N_COLUMNS = 2, 20
N_ROUNDS, N_LEAVES = 100, 31
N_TEST = 200_000

Risk = Callable[[pd.DataFrame], Any]  # a fitted model's probabilities of class 1


class Contender(NamedTuple):
    module: str  # imported everywhere before the clock starts
    fit: Callable[[Any, Any], Risk]
    takes_arrays: bool = False


class TooSlowError(Exception):
    pass


def _fit_ours(model: Any, X: Any, y: Any) -> Risk:
    return partial(_second_column, model.set_params(progress=False).fit(X, y))


def _fit_dask_ml(solver: str, X: Any, y: Any) -> Risk:
    from dask_ml.linear_model import LogisticRegression

    # It has no setting for no penalty. The columns share one scale, and scaling them again in
    # every pass, as it does by default, would only slow it down.
    settings = {"C": 1e12, "solver_kwargs": {"normalize": False}}
    model = LogisticRegression(solver=solver, **settings).fit(X, y)
    return partial(_linear_risk, model.coef_, model.intercept_)


def _fit_xgboost(X: Any, y: Any) -> Risk:
    from xgboost import collective
    from xgboost import dask as on_dask

    client = Client.current()
    settings = {"objective": "binary:logistic", "eta": 0.1, "tree_method": "hist", "nthread": 1}
    settings |= {"max_leaves": N_LEAVES, "max_depth": 0, "grow_policy": "lossguide"}
    matrix = on_dask.DaskQuantileDMatrix(client, X, y)
    local = collective.Config(tracker_host_ip=LOOPBACK)
    trained = on_dask.train(client, settings, matrix, N_ROUNDS, coll_cfg=local)
    return trained["booster"].inplace_predict


LOGISTIC = Contender("separatrix", partial(_fit_ours, sx.LogisticRegression()))
LDA = Contender("separatrix", partial(_fit_ours, sx.LDA()))
_BOOSTER = sx.GradientBoosting(n_estimators=N_ROUNDS, learning_rate=0.1, max_leaf_nodes=N_LEAVES)
BOOSTING = Contender("separatrix", partial(_fit_ours, _BOOSTER))
XGBOOST = {"XGBoost": Contender("xgboost.dask", _fit_xgboost)}
DASK_ML = {
    f"dask-ml, {solver}": Contender("dask_ml.linear_model", partial(_fit_dask_ml, solver), True)
    for solver in ("lbfgs", "newton", "admm")
}


def in_memory(contender: Contender, sizes: list[int], patience: float, held_out: bool) -> Result:
    """Time a fit to rows that the workers already hold, in the form that the contender wants."""
    with _cluster(contender.module) as client:
        table = _table(sizes)
        X, y = table.drop(columns="y"), table["y"]
        if contender.takes_arrays:
            X, y = X.to_dask_array(sizes), y.to_dask_array(sizes)
        X, y = dask.persist(X, y)
        wait([X, y])
        result, risk = _timed(client, partial(contender.fit, X, y), patience)
        if risk and held_out:
            result["loss"] = float(_losses(_partition((N_TEST, 0)), risk).mean())
        elif risk:
            losses = table.map_partitions(_losses, risk, meta=(None, float))
            result["loss"] = float(losses.mean().compute())
        return result | {"rows": sum(sizes), "partitions": len(sizes)}


def write_parquet(sizes: list[int], folder: Path) -> None:
    with _cluster("pyarrow"):
        _table(sizes).to_parquet(folder, write_index=False, use_dictionary=False)


def from_parquet(
    contender: Contender, files: list[Path], memory_limit: int, patience: float
) -> Result:
    with _cluster(contender.module, memory_limit) as client:
        table = dd.read_parquet(list(map(str, files)))
        X, y = table.drop(columns="y"), table["y"]
        result, _ = _timed(client, partial(contender.fit, X, y), patience)
        result |= {"client_peak": machine.peak_bytes(), "partitions": table.npartitions}
        result["worker_peak"] = max(client.run(machine.peak_bytes).values())
        return result | {"rows": len(table), "bytes": sum(file.stat().st_size for file in files)}


@contextmanager
def _cluster(module: str, memory_limit: int | None = None) -> Iterator[Client]:
    warnings.simplefilter("ignore")
    with (
        LocalCluster(
            n_workers=N_WORKERS,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=None,
            memory_limit=memory_limit,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        _load(module)
        client.run(_load, module)
        yield client


def _load(module: str) -> None:
    import_module(module)


def _timed(client: Client, work: Callable[[], Risk], patience: float) -> tuple[Result, Risk | None]:
    def give_up(*_: Any) -> None:
        raise TooSlowError

    signal.signal(signal.SIGALRM, give_up)
    try:
        with traffic.counted(client) as counts:
            signal.setitimer(signal.ITIMER_REAL, patience)
            before = time.perf_counter()
            risk = work()
            seconds = time.perf_counter() - before
            signal.setitimer(signal.ITIMER_REAL, 0)
    except TooSlowError:
        return {"stopped": patience}, None
    return {"seconds": seconds, "traffic": counts}, risk


def _table(sizes: list[int]) -> dd.DataFrame:
    seeded = [(n_rows, seed) for seed, n_rows in enumerate(sizes, 1)]
    return dd.from_map(_partition, seeded, meta=_partition((1, 0))[:0])


def _partition(rows_and_seed: tuple[int, int]) -> pd.DataFrame:
    n_rows, seed = rows_and_seed
    X, y, _, _ = data.simulated(n_rows, N_COLUMNS, n_test=0, seed=seed)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def _losses(part: pd.DataFrame, risk: Risk) -> pd.Series:
    p = np.asarray(risk(part.drop(columns="y")), dtype=np.float64)
    return pd.Series(-np.log(np.where(part["y"], p, 1 - p)))


def _second_column(model: Any, X: pd.DataFrame) -> Any:
    return model.predict_proba(X)[:, 1]


def _linear_risk(slopes: Any, intercept: float, X: pd.DataFrame) -> Any:
    return expit(X.to_numpy() @ slopes + intercept)
