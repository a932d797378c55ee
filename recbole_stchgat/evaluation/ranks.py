"""Where each prefix's target was ranked: the raw material of every figure, kept with a run."""

from dataclasses import dataclass

from recbole_stchgat.data.ragged import Floats, Ints


@dataclass(frozen=True)
class Ranks:
    """Stage 0 is the network alone. Stage 1, if there is one, is after re-ranking."""

    ranks: Ints  # [stages, prefixes]: from 1, and one more than the longest list for a miss
    coverage: list[float]  # per stage, the share of items that were in some prefix's list
    metric_by_rank: dict[str, Floats]  # per metric, its value for a prefix at each rank

    def per_prefix(self, stage: int, metric: str) -> Floats:
        return self.metric_by_rank[metric][self.ranks[stage]]

    def means(self, stage: int, digits: int) -> dict[str, float]:
        return {
            name: round(float(self.per_prefix(stage, name).mean()), digits)
            for name in self.metric_by_rank
        }
