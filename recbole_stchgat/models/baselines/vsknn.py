"""V-SKNN.

Ludewig and Jannach, "Evaluation of Session-based Recommendation Algorithms", UMUAI 2018.
"""

from typing import Literal

import numpy as np

from recbole_stchgat.data.ragged import Floats
from recbole_stchgat.models.baselines.nearest import (
    NearestSessions,
    NearestSettings,
    Search,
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

    def score(self, search: Search) -> Floats:
        settings, t, n = self.settings, search.last_positions, search.lengths
        is_quadratic = settings.click_weights == "quadratic"
        weights = (t / n) ** 2 if is_quadratic else (t > 0) / np.log10(n - t + 1.7)
        weights /= np.count_nonzero(t, axis=1, keepdims=True)
        nearest = self.nearest(search, weights)
        votes = nearest.similarity / (1.0 + nearest.steps_back) ** settings.decay_power
        rarity = np.log(len(self.dataset.sessions) / np.maximum(self.counts, 1)).clip(0)
        # An item from after training counts as that of an average click.
        usual = np.average(rarity, weights=self.counts)
        rarity = np.pad(rarity, (0, search.past.item_count - len(rarity)), constant_values=usual)
        return self.vote(search, nearest.anchors, votes) * (1 + settings.rarity_weight * rarity)
