"""STAN.

Garg et al., "Sequence and Time Aware Neighborhood for Session-based Recommendations: STAN",
SIGIR 2019.
"""

from typing import Annotated

import numpy as np

from recbole_stchgat.data.ragged import Floats
from recbole_stchgat.data.timeline import Timeline
from recbole_stchgat.models.baselines.nearest import (
    NearestSessions,
    NearestSettings,
    Search,
)
from recbole_stchgat.settings.schema import Mark, Positive


class STANSettings(NearestSettings):
    click_decay: Positive
    session_decay_days: Annotated[Positive, Mark.NEEDS_TIMES]
    neighbour_decay: Positive


class STAN(NearestSessions):
    """For a prefix of n clicks, with w_i = exp((t - n) / λ1) at item i's last position t:

    sim(S) = exp(-age_S / λ2) Σ_{shared i} w_i / (‖w‖ √|S|)
    score_j = Σ_{S ∋ j} sim(S) exp(-|pos_S(j) - pos_S(i0)| / λ3)

    i0 is the shared item that is latest in S. Without times, the age factor is left out.
    """

    Settings = STANSettings
    settings: STANSettings

    def session_weights(self, past: Timeline) -> Floats:
        days = self._days(past)
        return np.exp(-days / self.settings.session_decay_days) / np.sqrt(past.distinct_so_far)

    def score(self, search: Search) -> Floats:
        t, n = search.last_positions, search.lengths
        weights = np.exp((t - n) / self.settings.click_decay) * (t > 0)
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        nearest = self.nearest(search, weights)
        return self.vote(search, nearest.anchors, nearest.similarity, self.settings.neighbour_decay)

    def _days(self, past: Timeline) -> Floats | float:
        """Live clicks are stored without times, so they age at the pace of the training clicks."""
        if past.days is not None:
            return past.days
        if self.past.days is None:
            return 0.0
        return (len(past.arrivals) - past.arrivals) * self.past.days[0] / len(self.past.days)
