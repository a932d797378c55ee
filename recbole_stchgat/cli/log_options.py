"""The options that say how to read a log."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from typing import Any

from recbole_stchgat.cli.shared import positive
from recbole_stchgat.data.logs.options import LogOptions


def declare_log_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading a log").add_argument
    add("--session-column", metavar="C", help="needed only if its name is unusual or ambiguous")
    add(
        "--user-column",
        metavar="C",
        help="cut this column's clicks into sessions by idle time; "
        "with --session-column: sessions are numbered per user",
    )
    add("--item-column", metavar="C")
    add("--time-column", metavar="C", help="one column, DATE+TIME for two, or none")
    add(
        "--time-format",
        metavar="F",
        help="s, ms, us, ns, days, order, or a pattern such as '%%d/%%m/%%Y %%H:%%M'",
    )
    add("--header", metavar="A,B,C", help="the column names of a file that has none")
    add("--encoding", default=LogOptions.encoding, help="of a text file (default: %(default)s)")
    add(
        "--session-gap-minutes",
        type=positive,
        default=LogOptions.session_gap_minutes,
        metavar="N",
        help="the idle time that ends a user's session (default: %(default)s)",
    )
    add("--skip-bad-rows", action="store_true", help="count unreadable rows instead of stopping")
    add("--literal-quotes", action="store_true", help="quotation marks are ordinary characters")
    add(
        "--missing-ids",
        metavar="A,B",
        help="the ids that mean 'not known', or '' for none (default: the likely ones)",
    )
    add("--event-column", metavar="C", help="each click's type, such as view or cart; or none")
    add("--event-types", metavar="A,B", help="keep only the rows of these types")
    add("--attribute-columns", metavar="A,B", help="those that describe the item, or '' for none")
    add("--context-columns", metavar="A,B", help="such as region or device, for the ranker")
    add("--keep-columns", default=(), metavar="A,B", help="further columns to keep with each click")


def log_options(options: Namespace) -> dict[str, Any]:
    """Those that were given. A saved model supplies the ones with which its own log was read."""
    given = {field: vars(options)[field.name] for field in fields(LogOptions)}
    return {field.name: value for field, value in given.items() if value != field.default}
