"""Sessions so long that they would decide a figure. They are crawlers and monitors, not people."""

import numpy as np

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.summary import Summary

_FEWEST_SESSIONS = 5  # among fewer, nothing is usual
_NEVER_UP_TO = 25  # clicks
# An outlier is this many times the usual length, and holds this share of all the clicks. The more
# a session weighs in a figure, the less it needs to stand out.
_LIMITS = ((50, 0.0), (15, 0.005), (5, 0.2))


def without_outliers(sessions: Sessions, summary: Summary) -> Sessions:
    """The usual length is one that nine in ten sessions of two clicks or more stay within."""
    lengths = sessions.clicks.lengths
    predicting = lengths[lengths > 1]
    if len(predicting) < _FEWEST_SESSIONS:
        return sessions
    usual = np.quantile(predicting, 0.9, method="lower")
    limit = min(max(times * usual, share * predicting.sum()) for times, share in _LIMITS)
    limit = max(int(limit), _NEVER_UP_TO)
    if lengths.max() <= limit:
        return sessions
    why = f"sessions of over {limit:,} clicks are taken for bots, as most have {usual:,} or fewer"
    return summary.keep(sessions, sessions.select(np.flatnonzero(lengths <= limit)), why)
