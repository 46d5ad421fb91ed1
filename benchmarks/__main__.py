"""Time separatrix beside the peers that are installed, and update docs/performance.md."""

import argparse

from benchmarks import page, scaling
from benchmarks.speed import run_workload
from benchmarks.workloads import WORKLOADS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        default=["speed", "large", "small"],
        help="speed, large or small, each of which rewrites its table; or the start of workloads' "
        f"names, which are only printed: {', '.join(WORKLOADS)}",
    )
    for part in parser.parse_args().parts:
        if part == "speed":
            page.write_speed([outcome for key in WORKLOADS if (outcome := run_workload(key))])
        elif part == "large":
            page.write_table(part, scaling.large_fits())
        elif part == "small":
            page.write_table(part, scaling.small_calls())
        elif keys := [key for key in WORKLOADS if key.startswith(part)]:
            for key in keys:
                run_workload(key)
        else:
            parser.error(f"no workload's name starts with {part!r}")


if __name__ == "__main__":
    main()
