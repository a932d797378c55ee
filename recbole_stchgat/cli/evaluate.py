"""Score a saved model on a newer log."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from recbole_stchgat.cli.figures import figures_table, unknown_targets
from recbole_stchgat.cli.log_options import declare_log_options, log_options
from recbole_stchgat.cli.shared import declare_filters, declare_model, filters


def declare(parser: ArgumentParser) -> None:
    declare_model(parser)
    add = parser.add_argument
    add(
        "--log",
        type=Path,
        nargs="+",
        required=True,
        help="each click after a session's first is a target",
    )
    add("--json", action="store_true", help="print JSON instead of a table")
    add(
        "--recommendations",
        type=Path,
        metavar="FILE",
        help="another system's lists, to score beside the model's",
    )
    declare_filters(parser)
    declare_log_options(parser)


def execute(options: Namespace) -> tuple[str, int]:
    from recbole_stchgat.updating.recommender import Recommender

    recommender = Recommender.load(options.folder, model=options.model)
    result = recommender.evaluate(
        options.log,
        recommendations=options.recommendations,
        **filters(options),
        **log_options(options),
    )
    if options.json:
        return json.dumps(result, indent=2), 0
    table = figures_table(result, {"test": "log"})
    misses = unknown_targets(result["unknown_targets"], result["prefixes"])
    logs = ", ".join(map(str, options.log))
    return f"{table}\n{result['label']} on {logs}: {misses}", 0
