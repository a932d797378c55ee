"""Full-ranking evaluation: each target's rank, and RecBole's metrics from the ranks."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from recbole.evaluator import Evaluator
from recbole.evaluator.collector import DataStruct
from torch import Tensor
from tqdm import tqdm

from recbole_stchgat.data.prefixes import Prefixes
from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.evaluation.ranks import Ranks
from recbole_stchgat.ranking.scorer import Scorer

Metrics = dict[str, float]


class RankEvaluator(Evaluator):
    """RecBole's metrics, fed with ranks. Its own collector would break ties by item number."""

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


@dataclass(frozen=True)
class Evaluation:
    network: Metrics
    final: Metrics  # after re-ranking, if there is any
    unknown_targets: int
    ranks: Ranks


def target_ranks(scorer: Scorer, scores: Tensor, targets: Ints, depth: int, listed: Mask) -> Ints:
    """Ranks from 1, with `depth + 1` for any beyond. Ties count against the target.

    Each row's best `depth` items are marked in `listed`.
    """
    best, items = scorer.candidates(scores, depth + 1)
    listed[items[:, :depth].cpu().numpy()] = True
    own = scores.gather(1, torch.from_numpy(targets).to(scores.device)[:, None])
    return np.where(targets > 0, (best >= own).sum(1).cpu().numpy(), depth + 1)


def evaluate(scorer: Scorer, prefixes: Prefixes, group: ProcessGroup, label: str) -> Evaluation:
    """Every prefix is scored once, by one member of the group."""
    config, settings = scorer.dataset.config, scorer.settings
    depth, stages = max(settings.evaluation.topk), 1 if scorer.ranker is None else 2
    # Made beforehand: small arrays that outlive a batch would split the gaps that its scores left.
    ranks = np.zeros((stages, len(prefixes)), np.int64)
    listed = np.zeros((stages, scorer.dataset.item_num), bool)
    quiet = not (settings.hardware.show_progress and group.is_main)
    with tqdm(
        desc=label, total=len(prefixes) // group.size, disable=quiet or None, leave=False
    ) as bar:
        for rows in scorer.spans(len(prefixes))[group.rank :: group.size]:
            batch = scorer.batch(prefixes, rows)
            scores = scorer.network(batch)
            ranks[0, rows] = target_ranks(scorer, scores, batch.targets, depth, listed[0])
            if scorer.ranker is not None:
                scores = scorer.rerank(batch, scores)
                ranks[1, rows] = target_ranks(scorer, scores, batch.targets, depth, listed[1])
            bar.update(len(batch))
    ranks = np.sum(group.gather(ranks), 0)
    coverage = np.any(group.gather(listed), 0)[:, 1:].mean(1)
    found = Ranks(ranks, coverage.tolist(), RankEvaluator(config).metric_by_rank(ranks))
    network, final = (
        found.means(stage, settings.evaluation.metric_decimal_place) for stage in (0, -1)
    )
    return Evaluation(network, final, int((prefixes.targets == 0).sum()), found)
