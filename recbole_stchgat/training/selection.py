"""Fitting the ranker, and choosing on validation what will rank in the end."""

import logging

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import wanted_targets
from recbole_stchgat.evaluation.evaluator import Evaluator
from recbole_stchgat.evaluation.methods import by_rule
from recbole_stchgat.evaluation.ranks import FINAL, NETWORK, RULE, Ranks
from recbole_stchgat.models.contract import SessionModel
from recbole_stchgat.ranking.fitting import Examples, collect_examples, learn
from recbole_stchgat.ranking.index import Snapshot
from recbole_stchgat.ranking.network_scores import AllScores
from recbole_stchgat.ranking.ranker import Ranker
from recbole_stchgat.ranking.replay import FrozenReplay, LiveReplay
from recbole_stchgat.ranking.rules import RULES, Rule
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.ranking.sources import QUOTAS
from recbole_stchgat.settings.settings import Settings

logger = logging.getLogger(__name__)
_ROWS_FOR_RULES = 4000  # enough to tell rules apart, which differ by whole points


class RankerFit:
    """Fits rankers over one network, each time on all the slices that it has been given."""

    def __init__(self, model: SessionModel, train: SessionDataset) -> None:
        self.model, self.train = model, train
        self.examples: list[Examples] = []

    def after(self, past: Sessions, snapshot: Snapshot, sessions: Sessions) -> Ranker | None:
        """Add `sessions`, which follow `past` and its `snapshot`. None if there is no example."""
        scorer = Scorer(self.model, self.train.later(sessions, frozen_at=len(past)))
        if found := ranker_examples(scorer, sessions, snapshot, past):
            self.examples.append(found)
        return learn(self.examples, scorer.settings.protocol.seed) if self.examples else None


def ranker_examples(
    scorer: Scorer,
    sessions: Sessions,
    snapshot: Snapshot,
    past: Sessions | None = None,
    most: int | None = None,
) -> Examples | None:
    """From at most so many prefixes of `sessions`, which are the rows of `scorer`'s data set."""

    def network(numbers: Ints) -> AllScores:
        return scorer.all_scores(scorer.batch(scorer.dataset.prefixes, numbers))

    settings = scorer.settings
    quotas = QUOTAS | {"model": settings.ranking.rerank_candidates}
    replays = FrozenReplay(sessions, snapshot), LiveReplay(sessions, snapshot, past)
    is_wanted = wanted_targets(sessions, settings.evaluation.target_events)
    return collect_examples(*replays, network, settings.protocol.seed, quotas, is_wanted, most)


def best_rule(evaluator: Evaluator) -> str:
    methods = {name: by_rule(rule) for name, rule in RULES.items()}
    ranks = evaluator.ranks(methods, "Trying rules", _ROWS_FOR_RULES)
    metric = evaluator.scorer.settings.evaluation.valid_metric
    return max(RULES, key=lambda name: ranks.both_ways(name, metric).mean())


def choose_final(
    ranks: Ranks, ranker: Ranker | None, rule: Rule, settings: Settings
) -> tuple[Ranker | Rule | None, Ranks]:
    """The ranker or the rule, whichever is better, and `ranks` with it as the final.

    The network alone cannot follow events, so it is chosen only if it is clearly better still.
    """
    metric = settings.evaluation.valid_metric
    options: dict[str, Ranker | Rule | None] = {RULE: rule, NETWORK: None}
    if ranker is not None:
        options[FINAL] = ranker
    titles = {RULE: "the best rule", NETWORK: "the network alone", FINAL: "the ranker"}
    earned = {name: ranks.both_ways(name, metric) for name in options}
    figures = {name: values.mean() for name, values in earned.items()}
    best = FINAL if figures.get(FINAL, -1) > figures[RULE] else RULE
    gains = earned[NETWORK] - earned[best]
    if gains.mean() > 2 * gains.std() / len(gains) ** 0.5:
        best = NETWORK
    listing = ", ".join(f"{titles[name]} {100 * figure:.2f}%" for name, figure in figures.items())
    logger.info("Validation %s: %s. So %s is used.", metric, listing, titles[best])
    return options[best], ranks.renamed({FINAL: best, NETWORK: NETWORK, RULE: RULE})
