"""The speed table and chart of docs/performance.md, and their digest in the README."""

from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

from benchmarks import page
from benchmarks.page import rounded
from benchmarks.run import Result, Results
from benchmarks.workloads import FAMILIES, WORKLOADS

NOTABLE_ERROR = 0.01


class Outcome(NamedTuple):
    key: str
    title: str
    ours: Result
    peer_name: str
    peer: Result

    @property
    def ratio(self) -> float:
        return self.peer["seconds"] / self.ours["seconds"]

    @property
    def excess_error(self) -> float:
        return self.ours["error"] - self.peer["error"]


def write(results: Results, manual: Path, readme: Path) -> None:
    outcomes, gaps = [], []
    for key, workload in WORKLOADS.items():
        peers = results[key]["peers"]
        gaps += [
            f"{n} on `{key}` ({each['absent']})" for n, each in peers.items() if "absent" in each
        ]
        if finished := {name: each["seconds"] for name, each in peers.items() if "seconds" in each}:
            best = min(finished, key=finished.__getitem__)
            outcomes.append(Outcome(key, workload.title, results[key]["ours"], best, peers[best]))
        else:
            gaps.append(f"every peer on `{key}`, which is left out")
    missing = page.listed("These gave no time, and might have been faster:", gaps)
    page.replace(manual, "speed", page.table(_by_workload(outcomes)), missing)
    page.replace(readme, "speed", page.table(_by_family(outcomes)), _verdict(outcomes))
    _draw(outcomes, manual.with_suffix(".svg"))


def _by_workload(outcomes: list[Outcome]) -> page.Rows:
    rows = [["Workload", "Seconds", "Fastest peer", "Its seconds", "Ratio", "Error", "Its error"]]
    for each in outcomes:
        times = [rounded(each.ours["seconds"]), each.peer_name, rounded(each.peer["seconds"])]
        ratio = f"**{_ratio(each.ratio)}**" + ("" if each.ratio >= 1 else " (slower)")
        worse = " (worse)" if each.excess_error > NOTABLE_ERROR else ""
        errors = [f"{each.ours['error']:.3f}{worse}", f"{each.peer['error']:.3f}"]
        rows.append([each.title, *times, ratio, *errors])
    return rows


def _by_family(outcomes: list[Outcome]) -> page.Rows:
    rows = [["Method", "Workloads", "Times as fast", "Fastest peers"]]
    for prefix, family in FAMILIES.items():
        if members := [each for each in outcomes if each.key.startswith(f"{prefix}-")]:
            ratios = sorted(each.ratio for each in members)
            span = dict.fromkeys([_ratio(ratios[0]), _ratio(ratios[-1])])
            peers = dict.fromkeys(each.peer_name.split()[0] for each in members)
            rows.append([family, str(len(members)), " to ".join(span), ", ".join(peers)])
    return rows


def _verdict(outcomes: list[Outcome]) -> str:
    slower = [f"{o.title} ({_ratio(o.ratio)})" for o in outcomes if o.ratio < 1]
    speed = page.listed(f"Slower on {len(slower)} of the {len(outcomes)}:", slower)
    worse = sum(each.excess_error > NOTABLE_ERROR for each in outcomes)
    better = sum(each.excess_error < -NOTABLE_ERROR for each in outcomes)
    return (
        f"{speed or f'Faster on all {len(outcomes)}.'} Our test error is more than {NOTABLE_ERROR} "
        f"above that peer's on {worse or 'none'}, and as far below it on {better or 'none'}."
    )


def _ratio(ratio: float) -> str:
    """A loss gets two decimals, so that it is not rounded to 1.0."""
    return f"{ratio:.{2 if ratio < 1 else 1 if ratio < 10 else 0}f}"


def _draw(outcomes: list[Outcome], path: Path) -> None:
    figure = Figure(figsize=(9, 0.24 * len(outcomes) + 0.8), layout="constrained")
    ax = figure.subplots()
    ratios = [outcome.ratio for outcome in outcomes]
    colours = ["#0072b2" if ratio >= 1 else "#d55e00" for ratio in ratios]
    bars = ax.barh([o.title for o in outcomes], [r - 1 for r in ratios], left=1, color=colours)
    ax.bar_label(bars, [f"{_ratio(o.ratio)} ({o.peer_name})" for o in outcomes], padding=3, size=8)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xscale="log", xlabel="Times as fast as the fastest peer")
    left = 0.9 if min(ratios) >= 1 else min(ratios) / 5  # a loss has its label on the left
    ax.set(xlim=(left, 6 * max(ratios)), ylim=(len(ratios) - 0.4, -0.6))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.tick_params(axis="y", labelsize=9)
    ax.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "separatrix"}):
        figure.savefig(path, metadata={"Date": None})
