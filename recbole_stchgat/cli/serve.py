"""Answer requests for recommendations over HTTP, and follow events."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import fields

from recbole_stchgat import api
from recbole_stchgat.cli.shared import count, declare_exact, declare_id_filters, declare_model
from recbole_stchgat.server.options import ServerOptions


def declare(parser: ArgumentParser) -> None:
    declare_model(parser)
    add = parser.add_argument
    add("--host", help="any other than loopback needs a token (default: %(default)s)")
    add("--port", type=int, help="0 takes a free one (default: %(default)s)")
    add("--workers", type=count, metavar="N", help="processes, best one per core (default: 1)")
    add("--events", metavar="PATH_OR_URL", help="an SQLite file or redis://... (default: in DIR)")
    add(
        "--keep-events",
        type=count,
        metavar="N",
        help="the event log's length (default: %(default)s)",
    )
    add("--token", help="clients must send it as a bearer token (default: $STCHGAT_TOKEN)")
    declare_exact(parser)
    declare_id_filters(parser.add_argument_group("filters for every answer").add_argument)
    parser.set_defaults(
        **{
            name: getattr(ServerOptions, name)
            for name in ("host", "port", "workers", "keep_events")
        }
    )


def execute(options: Namespace) -> tuple[str, int]:
    options.token = options.token or os.environ.get("STCHGAT_TOKEN")
    api.serve(**{field.name: vars(options)[field.name] for field in fields(ServerOptions)})
    return "", 0
