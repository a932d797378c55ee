"""Recommend the next clicks of one session, or of every session in a log."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from recbole_stchgat.cli.lists import check_output, declare_output, write_lists
from recbole_stchgat.cli.log_options import declare_log_options, log_options
from recbole_stchgat.cli.shared import (
    assignment,
    count,
    declare_exact,
    declare_filters,
    declare_model,
    filters,
)
from recbole_stchgat.cli.terminal import one_cell
from recbole_stchgat.errors import UserError

if TYPE_CHECKING:
    from recbole_stchgat.serving.recommendations import Recommendations
    from recbole_stchgat.updating.recommender import Recommender

logger = logging.getLogger(__name__)
_OF_ONE_SESSION = ("explain", "times", "events", "user", "context")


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
    add("--events", nargs="+", metavar="TYPE", help="with --items: each click's event type")
    add("--user", metavar="ID", help="with --items: the visitor")
    add("--context", type=assignment, nargs="+", default=[], metavar="NAME=VALUE", help="likewise")
    add("-k", type=count, default=20, help="items per session (default: %(default)s)")
    add(
        "--explain",
        action="store_true",
        help="with --items: show where each item came from, and what lifted it",
    )
    add("--no-rerank", action="store_true", help="score with the network alone")
    declare_exact(parser)
    declare_output(parser)
    declare_filters(parser)
    declare_log_options(parser)


def execute(options: Namespace) -> tuple[str, int]:
    if options.sessions and (given := [name for name in _OF_ONE_SESSION if vars(options)[name]]):
        raise UserError(f"--{given[0]} is for one session, given with --items.")
    if options.items and options.output:
        raise UserError("--output goes with --sessions.")
    check_output(options)
    from recbole_stchgat.updating.recommender import Recommender

    exact = options.exact or bool(options.items)  # one session does not pay for an index
    recommender = Recommender.load(
        options.folder, not options.no_rerank, False, options.model, exact
    )
    return (_one_session if options.items else _whole_log)(recommender, options), 0


def _one_session(recommender: "Recommender", options: Namespace) -> str:
    from recbole_stchgat.serving.inputs import parse_texts

    times = options.times and parse_texts(options.times, options.time_format)
    session = {
        "times": times,
        "events": options.events,
        "user": options.user,
        "context": dict(options.context),
    }
    result = recommender.recommend(
        options.items, options.k, **session, **filters(options), **log_options(options)
    )
    _warn_of_unknown(result.unknown)
    if any("," in name for name in result.unknown):
        logger.warning("To give several ids, put spaces between them, not commas.")
    if result.popular:
        logger.warning("No item of the session is known, so these are the recently popular items.")
    if not result:
        logger.warning("The filters leave no item to recommend.")
    why = recommender.explain(options.items, result, **session) if options.explain else {}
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
    from recbole_stchgat.serving.recommendations import NEXT_CLICKS

    unknown: dict[str, None] = {}

    def noted(result: "Recommendations") -> "Recommendations":
        unknown.update(dict.fromkeys(result.unknown))
        return result

    results = recommender.recommend_each(
        options.sessions, options.k, **filters(options), **log_options(options)
    )
    said = write_lists(map(noted, results), NEXT_CLICKS, options)
    _warn_of_unknown(unknown)
    return said
