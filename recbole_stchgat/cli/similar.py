"""List the items that are most like some items, or like each item."""

from argparse import ArgumentParser, Namespace

from recbole_stchgat.cli.lists import check_output, declare_output, write_lists
from recbole_stchgat.cli.shared import count, declare_exact, declare_filters, declare_model, filters
from recbole_stchgat.cli.terminal import one_cell


def declare(parser: ArgumentParser) -> None:
    declare_model(parser)
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source("--items", nargs="+", metavar="ID", help="each of them gets a list")
    source("--all", action="store_true", help="every item that the model knows")
    parser.add_argument("-k", type=count, default=20, help="neighbours per item (default: 20)")
    declare_exact(parser)
    declare_output(parser)
    declare_filters(parser, of_a_session=False)


def execute(options: Namespace) -> tuple[str, int]:
    check_output(options)
    from recbole_stchgat.serving.recommendations import NEIGHBOURS
    from recbole_stchgat.updating.recommender import Recommender

    recommender = Recommender.load(
        options.folder, model=options.model, exact=options.exact or bool(options.items)
    )
    results = recommender.similar_each(options.items, options.k, **filters(options))
    if options.output is None and options.items and len(options.items) == 1:
        return "\n".join(f"{one_cell(item)}\t{score:.4f}" for item, score in next(results)), 0
    return write_lists(results, NEIGHBOURS, options), 0
