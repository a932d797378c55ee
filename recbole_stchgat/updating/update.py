"""The steps of an update: number the new items, go on training, validate, and count the clicks."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from recbole_stchgat.data.history import History
from recbole_stchgat.data.outliers import without_outliers
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.slices import slice_training
from recbole_stchgat.data.summary import Summary
from recbole_stchgat.evaluation.evaluator import Evaluator
from recbole_stchgat.evaluation.ranks import FINAL
from recbole_stchgat.models.hardware import computing_on
from recbole_stchgat.ranking.fitting import learn
from recbole_stchgat.ranking.index import Snapshot
from recbole_stchgat.ranking.pipeline import Pipeline
from recbole_stchgat.ranking.ranker import Ranker
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.serving.inputs import Clicks
from recbole_stchgat.serving.vocabulary import Vocabulary
from recbole_stchgat.storage.models import TrainedModel
from recbole_stchgat.training.continuing import continued
from recbole_stchgat.training.selection import ranker_examples
from recbole_stchgat.updating.counts import Counts, new_numbers
from recbole_stchgat.updating.overlap import newer_clicks
from recbole_stchgat.updating.report import UpdateReport

logger = logging.getLogger(__name__)
EPOCHS = 3
_FEWEST_SESSIONS, _VALIDATED_PREFIXES, _RANKER_PREFIXES = 20, 3000, 4000


def update_model(
    trained: TrainedModel, clicks: Clicks, epochs: int, are_all_new: bool
) -> tuple[TrainedModel, UpdateReport]:
    """`trained` is left as it is."""
    vocabulary, summary = Vocabulary(list(trained.tokens)), Summary()
    given = clicks.numbered(vocabulary).at_least(1)
    new = given if are_all_new or not len(given) else newer_clicks(given, trained)
    repeated = len(given.items) - len(new.items)
    new = without_outliers(new, summary)
    for line in summary.lines:
        logger.info(line)
    report = UpdateReport(len(new.items), repeated)
    if not len(new):
        return trained, report

    old = trained.pipeline
    order = _network_first(old.scorer, new, len(trained.tokens))
    tokens, numbers = [vocabulary.tokens[item] for item in order], new_numbers(order)
    counts = None
    if old.snapshot is not None:
        known = old.snapshot.attributes.after(new, clicks.descriptions)
        counts = Counts(replace(old.snapshot, attributes=known), new, order)
    new = new.renumbered(numbers)
    scorer, learnable = old.scorer, new.at_least(2)
    past = _followed(scorer.dataset.history.source.renumbered(numbers), learnable, scorer)
    if len(learnable) < _FEWEST_SESSIONS:
        chosen = old.over(_over(scorer, past), None)
    else:
        with computing_on(scorer.dataset.config["device"], scorer.settings):
            chosen, before, after = _choose(old, past, learnable, counts, tokens, epochs)
        added = chosen.scorer.dataset.item_num - scorer.dataset.item_num
        metric = scorer.settings.evaluation.valid_metric
        report = UpdateReport(
            report.clicks, repeated, added, after >= before, metric, before, after
        )
    pipeline = chosen.over(chosen.scorer, counts.index_after(new) if counts else None)
    latest = np.fmax(trained.latest_click, np.fmax.reduce(new.times))
    until = None if np.isnan(latest) else float(latest)
    return replace(
        trained, pipeline=pipeline, tokens=tokens, updated_until=until, events_until=0
    ), report


def _network_first(scorer: Scorer, new: Sessions, item_count: int) -> Ints:
    """The items in their new order, in which any early sessions again have a leading stretch."""
    learnable = np.arange(scorer.dataset.item_num), scorer.dataset.history.source.items
    return pd.unique(
        np.concatenate([*learnable, new.at_least(2).items, new.items, np.arange(item_count)])
    )


def _choose(
    old: Pipeline,
    past: Sessions,
    new: Sessions,
    counts: Counts | None,
    tokens: list[str],
    epochs: int,
) -> tuple[Pipeline, float, float]:
    """The network and ranker to use, and validation's figures of the old ones and their rivals.

    `past` ends with `new`. Sessions that are not learned stay in the history, for the next update.
    """
    scorer, slices = old.scorer, slice_training(new, old.scorer.settings.protocol.valid_share, 0)
    before_valid = past.between(0, len(past) - len(slices.valid))
    old = old.over(_over(scorer, before_valid), None)
    snapshot, rankers = None, [old.ranker]
    if counts is not None:
        snapshot = counts.before_observing()
        snapshot = replace(snapshot, attributes=snapshot.attributes.in_the_past(len(tokens)))
        if old.ranker is not None:
            rankers[:0] = _continued_ranker(old, slices.network, snapshot)
        snapshot = snapshot.after(slices.network)
    network = continued(scorer, before_valid, len(slices.network), tokens, epochs)

    before = _validated(old, snapshot, slices.valid)
    for ranker in rankers:
        rival = old.over(network, None)
        rival.ranker = ranker
        if (after := _validated(rival, snapshot, slices.valid)) >= before:
            kept = past.between(len(before_valid) - len(network.dataset.sessions), len(past))
            return rival.over(_over(network, kept), None), before, after
    return old.over(_over(scorer, past), None), before, after


def _continued_ranker(old: Pipeline, new: Sessions, snapshot: Snapshot) -> list[Ranker]:
    """Fitted over the old network, which has not learned from `new`. There may be none."""
    dataset = old.scorer.dataset
    rows = dataset.later(new, frozen_at=len(dataset.history) - len(new))
    examples = ranker_examples(Scorer(old.scorer.model, rows), new, snapshot, most=_RANKER_PREFIXES)
    older = old.ranker if isinstance(old.ranker, Ranker) else None
    return [learn([examples], old.scorer.settings.protocol.seed, older)] if examples else []


def _followed(past: Sessions, new: Sessions, scorer: Scorer) -> Sessions:
    """A history is in the order of its ends, and has times throughout or nowhere."""
    new = replace(new, times=np.maximum(np.nan_to_num(new.times), past.times[-1]))
    return past.with_columns(scorer.dataset.sessions.column_types).followed_by(new)


def _over(scorer: Scorer, past: Sessions) -> Scorer:
    return scorer.with_history(History(past, scorer.dataset.item_num))


def _validated(pipeline: Pipeline, snapshot: Snapshot | None, valid: Sessions) -> float:
    scorer = pipeline.scorer
    rows = scorer.dataset.later(valid, frozen_at=len(scorer.dataset.history))
    evaluator = Evaluator(scorer, rows, snapshot, valid, is_live=valid.has_times_of_day)
    ranks = evaluator.ranks({FINAL: pipeline.best}, "Validating", _VALIDATED_PREFIXES)
    return float(ranks.both_ways(FINAL, scorer.settings.evaluation.valid_metric).mean())
