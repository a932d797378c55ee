"""Write the item vectors and the table of similar items as Parquet."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from recbole_stchgat.cli.shared import count, declare_exact, declare_filters, declare_model, filters


def declare(parser: ArgumentParser) -> None:
    declare_model(parser)
    add = parser.add_argument
    add("--output", type=Path, required=True, metavar="DIR", help="the folder for the two files")
    add("--overwrite", action="store_true", help="replace files of the same names")
    add("-k", type=count, default=20, help="neighbours per item (default: %(default)s)")
    declare_exact(parser)
    declare_filters(parser, of_a_session=False)


def execute(options: Namespace) -> tuple[str, int]:
    from recbole_stchgat.updating.recommender import Recommender

    recommender = Recommender.load(options.folder, model=options.model, exact=options.exact)
    paths = recommender.export(options.output, options.k, options.overwrite, **filters(options))
    return f"Wrote {' and '.join(map(str, paths))}.", 0
