"""Measure what each part of a model is worth, and sweep its settings."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from recbole_stchgat.cli.settings import (
    STUDY,
    declare_choice_of_model,
    declare_study,
    outcome,
    training_arguments,
)
from recbole_stchgat.errors import UserError


def declare(parser: ArgumentParser) -> None:
    declare_choice_of_model(parser)
    declare_study(parser)
    parser.add_argument(
        "--variant",
        dest="variants",
        nargs="+",
        action="append",
        metavar=("NAME", "KEY=VALUE"),
        help="a row's name and the settings that it changes (default: STC-HGAT's five ablations)",
    )
    parser.add_argument(
        "--sweep",
        nargs="+",
        action="extend",
        metavar="KEY=A,B,C",
        help="with one seed each, or `none` (default with those five: max_window, "
        "contrastive_weight, spatial_layers)",
    )


def execute(options: Namespace) -> tuple[str, int]:
    from recbole_stchgat.api import ablate

    sweep = None if options.sweep is None else parse_sweeps(options.sweep)
    variants = options.variants and dict(map(_variant, options.variants))
    arguments = training_arguments(options, "model", *STUDY)
    return outcome(ablate(sweep=sweep, variants=variants, **arguments), options)


def _variant(words: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Without a name, its settings are its name."""
    changes = words if "=" in words[0] else words[1:]
    if not changes or not all("=" in change for change in changes):
        raise UserError(f"--variant takes a name and KEY=VALUE, not '{' '.join(words)}'.")
    name = " ".join(words) if "=" in words[0] else words[0]
    return name, dict(change.split("=", 1) for change in changes)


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
