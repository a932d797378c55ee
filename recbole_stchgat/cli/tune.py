"""Search for a model's best settings on validation, and score test once."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from recbole_stchgat.cli.settings import (
    declare_choice_of_model,
    declare_experiment,
    training_arguments,
)
from recbole_stchgat.cli.shared import count


def declare(parser: ArgumentParser) -> None:
    declare_choice_of_model(parser)
    declare_experiment(parser)
    add = parser.add_argument
    add("--params_file", type=Path, metavar="F", help="the space, in RecBole's format")
    add("--algo", default="bayes", help="bayes (default), random or exhaustive")
    add("--max_evals", type=count, metavar="N", help="default: 20, or a whole grid")


def execute(options: Namespace) -> tuple[str, int]:
    from recbole_stchgat.api import tune

    return tune(**training_arguments(options, "model", "params_file", "algo", "max_evals")).text, 0
