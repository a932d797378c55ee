"""Measure what each part of STC-HGAT is worth, and sweep its settings."""

from argparse import ArgumentParser, Namespace

from recbole_stchgat.cli.settings import basis, declare_study
from recbole_stchgat.experiments.ablation import ablation, parse_sweeps


def declare(parser: ArgumentParser) -> None:
    declare_study(parser)
    parser.add_argument(
        "--sweep",
        nargs="+",
        action="extend",
        metavar="KEY=A,B,C",
        help="with one seed each, or `none` (default: max_window, contrastive_weight, "
        "spatial_layers)",
    )


def execute(options: Namespace) -> str:
    sweeps = None if options.sweep is None else parse_sweeps(options.sweep)
    entries = ablation(basis(options), options.seeds, sweeps)
    from recbole_stchgat.experiments.study import run_study

    return run_study("ablation", entries, options.output, options.jobs, options.finished_only)
