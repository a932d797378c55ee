"""Cutting the training period into the slices that a run learns from and chooses on."""

from dataclasses import dataclass

import numpy as np

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError

# A slice of a small log grows towards this many prefixes, but to no more than the given share.
_USUAL_GROWTH = 5000, 0.1
# The ranker gains from more, and a network that will learn again from them all can spare them.
_GROWTH_BEFORE_REFIT = 20_000, 0.3


@dataclass(frozen=True)
class Slices:
    """Whole sessions, in time order. `ranker` is empty where there is no re-ranking."""

    network: Sessions
    ranker: Sessions
    valid: Sessions

    @property
    def before_valid(self) -> Sessions:
        return self.network.followed_by(self.ranker)


def slice_training(
    train: Sessions, valid_share: float, ranker_share: float, refit: bool = False, given: int = 0
) -> Slices:
    """Shares are of the prefixes, rounded up to whole sessions.

    If the last sessions were `given` as validation, `valid_share` does not apply.
    """
    if len(train) < 2:
        raise UserError("Training needs two sessions or more, one of them for validation.")
    prefixes_before = train.offsets - np.arange(len(train) + 1)
    total = train.prefix_count

    def start(stop: int, share: float, enough: int, most: float) -> int:
        wanted = max(share * total, min(enough, most * total))
        first = np.searchsorted(prefixes_before, prefixes_before[stop] - wanted, side="right") - 1
        return max(1, int(first))

    valid = len(train) - given if given else start(len(train), valid_share, *_USUAL_GROWTH)
    growth = _GROWTH_BEFORE_REFIT if refit else _USUAL_GROWTH
    ranker = start(valid, ranker_share, *growth) if ranker_share else valid
    return Slices(
        train.between(0, ranker), train.between(ranker, valid), train.between(valid, len(train))
    )
