"""Where a command's table of lists goes."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from recbole_stchgat.cli.terminal import printable, standard_output
from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.files import refuse_unwritable

if TYPE_CHECKING:
    from recbole_stchgat.serving.recommendations import Layout, Recommendations


def declare_output(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", type=Path, metavar="FILE", help=".csv or .parquet (default: print CSV)")
    add("--overwrite", action="store_true", help="replace the output file")


def check_output(options: Namespace) -> None:
    if output := options.output:
        if output.suffix.lower() not in (".csv", ".parquet"):
            raise UserError("--output must end in .csv or .parquet.")
        refuse_unwritable(output.parent, "output")
        if output.exists() and not options.overwrite:
            raise UserError(f"{output} exists. Choose another --output, or add --overwrite.")


def write_lists(results: Iterable["Recommendations"], layout: "Layout", options: Namespace) -> str:
    """Returns what is left to say."""
    from tqdm import tqdm

    results = tqdm(results, "Ranking", unit=" lists", leave=False, disable=None)
    if options.output is None:
        with standard_output() as out:
            layout.write_csv(results, out, printable if out.isatty() else str)
        return ""
    layout.write(results, options.output)
    return f"Wrote the lists to {options.output}."
