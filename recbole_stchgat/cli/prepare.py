"""Make a data set from a click log."""

import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from recbole_stchgat.cli.log_options import declare_log_options, log_options
from recbole_stchgat.cli.shared import count, positive
from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.dataset_names import BUILT_IN, atomic_file, check_name, holds_dataset
from recbole_stchgat.storage.files import refuse_unwritable

if TYPE_CHECKING:
    from recbole_stchgat.data.preparation import Summary
    from recbole_stchgat.data.split import Split

# What the published names of the Yoochoose benchmarks mean.
_PUBLISHED_SHARES = {"yoochoose1_4": 1 / 4, "yoochoose1_64": 1 / 64}


def share(text: str) -> float:
    if text.endswith("/0") or not 0 < Fraction(text) <= 1:
        raise ArgumentTypeError(f"must be a share such as 1/4, not '{text}'")
    return float(Fraction(text))


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("log", type=Path, metavar="LOG", help="delimited text, plain or compressed, or Parquet")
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
        log.resolve() for log in (options.log, options.test_log) if log
    ):
        raise UserError(
            f"Preparing would replace the log {atomic_file(folder)}. Choose another --name."
        )
    if holds_dataset(folder) and not options.overwrite:
        raise UserError(
            f"{folder} already holds a data set. Choose another --name, or add --overwrite."
        )
    from recbole_stchgat.data.preparation import Summary
    from recbole_stchgat.storage.prepared import save_split

    summary = Summary()
    save_split(folder, _split(options, summary), summary.lines)
    elsewhere = (
        ""
        if options.data_path == Path("dataset")
        else f" --data_path={shlex.quote(str(options.data_path))}"
    )
    command = f"stchgat train --dataset {shlex.quote(options.name)}{elsewhere}"
    return "\n".join([*summary.lines, f"Saved in {folder}. Next: {command}"])


def _split(options: Namespace, summary: "Summary") -> "Split":
    from recbole_stchgat.data import preparation
    from recbole_stchgat.data.logs.clicks import read_log

    log = read_log(options.log, log_options(options))
    summary.lines += log.describe()
    is_original = log.layout is not None and not options.test_log
    if options.name in BUILT_IN and log.layout is None:
        summary.lines.append(
            f"In this data path, it will stand in for the built-in {options.name}."
        )
    if (options.protocol or ("benchmark" if is_original else "leak-free")) == "benchmark":
        if options.test_log:
            raise UserError("The benchmark protocol makes its own cut. Leave out --test-log.")
        latest = options.latest_share or _PUBLISHED_SHARES.get(options.name, 1)
        return preparation.as_benchmark(
            log, options.test_days, options.min_item_clicks or 5, latest, summary
        )
    if options.latest_share:
        raise UserError("--latest-share belongs to --protocol benchmark.")
    if options.test_log:
        test_log = read_log(options.test_log, log_options(options))
        summary.lines += (f"Test log. {line}" for line in test_log.describe())
        train, (test, items) = log.sessions, preparation.join_logs(log, test_log, summary)
    else:
        (train, test), items = (
            preparation.cut_by_time(log.sessions, options.test_days, summary),
            log.items,
        )
    return preparation.leak_free(train, test, items, options.min_item_clicks or 1, summary)
