"""The entry point: choose a command, and turn a user's mistake into a message."""

import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from recbole_stchgat import __version__
from recbole_stchgat.cli import evaluate, prepare, recommend, train
from recbole_stchgat.errors import UserError, did_you_mean

_COMMANDS = {"prepare": prepare, "train": train, "recommend": recommend, "evaluate": evaluate}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = ArgumentParser("stchgat", description="Session-based next-click recommendation.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        summary = module.__doc__
        module.declare(
            commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        )
    options, rest = parser.parse_known_args(arguments)
    options.rest = rest
    if options.rest and options.command != "train":
        command = commands.choices[options.command]
        nearest = did_you_mean(options.rest[0], command._option_string_actions)
        command.error(f"'{options.rest[0]}' is not understood.{nearest}")

    leads = os.environ.get("RANK", "0") == "0"
    handler, logger = logging.StreamHandler(), logging.getLogger("recbole_stchgat")
    logger.setLevel(logging.INFO if leads else logging.ERROR)
    logger.addHandler(handler)
    try:
        report = _COMMANDS[options.command].execute(options)
        if report and leads:
            print(report, flush=True)
    except UserError as error:
        print(f"stchgat {options.command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as interrupt:
        print(f"\n{str(interrupt) or 'Interrupted.'}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        logger.removeHandler(handler)
    return 0
