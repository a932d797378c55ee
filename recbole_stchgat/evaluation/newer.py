"""Choosing the sessions of a log on which a trained model can fairly be scored."""

import logging

from recbole_stchgat.data.history import History
from recbole_stchgat.data.sessions import DAY, Sessions
from recbole_stchgat.errors import UserError

logger = logging.getLogger(__name__)


def newer_than(history: History, sessions: Sessions) -> Sessions:
    """The model may have learned from the others, so scoring them would flatter it."""
    if history.ends is not None and sessions.has_times:
        is_dated = not (history.ends % DAY).any()  # then the whole of the last day is training
        ends = sessions.ends // DAY * DAY if is_dated else sessions.ends
        if older := int((ends <= history.ends[-1]).sum()):
            logger.warning(
                "Left out %s sessions that end within the training period.", f"{older:,}"
            )
        sessions = sessions.between(older, len(sessions))
    else:
        logger.warning("Without times, the training period cannot be left out of the log.")
    if sessions.prefix_count == 0:
        raise UserError(
            "The log has no session of two clicks or more that is newer than the model."
        )
    return sessions
