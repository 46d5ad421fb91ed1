"""The commands' arguments and help."""

import argparse
import ast
from pathlib import Path
from typing import Any, NoReturn

import separatrix as sx
from separatrix.evaluation.measures import MEASURES

_COMMANDS = {
    "compare": (
        "rank every family of models on a file",
        "separatrix compare loans.csv --target defaulted --drop id --report loans.html",
    ),
    "audit": (
        "look for leaks and useless columns",
        "separatrix audit loans.csv --target defaulted",
    ),
    "fit": (
        "fit one model, print its summary and save it",
        "separatrix fit loans.csv --target defaulted --model RandomForest --save model.npz",
    ),
    "predict": (
        "write a saved model's predictions for a file of any size",
        "separatrix predict model.npz new.parquet --id customer -o scores.csv",
    ),
    "export": (
        "write a saved model as ONNX or SQL",
        "separatrix export model.npz -o model.sql --dialect postgres --table loans",
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"separatrix: error: {message}. See {self.prog} --help.\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="separatrix",
        description="Classification from CSV and Parquet files.",
        epilog="examples:\n" + "\n".join(f"  {example}" for _, example in _COMMANDS.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"separatrix {sx.__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    compare, audit, fit, predict, export = (
        subparsers.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            epilog=f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        for name, (purpose, example) in _COMMANDS.items()
    )
    for command in (predict, export):
        command.add_argument("model", type=Path, metavar="MODEL", help="a file that fit saved")
    for command in (compare, audit, fit, predict):
        _add_file(command)
    for command in (compare, audit, fit):
        _add_roles(command)
    _add_comparing(compare)
    _add_fitting(fit)
    _add_predicting(predict)
    _add_exporting(export)
    return parser


def _add_file(command: argparse.ArgumentParser) -> None:
    command.add_argument("file", type=Path, metavar="FILE", help="Parquet by its suffix, else CSV")
    add = command.add_argument_group("reading a CSV file").add_argument
    add("--decimal", choices=".,", default=".", metavar="MARK", help="the decimal mark, . or ,")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y; by default the year is first")
    add("--missing", action="append", default=[], metavar="TEXT", help="also means missing")
    add("--encoding", choices=["utf-8", "utf-16", "latin-1"], default="utf-8")


def _add_roles(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--target", required=True, metavar="COLUMN", help="the labels to predict")
    add("--drop", action="extend", nargs="+", default=[], metavar="COLUMN", help="leave these out")
    add("--groups", metavar="COLUMN", help="rows that resampling keeps together, as a patient's")
    add("--weights", metavar="COLUMN", help="how many times each row counts")


def _add_comparing(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--report", type=Path, metavar="PATH", help="also write an HTML page")
    add("--metric", choices=["auto", *MEASURES], default="auto")
    add("--time-limit", type=float, metavar="SECONDS")
    splits = command.add_mutually_exclusive_group().add_argument
    splits("--cv", type=int, metavar="FOLDS", help="cross-validate instead of one split")
    splits("--by-time", metavar="COLUMN", help="test only on rows later than the training rows")


def _add_fitting(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--model", default="AutoBoosting", metavar="NAME", help="a class; AutoBoosting by default")
    add(
        "--set",
        type=_setting,
        action="append",
        default=[],
        dest="settings",
        metavar="NAME=VALUE",
        help="one of the model's settings, such as n_estimators=200",
    )
    add("--save", type=Path, metavar="PATH", help="where to write the model")


def _add_predicting(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("-o", "--output", type=Path, required=True, help="Parquet by its suffix, else CSV")
    add("--id", action="append", default=[], metavar="COLUMN", help="copy it to the output")
    add("--progress", action="store_true", help="show a bar even if this is no terminal")


def _add_exporting(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    output = command.add_mutually_exclusive_group(required=True).add_argument
    output("path", type=Path, nargs="?", metavar="OUTPUT", help="ends in .onnx or .sql")
    output("-o", "--output", type=Path, help="the same")
    add("--dialect", choices=["duckdb", "sqlite", "postgres"], help="of SQL; duckdb by default")
    add("--table", help="the table that SQL reads; data by default")
    add("--id", action="append", dest="keep", metavar="COLUMN", help="copy it to SQL's result")


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value
