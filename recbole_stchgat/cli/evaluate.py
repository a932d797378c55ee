"""Score a saved model on a newer log."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from recbole_stchgat.cli.log_options import declare_log_options, log_options
from recbole_stchgat.cli.shared import both_results, declare_model, unknown_targets
from recbole_stchgat.cli.terminal import metrics_table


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
    declare_log_options(parser)


def execute(options: Namespace) -> tuple[str, int]:
    from recbole_stchgat.serving.recommender import Recommender

    recommender = Recommender.load(options.folder, model=options.model)
    result = recommender.evaluate(options.log, **log_options(options))
    if options.json:
        return json.dumps(result, indent=2), 0
    table = both_results("log", result["test"], result["test_network"], result["reranked"])
    misses = unknown_targets(result["unknown_targets"], result["prefixes"])
    logs = ", ".join(map(str, options.log))
    return f"{metrics_table(table)}\n{result['label']} on {logs}: {misses}", 0
