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

from recbole_stchgat.data.corpus import Corpus
from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import slice_training
from recbole_stchgat.hardware import release_freed_memory
from recbole_stchgat.reranking.head import Head
from recbole_stchgat.serving.build import build_model
from recbole_stchgat.serving.scorer import Scorer
from recbole_stchgat.training.evaluation import Evaluation, evaluate
from recbole_stchgat.training.reranking import fit_head
from recbole_stchgat.training.team import Team
from recbole_stchgat.training.trainer import Trainer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """What validation settled."""

    epochs: int
    head: Head | None
    valid: Evaluation
    curve: list[dict[str, Any]]


class Protocol:
    """Call `validate`, then perhaps `refit`, then perhaps `test`. `model` is the latest fitted."""

    def __init__(
        self, config: Any, corpus: Corpus, team: Team, checkpoints: Path, cache: Path
    ) -> None:
        self.config, self.corpus, self.team = config, corpus, team
        self.checkpoints, self.cache = checkpoints, cache
        head_share = config["rerank_share"] if config["rerank"] else 0
        self.slices = slice_training(corpus.train, config["valid_share"], head_share)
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
                head = self.team.from_leader(lambda: fit_head(self.model, rows))
                both = evaluate(
                    Scorer(self.model, valid, head), valid.prefixes, self.team, "Re-ranking"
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

    def test(self, head: Head | None) -> Evaluation:
        rows = self.train.later(self.corpus.test, frozen_at=len(self.train.history))
        with self.phase("evaluate"):
            return evaluate(Scorer(self.model, rows, head), rows.prefixes, self.team, "Testing")

    def _start(self, sessions: Sessions, past: Sessions, phase: str, label: str) -> Trainer:
        config = self.config
        with self.phase("prepare"):
            tokens = self.corpus.vocabulary(sessions)
            history = History(past, len(tokens))
            self.train = SessionDataset(config, sessions, tokens, history, topic_cache=self.cache)
            init_seed(config["seed"], config["reproducibility"])
            self.model = build_model(config, self.train)
        logger.info(
            "Learning from %s sessions, %s prefixes and %s items on %s",
            *(f"{count:,}" for count in (len(sessions), len(self.train), len(tokens) - 1)),
            config["device"],
        )
        return Trainer(config, self.model, self.team, self.checkpoints / f"{phase}.pt", label)

    def _learn(self, trainer: Trainer, valid: SessionDataset | None, epochs: int) -> None:
        trainer.learn(self.train, valid, epochs)
        self.epoch_seconds = [epoch["seconds"] for epoch in trainer.curve]
        self.seconds["evaluate"] += trainer.validation_seconds
