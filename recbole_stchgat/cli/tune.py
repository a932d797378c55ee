"""Search for a model's best settings on validation, and score test once."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from recbole_stchgat.cli.settings import basis, declare_choice_of_model, declare_experiment
from recbole_stchgat.cli.shared import count
from recbole_stchgat.experiments.plan import ALGORITHMS, DEFAULT_TRIALS, Plan


def declare(parser: ArgumentParser) -> None:
    declare_choice_of_model(parser)
    declare_experiment(parser)
    add = parser.add_argument
    add("--params_file", type=Path, metavar="F", help="the space, in RecBole's format")
    add("--algo", choices=ALGORITHMS, default=ALGORITHMS[0], help="default: %(default)s")
    add("--max_evals", type=count, metavar="N", help=f"default: {DEFAULT_TRIALS}, or a whole grid")


def execute(options: Namespace) -> str:
    request = basis(options).request(options.model, {})
    plan = Plan.checked(request, options.params_file, options.algo, options.max_evals)
    from recbole_stchgat.experiments.tuning import tune

    return tune(plan, options.output)
