"""Running measures one by one, keeping each result as it comes, and then writing the pages."""

import argparse
import json
import shutil
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import machine
from benchmarks.page import ROOT, listed

Result = dict[str, Any]
Results = dict[str, Result]
Measure = Callable[[int], Result]  # given the number by which to divide its rows

KEPT = ROOT / "build" / "bench"
QUICK_DIVISOR = 20


def main(
    program: str, measures: dict[str, Measure], write: Callable[[Results, Path], None]
) -> None:
    parser = argparse.ArgumentParser(
        prog=f"python -m {program}",
        description=f"Each result is kept in {KEPT}. Once all are there, the pages are rewritten.",
    )
    parser.add_argument("names", nargs="*", help=f"the start of any of {', '.join(measures)}")
    parser.add_argument("--missing", action="store_true", help="run only what has no kept result")
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"a trial on 1/{QUICK_DIVISOR} of the rows, which writes copies of the pages",
    )
    options = parser.parse_args()
    for name in options.names:
        if not any(key.startswith(name) for key in measures):
            parser.error(f"no workload's name starts with {name!r}")
    folder = KEPT / "quick" if options.quick else KEPT
    folder.mkdir(parents=True, exist_ok=True)
    files = {key: folder / f"{key}.json" for key in measures}

    sys.stdout.reconfigure(line_buffering=True)
    machine.limit_threads()
    start = time.monotonic()
    for key, file in files.items():
        if key.startswith(tuple(options.names) or "") and not (options.missing and file.exists()):
            print(f"{time.strftime('%M:%S', time.gmtime(time.monotonic() - start))} {key}")
            _keep(measures[key], QUICK_DIVISOR if options.quick else 1, file)

    if missing := [key for key, file in files.items() if not file.exists()]:
        print("No page is written until --missing has run:", *missing)
        sys.exit(0 if options.names else 1)
    if options.quick:
        shutil.copy(ROOT / "README.md", folder)
        pages = shutil.ignore_patterns("_*", "data")
        shutil.copytree(ROOT / "docs", folder / "docs", ignore=pages, dirs_exist_ok=True)
    root = folder if options.quick else ROOT
    write({key: json.loads(file.read_text()) for key, file in files.items()}, root)
    print(f"Wrote the pages in {root}, after {(time.monotonic() - start) / 60:.1f} minutes.")


def measured_with(results: Results) -> str:
    """Every machine and version behind the results, which may come from several runs."""
    machines = sorted({result["machine"] for result in results.values()})
    versions = {each for result in results.values() for each in result.get("versions", ())}
    others = listed("Beside it:", sorted(versions, key=str.lower), ", ")
    return f"{listed('Measured with', machines)} {others}"


def _keep(measure: Measure, divisor: int, file: Path) -> None:
    file.unlink(missing_ok=True)  # an older result must not pass for this run's
    try:
        result = measure(divisor)
    except Exception:  # one failure must not cost the rest of a long run
        traceback.print_exc()
    else:
        file.write_text(json.dumps(result | {"machine": machine.description()}, indent=1))
