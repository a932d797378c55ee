"""Measure what each part of STC-HGAT is worth, and sweep its settings."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from recbole_stchgat.cli.settings import STUDY, declare_study, outcome, training_arguments
from recbole_stchgat.errors import UserError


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


def execute(options: Namespace) -> tuple[str, int]:
    from recbole_stchgat.api import ablate

    sweep = None if options.sweep is None else parse_sweeps(options.sweep)
    return outcome(ablate(sweep=sweep, **training_arguments(options, *STUDY)), options)


def parse_sweeps(texts: Sequence[str]) -> dict[str, list[Any]]:
    """
    >>> parse_sweeps(["max_window=1,2", "negatives=512,~"]), parse_sweeps(["none"])
    ({'max_window': [1, 2], 'negatives': [512, None]}, {})
    """
    from recbole_stchgat.settings.text import parse_text

    sweeps: dict[str, list[Any]] = {}
    for text in texts:
        key, _, listed = text.partition("=")
        values = parse_text(listed if listed.startswith("[") else f"[{listed}]")
        if values and isinstance(values, list):
            sweeps.setdefault(key.strip(), []).extend(values)
        elif text.lower() != "none":
            raise UserError(f"--sweep takes KEY=A,B,C or none, not '{text}'.")
    return sweeps
