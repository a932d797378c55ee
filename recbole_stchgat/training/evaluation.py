"""Full-ranking evaluation: each target's rank, and RecBole's metrics from the ranks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from recbole.evaluator import Evaluator
from recbole.evaluator.collector import DataStruct
from torch import Tensor
from tqdm import tqdm

from recbole_stchgat.data.prefixes import Prefixes
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.serving.scorer import Scorer
from recbole_stchgat.training.team import Team

Metrics = dict[str, float]


class RankEvaluator(Evaluator):
    """RecBole's metrics, fed with ranks. Its own collector would break ties by item number."""

    def from_ranks(self, ranks: Ints) -> Metrics:
        # Rows of equal rank score alike, so RecBole's row-by-row metrics see each rank once.
        depth = max(self.config["topk"])
        shares = np.bincount(ranks.clip(max=depth + 1), minlength=depth + 2) / len(ranks)
        totals: Metrics = {}
        for rank in shares.nonzero()[0]:
            row = torch.zeros(1, depth + 1, dtype=torch.int)
            row[0, [rank - 1, depth]] = 1  # the hit's place, then the number of targets
            struct = DataStruct()
            struct.set("rec.topk", row)
            for name, value in self.evaluate(struct).items():
                totals[name] = totals.get(name, 0.0) + float(shares[rank] * value)
        return {
            name: round(total, self.config["metric_decimal_place"])
            for name, total in totals.items()
        }


@dataclass(frozen=True)
class Evaluation:
    network: Metrics
    final: Metrics  # after re-ranking, if there is any
    unknown_targets: int


def target_ranks(scorer: Scorer, scores: Tensor, targets: Ints, depth: int) -> Ints:
    """Ranks from 1, with `depth + 1` for any beyond. Ties count against the target."""
    best, _ = scorer.candidates(scores, depth + 1)
    own = scores.gather(1, torch.from_numpy(targets).to(scores.device)[:, None])
    return np.where(targets > 0, (best >= own).sum(1).cpu().numpy(), depth + 1)


def evaluate(scorer: Scorer, prefixes: Prefixes, team: Team, label: str) -> Evaluation:
    """Every prefix is scored once, by one member of the team."""
    config: Any = scorer.config
    depth, ranks = max(config["topk"]), [np.empty((2, 0), np.int64)]
    quiet = not (config["show_progress"] and team.leads)
    with tqdm(
        desc=label, total=len(prefixes) // team.size, disable=quiet or None, leave=False
    ) as bar:
        for batch in scorer.batches(prefixes, team.rank, team.size):
            scores = scorer.network(batch)
            before = after = target_ranks(scorer, scores, batch.targets, depth)
            if scorer.head is not None:
                after = target_ranks(scorer, scorer.rerank(batch, scores), batch.targets, depth)
            ranks.append(np.stack([before, after]))
            bar.update(len(batch))
    network, final = np.concatenate(team.gather(np.concatenate(ranks, 1)), 1)
    evaluator = RankEvaluator(config)
    unknown = int((prefixes.targets == 0).sum())
    return Evaluation(evaluator.from_ranks(network), evaluator.from_ranks(final), unknown)
