"""The steps of an update: number the new items, go on training, validate, and count the clicks."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from recbole_stchgat.data.history import History
from recbole_stchgat.data.logs.times import format_time
from recbole_stchgat.data.outliers import without_outliers
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.slices import slice_training
from recbole_stchgat.data.summary import Summary
from recbole_stchgat.evaluation.evaluator import Evaluator, network_alone
from recbole_stchgat.evaluation.ranks import FINAL, NETWORK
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
from recbole_stchgat.updating.overlap import newer_clicks, without_stray_times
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
    new = without_stray_times(without_outliers(new, summary), trained.latest_click, summary)
    for line in summary.lines:
        logger.info(line)
    since = None if np.isnan(trained.latest_click) else format_time(trained.latest_click)
    report = UpdateReport(len(new.items), repeated, since)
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
        with computing_on(scorer.dataset.config["device"], scorer.settings.replace(threads=None)):
            chosen, learned, before, after = _choose(old, past, learnable, counts, tokens, epochs)
        added = chosen.scorer.dataset.item_num - scorer.dataset.item_num
        metric = scorer.settings.evaluation.valid_metric
        report = UpdateReport(report.clicks, repeated, since, added, learned, metric, before, after)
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
) -> tuple[Pipeline, bool, float, float]:
    """The network and ranker to use, whether they are new, and the old and new validation figures.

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

    before, alone_before = _validated(old, snapshot, slices.valid)
    for ranker in rankers:
        rival = old.over(network, None)
        rival.ranker = ranker
        after, alone = _validated(rival, snapshot, slices.valid)
        # The ranker can hide a network that has diverged, and every later update would inherit it.
        if after >= before and alone >= alone_before / 2:
            kept = past.between(len(before_valid) - len(network.dataset.sessions), len(past))
            return rival.over(_over(network, kept), None), True, before, after
    return old.over(_over(scorer, past), None), False, before, after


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


def _validated(
    pipeline: Pipeline, snapshot: Snapshot | None, valid: Sessions
) -> tuple[float, float]:
    """The figure as it is served, and that of the network alone."""
    scorer = pipeline.scorer
    rows = scorer.dataset.later(valid, frozen_at=len(scorer.dataset.history))
    evaluator = Evaluator(scorer, rows, snapshot, valid, is_live=valid.has_times_of_day)
    ranks = evaluator.ranks(
        {FINAL: pipeline.best, NETWORK: network_alone}, "Validating", _VALIDATED_PREFIXES
    )
    metric = scorer.settings.evaluation.valid_metric
    return ranks.both_ways(FINAL, metric).mean().item(), ranks.both_ways(
        NETWORK, metric
    ).mean().item()
