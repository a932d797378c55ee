"""Run several models on one split, and report on them side by side."""

from argparse import ArgumentParser, Namespace
from typing import Any

from recbole_stchgat.cli.settings import declare_study, given_settings
from recbole_stchgat.errors import UserError
from recbole_stchgat.experiments.comparison import comparison, scoped
from recbole_stchgat.experiments.entries import Basis
from recbole_stchgat.training.settings import read_files


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--models",
        required=True,
        nargs="+",
        metavar="A,B,C",
        help="such as STCHGAT,STAMP,SRGNN+recipe+rerank,file.py:Class; "
        "the others are tested against the first",
    )
    declare_study(
        parser,
        "It goes to every model that has it, so --recipe=true and --rerank=true are for all that "
        "can take them. --MODEL.KEY=VALUE is for one model, and so is --MODEL.seeds=N.",
    )


def execute(options: Namespace) -> str:
    names = [name for part in options.models for name in part.split(",") if name.strip()]
    if not names:
        raise UserError("--models names no model. Give, for example, --models STCHGAT,STAMP.")
    given = given_settings(options)
    settings: dict[str, Any] = {}
    for file in options.config_files:
        settings |= scoped(read_files([file]), overridden=given)
    basis = Basis(options.dataset, options.stage, options.preset, settings | given)
    entries = comparison(basis, names, options.seeds)
    from recbole_stchgat.experiments.study import run_study

    return run_study("comparison", entries, options.output, options.jobs, options.finished_only)
