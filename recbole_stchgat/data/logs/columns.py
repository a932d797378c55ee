"""Which column holds the session, the item and the time."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from recbole_stchgat.data.logs.options import NO_TIME, LogOptions
from recbole_stchgat.data.logs.times import looks_like_clocks, looks_like_times
from recbole_stchgat.errors import UserError, did_you_mean

# The usual names, as `plain` spells them. A later group counts only if no earlier one is there.
DEVICES = "userpseudoid fullvisitorid"  # Google Analytics' visitors, the same after logging in
DATES = "date eventdate"
STEPS = "step position seq order"
ITEM_LISTS = "items itemids products productids skus aids sequence clicks events"
HISTORIES = "itemidlist previtems itemseq"
TITLES = "title name description text headline productname producttitle itemname movietitle"
_ATTRIBUTES = (
    "category categoryid categorycode cat catid subcategory department brand brandid itemcategory "
    "itembrand genre genres tags price unitprice title description productname itemname"
)
_USUAL = {
    "session": [
        "session sessionid sessionkey usersession visit visitid sid",
        "gasessionid",
        "invoice invoiceno",
        "gasessionnumber sessionnumber",
    ],
    "user": [
        DEVICES,
        "user userid uid visitor visitorid customer customerid clientid",
        "anonymousid",
    ],
    "item": [
        "item itemid iid product productid sku asin articleid movieid trackid songid",
        "aid stockcode clickarticleid itemsitemid nextitem nextitemid targetitem",
        f"{ITEM_LISTS} {HISTORIES}",
    ],
    "time": [
        f"time timestamp ts datetime eventtime eventtimestamp clicktime createdat {DATES}",
        "invoicedate clicktimestamp timestamps times",
        STEPS,
    ],
    "history": [HISTORIES],
    "event": ["event eventtype eventname action actiontype behavior behaviortype", "type"],
}


@dataclass(frozen=True)
class Columns:
    """Each is a name as the log spells it, or None if the log has no such column."""

    item: str
    session: str | None = None
    user: str | None = None
    time: str | None = None
    time_of_day: str | None = None  # if `time` is only the date
    timeframe: str | None = None  # Diginetica's milliseconds within the session
    history: str | None = None  # the clicks before `item`, if a row is a prefix and its target
    event: str | None = None
    kept: dict[str, str] = field(default_factory=dict)  # by the names that the user gave
    context: dict[str, str] = field(default_factory=dict)  # likewise
    attribute: dict[str, str] = field(default_factory=dict)

    @property
    def by_role(self) -> dict[str, str]:
        roles = {role: name for role, name in vars(self).items() if isinstance(name, str)}
        groups = {group: names for group, names in vars(self).items() if isinstance(names, dict)}
        return roles | {f"{g}.{asked}": name for g in groups for asked, name in groups[g].items()}

    @property
    def by_user(self) -> bool:
        """Whether sessions have to be cut from each user's clicks."""
        return self.session is None and self.user is not None

    @property
    def times(self) -> list[str]:
        return [name for name in (self.time, self.time_of_day, self.timeframe) if name]


def plain(name: str) -> str:
    """A name without letter case, punctuation or RecBole's `:type`."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().casefold())


def is_one_of(name: str | None, names: str) -> bool:
    return name is not None and plain(name.rpartition(".")[2]) in names.split()


def expected_names(options: LogOptions, roles: Iterable[str] = tuple(_USUAL)) -> set[str]:
    """The plain names by which a row shows that it is the header."""
    asked = (getattr(options, f"{role}_column", None) for role in roles)
    usual = (name for role in roles for group in _USUAL[role] for name in group.split())
    return {*usual, *(plain(name) for name in asked if name)}


def usual_columns(header: Sequence[str], role: str) -> list[str]:
    """The columns that could have a role. A field such as `events.aid` goes by its last part."""
    for group in _USUAL[role]:
        whole = [name for name in header if plain(name) in group.split()]
        # In a record of an item, as in GA4's `items`, there is nothing about the visit.
        fields = [
            name
            for name in header
            if is_one_of(name, group) and (role == "item" or not name.startswith("items."))
        ]
        if found := whole or fields:
            return found
    return []


def choose_columns(sample: pa.Table, options: LogOptions) -> Columns:
    """`sample` holds a log's first rows."""
    header = _Header(sample.column_names)
    item = header.find("item", options.item_column)
    if item is None:
        raise header.missing("item")
    if not options.item_column and is_one_of(item, HISTORIES):
        item = next((name for name in header.names if is_one_of(name, "target label")), item)
    session = header.find("session", options.session_column) if _has_sessions(options) else None
    if session and not options.user_column:
        user = next(iter(usual_columns(header.names, "user")), None)
    else:
        user = header.find("user", options.user_column)
    times = _time_columns(header, sample, options.time_column)
    needed = [item, session or user, options.user_column and session and user, *times.values()]
    if len(set(filter(None, needed))) < len(list(filter(None, needed))):
        raise UserError(f"The session, item and time must be different columns. {header.listing}")

    def spare(role: str) -> str | None:
        return next((n for n in usual_columns(header.names, role) if n not in needed), None)

    if user and session and not options.user_column:
        user = spare("user")
    kept = {asked: header.named("keep_columns", asked) for asked in options.keep_columns}
    event = spare("event")
    if options.event_column:
        event = header.optional([options.event_column]).get(options.event_column)
    context, attributes = header.optional(options.context_columns or ()), options.attribute_columns
    if attributes is None:
        taken = [*needed, event, *context.values()]
        usual = (n for n in header.names if is_one_of(n, _ATTRIBUTES) and n not in taken)
        attributes = [
            name for name in usual if "." not in name or name.split(".")[0] == item.split(".")[0]
        ]
    columns = Columns(
        item,
        session,
        user,
        **times,
        history=spare("history"),
        event=event,
        kept=kept,
        context=context,
        attribute=header.optional(attributes),
    )
    if options.time_column is None and (not times or is_one_of(columns.time, STEPS)):
        _refuse_unnamed_times(sample, columns)
    return columns


def no_session_column(names: Sequence[str]) -> UserError:
    return _Header(names).missing("session")


def _has_sessions(options: LogOptions) -> bool:
    """`user_column` alone asks for sessions by idle time, even if the log has its own."""
    return bool(options.session_column) or not options.user_column


@dataclass(frozen=True)
class _Header:
    names: Sequence[str]

    @property
    def listing(self) -> str:
        return f"The log's columns are: {', '.join(name.strip()[:60] for name in self.names[:40])}."

    def spelt(self, asked: str) -> list[str]:
        return (
            [name for name in self.names if name.strip() == asked]
            or [name for name in self.names if plain(name) == plain(asked)]
            or [name for name in self.names if is_one_of(name, plain(asked))]
        )

    def optional(self, asked: Iterable[str]) -> dict[str, str]:
        """Those that the log has, since a model may be given logs without its optional inputs."""
        return {name: found[0] for name in asked if len(found := self.spelt(name)) == 1}

    def named(self, option: str, asked: str) -> str:
        if not (found := self.spelt(asked)):
            raise UserError(
                f"`{option}`: the log has no column '{asked}'."
                f"{did_you_mean(asked, self.names)} {self.listing}"
            )
        if len(found) > 1:
            raise UserError(f"`{option}`: several columns are called '{asked}'. Rename one.")
        return found[0]

    def find(self, role: str, asked: str | None) -> str | None:
        if asked:
            return self.named(f"{role}_column", asked)
        found = usual_columns(self.names, role)
        if len(found) > 1:
            both = " Join a date and a time of day as DATE+TIME." if role == "time" else ""
            raise UserError(
                f"The {role} column could be {' or '.join(map(repr, found))}. Choose with "
                f"`{role}_column`, or rename one if they are spelt alike.{both}"
            )
        return found[0] if found else None

    def missing(self, role: str) -> UserError:
        or_user = ", or the user's with `user_column`" if role == "session" else ""
        return UserError(
            f"No {role} column was recognised. Name it with `{role}_column`{or_user}. "
            f"{self.listing} If those are data, name all the columns with `header`."
        )


def _time_columns(header: _Header, sample: pa.Table, asked: str | None) -> dict[str, str]:
    is_diginetica = header.spelt("timeframe") and header.spelt("eventdate")
    if is_diginetica and plain(asked or "") in ("", "eventdate", "timeframe"):
        names = {"time": "eventdate", "timeframe": "timeframe"}
        return {role: header.named("time_column", name) for role, name in names.items()}
    if asked and not header.spelt(asked):
        if asked.lower() == NO_TIME:
            return {}
        if "+" in asked:
            date, clock = (header.named("time_column", part) for part in asked.split("+", 1))
            return {"time": date, "time_of_day": clock}
    found = [] if asked else usual_columns(header.names, "time")
    dates = [name for name in found if is_one_of(name, DATES)]
    others = [name for name in found if name not in dates]
    if len(dates) == len(others) == 1 and not is_one_of(others[0], "createdat"):
        if not len(sample) or looks_like_times(sample[others[0]]):
            return {"time": others[0]}
        if looks_like_clocks(sample[others[0]]):
            return {"time": dates[0], "time_of_day": others[0]}
    time = header.find("time", asked)
    return {"time": time} if time else {}


def _refuse_unnamed_times(sample: pa.Table, columns: Columns) -> None:
    """Taking the rows' order would be wrong if the log does have times."""
    for name, column in zip(sample.column_names, sample.columns, strict=True):
        if name not in columns.by_role.values() and looks_like_times(column):
            raise UserError(
                f"No time column was recognised, but '{name}' seems to hold times. Add "
                f"`time_column='{name}'`, or `time_column='{NO_TIME}'` to go by the rows' order."
            )
