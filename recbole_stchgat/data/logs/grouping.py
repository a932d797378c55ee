"""From clicks to sessions. A session id is trusted unless it plainly joins separate visits."""

from dataclasses import dataclass, replace

import numpy as np

from recbole_stchgat.data.logs.columns import DEVICES, STEPS, is_one_of
from recbole_stchgat.data.logs.duplicates import find_duplicates
from recbole_stchgat.data.logs.ids import NO_ID
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.rows import Clicks, Rows
from recbole_stchgat.data.logs.times import FIRST_REAL_TIME
from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.data.sessions import DAY
from recbole_stchgat.data.summary import counted

LONG_PAUSE = 6 * 3600


@dataclass(frozen=True)
class Grouped:
    """Clicks with those of a session together and in order."""

    clicks: Clicks
    is_first: Mask  # of a session
    visitor: Ints | None = None  # each click's user, where that is part of its session's name


def group(rows: Rows, options: LogOptions, as_recorded: bool) -> Grouped:
    """`as_recorded` keeps every row and trusts every session id, as the benchmarks do."""
    columns, gap = rows.sources.columns, 60 * options.session_gap_minutes
    clicks = rows.clicks = rows.clicks.take(np.lexsort((rows.clicks.time, rows.clicks.owner)))
    if not as_recorded and (is_duplicate := find_duplicates(clicks)).any():
        clicks = rows.clicks = clicks.take(~is_duplicate)
        rows.summary.note(f"Dropped {counted(int(is_duplicate.sum()), 'duplicate row')}.")
    if _gives_only_order(clicks, rows, options):
        clicks = replace(clicks, time=np.full(len(clicks), np.nan))
        rows.summary.note(
            f"'{columns.time}' holds no dates, so it only orders the clicks of a session."
        )
    grouped = Grouped(clicks, _changes(clicks.owner))
    if columns.by_user:
        return replace(grouped, is_first=grouped.is_first | (_pauses(grouped) > gap))
    if as_recorded:
        return grouped
    if clicks.user is not None:
        is_certain = bool(options.user_column) or is_one_of(columns.user, DEVICES)
        grouped = _split_by_user(grouped, clicks.user, gap, is_certain, rows)
    if columns.time is None:
        return _split_by_file(grouped, rows)
    return _split_reused_ids(grouped, gap, rows)


def _changes(values: Ints) -> Mask:
    return np.append(True, values[1:] != values[:-1])


def _pauses(grouped: Grouped) -> Floats:
    """The time since the session's click before, and 0 for its first."""
    pauses = np.diff(grouped.clicks.time, prepend=0)
    pauses[grouped.is_first] = 0
    return pauses


def _gives_only_order(clicks: Clicks, rows: Rows, options: LogOptions) -> bool:
    """Whether the times are steps, or count from the start of each session."""
    columns = rows.sources.columns
    if options.time_format or not clicks.time.max() < FIRST_REAL_TIME:
        return options.time_format == "order"
    if is_one_of(columns.time, STEPS):
        return True
    is_first = _changes(clicks.owner)
    starts, ends = clicks.time[is_first], clicks.time[np.roll(is_first, -1)]
    if columns.by_user:
        steps = np.diff(clicks.time)[~is_first[1:]]
        return bool(np.mean(starts <= 1) > 0.5 and 2 * (steps == 1).sum() >= len(steps))
    if starts.min() > max((ends - starts).max(), 1):
        return False
    # On a clock that all sessions share, most of them cannot be under way at the same moment.
    moment = np.quantile(starts, 0.75, method="higher")
    return bool(np.mean((starts <= moment) & (moment <= ends)) > 0.5)


def _split_by_user(
    grouped: Grouped, user: Ints, gap: float, is_certain: bool, rows: Rows
) -> Grouped:
    """Part the users that share a session id, as they do if sessions are numbered per user."""
    clicks, session = grouped.clicks, grouped.is_first.cumsum() - 1
    known = np.flatnonzero(user != NO_ID)
    switches = np.flatnonzero((np.diff(session[known]) == 0) & (np.diff(user[known]) != 0))
    if not len(switches):
        return grouped
    before, after = known[switches], known[switches + 1]
    counts = np.bincount(session[after], minlength=session[-1] + 1)
    # One switch of user without a pause is a visitor who logs in.
    is_shared = counts > 1
    is_shared[session[after][clicks.time[after] - clicks.time[before] > gap]] = True
    if is_certain or is_shared[session].mean() > 0.5:
        is_shared = counts > 0
    if not is_shared.any():
        return grouped

    visitor = np.where(is_shared[session], _nearest_user(clicks, user, known, gap), NO_ID)
    order = np.lexsort((visitor, session))
    clicks, visitor = clicks.take(order), visitor[order]
    parted = Grouped(clicks, _changes(clicks.owner) | _changes(visitor), visitor)
    # Of a shared id's clicks without a user, only the pauses tell who made them.
    is_stranger = is_shared[session] & (visitor == NO_ID) & (_pauses(parted) > gap)
    rows.summary.note(
        f"Several users share {counted(int(is_shared.sum()), 'session id')}, so "
        f"'{rows.sources.columns.user}' tells those sessions apart."
    )
    return replace(parted, is_first=parted.is_first | is_stranger)


def _nearest_user(clicks: Clicks, user: Ints, known: Ints, gap: float) -> Ints:
    """A click without a user belongs to the one who logs in soon after, or was there before."""
    unknown = np.flatnonzero(user == NO_ID)
    following = np.searchsorted(known, unknown)
    sides = known[np.clip([following, following - 1], 0, len(known) - 1)]
    distances = np.nan_to_num(np.abs(clicks.time[sides] - clicks.time[unknown]))
    distances[clicks.owner[sides] != clicks.owner[unknown]] = np.nan
    is_near = distances <= gap
    nearest = np.choose(np.where(is_near, distances, np.inf).argmin(axis=0), sides)
    filled = user.copy()
    filled[unknown] = np.where(is_near.any(axis=0), user[nearest], NO_ID)
    return filled


def _split_reused_ids(grouped: Grouped, gap: float, rows: Rows) -> Grouped:
    """Cut an id that comes back day after day at its pauses, as a user's clicks are cut."""
    pauses = _pauses(grouped)
    returns = np.flatnonzero(pauses > max(LONG_PAUSE, gap))
    starts = np.flatnonzero(grouped.is_first)
    is_too_little = len(starts) == 1 or (len(returns) < 10 and len(starts) < 20)
    if not len(returns) or is_too_little:
        return grouped
    times, lengths = grouped.clicks.time, np.diff(starts, append=len(pauses))
    counts = np.bincount(np.searchsorted(starts, returns, "right") - 1, minlength=len(starts))
    # A few visitors leave a tab open for days. With dates alone, more seem to: all at midnight.
    usual_share = 0.05 if (times % DAY).any() else 0.2
    is_reused = counts > 0
    if is_reused.sum() <= usual_share * (lengths > 1).sum():
        is_reused &= times[starts + lengths - 1] - times[starts] > 7 * DAY
        if lengths[counts > 2].sum() > 0.01 * len(times):
            is_reused |= counts > 2
    if not is_reused.any():
        return grouped
    is_cut = is_reused.repeat(lengths) & (pauses > gap)
    rows.summary.note(
        f"Cut {counted(int(is_reused.sum()), 'session id')} that came back after many hours into "
        f"{is_reused.sum() + is_cut.sum():,} sessions, at pauses of over {gap / 60:g} minutes "
        "(`session_gap_minutes`)."
    )
    return replace(grouped, is_first=grouped.is_first | is_cut)


def _split_by_file(grouped: Grouped, rows: Rows) -> Grouped:
    """Without times, only the files can show that each numbers its sessions afresh."""
    if len(rows.sources.tables) == 1:
        return grouped
    is_cut = _changes(rows.sources.table_numbers(grouped.clicks.row)) & ~grouped.is_first
    # In a log that was split by size, few sessions go on in the next file.
    if is_cut.sum() < max(len(rows.sources.tables), 0.2 * grouped.is_first.sum()):
        return grouped
    rows.summary.note("The files use the same session ids, so each file's sessions are its own.")
    return replace(grouped, is_first=grouped.is_first | is_cut)
