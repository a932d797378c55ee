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

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.slices import slice_training
from recbole_stchgat.data.split import Split
from recbole_stchgat.evaluation.frozen import Evaluation, evaluate
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models.build import build_model
from recbole_stchgat.models.hardware import release_freed_memory
from recbole_stchgat.ranking.history.ranker import Ranker
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.training.ranker import fit_ranker
from recbole_stchgat.training.trainer import Trainer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """What validation settled."""

    epochs: int
    head: Ranker | None
    valid: Evaluation
    curve: list[dict[str, Any]]


class Protocol:
    """Call `validate`, then perhaps `refit`, then perhaps `test`. `model` is the latest fitted."""

    def __init__(
        self, config: Any, split: Split, group: ProcessGroup, checkpoints: Path, cache: Path
    ) -> None:
        self.config, self.split, self.group = config, split, group
        self.checkpoints, self.cache = checkpoints, cache
        ranker_share = config["rerank_share"] if config["rerank"] else 0
        self.slices = slice_training(split.train, config["valid_share"], ranker_share)
        self.seconds: dict[str, float] = defaultdict(float)
        self.epoch_seconds: list[float] = []

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = perf_counter()
        release_freed_memory()
        yield
        self.seconds[name] += perf_counter() - started

    def validate(self) -> Choice:
        """Choose the epoch, fit the head, and keep the head only if it helps."""
        slices = self.slices
        trainer = self._start(slices.network, slices.before_valid, "validation", "Epoch")
        valid = self.train.later(slices.valid, frozen_at=len(self.train.history))
        self._learn(trainer, valid, self.config["epochs"])
        epochs, curve, network = trainer.best_epochs, trainer.curve, trainer.best_evaluation(valid)
        del trainer

        if len(slices.head):
            rows = self.train.later(slices.head, frozen_at=len(slices.network))
            with self.phase("rerank"):
                head = self.group.on_main(lambda: fit_ranker(self.model, rows))
                both = evaluate(
                    Scorer(self.model, valid, head), valid.prefixes, self.group, "Re-ranking"
                )
            metric = self.config["valid_metric"].lower()
            helps = both.final[metric] > both.network[metric]
            logger.info(
                "Re-ranking takes validation %s from %.2f%% to %.2f%%, so it is %s",
                *(metric, 100 * both.network[metric], 100 * both.final[metric]),
                "kept" if helps else "dropped",
            )
            if helps:
                return Choice(epochs, head, both, curve)
        return Choice(epochs, None, network, curve)

    def refit(self, sessions: Sessions, epochs: int) -> None:
        """Learn afresh from `sessions`, for as long as validation chose."""
        del self.model, self.train
        self._learn(self._start(sessions, sessions, "final", "Final epoch"), None, epochs)

    def test(self, head: Ranker | None) -> Evaluation:
        rows = self.train.later(self.split.test, frozen_at=len(self.train.history))
        with self.phase("evaluate"):
            return evaluate(Scorer(self.model, rows, head), rows.prefixes, self.group, "Testing")

    def _start(self, sessions: Sessions, past: Sessions, phase: str, label: str) -> Trainer:
        config = self.config
        with self.phase("prepare"):
            tokens = self.split.vocabulary(sessions)
            history = History(past, len(tokens))
            self.train = SessionDataset(config, sessions, tokens, history, topic_cache=self.cache)
            init_seed(config["seed"], config["reproducibility"])
            self.model = build_model(config, self.train)
        logger.info(
            "Learning from %s sessions, %s prefixes and %s items on %s",
            *(f"{count:,}" for count in (len(sessions), len(self.train), len(tokens) - 1)),
            config["device"],
        )
        return Trainer(config, self.model, self.group, self.checkpoints / f"{phase}.pt", label)

    def _learn(self, trainer: Trainer, valid: SessionDataset | None, epochs: int) -> None:
        trainer.learn(self.train, valid, epochs)
        self.epoch_seconds = [epoch["seconds"] for epoch in trainer.curve]
        self.seconds["evaluate"] += trainer.validation_seconds
