"""Score a saved model on a newer log."""

import json
import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from recbole_stchgat.cli.log_options import declare_log_options, log_options
from recbole_stchgat.cli.shared import (
    both_results,
    declare_model,
    metrics_table,
    unknown_targets,
)
from recbole_stchgat.errors import UserError
from recbole_stchgat.models.registry import caveat

logger = logging.getLogger(__name__)


def declare(parser: ArgumentParser) -> None:
    declare_model(parser)
    parser.add_argument(
        "--log", type=Path, required=True, help="every click after a session's first is a target"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    declare_log_options(parser)


def execute(options: Namespace) -> str:
    from recbole_stchgat.data.logs.clicks import read_log
    from recbole_stchgat.data.outliers import without_outliers
    from recbole_stchgat.data.sessions import DAY
    from recbole_stchgat.data.summary import Summary
    from recbole_stchgat.evaluation.frozen import evaluate
    from recbole_stchgat.evaluation.processes import ProcessGroup
    from recbole_stchgat.serving.recommender import Recommender

    recommender = Recommender.load(options.folder, model=options.model)
    log = read_log(options.log, log_options(options))
    logger.info("\n".join(log.describe()))
    sessions, _ = recommender.vocabulary.translate(log.sessions, log.items)
    ends = recommender.scorer.dataset.history.ends
    if ends is not None and sessions.has_times:
        # The model may have learned from these, so scoring them would flatter it.
        is_dated = not (ends % DAY).any()  # with dates alone, the whole of the last day is training
        older = int(((sessions.ends // DAY * DAY if is_dated else sessions.ends) <= ends[-1]).sum())
        sessions = sessions.between(older, len(sessions))
        if older:
            logger.warning(
                "Left out %s sessions that end within the training period.", f"{older:,}"
            )
    else:
        logger.warning("Without times, the training period cannot be left out of the log.")
    sessions = without_outliers(sessions, summary := Summary())
    for line in summary.lines:
        logger.warning(line)
    if sessions.prefix_count == 0:
        raise UserError(
            f"{options.log} has no session of two clicks or more that is newer than the model."
        )

    dataset = recommender.scorer.dataset
    rows = dataset.later(sessions, frozen_at=len(dataset.history))
    result = evaluate(recommender.scorer, rows.prefixes, ProcessGroup(), "Evaluating")
    unknown, name = result.unknown_targets, dataset.config.model_name
    label = name + caveat(name, sessions.has_times)
    if options.json:
        figures = {"test": result.final, "test_network": result.network}
        counts = {"prefixes": sessions.prefix_count, "unknown_targets": unknown}
        return json.dumps({"model": name, "label": label, **figures, **counts}, indent=2)
    table = both_results("log", result.final, result.network, recommender.scorer.head is not None)
    misses = unknown_targets(unknown, sessions.prefix_count)
    return f"{metrics_table(table)}\n{label} on {options.log}: {misses}"
