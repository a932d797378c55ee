"""The entry point: choose a command, and turn a user's mistake into a message."""

import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

from recbole_stchgat import __version__
from recbole_stchgat.cli.terminal import MessageFormatter, standard_output
from recbole_stchgat.errors import UserError, did_you_mean, explaining_permissions

_NAMES = "prepare train recommend similar evaluate serve update export compare ablate tune".split()
_COMMANDS = {name: import_module(f"recbole_stchgat.cli.{name}") for name in _NAMES}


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
    command = commands.choices[options.command]
    options.rest, options.flags = rest, list(command._option_string_actions)
    if rest and "takes_settings" not in options:
        command.error(f"'{rest[0]}' is not understood.{did_you_mean(rest[0], options.flags)}")

    is_main, formatter = os.environ.get("RANK", "0") == "0", MessageFormatter(command)
    handler, logger = logging.StreamHandler(), logging.getLogger("recbole_stchgat")
    handler.setFormatter(formatter)
    logger.setLevel(logging.INFO if is_main else logging.ERROR)
    logger.addHandler(handler)
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it warns of a read-only home folder
    try:
        with explaining_permissions():
            text, status = _COMMANDS[options.command].execute(options)
        if text and is_main:
            with standard_output() as out:
                print(formatter.text(text), file=out)
        return int(status)
    except UserError as error:
        print(formatter.text(f"stchgat {options.command}: {error}"), file=sys.stderr)
        return 2
    except KeyboardInterrupt as interrupt:
        print(f"\n{str(interrupt) or 'Interrupted.'}", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)
