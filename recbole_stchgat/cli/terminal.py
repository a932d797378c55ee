"""The library's text as a terminal should show it."""

import ast
import logging
import os
import re
import shlex
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TextIO

from recbole_stchgat.evaluation.titles import metric_title
from recbole_stchgat.storage.files import write_failure

_ARGUMENT = re.compile(r"`(\w+)(?:=(True|False|[-\d.]+|'[^`]*'|\"[^`]*\"))?`")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Control characters in a user's ids are shown, and not obeyed. Tabs and line ends stay.

    >>> print(printable("a\x1b[2J"))
    a\x1b[2J
    """
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def one_cell(text: str) -> str:
    """An id that must not break its line or column either."""
    return printable(text).replace("\n", r"\n").replace("\t", r"\t")


class MessageFormatter(logging.Formatter):
    """Names the library's arguments as one command's options."""

    def __init__(self, command: ArgumentParser) -> None:
        super().__init__()
        self.flags = {a.dest: a.option_strings[0] for a in command._actions if a.option_strings}

    def format(self, record: logging.LogRecord) -> str:
        return self.text(super().format(record))

    def text(self, message: str) -> str:
        return printable(_ARGUMENT.sub(self._option, message))

    def _option(self, found: re.Match[str]) -> str:
        name, literal = found.groups()
        flag = self.flags.get(name, f"--{name}")
        if literal is None or (literal == "True" and name in self.flags):
            return flag
        is_text = literal[0] in "'\""
        value = shlex.quote(_unquoted(literal)) if is_text else literal.lower()
        return f"{flag} {value}" if name in self.flags else f"{flag}={value}"


def _unquoted(literal: str) -> str:
    try:
        return str(ast.literal_eval(literal))
    except (SyntaxError, ValueError):  # a user's own text that only looks like an argument
        return literal[1:-1]


@contextmanager
def standard_output() -> Iterator[TextIO]:
    """It may be a file on a full disk, or a pipe whose reader, such as `head`, has had enough."""
    try:
        yield sys.stdout
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting tries again
        if not isinstance(error, BrokenPipeError):
            raise write_failure("standard output", error) from error


def metrics_table(rows: Mapping[str, Mapping[str, float]]) -> str:
    """One line of percentages per row."""
    from tabulate import tabulate

    names = list(next(iter(rows.values())))
    lines = [[label, *(100 * row[name] for name in names)] for label, row in rows.items()]
    return tabulate(lines, ["%", *map(metric_title, names)], "plain", floatfmt=".2f")
