"""V-SKNN.

Ludewig and Jannach, "Evaluation of Session-based Recommendation Algorithms", UMUAI 2018.
"""

from typing import Literal

import numpy as np

from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Floats
from recbole_stchgat.models.baselines.nearest import (
    NearestSessions,
    NearestSettings,
    last_positions,
)
from recbole_stchgat.settings.schema import Weight


class VSKNNSettings(NearestSettings):
    click_weights: Literal["quadratic", "logarithmic"]
    decay_power: Weight
    rarity_weight: Weight


class VSKNN(NearestSessions):
    """For a prefix of n clicks, with w_i the weight of item i's last position t:

    sim(S) = Σ_{shared i} w_i / #items      w = (t/n)² or 1 / log10(n - t + 1.7)
    score_j = (1 + λ ln(#sessions / clicks_j)) Σ_{S ∋ j} sim(S) / r^power

    r is n - t + 1 for the prefix's latest item in S.
    """

    Settings = VSKNNSettings
    settings: VSKNNSettings

    def score(self, batch: Batch) -> Floats:
        settings, t, n = self.settings, last_positions(batch), batch.lengths[:, None]
        is_quadratic = settings.click_weights == "quadratic"
        weights = (t / n) ** 2 if is_quadratic else (t > 0) / np.log10(n - t + 1.7)
        weights /= np.count_nonzero(t, axis=1, keepdims=True)
        nearest = self.nearest(batch, weights, np.ones(len(self.history)))
        votes = nearest.similarity / (1.0 + nearest.steps_back) ** settings.decay_power
        rarity = np.log(len(self.dataset.sessions) / np.maximum(self.counts, 1)).clip(0)
        return self.vote(nearest.anchors, votes) * (1 + settings.rarity_weight * rarity)
