"""RecBole's metrics, as tables over the ranks."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from recbole.evaluator import Evaluator
from recbole.evaluator.collector import DataStruct

from recbole_stchgat.data.ragged import Floats, Ints


class RankEvaluator(Evaluator):
    """RecBole's metrics, fed with ranks. Its own collector would break ties by item number."""

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.metrics = config.settings.evaluation.rank_metrics

    def metric_by_rank(self, ranks: Ints) -> dict[str, Floats]:
        """For each metric, what a row earns at each rank that is among `ranks`."""
        depth = max(self.config["topk"])
        table: dict[str, Floats] = defaultdict(lambda: np.zeros(depth + 2))
        for rank in np.unique(ranks):
            row = torch.zeros(1, depth + 1, dtype=torch.int)
            row[0, [rank - 1, depth]] = 1  # the hit's place, then the number of targets
            struct = DataStruct()
            struct.set("rec.topk", row)
            for name, value in self.evaluate(struct).items():
                table[name][rank] = value
        return dict(table)
