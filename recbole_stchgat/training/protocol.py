"""The steps of a run, in the order that keeps its figures honest."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from recbole.utils import init_seed

from recbole_stchgat.data.categories import Categories, TopicSettings, fit_categories
from recbole_stchgat.data.dataset import FitTopics, SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.slices import slice_training
from recbole_stchgat.data.split import Split
from recbole_stchgat.data.tags import row_count, wanted_targets, without_tags
from recbole_stchgat.evaluation.evaluator import Evaluator
from recbole_stchgat.evaluation.methods import rank_all
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.evaluation.ranks import Ranks
from recbole_stchgat.models.build import build_model
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.memory import release_freed_memory
from recbole_stchgat.models.own_terms import check_own_terms
from recbole_stchgat.ranking.index import Snapshot
from recbole_stchgat.ranking.pipeline import Pipeline
from recbole_stchgat.ranking.ranker import Ranker
from recbole_stchgat.ranking.rules import RULES, Rule
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.storage.models import TrainedModel
from recbole_stchgat.training.inputs import OptionalInputs
from recbole_stchgat.training.schedule import first_fit_epochs
from recbole_stchgat.training.selection import RankerFit, best_rule, choose_final
from recbole_stchgat.training.trainer import Trainer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scored:
    """The figures of validation or test."""

    ranks: Ranks
    unknown_targets: int  # those that the network has not learned
    events: Ints  # each target's type


@dataclass(frozen=True)
class Validation:
    """What validation settled, and its figures."""

    epochs: int  # of the final fit
    ranker: Ranker | Rule | None
    rule: str  # the best of the rule baselines
    scored: Scored
    curve: list[dict[str, Any]]


class Protocol:
    """Call `validate`, then perhaps `refit`, then `trained`, then perhaps `test`.

    It works in memory. Only with `checkpoints`, a folder, can it be resumed. With `boards`,
    another, it writes for TensorBoard.
    """

    def __init__(
        self,
        config: RunConfig,
        split: Split,
        group: ProcessGroup,
        checkpoints: Path | None = None,
        fit_topics: FitTopics = fit_categories,
        boards: Path | None = None,
    ) -> None:
        self.config, self.settings, self.split, self.group = config, config.settings, split, group
        self.checkpoints, self.fit_topics, self.boards = checkpoints, fit_topics, boards
        ranking = self.settings.ranking
        ranker_share = ranking.rerank_share if ranking.rerank else 0
        protocol = self.settings.protocol
        self.slices = slice_training(
            split.train, protocol.valid_share, ranker_share, protocol.refit, split.valid_sessions
        )
        self.seconds: dict[str, float] = defaultdict(float)
        self.epoch_seconds: list[float] = []
        with self.phase("prepare"):
            self.inputs = OptionalInputs(split, self.slices.network)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = perf_counter()
        release_freed_memory()
        yield
        self.seconds[name] += perf_counter() - started

    def validate(self, will_refit: bool) -> Validation:
        """Fit the network and the ranker, and choose between them and the rules."""
        slices, ranking = self.slices, self.settings.ranking
        trainer = self._start(slices.network, slices.before_valid, "validation", "Epoch")
        valid = self.train.later(slices.valid, frozen_at=len(self.train.history))
        self._learn(trainer, valid, first_fit_epochs(self.settings.training, will_refit))
        epochs, curve = trainer.chosen_epochs, trainer.curve
        del trainer

        fit, ranker = RankerFit(self.model, self.train), None
        if len(slices.ranker):
            with self.phase("rerank"):
                past, later = slices.network, slices.ranker
                early = self.inputs.snapshot(self.inputs.index(past), past, later)
                ranker = self.group.on_main(lambda: fit.after(past, early, later))
        with self.phase("evaluate"):
            pipeline = Pipeline(Scorer(self.model, valid), self.index, ranker)
            snapshot = self.inputs.snapshot(self.index, self.past, slices.valid)
            evaluator = self._evaluator(pipeline, valid, snapshot, slices.valid)
            rule = best_rule(evaluator)
            ranks = rank_all(evaluator, pipeline, rule, "Validating")
        chosen: Ranker | Rule | None = None
        if ranking.rerank:
            chosen, ranks = choose_final(ranks, ranker, RULES[rule], self.settings)
        if will_refit and isinstance(chosen, Ranker):
            with self.phase("rerank"):  # behaviour drifts, so it learns from the latest too
                chosen = self.group.on_main(lambda: fit.after(self.past, snapshot, slices.valid))
        scored = Scored(ranks, evaluator.unknown_targets, evaluator.target_events)
        return Validation(epochs, chosen, rule, scored, curve)

    def refit(self, sessions: Sessions, epochs: int) -> None:
        """Learn afresh from `sessions`."""
        del self.model, self.train, self.index
        self._learn(self._start(sessions, sessions, "final", "Final epoch"), None, epochs)

    def trained(self, validation: Validation) -> TrainedModel:
        """The latest model, exactly as it will be saved."""
        scorer = Scorer(self.model, self.train).with_history(self.train.history.with_rough_times())
        tokens, attributes = self.inputs.for_serving(self.past)
        self.index.change_attributes(lambda _: attributes)
        keeps_index = bool(validation.ranker or self.model.follows_events or attributes.columns)
        pipeline = Pipeline(scorer, self.index if keeps_index else None, validation.ranker)
        tokens = tokens if keeps_index else self.train.tokens
        return TrainedModel(pipeline, tokens, validation.rule, self.split.log_options)

    def test(self, trained: TrainedModel) -> Scored:
        pipeline, events = trained.pipeline, self.split.test_events
        with self.phase("evaluate"):
            rows = pipeline.scorer.dataset.later(self.split.test, frozen_at=len(self.past))
            snapshot = self.inputs.snapshot(self.index, self.past, events)
            evaluator = self._evaluator(pipeline, rows, snapshot, events)
            ranks = rank_all(evaluator, pipeline, trained.rule, "Testing")
            return Scored(ranks, evaluator.unknown_targets, evaluator.target_events)

    def _evaluator(
        self, pipeline: Pipeline, rows: SessionDataset, snapshot: Snapshot, events: Sessions
    ) -> Evaluator:
        is_live, learned = self.split.has_click_times, self.train.sessions
        targets = learned.items[learned.is_target][wanted_targets(learned)]
        counts = np.bincount(targets, minlength=self.train.item_num)
        return Evaluator(
            pipeline.scorer, rows, snapshot, events, is_live, group=self.group, target_counts=counts
        )

    def _start(self, sessions: Sessions, past: Sessions, phase: str, label: str) -> Trainer:
        """The network learns from `sessions`, and counts and neighbours come from `past`."""
        config = self.config
        with self.phase("prepare"):
            tokens, self.past = self.split.vocabulary(sessions), past
            history, self.index = History(past, len(tokens)), self.inputs.index(past)
            topics = partial(self._categories, sessions)
            self.train = SessionDataset(
                config, without_tags(sessions), tokens, history, None, topics
            )
            check_own_terms(config, self.train)
            init_seed(self.settings.protocol.seed, self.settings.protocol.reproducibility)
            self.model = build_model(config, self.train)
        logger.info(
            "Learning from %s sessions, %s prefixes and %s items on %s",
            *(f"{count:,}" for count in (len(sessions), row_count(sessions), len(tokens) - 1)),
            config["device"],
        )
        checkpoint = self.checkpoints and self.checkpoints / f"{phase}.pt"
        return Trainer(
            config, self.model, self.group, checkpoint, label, self.boards and self.boards / phase
        )

    def _categories(
        self, tagged: Sessions, sessions: Sessions, item_count: int, settings: TopicSettings
    ) -> Categories:
        own = self.inputs.categories(tagged, settings.top_items) if settings.prefers_shop else None
        return own or self.fit_topics(sessions, item_count, settings)

    def _learn(self, trainer: Trainer, valid: SessionDataset | None, epochs: int) -> None:
        trainer.learn(self.train, valid, epochs)
        self.epoch_seconds = [epoch["seconds"] for epoch in trainer.curve]
        self.seconds["evaluate"] += trainer.validation_seconds
