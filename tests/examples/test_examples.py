"""The demo and the examples run from start to end, and print the figures that they should."""

import doctest
import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from PIL import Image
from support.files import DATA, TESTS

import separatrix as sx
from separatrix.__main__ import main

# R's test errors on spam, each the mean of five splits into 75 and 25 per cent.
R_TEST_ERRORS = {
    "Linear": 0.108,
    "Logistic": 0.074,
    "Tree": 0.092,
    "Boosted tree": 0.047,
    "Neural8": 0.070,
    "SVM": 0.070,
    "Neural4": 0.064,
    "Random forest": 0.049,
}


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setenv("MPLBACKEND", "Agg")
        monkeypatch.setattr(sys, "argv", [name, "--out", str(tmp_path), *arguments])
        runpy.run_path(str(TESTS.parent / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_demo_repeats_the_lectures_figures(tmp_path, capsys):
    main(["--report", str(tmp_path / "spam.html")])
    printed = capsys.readouterr().out
    for expected in ("instruction set: ", "37 leaves", r"2670 +118", r"134 +1679", "-1304.52"):
        assert re.search(expected, printed), expected
    cv_error = float(re.search(r"null error = .* = (.*)", printed)[1])
    assert cv_error == pytest.approx(0.0815, abs=0.008)  # the lecture's folds were other ones
    assert "Not fitted" not in printed
    closing = printed.partition("lecture_train")[2]
    for method, in_r in R_TEST_ERRORS.items():
        ours = float(re.search(rf"^{method} +(.*)", closing, re.MULTILINE)[1].split()[3])
        assert in_r - 0.02 < ours <= in_r + 0.01, method  # splits differ by up to 0.008
    assert "Random forest" in (tmp_path / "spam.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("path", [".", "nowhere/spam.html"])
def test_the_demo_refuses_a_report_it_cannot_write_before_it_starts(path, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["--report", str(tmp_path / path)])
    printed = capsys.readouterr()
    assert not printed.out
    assert "a folder that exists" in printed.err


def test_the_lectures(run_example, tmp_path):
    has_digits = all((DATA / f"zip.{part}.gz").exists() for part in ("train", "test"))
    printed = run_example("lectures.py", *(["--digits", str(DATA)] if has_digits else []))
    assert "training error 0.0268" in printed
    assert re.search(r"2670 +118", printed)
    assert "Not fitted" not in printed
    assert ("LDA: 230 errors" in printed) == has_digits
    assert {"tree.png", "spam.html"} <= {path.name for path in tmp_path.iterdir()}


def test_the_screening_study(run_example, tmp_path):
    printed = run_example("screening.py")
    by_the_loss, at_half = map(float, re.findall(r"Cost per patient.*: (.*)", printed))
    assert by_the_loss < 0.7 * at_half
    assert "Not fitted" not in printed
    assert (tmp_path / "comparison.html").exists()


def test_the_readme_shows_what_its_example_prints(monkeypatch, capsys):
    monkeypatch.chdir(TESTS.parent)
    readme = Path("README.md").read_text(encoding="utf-8")
    code, shown = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", readme, re.DOTALL).groups()
    plt.switch_backend("agg")
    exec(code, {})
    plt.close()
    assert capsys.readouterr().out == shown, "Run make readme."
    with Image.open("docs/readme.png") as picture:
        assert picture.info["Description"] == shown, "Run make readme."


def test_no_example_escapes_being_run():
    """The manual's build runs its Python and its `separatrix` commands."""
    pages = [path.read_text(encoding="utf-8") for path in (TESTS.parent / "docs").glob("*.md")]
    readme = (TESTS.parent / "README.md").read_text(encoding="utf-8")
    for page in (readme.replace("docs/data/", ""), *pages):
        for kind, code in re.findall(r"^```(.*?)\n(.*?)^```$", page, re.DOTALL | re.MULTILINE):
            assert kind in ("python", "sh", "text", "json") or kind.startswith("{"), code
            commands = re.findall(r"^separatrix .*", code, re.MULTILINE) if kind == "sh" else []
            assert not commands or code.startswith("separatrix "), code
            assert all(any(command in other for other in pages) for command in commands), code
    assert readme.count("```python") == 1


def test_the_examples_in_docstrings():
    runner, finder = doctest.DocTestRunner(verbose=False), doctest.DocTestFinder()
    for package in (sx, sx.datasets, sx.plot):
        for name in package.__all__:
            if callable(public := getattr(package, name)):
                for example in finder.find(public, name):
                    runner.run(example)
    assert runner.tries > 0
    assert runner.failures == 0
