"""Which of a log's clicks a model has met before. It keeps no session ids to tell them by."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recbole_stchgat.data.logs.grouping import LONG_PAUSE
from recbole_stchgat.data.ragged import Mask, Ragged
from recbole_stchgat.data.sessions import DAY, Sessions
from recbole_stchgat.data.summary import Summary
from recbole_stchgat.ranking.index import Snapshot
from recbole_stchgat.storage.models import TrainedModel

_MOST_STRAYS, _STRAY_DAYS = 10, 30


def newer_clicks(sessions: Sessions, trained: TrainedModel) -> Sessions:
    """Those after the model's latest click, and earlier ones that its own log had left out.

    A log that was cut between whole sessions has no one time at which it ends. So in the model's
    last hours, and in a log without times, the sessions' items decide.
    """
    latest, held = trained.latest_click, _learned(trained)
    ends = trained.pipeline.scorer.dataset.history.ends
    if ends is None or not sessions.has_times:
        return sessions.select(np.flatnonzero(~_repeats(sessions, held)))
    known = trained.pipeline.scorer.dataset.item_num  # rare items may have been dropped
    recent = min(len(held), int((ends >= latest - LONG_PAUSE).sum()))
    held = held.select(np.arange(len(held) - recent, len(held)))
    is_early = sessions.times <= latest
    early = sessions.clicks.where(is_early & (sessions.items < known))
    is_missed = (sessions.starts >= latest - LONG_PAUSE) & (recent > 0)
    is_missed &= (early.lengths > 1) | (sessions.ends > latest)
    (doubtful,) = np.nonzero((sessions.ends >= latest - LONG_PAUSE) & (early.lengths > 1))
    is_missed[doubtful] &= ~_matched(early.select(doubtful), held.where(held.values < known))
    return sessions.where(~is_early | is_missed[sessions.clicks.owners]).at_least(1)


def without_stray_times(new: Sessions, latest: float, summary: Summary) -> Sessions:
    """A few clicks from a wrong clock would make every later log look older than the model."""
    times = np.append(new.times, latest)
    last = np.sort(times[~np.isnan(times)])[-_MOST_STRAYS - 1 :]
    if not (is_gap := np.diff(last) > _STRAY_DAYS * DAY).any():
        return new
    summary.note(
        f"The last clicks are over {_STRAY_DAYS} days after all others, and count as then."
    )
    return replace(new, times=np.minimum(new.times, last[is_gap.argmax()])).in_order()


def observed_apart_from(sessions: Sessions, snapshot: Snapshot) -> Sessions:
    """What `observe` was given and `sessions` do not hold. A click's time is its place in line."""
    clicks = snapshot.clicks
    if not snapshot.observed:
        return sessions.between(0, 0)
    arrivals = clicks.timeline.arrivals
    tags = {name: column[arrivals] for name, column in clicks.tags.columns.items()}
    observed = Sessions(clicks.timeline.sessions, arrivals.astype(float), tags)
    observed = observed.where(arrivals >= clicks.count - snapshot.observed).at_least(1)
    return observed.select(np.flatnonzero(~_matched(observed.clicks, sessions.clicks)))


def _matched(sessions: Ragged, others: Ragged) -> Mask:
    """Which of `sessions` have a twin of their own among the `others`."""
    own = pd.Series(sessions.fingerprints())
    twins = own.map(pd.Series(others.fingerprints()).value_counts()).fillna(0)
    return (own.groupby(own).cumcount() < twins).to_numpy()


def _repeats(sessions: Sessions, learned: Ragged) -> Mask:
    """One short session may recur by chance, but hardly two in a row."""
    (long,) = np.nonzero(sessions.clicks.lengths > 1)
    if not len(long):
        return np.zeros(len(sessions), bool)
    own, held = sessions.clicks.select(long).fingerprints(), learned.fingerprints()
    is_pair = np.isin(3 * own[:-1] + own[1:], 3 * held[:-1] + held[1:])
    is_repeat = np.append(is_pair, False) | np.append(np.isin(own[:1], held[-1:]), is_pair)
    # A lone click goes with the session before it.
    return is_repeat[(np.searchsorted(long, np.arange(len(sessions)), "right") - 1).clip(0)]


def _learned(trained: TrainedModel) -> Ragged:
    """A model that reads no past sessions has them only in its index, if at all."""
    scorer, snapshot = trained.pipeline.scorer, trained.pipeline.snapshot
    past = scorer.dataset.history.source.clicks
    if scorer.model.reads_sessions or snapshot is None:
        return past if scorer.model.reads_sessions else past.head(0)
    timeline, count = snapshot.clicks.timeline, snapshot.clicks.count - snapshot.observed
    learned = timeline.sessions.where(timeline.arrivals < count)
    (long,) = np.nonzero(learned.lengths > 1)
    lasts = timeline.arrivals[timeline.sessions.offsets[long] + learned.lengths[long] - 1]
    return learned.select(long[np.argsort(lasts)])
