"""Make a data set from a click log."""

import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from fractions import Fraction
from pathlib import Path

from recbole_stchgat.cli.log_options import declare_log_options, log_options
from recbole_stchgat.cli.shared import count, positive
from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.dataset_names import BUILT_IN, atomic_file, check_name, holds_dataset
from recbole_stchgat.storage.files import refuse_unwritable


def share(text: str) -> float:
    if text.endswith("/0") or not 0 < Fraction(text) <= 1:
        raise ArgumentTypeError(f"must be a share such as 1/4, not '{text}'")
    return float(Fraction(text))


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("log", type=Path, nargs="+", metavar="LOG", help="files, folders or archives")
    add("--name", required=True, help="what `stchgat train --dataset` will call it")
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
    test("--test-log", type=Path, metavar="LOG", help="a later log is test")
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


def execute(options: Namespace) -> str:
    check_name(options.name)
    folder = options.data_path / options.name
    refuse_unwritable(folder, "--data_path")
    if atomic_file(folder).resolve() in (
        log.resolve() for log in (*options.log, options.test_log) if log
    ):
        raise UserError(
            f"Preparing would replace the log {atomic_file(folder)}. Choose another --name."
        )
    if holds_dataset(folder) and not options.overwrite:
        raise UserError(
            f"{folder} already holds a data set. Choose another --name, or add --overwrite."
        )
    from recbole_stchgat.data.preparation import prepare_split
    from recbole_stchgat.storage.prepared import save_split

    names = ("name", "test_days", "test_log", "min_item_clicks", "protocol", "latest_share")
    arguments = {name: getattr(options, name) for name in names}
    split, lines = prepare_split(options.log, log_options(options), **arguments)
    if options.name in BUILT_IN:
        lines.append(f"In this data path, it will stand in for the built-in {options.name}.")
    save_split(folder, split, lines)
    elsewhere = (
        ""
        if options.data_path == Path("dataset")
        else f" --data_path={shlex.quote(str(options.data_path))}"
    )
    command = f"stchgat train --dataset {shlex.quote(options.name)}{elsewhere}"
    return "\n".join([*lines, f"Saved in {folder}. Next: {command}"])
