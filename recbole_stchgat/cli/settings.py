"""The options and the `--KEY=VALUE` settings of the commands that train."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from recbole_stchgat.cli.shared import count
from recbole_stchgat.errors import UserError, did_you_mean
from recbole_stchgat.settings.properties import PRESETS
from recbole_stchgat.storage.dataset_names import DEFAULT_DATASET

STUDY = ("seeds", "jobs", "finished_only")
_ANY_SETTING = "Any setting can be given as --KEY=VALUE, such as --epochs=2 or --data_path=DIR."


def declare_training(parser: ArgumentParser, epilog: str) -> None:
    add = parser.add_argument
    add("--dataset", "-d", default=DEFAULT_DATASET, metavar="NAME", help="default: %(default)s")
    add("--preset", choices=PRESETS, help="the paper's model and settings, not the fast recipe")
    add("--config_files", nargs="+", action="extend", default=[], metavar="F.yaml", help="settings")
    add("--catalogue", metavar="FILE", help="item attributes, in place of the data set's own")
    parser.epilog = f"{_ANY_SETTING} {epilog}"
    parser.set_defaults(takes_settings=True)


def declare_choice_of_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        "-m",
        default="STCHGAT",
        metavar="NAME",
        help="or a baseline such as SRGNN, or a class of your own as file.py:Class",
    )


def declare_experiment(parser: ArgumentParser, epilog: str = "") -> None:
    declare_training(parser, f"{epilog} To resume or extend an experiment, repeat its command.")
    add = parser.add_argument
    add("--output", type=Path, required=True, metavar="DIR", help="for the runs and the report")
    add("--stage", choices=("valid", "test"), default="test", help="valid: never score test")


def declare_study(parser: ArgumentParser, epilog: str = "") -> None:
    declare_experiment(parser, epilog)
    add = parser.add_argument
    add("--seeds", type=count, default=1, metavar="N", help="runs per model (default: 1)")
    add("--jobs", type=count, default=1, metavar="N", help="runs at once; set --threads to suit")
    add("--finished-only", action="store_true", help="run nothing, and report what has finished")


def training_arguments(options: Namespace, *more: str) -> dict[str, Any]:
    """The library's arguments that every such command has, and those named in `more`."""
    names = ("dataset", "preset", "config_files", "output", "stage", *more)
    return {name: vars(options)[name] for name in names} | {"config_dict": _settings(options)}


def outcome(report: Any, options: Namespace) -> tuple[str, int]:
    """A study's text, and its exit status: 1 if a run failed."""
    return report.text, int(bool(report.failures) and not options.finished_only)


def _settings(options: Namespace) -> dict[str, str]:
    settings = {"catalogue": options.catalogue} if options.catalogue else {}
    remaining = list(options.rest)
    flags = [flag for flag in options.flags if flag.startswith("--")]
    while remaining:
        argument = remaining.pop(0)
        key, equals, value = argument.removeprefix("--").partition("=")
        key = key.replace("-", "_")
        if not equals and remaining and not remaining[0].startswith("--"):
            equals, value = "=", remaining.pop(0)
        if not argument.startswith("--") or not equals:
            raise UserError(
                f"'{argument}' is not understood.{did_you_mean(argument, flags)} "
                "Write settings as --KEY=VALUE."
            )
        if key != "seed" and (nearest := did_you_mean(f"--{key}", flags, cutoff=0.84)):
            raise UserError(f"There is no option '--{key}'.{nearest}")
        settings[key] = value
    return settings
