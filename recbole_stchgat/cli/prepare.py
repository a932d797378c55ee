"""Make a data set from a click log."""

import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from fractions import Fraction
from pathlib import Path

from recbole_stchgat.cli.log_options import declare_log_options, log_options
from recbole_stchgat.cli.shared import count, positive

_ARGUMENTS = (
    "log name catalogue data_path test_days test_log valid_log "
    "min_item_clicks protocol latest_share overwrite"
).split()


def share(text: str) -> float:
    if text.endswith("/0") or not 0 < Fraction(text) <= 1:
        raise ArgumentTypeError(f"must be a share such as 1/4, not '{text}'")
    return float(Fraction(text))


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("log", type=Path, nargs="+", metavar="LOG", help="files, folders or archives")
    add("--name", required=True, help="what `stchgat train --dataset` will call it")
    add("--catalogue", type=Path, metavar="FILE", help="a row of attributes for each item")
    add(
        "--data_path",
        "--data-path",
        type=Path,
        default=Path("dataset"),
        metavar="DIR",
        help="default: dataset",
    )
    test = parser.add_mutually_exclusive_group().add_argument
    test(
        "--test-days",
        type=positive,
        metavar="N",
        help="the last days are test (default: to suit the log)",
    )
    test("--test-log", type=Path, nargs="+", metavar="LOG", help="a later log is test")
    add("--valid-log", type=Path, nargs="+", metavar="LOG", help="your own validation sessions")
    add(
        "--min-item-clicks",
        type=count,
        metavar="N",
        help="drop rarer items (default: 1; benchmark: 5)",
    )
    add(
        "--protocol",
        choices=("leak-free", "benchmark"),
        help="default: leak-free, but benchmark for the original Diginetica and Yoochoose files",
    )
    add("--latest-share", type=share, metavar="1/4", help="benchmark: keep this share of training")
    add("--overwrite", action="store_true", help="replace a data set of the same name")
    declare_log_options(parser)


def execute(options: Namespace) -> tuple[str, int]:
    from recbole_stchgat.api import prepare

    arguments = {name: vars(options)[name] for name in _ARGUMENTS}
    summary = prepare(**arguments, **log_options(options))
    command = ["stchgat", "train", "--dataset", options.name]
    if options.data_path != Path("dataset"):
        command.append(f"--data_path={options.data_path}")
    return f"{summary} Next: {shlex.join(command)}", 0
