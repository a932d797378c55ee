"""Baselines with no model: the rules that sites run today, on the ranker's own index."""

from dataclasses import dataclass

import numpy as np

from recbole_stchgat.data.ragged import Floats
from recbole_stchgat.ranking.network_scores import NetworkScores
from recbole_stchgat.ranking.requests import MAX_CLICKS, Requests
from recbole_stchgat.ranking.sources import Candidates, Ranking


@dataclass(frozen=True)
class Rule:
    """Lists its sources' items one source after another.

    The session's own items come before them all with `repeats`, and otherwise after.
    """

    sources: tuple[str, ...]
    repeats: bool

    def rank(
        self, requests: Requests, network: NetworkScores | None = None, depth: int = 100
    ) -> Ranking:
        """Each source gives `depth` items. `network` is not read."""
        quotas = {"own items": MAX_CLICKS} | dict.fromkeys(self.sources, depth)
        candidates = Candidates.proposed(requests, None, quotas)
        places: Floats = np.arange(candidates.items.shape[1], dtype=np.float32)
        if not self.repeats:
            places = places + (candidates.ranks["own items"] > 0) * np.float32(sum(quotas.values()))
        return Ranking(candidates, np.where(candidates.items > 0, -np.log1p(places), -np.inf))


RULES = {
    "own items, then popular": Rule(("popular now",), repeats=True),
    "popular, without repeats": Rule(("popular now",), repeats=False),
    "own items, then co-visits": Rule(("co-visits", "attributes", "popular now"), repeats=True),
    "co-visits, without repeats": Rule(("co-visits", "attributes", "popular now"), repeats=False),
}
