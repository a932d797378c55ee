"""Recommend the next clicks of one session, or of every session in a log."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recbole_stchgat.cli.log_options import declare_log_options, log_options
from recbole_stchgat.cli.shared import count, declare_model
from recbole_stchgat.cli.terminal import one_cell, printable, standard_output
from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.files import refuse_unwritable

if TYPE_CHECKING:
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
    add("--exclude-clicked", action="store_true", help="leave out the session's own items")
    add("--allow", type=Path, metavar="FILE", help="recommend only these ids, one per line")
    add("--deny", type=Path, metavar="FILE", help="never recommend these ids, one per line")
    add("--explain", action="store_true", help="with --items: show what lifted each item")
    add("--no-rerank", action="store_true", help="score with the network alone")
    add(
        "--output",
        type=Path,
        metavar="FILE",
        help="with --sessions: .csv or .parquet (default: print CSV)",
    )
    add("--overwrite", action="store_true", help="replace the output file")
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
    allow, deny = (_read_ids(path, options.encoding) for path in (options.allow, options.deny))
    from recbole_stchgat.serving.recommender import Recommender

    recommender = Recommender.load(options.folder, not options.no_rerank, model=options.model)
    for path, ids in ((options.allow, allow), (options.deny, deny)):
        if ids and (unknown := recommender.vocabulary.number(ids)[1]):
            if len(unknown) == len(set(ids)) and "," in unknown[0]:
                raise UserError(f"{path} must hold one id per line, not '{unknown[0][:40]}'.")
            logger.warning("%s: %s", path, _unknown(unknown))
    filters = {"exclude_clicked": options.exclude_clicked, "allow": allow, "deny": deny or ()}
    return (_one_session if options.items else _whole_log)(recommender, options, filters), 0


def _read_ids(path: Path | None, encoding: str) -> list[str] | None:
    if path is None:
        return None
    try:
        lines = path.read_text(encoding).lstrip("\ufeff").splitlines()
    except (OSError, UnicodeError, LookupError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(f"Cannot read {path} as a list of ids, one per line: {cause}.") from error
    return [line.strip().strip('"') for line in lines if line.strip()]


def _unknown(names: list[str]) -> str:
    listing = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
    items = "item" if len(names) == 1 else "items"
    return f"skipped {len(names):,} {items} that the model does not know: {listing}"


def _one_session(recommender: "Recommender", options: Namespace, filters: dict[str, Any]) -> str:
    times = options.times and _parse_times(options.times, options.time_format)
    result = recommender.recommend(options.items, options.k, times=times, **filters)
    if result.unknown:
        logger.warning("--items: %s", _unknown(list(result.unknown)))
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
        for kind, lifts in vars(why[item]).items() if why else ():
            lines += [f"    {kind}: {_strongest(lifts)}"] * bool(lifts)
    return "\n".join(lines)


def _parse_times(texts: list[str], time_format: str | None) -> list[float]:
    import numpy as np
    import pyarrow as pa

    from recbole_stchgat.data.logs.times import parse_times

    seconds = parse_times(pa.chunked_array([texts]), time_format)
    if np.isnan(seconds).any():
        raise UserError(
            f"Cannot read '{texts[np.isnan(seconds).argmax()]}' as a time. Give --time-format."
        )
    return list(seconds)


def _strongest(lifts: Mapping[str, float]) -> str:
    ranked = sorted(lifts.items(), key=lambda pair: -pair[1])
    return ", ".join(f"{name} {lift:+.2f}" for name, lift in ranked[:5])


def _whole_log(recommender: "Recommender", options: Namespace, filters: dict[str, Any]) -> str:
    from recbole_stchgat.serving.recommendations import write_csv, write_table

    results = recommender.recommend_each(
        options.sessions, options.k, log_options=log_options(options), **filters
    )
    if options.output is None:
        with standard_output() as out:
            write_csv(results, out, printable if out.isatty() else str)
        return ""
    write_table(results, options.output)
    return f"Wrote the recommendations to {options.output}."
