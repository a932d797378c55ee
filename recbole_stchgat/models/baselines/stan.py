"""STAN.

Garg et al., "Sequence and Time Aware Neighborhood for Session-based Recommendations: STAN",
SIGIR 2019.
"""

from functools import cached_property
from typing import Annotated

import numpy as np

from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Floats
from recbole_stchgat.data.sessions import DAY
from recbole_stchgat.models.baselines.nearest import (
    NearestSessions,
    NearestSettings,
    last_positions,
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

    @cached_property
    def session_weights(self) -> Floats:
        ends = self.history.ends
        days = 0.0 if ends is None else (ends[-1] - ends) / DAY
        sizes = np.maximum(self.last_clicks.lengths, 1)
        return np.exp(-days / self.settings.session_decay_days) / np.sqrt(sizes)

    def score(self, batch: Batch) -> Floats:
        t, n = last_positions(batch), batch.lengths[:, None]
        weights = np.exp((t - n) / self.settings.click_decay) * (t > 0)
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        nearest = self.nearest(batch, weights, self.session_weights)
        return self.vote(nearest.anchors, nearest.similarity, self.settings.neighbour_decay)
