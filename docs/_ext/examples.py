"""Runs each page's Python and `separatrix` commands, and shows what each block prints and draws."""

import contextlib
import io
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from sphinx.application import Sphinx

from separatrix._cli.main import main

BLOCK = re.compile(r"^```(python|sh(?=\nseparatrix ))\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
FIGURES = "_build/figures"


def run_commands(lines: str) -> None:
    for line in lines.splitlines():
        if main(shlex.split(line, comments=True)[1:]):
            raise RuntimeError(f"This command failed: {line}")


def run_page(app: Sphinx, page: str, source: list[str]) -> None:
    namespace: dict[str, object] = {"__name__": "__main__"}

    def with_results(block: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            if block[1] == "sh":
                run_commands(block[2])
            else:
                exec(compile(block[2], f"{page}.md", "exec"), namespace)
        shown = [block[0]]
        if text := printed.getvalue():
            shown.append(f"```text\n{text}```\n")
        for number in plt.get_fignums():
            path = f"{FIGURES}/{page}-{block.start()}-{number}.png"
            plt.figure(number).savefig(Path(app.srcdir, path), dpi=110, bbox_inches="tight")
            shown.append(f"![The figure that the example above draws]({path})\n")
        plt.close("all")
        return "\n".join(shown)

    Path(app.srcdir, FIGURES).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(Path(app.srcdir, "data"), scratch, dirs_exist_ok=True)
        source[0] = BLOCK.sub(with_results, source[0])


def setup(app: Sphinx) -> None:
    plt.switch_backend("agg")
    app.connect("source-read", run_page)
