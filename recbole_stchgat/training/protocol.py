"""The steps of a run, in the order that keeps its figures honest."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

from recbole.utils import init_seed

from recbole_stchgat.data.categories import fit_categories
from recbole_stchgat.data.dataset import FitTopics, SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.slices import slice_training
from recbole_stchgat.data.split import Split
from recbole_stchgat.evaluation.frozen import Evaluation, evaluate
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models.build import build_model
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.memory import release_freed_memory
from recbole_stchgat.models.own_terms import check_own_terms
from recbole_stchgat.ranking.history.ranker import Ranker
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.training.ranker import fit_ranker
from recbole_stchgat.training.trainer import Trainer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Validation:
    """What validation settled."""

    epochs: int
    ranker: Ranker | None
    evaluation: Evaluation
    curve: list[dict[str, Any]]


class Protocol:
    """Call `validate`, then perhaps `refit`, then perhaps `test`. `model` is the latest fitted.

    It works in memory. Only with `checkpoints`, a folder, can it be resumed.
    """

    def __init__(
        self,
        config: RunConfig,
        split: Split,
        group: ProcessGroup,
        checkpoints: Path | None = None,
        fit_topics: FitTopics = fit_categories,
    ) -> None:
        self.config, self.settings, self.split, self.group = config, config.settings, split, group
        self.checkpoints, self.fit_topics = checkpoints, fit_topics
        ranking = self.settings.ranking
        ranker_share = ranking.rerank_share if ranking.rerank else 0
        self.slices = slice_training(split.train, self.settings.protocol.valid_share, ranker_share)
        self.seconds: dict[str, float] = defaultdict(float)
        self.epoch_seconds: list[float] = []

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = perf_counter()
        release_freed_memory()
        yield
        self.seconds[name] += perf_counter() - started

    def validate(self) -> Validation:
        """Choose the epoch, fit the ranker, and keep the ranker only if it helps."""
        slices = self.slices
        trainer = self._start(slices.network, slices.before_valid, "validation", "Epoch")
        valid = self.train.later(slices.valid, frozen_at=len(self.train.history))
        self._learn(trainer, valid, self.settings.training.epochs)
        epochs, curve, network = trainer.best_epochs, trainer.curve, trainer.best_evaluation(valid)
        del trainer

        if len(slices.ranker):
            rows = self.train.later(slices.ranker, frozen_at=len(slices.network))
            with self.phase("rerank"):
                ranker = self.group.on_main(lambda: fit_ranker(self.model, rows))
                both = evaluate(
                    Scorer(self.model, valid, ranker), valid.prefixes, self.group, "Re-ranking"
                )
            metric = self.settings.evaluation.valid_metric
            helps = both.final[metric] > both.network[metric]
            logger.info(
                "Re-ranking takes validation %s from %.2f%% to %.2f%%, so it is %s",
                *(metric, 100 * both.network[metric], 100 * both.final[metric]),
                "kept" if helps else "dropped",
            )
            if helps:
                return Validation(epochs, ranker, both, curve)
        return Validation(epochs, None, network, curve)

    def refit(self, sessions: Sessions, epochs: int) -> None:
        """Learn afresh from `sessions`, for as long as validation chose."""
        del self.model, self.train
        self._learn(self._start(sessions, sessions, "final", "Final epoch"), None, epochs)

    def scorer(self, ranker: Ranker | None) -> Scorer:
        """The latest model, exactly as it will be saved."""
        return Scorer(self.model, self.train, ranker).with_history(
            self.train.history.with_rough_times()
        )

    def test(self, scorer: Scorer) -> Evaluation:
        with self.phase("evaluate"):
            rows = scorer.dataset.later(self.split.test, frozen_at=len(self.train.history))
            return evaluate(scorer, rows.prefixes, self.group, "Testing")

    def _start(self, sessions: Sessions, past: Sessions, phase: str, label: str) -> Trainer:
        config = self.config
        with self.phase("prepare"):
            tokens = self.split.vocabulary(sessions)
            history = History(past, len(tokens))
            self.train = SessionDataset(
                config, sessions, tokens, history, fit_topics=self.fit_topics
            )
            check_own_terms(config, self.train)
            init_seed(self.settings.protocol.seed, self.settings.protocol.reproducibility)
            self.model = build_model(config, self.train)
        logger.info(
            "Learning from %s sessions, %s prefixes and %s items on %s",
            *(f"{count:,}" for count in (len(sessions), len(self.train), len(tokens) - 1)),
            config["device"],
        )
        checkpoint = self.checkpoints and self.checkpoints / f"{phase}.pt"
        return Trainer(config, self.model, self.group, checkpoint, label)

    def _learn(self, trainer: Trainer, valid: SessionDataset | None, epochs: int) -> None:
        trainer.learn(self.train, valid, epochs)
        self.epoch_seconds = [epoch["seconds"] for epoch in trainer.curve]
        self.seconds["evaluate"] += trainer.validation_seconds
