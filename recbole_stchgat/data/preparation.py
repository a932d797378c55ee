"""From a log to a data set."""

from dataclasses import replace
from math import isfinite
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_stchgat.data import protocols
from recbole_stchgat.data.logs import LogSource
from recbole_stchgat.data.logs.catalogue import ITEM, read_catalogue
from recbole_stchgat.data.logs.cells import TEXT
from recbole_stchgat.data.logs.clicks import ClickLog, into_log, read_log
from recbole_stchgat.data.logs.formats import paths_of
from recbole_stchgat.data.logs.options import NO_TIME, LogOptions, is_positive
from recbole_stchgat.data.logs.rows import read_rows
from recbole_stchgat.data.outliers import without_outliers
from recbole_stchgat.data.split import Split
from recbole_stchgat.data.summary import Summary
from recbole_stchgat.data.tags import DESCRIPTION, EVENT, is_of_type
from recbole_stchgat.errors import UserError

PROTOCOLS = ("leak-free", "benchmark")
_ORIGINAL_FILES = {"yoochoose": "yoochoose-clicks.", "diginetica": "train-item-views."}
# What the published names of the Yoochoose benchmarks mean.
_PUBLISHED_SHARES = {"yoochoose1_4": 1 / 4, "yoochoose1_64": 1 / 64}


def prepare_split(
    source: LogSource,
    options: LogOptions,
    *,
    name: str = "",
    test_days: float | None = None,
    test_log: LogSource | None = None,
    valid_log: LogSource | None = None,
    min_item_clicks: int | None = None,
    protocol: str | None = None,
    latest_share: float | None = None,
) -> tuple[Split, list[str]]:
    """Read a log and cut it into training and test. Returns those, and lines for the user.

    `name` is the data set's. A benchmark's name asks for that benchmark's preparation, if the log
    is laid out as its original file is. docs/logs.md describes the other arguments.
    """
    _check_arguments(test_days, test_log, min_item_clicks, protocol, latest_share)
    if valid_log is not None and test_log is None:
        raise UserError("With `valid_log`, give the test sessions too, as `test_log`.")
    rows = read_rows(source, options)
    is_chosen = protocol is not None or test_log is not None
    is_benchmark = protocol == "benchmark" or (
        not is_chosen and _names_benchmark(rows.layout, name, source)
    )
    if latest_share and not is_benchmark:
        raise UserError("`latest_share` belongs to `protocol='benchmark'`.")
    is_original = is_benchmark and rows.layout is not None
    log = into_log(rows, options, as_recorded=is_original)
    del rows
    _check_optional_columns(log, options)
    summary = Summary(log.describe())
    # Before the cut, which a bot that runs on after the last visitor would move.
    sessions = log.sessions if is_original else without_outliers(log.sessions, summary)
    if is_benchmark:
        log = replace(log, sessions=sessions)
        share = latest_share or _PUBLISHED_SHARES.get(name.lower(), 1)
        split = protocols.as_benchmark(log, test_days, min_item_clicks or 5, share, summary)
        return split.ids_alone(), summary.lines  # as the papers have it

    if log.layout and not is_chosen:
        summary.note(
            f"The log is laid out as {log.layout.title()}'s is. For the papers' preparation, add "
            "`protocol='benchmark'`."
        )
    if test_log is None:
        parts, items = list(protocols.cut_by_time(sessions, test_days, summary)), log.items
    else:
        logs = {"training": log}
        for part, later in ("validation", valid_log), ("test", test_log):
            if later is not None:
                logs[part] = read_log(later, options)
                summary.lines += (f"{part.title()} log. {line}" for line in logs[part].describe())
                log = replace(log, descriptions=_joined(log.descriptions, logs[part].descriptions))
        protocols.check_apart(logs, summary)
        logs["training"] = replace(log, sessions=sessions)
        parts, items = protocols.in_common_numbers(logs.values())
    train, *valid, test = parts
    split = protocols.leak_free(train, test, items, min_item_clicks or 1, summary, *valid)
    return _with_facts_of(log, split), summary.lines


def all_sessions(
    source: LogSource, options: LogOptions, min_item_clicks: int | None = None
) -> tuple[Split, list[str]]:
    """As `prepare_split`, but every session is training and `test` is empty."""
    _check_min_item_clicks(min_item_clicks)
    log = read_log(source, options)
    _check_optional_columns(log, options)
    summary = Summary(log.describe())
    sessions = without_outliers(log.sessions, summary)
    split = protocols.without_test(sessions, log.items, min_item_clicks or 1, summary)
    return _with_facts_of(log, split), summary.lines


def with_catalogue(split: Split, catalogue: Any, lines: list[str]) -> Split:
    """It takes the place of any that `split` has. What was read is added to `lines`."""
    if catalogue is None:
        return split
    table = read_catalogue(
        catalogue, LogOptions(**split.log_options), set(split.tokens), summary := Summary()
    )
    items = pa.array(split.vocabulary(split.train)[1:], TEXT)
    if not (known := pc.sum(pc.is_in(items, table[ITEM].combine_chunks())).as_py()):
        raise UserError(
            f"The catalogue has ids such as '{table[ITEM][0]}', and none of the log's, such as "
            f"'{items[0]}'. Give both the same ids."
        )
    lines += [*summary.lines, f"It lists {known:,} of the {len(items):,} items of training."]
    return replace(split, catalogue=table)


def _with_facts_of(log: ClickLog, split: Split) -> Split:
    return replace(split, has_click_times=log.has_click_times, descriptions=log.descriptions)


def _joined(first: pa.Table | None, second: pa.Table | None) -> pa.Table | None:
    if first is None or second is None:
        return first
    is_new = ~np.isin(second[DESCRIPTION], first[DESCRIPTION])
    return pa.concat_tables([first, second.filter(is_new)], promote_options="default")


def _check_optional_columns(log: ClickLog, options: LogOptions) -> None:
    """A log to learn from must have all that was asked for."""
    columns, event = log.columns, options.event_column
    missing = {
        "attribute_columns": set(options.attribute_columns or ()) - columns.attribute.keys(),
        "context_columns": set(options.context_columns or ()) - columns.context.keys(),
        "event_column": {event}
        if event and event.lower() != NO_TIME and not columns.event
        else set(),
    }
    for option, names in missing.items():
        if names:
            raise UserError(
                "\n".join([f"`{option}`: the log has no column '{min(names)}'.", *log.describe()])
            )
    if options.event_types and not columns.event:
        raise UserError("`event_types` needs a column of event types. Name it with `event_column`.")
    for name in options.event_types or ():
        if not is_of_type(log.sessions.columns[EVENT], [name]).any():
            raise UserError(f"`event_types`: the log has no row of the type '{name}'.")


def _names_benchmark(layout: str | None, name: str, source: LogSource) -> bool:
    """A shop's own log may be laid out like a benchmark's, so the layout alone is not enough."""
    if layout is None:
        return False
    is_original_file = any(p.name.startswith(_ORIGINAL_FILES[layout]) for p in paths_of(source))
    return is_original_file or name.lower().startswith(layout)


def _check_arguments(
    test_days: Any, test_log: Any, min_item_clicks: Any, protocol: Any, latest_share: Any
) -> None:
    _check_min_item_clicks(min_item_clicks)
    if test_days is not None and not (is_positive(test_days) and isfinite(test_days)):
        raise UserError(f"`test_days` must be a number above 0, not {test_days!r}.")
    if latest_share is not None and not (is_positive(latest_share) and latest_share <= 1):
        raise UserError(f"`latest_share` must be above 0 and at most 1, not {latest_share!r}.")
    if protocol is not None and protocol not in PROTOCOLS:
        raise UserError(f"`protocol` must be {' or '.join(PROTOCOLS)}, not {protocol!r}.")
    if test_log is not None and test_days is not None:
        raise UserError("Give `test_days` or `test_log`, not both.")
    if test_log is not None and protocol == "benchmark":
        raise UserError("The benchmark protocol makes its own cut. Leave out `test_log`.")


def _check_min_item_clicks(value: Any) -> None:
    if value is not None and not (isinstance(value, Integral) and is_positive(value)):
        raise UserError(f"`min_item_clicks` must be a whole number, 1 or more, not {value!r}.")
