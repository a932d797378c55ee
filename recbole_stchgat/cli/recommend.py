"""Recommend the next clicks of one session, or of every session in a log."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from recbole_stchgat.cli.log_options import declare_log_options, log_options
from recbole_stchgat.cli.shared import count, declare_filters, declare_model, filters
from recbole_stchgat.cli.terminal import one_cell, printable, standard_output
from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.files import refuse_unwritable

if TYPE_CHECKING:
    from recbole_stchgat.serving.recommendations import Recommendations
    from recbole_stchgat.serving.recommender import Recommender

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    declare_model(parser)
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source(
        "--items",
        nargs="+",
        metavar="ID",
        help="one session's clicks, oldest first",
    )
    source(
        "--sessions", type=Path, nargs="+", metavar="LOG", help="a log; its time column is optional"
    )
    add = parser.add_argument
    add("--times", nargs="+", metavar="T", help="with --items: each click's time")
    add("-k", type=count, default=20, help="items per session (default: %(default)s)")
    add(
        "--explain",
        action="store_true",
        help="with --items: show where each item came from, and what lifted it",
    )
    add("--no-rerank", action="store_true", help="score with the network alone")
    add(
        "--output",
        type=Path,
        metavar="FILE",
        help="with --sessions: .csv or .parquet (default: print CSV)",
    )
    add("--overwrite", action="store_true", help="replace the output file")
    declare_filters(parser)
    declare_log_options(parser)


def execute(options: Namespace) -> tuple[str, int]:
    if options.sessions and (options.explain or options.times):
        raise UserError("--explain and --times are for one session, given with --items.")
    if output := options.output:
        if options.items or output.suffix.lower() not in (".csv", ".parquet"):
            raise UserError("--output goes with --sessions, and must end in .csv or .parquet.")
        refuse_unwritable(output.parent, "output")
        if output.exists() and not options.overwrite:
            raise UserError(f"{output} exists. Choose another --output, or add --overwrite.")
    from recbole_stchgat.serving.recommender import Recommender

    recommender = Recommender.load(options.folder, not options.no_rerank, model=options.model)
    return (_one_session if options.items else _whole_log)(recommender, options), 0


def _one_session(recommender: "Recommender", options: Namespace) -> str:
    from recbole_stchgat.serving.inputs import parse_texts

    times = options.times and parse_texts(options.times, options.time_format)
    result = recommender.recommend(
        options.items, options.k, times=times, **filters(options), **log_options(options)
    )
    _warn_of_unknown(result.unknown)
    if any("," in name for name in result.unknown):
        logger.warning("To give several ids, put spaces between them, not commas.")
    if result.popular:
        logger.warning("No item of the session is known, so these are the recently popular items.")
    if not result:
        logger.warning("The filters leave no item to recommend.")
    why = recommender.explain(options.items, result, times=times) if options.explain else {}
    lines = []
    for item, score in result:
        lines.append(f"{one_cell(item)}\t{score:.4f}" + "\tpopular" * result.popular)
        if item in why:
            reasons = {
                "sources": ", ".join(why[item].sources),
                "clicks": _strongest(why[item].clicks),
                "signals": _strongest(why[item].signals),
            }
            lines += [f"    {kind}: {text}" for kind, text in reasons.items() if text]
    return "\n".join(lines)


def _warn_of_unknown(names: Collection[str]) -> None:
    from recbole_stchgat.data.summary import counted, listed

    if names:
        how_many, some = counted(len(names), "clicked item"), listed(list(names), 5)
        logger.warning("The model has never met %s: %s.", how_many, some)


def _strongest(lifts: Mapping[str, float]) -> str:
    ranked = sorted(lifts.items(), key=lambda pair: -pair[1])
    return ", ".join(f"{name} {lift:+.2f}" for name, lift in ranked[:5])


def _whole_log(recommender: "Recommender", options: Namespace) -> str:
    from recbole_stchgat.serving.recommendations import write_csv, write_table

    results = _watched(
        recommender.recommend_each(
            options.sessions, options.k, **filters(options), **log_options(options)
        )
    )
    if options.output is None:
        with standard_output() as out:
            write_csv(results, out, printable if out.isatty() else str)
        return ""
    write_table(results, options.output)
    return f"Wrote the recommendations to {options.output}."


def _watched(results: Iterable["Recommendations"]) -> Iterator["Recommendations"]:
    """Shows the progress, and at the end the unknown items."""
    from tqdm import tqdm

    unknown: dict[str, None] = {}
    for result in tqdm(results, "Recommending", unit=" sessions", leave=False, disable=None):
        unknown |= dict.fromkeys(result.unknown)
        yield result
    _warn_of_unknown(unknown)
