"""The measured tables of docs/dask.md, each with its method."""

from pathlib import Path

from benchmarks import page, run
from benchmarks.cluster.fits import N_COLUMNS, N_LEAVES, N_ROUNDS, N_TEST, N_WORKERS
from benchmarks.machine import MEGABYTE
from benchmarks.methods import OURS
from benchmarks.page import rounded
from benchmarks.run import Result, Results

SAME_LOSS = 1e-6
MANY_WORKERS = 100
RACES = {"dask-logistic": "Logistic regression", "dask-boosting": "Boosting"}


def at_optimum(timing: Result, ours: Result) -> bool:
    return "loss" in timing and timing["loss"] < ours["loss"] + SAME_LOSS


def write(results: Results, root: Path) -> None:
    manual = root / "docs" / "dask.md"
    page.replace(manual, "speed", *_speed(results))
    page.replace(manual, "memory", *_memory(results["dask-parquet"]))
    page.replace(manual, "traffic", *_traffic(results))


def _speed(results: Results) -> list[str]:
    rows = [["Model", "Library", "Seconds", "Its time over ours", "Log loss"]]
    for key, title in RACES.items():
        ours = results[key]["timings"][OURS]
        for name, timing in results[key]["timings"].items():
            if "seconds" in timing:
                ratio = timing["seconds"] / ours["seconds"]
                verdict = f"**{ratio:.2f}**" + ("" if ratio >= 1 else " (we are slower)")
                loss = f"{timing['loss']:.7f}"
                if key == "dask-logistic" and not at_optimum(timing, ours):
                    verdict, loss = f"{ratio:.2f}", f"{loss} (short of the optimum)"
                figures = [rounded(timing["seconds"]), "" if name == OURS else verdict, loss]
            else:
                figures = [_unfinished(timing), "", ""]
            rows.append([title, name, *figures])
    method = (
        f"`make bench-dask` times one fit each, on a `LocalCluster` of {N_WORKERS} one-thread "
        f"workers that already hold {ours['rows']:,} simulated rows of {N_COLUMNS} columns in "
        f"{ours['partitions']} partitions. Logistic regression has no penalty, and its loss is on "
        "those rows. dask-ml gets arrays, with `normalize=False`, which spares it work; a solver "
        "is stopped once it is well behind one that reached the optimum. The boosters grow "
        f"{N_ROUNDS} trees of {N_LEAVES} leaves, binning included, and their loss is on "
        f"{N_TEST:,} other rows. {run.measured_with(results)}"
    )
    return [page.table(rows), page.wrapped(method)]


def _memory(result: Result) -> list[str]:
    rows = [["Model", "Rows", "Parquet, MB", "Seconds", "Passes"]]
    rows[0] += ["Client's peak, MB", "A worker's peak, MB"]
    for name, timings in result["fits"].items():
        for each in timings:
            size, *peaks = (
                f"{each[what] / MEGABYTE:,.0f}" for what in ("bytes", "client_peak", "worker_peak")
            )
            work = [_unfinished(each), ""]
            if "seconds" in each:
                work = [rounded(each["seconds"]), str(each["traffic"]["passes"])]
            rows.append([name, f"{each['rows']:,}", size, *work, *peaks])
    method = (
        f"Each of the {N_WORKERS} workers is limited to {result['memory_limit'] / MEGABYTE:,.0f} "
        "MB. The files are on a local disk and were just written, so the system may have them "
        "cached. A peak is the process's whole resident memory, and the client's process also "
        "runs the scheduler."
    )
    return [page.table(rows), page.wrapped(method)]


def _traffic(results: Results) -> list[str]:
    timings = {title: results[key]["timings"][OURS] for key, title in RACES.items()}
    rows = [
        ["Model", "Workers", "Passes", "Tasks", "Messages", "MB", "Steering, ms", "Whole pass, ms"]
    ]
    for title, timing in timings.items():
        counts = timing["traffic"]
        passes = counts["passes"]
        whole, steering = (
            1e3 * s / passes for s in (timing["seconds"], counts["steering_seconds"])
        )
        for n_workers, label in ((N_WORKERS, "measured"), (MANY_WORKERS, "**estimate**")):
            share = n_workers / N_WORKERS
            sent = [f"{share * counts[what] / passes:,.0f}" for what in ("tasks", "messages")]
            sent.append(rounded(share * counts["bytes"] / passes / MEGABYTE, 2))
            times = [f"{ms:,.0f}" for ms in (share * steering, max(whole, share * steering))]
            rows.append([title, f"{n_workers}, {label}", f"{passes:,}", *sent, *times])
    method = (
        "The figures after Passes are means per pass, in the fits of the speed table. A pass is "
        "one graph given to the scheduler. Messages and MB count every write on Dask's "
        "connections, heartbeats included. Steering is the CPU time of client and scheduler. "
        f"Nothing was run on {MANY_WORKERS} workers: the estimate gives each as many rows and "
        f"partitions as here, so it multiplies tasks, traffic and steering by "
        f"{MANY_WORKERS // N_WORKERS}, and lets a pass last as long as here or as its steering, "
        "whichever is longer. It leaves out the network's delay and slow workers."
    )
    return [page.table(rows), page.wrapped(method)]


def _unfinished(timing: Result) -> str:
    return f"stopped at {rounded(timing['stopped'])}" if "stopped" in timing else "failed"
