"""Go on training a saved model, on newer logs or on its server's events."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from recbole_stchgat import api
from recbole_stchgat.cli.log_options import declare_log_options, log_options
from recbole_stchgat.cli.shared import count, declare_model


def declare(parser: ArgumentParser) -> None:
    declare_model(parser)
    source = parser.add_mutually_exclusive_group().add_argument
    source("--log", type=Path, nargs="+", help="newer clicks; they may overlap the model's")
    source(
        "--events",
        nargs="?",
        const=True,
        metavar="PATH_OR_URL",
        help="the event log of `stchgat serve` (default: the one in DIR)",
    )
    add = parser.add_argument
    add("--catalogue", type=Path, metavar="FILE", help="new or changed items")
    add("--output", type=Path, required=True, metavar="DIR", help="it may be the model's own")
    add("--overwrite", action="store_true", help="replace another model in the output folder")
    add("--epochs", type=count, help="passes over the new sessions")
    add("--threads", type=count, help="CPU threads (default: torch's choice)")
    add("--use-gpu", action="store_true", help="train on the first GPU, if there is one")
    add("--json", action="store_true", help="print JSON instead of sentences")
    declare_log_options(parser)


def execute(options: Namespace) -> tuple[str, int]:
    named = "events", "catalogue", "output", "overwrite", "epochs", "threads", "use_gpu", "model"
    given = {name: vars(options)[name] for name in named} | log_options(options)
    report = api.update(options.folder, options.log, **given)
    if options.json:
        return json.dumps(vars(report), indent=2), 0
    return f"{report}\nThe model is in {options.output}.", 0
