"""Train a model, choose on validation, and score test."""

from argparse import ArgumentParser, Namespace
from typing import Any

from recbole_stchgat.cli.shared import both_results, metrics_table, unknown_targets
from recbole_stchgat.errors import UserError, did_you_mean
from recbole_stchgat.training.request import DEFAULT_DATASET, STAGES, Request
from recbole_stchgat.training.settings import PRESETS

_OPTIONS = ("dataset", "model", "preset", "config_files", "output", "stage", "overwrite")


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--dataset", "-d", default=DEFAULT_DATASET, metavar="NAME", help="default: %(default)s")
    add(
        "--model",
        "-m",
        default="STCHGAT",
        metavar="NAME",
        help="or one of RecBole's, such as SRGNN",
    )
    add(
        "--preset",
        choices=PRESETS,
        help="the paper's model and settings, instead of the fast recipe",
    )
    add("--config_files", nargs="+", action="extend", default=[], metavar="F.yaml", help="settings")
    add("--output", metavar="DIR", help="default: a new folder under runs/")
    add(
        "--stage",
        choices=STAGES,
        default="test",
        help="valid: stop after validation; test (default): refit and score test; "
        "deploy: refit on every session, test included",
    )
    add("--overwrite", action="store_true", help="replace the run that the output folder holds")
    parser.epilog = (
        "Any setting can be given as --KEY=VALUE, such as --epochs=2, --seed=7 or --data_path=DIR. "
        "To resume a run that was stopped, repeat its command."
    )


def execute(options: Namespace) -> str:
    request = Request.checked(
        options.dataset,
        options.model,
        options.preset,
        options.config_files,
        _settings(options.rest),
        options.output,
        options.stage,
        options.overwrite,
    )
    from recbole_stchgat.training.run import carry_out

    return _report(carry_out(request))


def _settings(arguments: list[str]) -> dict[str, str]:
    settings, remaining = {}, list(arguments)
    while remaining:
        argument = remaining.pop(0)
        key, equals, value = argument.removeprefix("--").partition("=")
        key = key.replace("-", "_")
        if not equals and remaining and not remaining[0].startswith("--"):
            equals, value = "=", remaining.pop(0)
        if not argument.startswith("--") or not equals:
            nearest = did_you_mean(argument, (f"--{option}" for option in _OPTIONS))
            raise UserError(
                f"'{argument}' is not understood.{nearest} Write settings as --KEY=VALUE."
            )
        if nearest := did_you_mean(key, _OPTIONS, cutoff=0.8):
            raise UserError(f"There is no option '--{key}'.{nearest}")
        settings[key] = value
    return settings


def _report(result: dict[str, Any]) -> str:
    rows = both_results("valid", result["valid"], result["valid_network"], result["reranked"])
    lines = [f"{result['model']} on {result['dataset']}, best epoch {result['best_epoch']}"]
    if result["test"]:
        rows |= both_results("test", result["test"], result["test_network"], result["reranked"])
    lines.append(metrics_table(rows))
    for part in ("valid", "test") if result["test"] else ("valid",):
        counts = result[f"unknown_{part}_targets"], result["prefixes"][part]
        lines.append(f"{part}: {unknown_targets(*counts)}")
    return "\n".join(
        [*lines, f"Saved in {result['output']} after {result['seconds']['total']:.0f} s."]
    )
