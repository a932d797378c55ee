"""Train a model, choose on validation, and score test."""

from argparse import ArgumentParser, Namespace
from typing import Any

from recbole_stchgat.cli.figures import figures_table, unknown_targets
from recbole_stchgat.cli.settings import (
    declare_choice_of_model,
    declare_training,
    training_arguments,
)


def declare(parser: ArgumentParser) -> None:
    declare_training(parser, "To resume a run that was stopped, repeat its command.")
    declare_choice_of_model(parser)
    add = parser.add_argument
    add("--output", metavar="DIR", help="default: a new folder under runs/")
    add(
        "--stage",
        default="test",
        help="valid: stop after validation; test (default): refit and score test; "
        "deploy: refit on every session, test included",
    )
    add("--overwrite", action="store_true", help="replace the run that the output folder holds")


def execute(options: Namespace) -> tuple[str, int]:
    from recbole_stchgat.api import run

    return _report(run(**training_arguments(options, "model", "overwrite"))), 0


def _report(result: dict[str, Any]) -> str:
    parts = {part: part for part in ("valid", "test") if result[part]}
    lines = [f"{result['label']} on {result['dataset']}", figures_table(result, parts)]
    if (first := len(result["curve"])) < result["best_epoch"]:
        lines.append(f"valid: after {first} epochs; the final model had {result['best_epoch']}.")
    for part in parts:
        counts = result[f"unknown_{part}_targets"], result["prefixes"][part]
        lines.append(f"{part}: {unknown_targets(*counts)}")
    lines.append(f"Saved in {result['output']} after {result['seconds']['total']:.0f} s.")
    return "\n".join(lines)
