"""Which column holds the session, the item and the time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.errors import UserError, did_you_mean

_USUAL = {
    "session": "session sessionid sessionkey usersession visit visitid sid",
    "user": "user userid uid visitor visitorid customer customerid clientid",
    "item": "item itemid iid product productid sku asin articleid movieid trackid songid",
    "time": "time timestamp ts datetime date eventtime eventdate eventtimestamp clicktime "
    "createdat",
}


@dataclass(frozen=True)
class Columns:
    """Each is a name as the file spells it."""

    owner: str  # the session, or the user if `by_user`
    by_user: bool
    item: str
    time: tuple[str, ...]  # none, one, or a date and a time of day
    timeframe: str | None = None  # Diginetica's milliseconds within the session

    @property
    def names(self) -> list[str]:
        return [self.owner, self.item, *self.time, *filter(None, [self.timeframe])]


def plain(name: str) -> str:
    """A name without letter case, punctuation or RecBole's `:type`."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().casefold())


def expected_names(options: LogOptions) -> set[str]:
    asked = (options.session_column, options.user_column, options.item_column, options.time_column)
    return {*" ".join(_USUAL.values()).split(), *(plain(name) for name in asked if name)}


def choose_columns(header: Sequence[str], options: LogOptions, needs_time: bool) -> Columns:
    listing = f"The log's columns are: {', '.join(name.strip() for name in header[:40])}."

    def named(asked: str) -> list[str]:
        exact = [name for name in header if name.strip() == asked]
        return exact or [name for name in header if plain(name) == plain(asked)]

    def find(role: str, asked: str | None, required: bool = True) -> str:
        found = named(asked) if asked else [n for n in header if plain(n) in _USUAL[role].split()]
        if len(found) > 1:
            both = " Join a date and a time of day as DATE+TIME." if role == "time" else ""
            raise UserError(
                f"The {role} column could be {' or '.join(map(repr, found))}. Choose with "
                f"--{role}-column, or rename one if they are spelt alike.{both}"
            )
        if not found and asked:
            raise UserError(
                f"The log has no column '{asked}'.{did_you_mean(asked, header)} {listing}"
            )
        if not found and required:
            raise UserError(
                f"No {role} column was recognised. Name it with --{role}-column. {listing}"
            )
        return found[0] if found else ""

    if options.user_column and options.session_column:
        raise UserError("Give --session-column or --user-column, not both.")
    item = find("item", options.item_column)
    session = "" if options.user_column else find("session", options.session_column, False)
    user = "" if session else find("user", options.user_column, False)
    owner = session or user or find("session", None)

    asked, timeframe = options.time_column, None
    if (
        named("timeframe")
        and named("eventdate")
        and plain(asked or "") in ("", "eventdate", "timeframe")
    ):
        time, timeframe = [find("time", "eventdate")], find("time", "timeframe")
    elif asked and "+" in asked and not named(asked):
        time = [find("time", part) for part in asked.split("+", 1)]
    else:
        time = [find("time", asked, required=needs_time)]
    columns = Columns(owner, not session, item, tuple(filter(None, time)), timeframe)
    if len(set(columns.names)) < len(columns.names):
        raise UserError(f"The session, item and time must be different columns. {listing}")
    return columns
